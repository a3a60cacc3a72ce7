package pressure_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/swapsched/swapsched/internal/pressure"
	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
)

const (
	displacementVerdict = "Pressured Thrashing Displacement"
	recurrenceVerdict   = "Pressured Thrashing RecurringPasses"
	singlePassVerdict   = "Pressured Refaulting SinglePass"
)

var (
	displacementPhase = phase{seconds: 1, loads: []load{displacing}}
	thrashingPhase    = phase{seconds: 10, loads: []load{thrashing}, expected: displacementVerdict}
)

func newIdlePhase(seconds int) phase { return phase{seconds: seconds} }

func setFreeMiB(free v1alpha1.Mebibytes) func(*fixture) {
	return func(f *fixture) { f.node.Memory.FreeMiB = free }
}

func runScenarios(t *testing.T, options fixtureOptions, scenarios map[string][]phase) {
	for name, phases := range scenarios {
		t.Run(name, func(t *testing.T) { newFixture(t, options).runPhases(phases) })
	}
}

func TestDetector_Displacement(t *testing.T) {
	runScenarios(t, fixtureOptions{}, map[string][]phase{
		"VerdictAfterOneWindow": {
			displacementPhase,
			{seconds: 9, loads: []load{thrashing}, expected: "Pressured Refaulting Window"},
			{seconds: 1, loads: []load{thrashing}, expected: displacementVerdict},
		},
		"BurstShorterThanWindow": {
			displacementPhase,
			{seconds: 9, loads: []load{thrashing}},
			{seconds: 20, expected: "Calm"},
		},
		"SmallLoss": {
			{seconds: 1, loads: []load{{swapGrowth: podPages / 20}}},
			{seconds: 60, loads: []load{thrashing}, expected: singlePassVerdict},
		},
		"LossLongBeforeReads": {
			displacementPhase,
			newIdlePhase(20),
			{seconds: 60, loads: []load{thrashing}, expected: singlePassVerdict},
		},
		"PassDuringDecayingTail": {
			displacementPhase,
			{seconds: 4, loads: []load{{refaults: 600, faults: 600}}},
			{seconds: 4, loads: []load{{refaults: 350, faults: 350}}},
			{seconds: 15, loads: []load{{refaults: 150, faults: 150}}},
			{seconds: 40, loads: []load{{refaults: 4000, faults: 4000}}, expected: singlePassVerdict},
		},
		"GarbageCollectionDirectlyAfterLoss": {
			displacementPhase,
			{seconds: 5, loads: []load{{refaults: 400, faults: 400}}},
			{seconds: 10, loads: []load{{refaults: 27_000, faults: 4000}}, expected: singlePassVerdict},
		},
		"SequentialLoop": {
			displacementPhase,
			{seconds: 50, loads: []load{{refaults: 2400, faults: 300}}, expected: singlePassVerdict},
			{seconds: 5, loads: []load{{refaults: 2400, faults: 300}}, expected: displacementVerdict},
		},
		"SlowlyGrowingWorkingSet": {
			{seconds: 20, loads: []load{{swapGrowth: 250, refaults: 100, faults: 100}}},
			{seconds: 35, loads: []load{{swapGrowth: 250, refaults: 300, faults: 300, ioStall: 600 * ms}}, expected: displacementVerdict},
		},
		"SmallGrowthSaturatesDisk": {
			{seconds: 10, loads: []load{{swapGrowth: 200, refaults: 100, faults: 100}}},
			{seconds: 12, loads: []load{{swapGrowth: 100, refaults: 300, faults: 300, ioStall: 990 * ms}}, expected: displacementVerdict},
		},
		"SnapshotCausesSmallLossAndSaturatesDisk": {
			{seconds: 40, loads: []load{{swapGrowth: 100, refaults: 300, faults: 300, ioStall: 990 * ms}}, expected: singlePassVerdict},
		},
		"CauseExitsWithinWindow": {
			displacementPhase,
			{seconds: 8, loads: []load{thrashing}},
			{
				setup:    setFreeMiB(300),
				seconds:  20,
				loads:    []load{{refaults: 900, faults: 900, swapGrowth: -900}},
				expected: "Pressured Refaulting FreeMemory",
			},
		},
		"AvailableMemoryIsPageCacheInUse": {
			{setup: setFreeMiB(2000), seconds: 45},
			displacementPhase,
			thrashingPhase,
		},
	})
}

func TestDetector_DisplacementOfOldSwap(t *testing.T) {
	snapshot := load{refaults: 4000, faults: 3700, ioStall: 700 * ms}
	copyOnWrite := snapshot
	copyOnWrite.swapGrowth = 600
	runScenarios(t, fixtureOptions{swappedPages: podPages * 3 / 10}, map[string][]phase{
		"ActiveMemoryFollowsColdMemory": {displacementPhase, thrashingPhase},
		"SnapshotWithCopyOnWrite":       {{seconds: 40, loads: []load{copyOnWrite}, expected: singlePassVerdict}},
		"SnapshotWithLargeReclaimBatch": {
			{setup: setFreeMiB(90), seconds: 1, loads: []load{{refaults: 900, faults: 900, swapGrowth: 20_000}}},
			{setup: setFreeMiB(10), seconds: 1, loads: []load{{refaults: 20_000, faults: 20_000, swapGrowth: -20_000}}},
			{seconds: 30, loads: []load{snapshot}, expected: singlePassVerdict},
		},
	})
}

// A pod with a small working set loses active and cold pages alike. It then
// swaps cold pages out for the active ones, so its refault rate decays.
func TestDetector_DecayWithNoise(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for _, halfLifeSeconds := range []float64{4, 8, 12, 16} {
		for _, lossSeconds := range []int64{1, 3, 6, 10} {
			for range 20 {
				f := newFixture(t, fixtureOptions{})
				var rate float64
				for second := range int64(90) {
					var l load
					previousRate := rate
					rate *= math.Exp2(-1 / halfLifeSeconds)
					if second < lossSeconds {
						l.swapGrowth = displacing.swapGrowth / lossSeconds
						rate += 2000 / float64(lossSeconds)
					}
					noise := 0.95 + 0.1*rng.Float64()
					l.refaults = uint64(noise * (previousRate + rate) / 2)
					l.faults = l.refaults
					f.runSeconds(1, l)
					if f.isThrashing() {
						t.Errorf("half-life %v s, loss over %d s: Thrashing at %v, expected no such verdict", halfLifeSeconds, lossSeconds, f.node.At)
						break
					}
				}
			}
		}
	}
}

func TestDetector_ColdMemory(t *testing.T) {
	const waiting = "Pressured Refaulting ColdMemory"
	bothDisplaced := phase{seconds: 1, loads: []load{displacing, displacing}}
	releasing := load{swapGrowth: 300}
	runScenarios(t, fixtureOptions{}, map[string][]phase{
		"CoversDeficitUntilExhausted": {
			bothDisplaced,
			{seconds: 100, loads: []load{thrashing, releasing}, expected: waiting},
			{seconds: 50, loads: []load{thrashing, releasing}, expected: displacementVerdict},
		},
		"NeighborStopsReleasing": {
			bothDisplaced,
			{seconds: 10, loads: []load{thrashing}, expected: waiting},
			{seconds: 2, loads: []load{thrashing}, expected: displacementVerdict},
		},
		"NeighborReleasesTooSlowly": {
			displacementPhase,
			{seconds: 10, loads: []load{thrashing, {swapGrowth: 10}}, expected: displacementVerdict},
		},
		"NeighborReadsItsSwapBack": {
			{seconds: 1, loads: []load{displacing, {swapGrowth: 5000}}},
			{seconds: 10, loads: []load{thrashing, {swapGrowth: 100, refaults: 150, faults: 150}}, expected: displacementVerdict},
		},
		"NeighborNearItsSwapLimit": {
			bothDisplaced,
			{
				setup:   func(f *fixture) { f.pods[1].SwapLimitBytes = f.pods[1].SwappedBytes + 20*v1alpha1.MiB },
				seconds: 10, loads: []load{thrashing, releasing}, expected: displacementVerdict,
			},
		},
		"SwapDeviceFull": {
			bothDisplaced,
			{
				setup:    func(f *fixture) { f.node.Memory.SwapFreeMiB = 20 },
				seconds:  10,
				loads:    []load{thrashing, releasing},
				expected: displacementVerdict,
			},
		},
	})
}

func TestDetector_Passes(t *testing.T) {
	collection := load{refaults: 30_000, faults: 4500, ioStall: 250 * ms}
	pass := phase{seconds: 5, loads: []load{collection}}
	thirdPass := phase{seconds: 5, loads: []load{collection}, expected: recurrenceVerdict}
	snapshot := phase{seconds: 40, loads: []load{{refaults: 4200, faults: 3900, ioStall: 700 * ms}}, expected: singlePassVerdict}
	background := phase{seconds: 260, loads: []load{{refaults: 150, faults: 150}}}
	interruptedScan := []phase{{seconds: 10, loads: []load{{refaults: 3000, faults: 3000}}}, newIdlePhase(7)}
	runScenarios(t, fixtureOptions{swappedPages: podPages * 3 / 10}, map[string][]phase{
		"EveryTwoMinutes": {pass, newIdlePhase(115), pass, newIdlePhase(115), thirdPass},
		"VerdictLastsUntilNextPassIsOverdue": {
			pass, newIdlePhase(30), pass, newIdlePhase(30), thirdPass,
			{seconds: 30, expected: recurrenceVerdict},
			thirdPass,
			{seconds: 70, expected: "Calm"},
		},
		"SnapshotEveryFiveMinutes":     slices.Repeat([]phase{snapshot, newIdlePhase(260)}, 5),
		"SnapshotsAboveBackgroundRate": slices.Repeat([]phase{snapshot, background}, 5),
		"OneScanWithPauses":            slices.Repeat(interruptedScan, 4),
		"SmallBursts":                  slices.Repeat([]phase{{seconds: 5, loads: []load{thrashing}}, newIdlePhase(30)}, 10),
		"ReadVolume": {
			{seconds: 16, loads: []load{collection}, expected: singlePassVerdict},
			{seconds: 1, loads: []load{collection}, expected: "Pressured Thrashing ReadVolume"},
		},
		"SustainedPaging": {
			{seconds: 119, loads: []load{thrashing}, expected: singlePassVerdict},
			{seconds: 2, loads: []load{thrashing}, expected: "Pressured Thrashing SustainedPaging"},
		},
		"LongWakeUp": {{
			seconds:  180,
			loads:    []load{{refaults: 150, faults: 150, swapGrowth: -150, ioStall: 900 * ms}},
			expected: singlePassVerdict,
		}},
	})
}

func TestDetector_WindowIsMinimumForEveryRule(t *testing.T) {
	const window = 200
	heavy := load{refaults: 30_000, faults: 30_000, memoryStall: 900 * ms}
	for name, tc := range map[string]struct {
		swappedPages int64
		first, load  load
	}{
		"Displacement":    {first: displacing, load: thrashing},
		"ReadVolume":      {swappedPages: podPages / 2, load: heavy},
		"SustainedPaging": {swappedPages: podPages / 2, load: thrashing},
	} {
		t.Run(name, func(t *testing.T) {
			// The idle time since the previous scan, up to 30 s, must not count.
			for idleSeconds := 0; idleSeconds < 30; idleSeconds += 7 {
				f := newFixture(t, fixtureOptions{window: window * time.Second, swappedPages: tc.swappedPages})
				f.runSeconds(idleSeconds)
				f.runSeconds(1, tc.first)
				actual := f.runUntilThrashing(2*window, tc.load)
				if actual < window || actual > window+1 {
					t.Errorf("after %d s idle: Thrashing after %d s, expected %d s", idleSeconds, actual, window)
				}
			}
		})
	}
	t.Run("RecurringPasses", func(t *testing.T) {
		cycles := slices.Repeat([]phase{{seconds: 5, loads: []load{heavy}}, newIdlePhase(30)}, window/5-1)
		last := phase{seconds: 6, loads: []load{heavy}, expected: recurrenceVerdict}
		newFixture(t, fixtureOptions{window: window * time.Second, swappedPages: podPages / 2}).runPhases(append(cycles, last))
	})
}

func TestDetector_VerdictRetention(t *testing.T) {
	slowDisk := load{refaults: 6, faults: 6, swapGrowth: -6, ioStall: 990 * ms}
	for name, tc := range map[string]struct {
		seconds int
		step    func(*fixture, int)
	}{
		"RateBelowThreshold": {seconds: 60, step: func(f *fixture, _ int) { f.runSeconds(1, load{refaults: 120, faults: 120}) }},
		"SaturatedDisk":      {seconds: 120, step: func(f *fixture, _ int) { f.runSeconds(1, slowDisk) }},
		"PodStarvedOfCPU": {seconds: 120, step: func(f *fixture, second int) {
			if second%15 < 12 {
				f.runSeconds(1)
			} else {
				f.runSeconds(1, thrashing)
			}
		}},
		"AgentStarvedOfCPU": {seconds: 5, step: func(f *fixture, _ int) {
			for range 15 {
				f.applyLoads(thrashing)
			}
			f.runSeconds(1, thrashing)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, fixtureOptions{})
			f.runPhases([]phase{displacementPhase, thrashingPhase})
			for second := range tc.seconds {
				tc.step(f, second)
				if f.summarizeResult() != displacementVerdict {
					t.Fatalf("at %v: got %q, expected %q", f.node.At, f.summarizeResult(), displacementVerdict)
				}
			}
		})
	}
}

func TestDetector_VerdictEnd(t *testing.T) {
	returning := load{refaults: 900, faults: 900, swapGrowth: -900}
	atLimit := load{refaults: 900, faults: 900, hitLimit: "main"}
	var savedPods []pressure.Pod
	scenarios := map[string][]phase{
		"PodGoesIdle":         {{seconds: 15, expected: "Pressured"}, {seconds: 15, expected: "Calm"}},
		"PodResumesAfterIdle": {{seconds: 25, expected: "Pressured"}, {seconds: 11, loads: []load{thrashing}, expected: displacementVerdict}},
		"MemoryIsFreed":       {{setup: setFreeMiB(4000), seconds: 6, loads: []load{returning}, expected: "Pressured Refaulting FreeMemory"}},
		"ColdMemoryIsFound":   {{seconds: 10, loads: []load{returning, {swapGrowth: 900}}, expected: "Pressured Refaulting ColdMemory"}},
		"PodReachesOwnLimit": {
			{seconds: 4, loads: []load{atLimit}, expected: "Pressured Refaulting OwnLimit"},
			{seconds: 20, loads: []load{atLimit}, expected: "Calm LimitBound Displacement"},
		},
		"CgroupIsRecreated": {
			{
				setup:    func(f *fixture) { f.pods[0].Faults = pressure.Faults{} },
				seconds:  5,
				loads:    []load{thrashing},
				expected: "Pressured Refaulting Window",
			},
		},
		"PodIsUnreadableOnce": {
			{
				setup: func(f *fixture) {
					savedPods = f.pods
					f.pods = f.pods[1:]
				},
				seconds: 3, expected: "Pressured",
			},
			{setup: func(f *fixture) { f.pods = savedPods }, seconds: 1, loads: []load{thrashing}, expected: displacementVerdict},
		},
	}
	for name, phases := range scenarios {
		scenarios[name] = append([]phase{displacementPhase, thrashingPhase}, phases...)
	}
	runScenarios(t, fixtureOptions{}, scenarios)
}
