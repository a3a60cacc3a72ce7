package eviction

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/swapsched/swapsched/internal/workload"
	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
	"github.com/swapsched/swapsched/test/framework/objects"
)

// step advances the clock by delay, and then calls modify unless that is nil.
type step struct {
	delay  time.Duration
	modify func(*fixture)
}

// trackEviction updates the status of the fixture's eviction after each step, and returns the last status.
func (f *fixture) trackEviction(steps ...step) v1alpha1.SwapEvictionStatus {
	for _, step := range steps {
		f.now = f.now.Add(step.delay)
		if step.modify != nil {
			step.modify(f)
		}
		f.loadCaches()
		tracker := f.reconciler.newTracker(f.eviction)
		tracker.updateStatus()
		f.eviction = tracker.SwapEviction
	}
	return f.eviction.Status
}

// newAttemptStep returns a step that records result as this process's attempt.
func newAttemptStep(result attempt) step {
	return step{modify: func(f *fixture) {
		result.endTime = f.now
		f.reconciler.attempts[f.eviction.UID] = result
	}}
}

// reportThrashing makes node "calm" Pressured, with the fixture's pod as Thrashing.
func reportThrashing(f *fixture) {
	f.reports["calm"] = objects.NewPressuredReport(500, 20, objects.NewPodReport(f.pod, v1alpha1.Thrashing))
}

func TestTracker_Outcomes(t *testing.T) {
	reportPressured := func(f *fixture) { f.reports["calm"] = objects.NewPressuredReport(500, 20) }
	reportCalm := func(f *fixture) { f.reports["calm"] = objects.NewIdleReport() }
	deleteReport := func(f *fixture) { delete(f.reports, "calm") }
	terminatePod := func(f *fixture) { f.pod.DeletionTimestamp = new(metav1.NewTime(f.now.Add(time.Hour))) }
	setUnready := func(f *fixture) { f.pod.Status.Conditions = nil }
	bindUnready := func(f *fixture) {
		f.replacePod("calm")
		setUnready(f)
	}
	bindToCalm := step{delay: time.Second, modify: func(f *fixture) { f.replacePod("calm") }}
	createPending := step{delay: time.Second, modify: func(f *fixture) { f.replacePod("") }}
	timeOut := newAttemptStep(attempt{err: context.DeadlineExceeded})
	for _, tc := range []struct {
		name  string
		steps []step
		// expected is "" for an eviction that is still in flight.
		expected v1alpha1.Outcome
	}{
		{name: "NoAttemptWithinEvictionTimeout", steps: []step{{delay: evictionTimeout}}, expected: ""},
		{name: "NoAttemptAfterAbandonAfter", steps: []step{{delay: abandonAfter + time.Second}}, expected: v1alpha1.Failed},
		{name: "PodTerminatingFor1Minute", steps: []step{{delay: time.Minute, modify: terminatePod}}, expected: ""},
		{name: "ReplacementPendingFor9Minutes", steps: []step{createPending, {delay: 9 * time.Minute}}, expected: ""},
		{
			name:     "ReplacementPendingFor11Minutes",
			steps:    []step{createPending, {delay: 11 * time.Minute}},
			expected: v1alpha1.ReplacementPending,
		},
		{
			name:     "ReplacementNeverReady",
			steps:    []step{{modify: bindUnready}, {delay: 11 * time.Minute}},
			expected: v1alpha1.ReplacementPending,
		},
		{name: "ReplacementReadyFor89Seconds", steps: []step{bindToCalm, {delay: 89 * time.Second}}, expected: ""},
		{name: "ReplacementReadyFor90Seconds", steps: []step{bindToCalm, {delay: 90 * time.Second}}, expected: v1alpha1.Relieved},
		{
			name:     "ReplacementThrashes",
			steps:    []step{bindToCalm, {delay: 40 * time.Second, modify: reportThrashing}},
			expected: v1alpha1.NotRelieved,
		},
		{
			name:     "ReplacementDeleted",
			steps:    []step{bindToCalm, {delay: time.Second, modify: (*fixture).deletePod}},
			expected: v1alpha1.Inconclusive,
		},
		{name: "NoDestinationReportFor2Minutes", steps: []step{bindToCalm, {delay: 2 * time.Minute, modify: deleteReport}}, expected: ""},
		{
			name:     "NoDestinationReportFor20Minutes",
			steps:    []step{bindToCalm, {delay: 20 * time.Minute, modify: deleteReport}},
			expected: v1alpha1.Inconclusive,
		},
		{
			name:     "ReplacementBecomesUnready",
			steps:    []step{bindToCalm, {delay: 20 * time.Minute, modify: setUnready}},
			expected: v1alpha1.NotRelieved,
		},
		{
			name:     "NoReplacementCreated",
			steps:    []step{{delay: 11 * time.Minute, modify: (*fixture).deletePod}},
			expected: v1alpha1.ReplacementPending,
		},
		{
			name:     "PodTerminatingBeyondReplacementTimeout",
			steps:    []step{{delay: 11 * time.Minute, modify: terminatePod}},
			expected: v1alpha1.Inconclusive,
		},
		{name: "DeletionDeferredFor2Minutes", steps: []step{newAttemptStep(attempt{}), {delay: 2 * time.Minute}}, expected: ""},
		{name: "DeletionDeferredFor4Minutes", steps: []step{newAttemptStep(attempt{}), {delay: 4 * time.Minute}}, expected: v1alpha1.Failed},
		{
			name:     "RequestDeclined",
			steps:    []step{newAttemptStep(attempt{err: errors.New("denied"), isDeclined: true})},
			expected: v1alpha1.Failed,
		},
		{name: "RequestTimedOutNow", steps: []step{timeOut}, expected: ""},
		{name: "RequestTimedOutWithoutEffect", steps: []step{timeOut, {delay: 6 * time.Second}}, expected: v1alpha1.Failed},
		{
			name:     "RequestTimedOutButPodWasEvicted",
			steps:    []step{timeOut, bindToCalm, {delay: 90 * time.Second}},
			expected: v1alpha1.Relieved,
		},
		{
			name:     "ReplacementBoundToSourceNode",
			steps:    []step{{modify: func(f *fixture) { f.replacePod("pressured") }}},
			expected: v1alpha1.LandedOnPressuredNode,
		},
		{
			name:     "ReplacementBoundToPressuredNode",
			steps:    []step{{modify: reportPressured}, bindToCalm},
			expected: v1alpha1.LandedOnPressuredNode,
		},
		{
			name:     "DestinationPressuredAfterObserve",
			steps:    []step{bindToCalm, {delay: 90 * time.Second, modify: reportPressured}},
			expected: v1alpha1.LandedOnPressuredNode,
		},
		{
			name:     "DestinationPressuredOnlyDuringObserve",
			steps:    []step{bindToCalm, {delay: 9 * time.Second, modify: reportPressured}, {delay: 90 * time.Second, modify: reportCalm}},
			expected: v1alpha1.Relieved,
		},
	} {
		t.Run(tc.name, func(t *testing.T) {
			status := newFixture(t).trackEviction(tc.steps...)
			if status.Outcome != tc.expected {
				t.Errorf("the outcome is %q with the message %q, expected %q", status.Outcome, status.Message, tc.expected)
			}
		})
	}
}

func TestTracker_StatusHasPostEvictionState(t *testing.T) {
	f := newFixture(t)
	startTime := metav1.NewTime(f.now)
	actual := f.trackEviction(step{modify: func(f *fixture) { f.replacePod("calm") }}, step{delay: time.Minute, modify: reportThrashing})
	expected := v1alpha1.SwapEvictionStatus{
		Outcome:     v1alpha1.NotRelieved,
		Message:     "the replacement is Thrashing on node calm: 900 refaults/s, 30% stall, 256 of 1024 MiB in swap",
		GoneTime:    &startTime,
		EndTime:     new(metav1.NewTime(f.now)),
		Replacement: &v1alpha1.Replacement{Pod: workload.NewPodReference(f.pod), Node: "calm", ReadyTime: &startTime},
		After: &v1alpha1.PostEvictionState{
			Pod:         new(objects.NewPodReport(f.pod, v1alpha1.Thrashing)),
			Node:        v1alpha1.NodePagingState{State: v1alpha1.Calm, Paging: objects.NewIdleReport().Paging},
			Destination: &v1alpha1.NodePagingState{State: v1alpha1.Pressured, Paging: f.reports["calm"].Paging},
		},
	}
	if diff := cmp.Diff(expected, actual); diff != "" {
		t.Errorf("status (-expected +actual):\n%s", diff)
	}
}
