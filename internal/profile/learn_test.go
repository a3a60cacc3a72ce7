package profile

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
	"github.com/swapsched/swapsched/test/framework/objects"
)

// phase is a period in which a set of pods keeps its usage. Each pod has its own node, named by its index.
type phase struct {
	duration time.Duration
	// revision starts new pods if it differs from that of the previous phase.
	revision string
	usages   []v1alpha1.MemoryUsage
}

func newPhase(duration time.Duration, revision string, usages ...v1alpha1.MemoryUsage) phase {
	return phase{duration: duration, revision: revision, usages: usages}
}

// evaluatePhases evaluates the phases once a minute, and stores a status when the controller would.
func evaluatePhases(phases []phase) (stored *status, writeCount int) {
	stored = &status{}
	now := time.Unix(1e9, 0)
	var createdAt time.Time
	for i, p := range phases {
		if i == 0 || p.revision != phases[i-1].revision || len(phases[i-1].usages) == 0 {
			createdAt = now
		}
		for end := now.Add(p.duration); now.Before(end); now = now.Add(time.Minute) {
			var list observations
			for index, usage := range p.usages {
				name := fmt.Sprint(index)
				list = append(list, &observation{
					usage: usage, node: name, podName: name, revision: v1alpha1.Revision{Hash: p.revision}, createdAt: createdAt, observedAt: now,
				})
			}
			if len(list) == 0 {
				continue
			}
			if next := computeStatus(stored, list, now); needsWrite(stored, next, now) {
				stored = next
				writeCount++
			}
		}
	}
	return stored, writeCount
}

// A decay includes the time since the last write, which is up to an hour.
func TestLearn_Estimate(t *testing.T) {
	hot, cold, confirmed := objects.NewHotUsage, objects.NewColdUsage, objects.NewConfirmedUsage
	const day = 24 * time.Hour
	learned := newPhase(time.Hour, "a", hot(1000), hot(1000))
	grown := []phase{newPhase(3*time.Hour, "a", hot(100), hot(100)), learned}
	provedCold := newPhase(time.Hour, "a", cold(1000, 100), hot(1000))
	outlier := newPhase(40*time.Minute, "a", hot(16000), hot(1000))
	for _, tc := range []struct {
		name     string
		phases   []phase
		expected v1alpha1.MemoryUsage
	}{
		{name: "LargestOfFewPods", phases: []phase{newPhase(time.Minute, "a", hot(900), hot(1000))}, expected: hot(1000)},
		{
			name:     "QuantileOfManyPods",
			phases:   []phase{newPhase(time.Minute, "a", append(slices.Repeat([]v1alpha1.MemoryUsage{hot(100)}, 19), hot(5000))...)},
			expected: hot(100),
		},
		{name: "IncreasesImmediately", phases: []phase{learned, newPhase(time.Minute, "a", hot(1000), hot(3000))}, expected: hot(3000)},
		{name: "HalfLifeOfOneDay", phases: []phase{learned, newPhase(day, "a", hot(200), hot(200))}, expected: hot(600)},
		{
			name:     "NoDecayWhileScaledToZero",
			phases:   []phase{learned, newPhase(7*day, "a"), newPhase(5*time.Minute, "a", hot(20), hot(20))},
			expected: hot(980),
		},
		{name: "NewRevisionInherits", phases: []phase{learned, newPhase(9*time.Minute, "b", hot(200), hot(200))}, expected: hot(1000)},
		{name: "NewRevisionHasItsOwn", phases: []phase{learned, newPhase(11*time.Minute, "b", hot(200), hot(200))}, expected: hot(200)},
		{name: "NewRevisionGetsTimeToGrow", phases: append(grown, newPhase(time.Hour, "b", hot(100), hot(100))), expected: hot(975)},
		{name: "SwappedSiblingProvesCold", phases: []phase{learned, provedCold}, expected: cold(1000, 100)},
		{
			name:     "NewRevisionStaysCold",
			phases:   []phase{provedCold, newPhase(11*time.Minute, "b", hot(1000), hot(1000))},
			expected: cold(1000, 125),
		},
		{name: "ColdEvidenceAges", phases: []phase{provedCold, newPhase(day, "a", hot(1000), hot(1000))}, expected: cold(1000, 565)},
		{name: "SmallColdPodIsIgnored", phases: []phase{learned, newPhase(time.Minute, "a", cold(100, 5), hot(1000))}, expected: hot(1000)},
		{
			name:     "RefaultsRefuteCold",
			phases:   []phase{provedCold, newPhase(time.Minute, "a", cold(1000, 100), confirmed(1000, 800))},
			expected: confirmed(1000, 800),
		},
		{
			name:     "IdleHourKeepsConfirmedWorkingSet",
			phases:   []phase{newPhase(time.Hour, "a", confirmed(1000, 800), confirmed(1000, 800)), provedCold},
			expected: confirmed(1000, 790),
		},
		{name: "SingleSourceAppliesInitially", phases: []phase{learned, outlier}, expected: hot(16000)},
		{
			name:     "SingleSourceIsIgnoredAfterTimeout",
			phases:   []phase{learned, outlier, newPhase(15*time.Minute, "a", outlier.usages...)},
			expected: hot(1000),
		},
		{name: "SingleSourceStaysIgnored", phases: []phase{learned, newPhase(day, "a", outlier.usages...)}, expected: hot(1000)},
		{
			name:     "SingleSpikeIsIgnoredAfterTimeout",
			phases:   []phase{learned, newPhase(time.Minute, "a", outlier.usages...), newPhase(55*time.Minute, "a", learned.usages...)},
			expected: hot(1000),
		},
		{
			name:     "SecondNodeConfirms",
			phases:   []phase{learned, outlier, outlier, newPhase(time.Minute, "a", hot(16000), hot(15000))},
			expected: hot(16000),
		},
		{name: "OnlyPodIsTrusted", phases: []phase{newPhase(day, "a", hot(16000))}, expected: hot(16000)},
	} {
		t.Run(tc.name, func(t *testing.T) {
			stored, _ := evaluatePhases(tc.phases)
			actual := stored.Estimate
			isClose := func(a, b v1alpha1.Mebibytes) bool { return max(a-b, b-a)*100 <= 3*b }
			if actual.Basis != tc.expected.Basis ||
				!isClose(actual.FootprintMiB, tc.expected.FootprintMiB) || !isClose(actual.WorkingSetMiB, tc.expected.WorkingSetMiB) {
				t.Errorf("the estimate is %+v, expected within 3%% of %+v", actual, tc.expected)
			}
		})
	}
}

func TestLearn_SteadyWorkloadIsWrittenHourly(t *testing.T) {
	var phases []phase
	for i := range v1alpha1.Mebibytes(600) {
		phases = append(phases, newPhase(time.Minute, "a", objects.NewHotUsage(1000+i%40), objects.NewHotUsage(990-i%30)))
	}
	if _, writeCount := evaluatePhases(phases); writeCount != 10 {
		t.Errorf("got %d writes in 10 hours, expected 10", writeCount)
	}
}
