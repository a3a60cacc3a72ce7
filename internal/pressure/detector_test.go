package pressure_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/swapsched/swapsched/internal/pressure"
	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
)

// Each load runs for a minute on a full node, after its pods were displaced.
func TestDetector_Attribution(t *testing.T) {
	const limitBound = "Calm LimitBound Displacement"
	database := load{refaults: 30, faults: 30, ioStall: 600 * ms, otherDiskKiB: 50_000}
	for _, tc := range []struct {
		name     string
		podCount int
		zramOnly bool
		loads    []load
		expected string
	}{
		{name: "OnePodAmong250", podCount: 250, loads: []load{{refaults: 300, faults: 300}}, expected: displacementVerdict},
		{name: "OnePodAmong2500", podCount: 2500, loads: []load{thrashing}, expected: displacementVerdict},
		{
			name:     "BackgroundOf250Pods",
			podCount: 250,
			loads:    slices.Repeat([]load{{refaults: 2, faults: 2, ioStall: 20 * ms}}, 250),
			expected: "Calm",
		},
		{name: "EightPodsBelowThreshold", podCount: 8, loads: slices.Repeat([]load{{refaults: 110, faults: 110}}, 8), expected: "Pressured"},
		{name: "FewRefaultsWithIOStall", loads: []load{{refaults: 60, faults: 60, ioStall: 900 * ms}}, expected: displacementVerdict},
		{
			name:     "SaturatedDiskWithOtherWrites",
			loads:    []load{{refaults: 5, faults: 5, memoryStall: 990 * ms, ioStall: 990 * ms, otherDiskKiB: 8000}},
			expected: displacementVerdict,
		},
		{name: "DatabaseIO", loads: []load{database}, expected: "Calm"},
		{name: "DatabaseFsync", loads: []load{{refaults: 3, faults: 3, ioStall: 600 * ms, otherDiskKiB: 2000}}, expected: "Calm"},
		{
			name:     "DatabaseIOWithDirectReclaim",
			loads:    []load{{refaults: 4, faults: 4, memoryStall: 200 * ms, ioStall: 600 * ms, otherDiskKiB: 50_000}},
			expected: "Calm",
		},
		{name: "DirectReclaimAtStartUp", loads: []load{{refaults: 5, faults: 5, memoryStall: 500 * ms}}, expected: "Calm"},
		{name: "ReadaheadChargedToIdlePod", loads: []load{{refaults: 400}}, expected: "Calm"},
		{name: "ReadaheadWithoutStall", loads: []load{{refaults: 400, faults: 55, ioStall: 10 * ms}}, expected: "Calm"},
		{name: "FirstReadOfMappedFile", loads: []load{{firstFileReads: 900, ioStall: 400 * ms}}, expected: "Calm"},
		{name: "FileRefaults", loads: []load{{fileRefaults: 600, faults: 600, ioStall: 200 * ms}}, expected: "Pressured"},
		{name: "UncountedSwapIns", loads: []load{{refaults: 30, uncountedSwapIns: 870, faults: 900}}, expected: displacementVerdict},
		{name: "ContainerLimit", loads: []load{{refaults: 900, faults: 900, hitLimit: "main"}}, expected: limitBound},
		{name: "PodLimit", loads: []load{{refaults: 900, faults: 900, hitLimit: v1alpha1.PodLimit}}, expected: limitBound},
		{name: "SidecarLimit", loads: []load{{refaults: 900, faults: 900, hitLimit: "sidecar"}}, expected: displacementVerdict},
		{name: "ZswapThrashing", loads: []load{{refaults: 900, zswapIns: 900, faults: 900}}, expected: displacementVerdict},
		{
			name:     "ZswapWithDatabaseIO",
			loads:    []load{{refaults: 150, zswapIns: 150, faults: 150, ioStall: 600 * ms, otherDiskKiB: 1000}},
			expected: "Calm",
		},
		{
			name:     "ZramWithDatabaseIO",
			zramOnly: true,
			loads:    []load{{refaults: 150, faults: 150, ioStall: 600 * ms, otherDiskKiB: 1000}},
			expected: "Calm",
		},
		{
			name:     "ZswapWriteback",
			loads:    []load{{refaults: 40, zswapIns: 40, faults: 40, zswapWritebacks: 3000, ioStall: 300 * ms}},
			expected: "Calm",
		},
	} {
		for _, pageBytes := range []int64{4 << 10, 64 << 10} {
			t.Run(fmt.Sprintf("%s/%dBytePages", tc.name, pageBytes), func(t *testing.T) {
				f := newFixture(t, fixtureOptions{podCount: tc.podCount, pageBytes: pageBytes})
				f.node.Machine.ZramOnly = tc.zramOnly
				f.runSeconds(1, slices.Repeat([]load{displacing}, len(tc.loads))...)
				actual := f.runSeconds(60, tc.loads...)
				if actual != tc.expected {
					t.Errorf("got %q, expected %q", actual, tc.expected)
				}
			})
		}
	}
}

func TestDetector_AttributionBetweenPods(t *testing.T) {
	scan := load{uncountedSwapIns: 2400, faults: 300}
	for name, tc := range map[string]struct {
		// first is applied to pod 0 for one second, before load.
		first, load load
	}{
		"DatabaseIO":                   {first: displacing, load: load{refaults: 30, faults: 30, ioStall: 600 * ms, otherDiskKiB: 5000}},
		"MappedFileReadByIdlePod":      {load: load{firstFileReads: 900, ioStall: 400 * ms}},
		"MappedFileReadByDisplacedPod": {first: displacing, load: load{firstFileReads: 900, ioStall: 400 * ms, swapGrowth: 500}},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, fixtureOptions{swappedPages: podPages / 5})
			f.runSeconds(1, tc.first)
			for range 40 {
				f.runSeconds(1, tc.load, scan)
				if len(f.result.Pods) > 1 || f.isThrashing() {
					t.Fatalf("at %v: got %+v, expected only the scanning pod to be Refaulting", f.node.At, f.result.Pods)
				}
			}
			if len(f.result.Pods) != 1 || f.result.Pods[0].UID != f.pods[1].UID {
				t.Errorf("got %+v, expected the scanning pod", f.result.Pods)
			}
		})
	}
}

func TestDetector_NodeState(t *testing.T) {
	t.Run("HighStallAtLowRate", func(t *testing.T) {
		for _, l := range []load{{refaults: 11, faults: 11, ioStall: 870 * ms}, {refaults: 11, faults: 11, memoryStall: 870 * ms}} {
			actual := newFixture(t, fixtureOptions{swappedPages: podPages / 2}).runSeconds(1, l)
			if actual != "Pressured Refaulting Window" {
				t.Errorf("load %+v: got %q, expected Pressured", l, actual)
			}
		}
	})
	t.Run("SingleSlowRead", func(t *testing.T) {
		f := newFixture(t, fixtureOptions{swappedPages: podPages / 2})
		f.runSeconds(10)
		actual := f.runSeconds(1, load{refaults: 2, faults: 2, ioStall: 150 * ms})
		if actual != "Calm" {
			t.Errorf("got %q, expected Calm", actual)
		}
	})
	t.Run("OnePodStalledAmong32CPUs", func(t *testing.T) {
		for idleSeconds := range 31 {
			f := newFixture(t, fixtureOptions{podCount: 250, swappedPages: podPages / 2})
			f.cpuCount = 32
			f.runSeconds(idleSeconds)
			f.runSeconds(2, load{refaults: 60, faults: 60, ioStall: 900 * ms})
			if f.result.State != v1alpha1.Pressured {
				t.Errorf("after %d s idle and 2 s stalled: got %s, expected Pressured", idleSeconds, f.result.State)
			}
		}
	})
	t.Run("KubepodsLimitWithFreeRAM", func(t *testing.T) {
		f := newFixture(t, fixtureOptions{})
		f.node.Memory.FreeMiB = 3000
		f.runSeconds(45)
		f.runSeconds(1, displacing)
		for range 12 {
			f.node.LimitHits++
			f.runSeconds(1, load{refaults: 900, faults: 900, hitLimit: "sidecar"})
		}
		if f.summarizeResult() != displacementVerdict {
			t.Errorf("got %q, expected %q", f.summarizeResult(), displacementVerdict)
		}
	})
}

// memory.stat is flushed at every second sample, while PSI and /proc/vmstat are current.
func TestDetector_StaleMemoryStat(t *testing.T) {
	f := newFixture(t, fixtureOptions{swappedPages: podPages / 2})
	var flushedNode, flushedPod pressure.Counters
	for second := range 60 {
		f.applyLoads(load{refaults: 150, faults: 150, ioStall: 60 * ms})
		currentNode := f.node.Counters
		currentPod := f.pods[0].Counters
		if second%2 == 0 {
			flushedNode = currentNode
			flushedPod = currentPod
		}
		flushedNode.Stall = currentNode.Stall
		flushedPod.Stall = currentPod.Stall
		f.node.Counters = flushedNode
		f.pods[0].Counters = flushedPod
		result, err := f.evaluateSample()
		f.node.Counters = currentNode
		f.pods[0].Counters = currentPod
		if err != nil {
			t.Fatal(err)
		}
		expected := v1alpha1.Paging{RefaultsPerSecond: 150, StallPercent: new(int32(6))}
		if result.State != v1alpha1.Calm || !cmp.Equal(result.Paging, expected) || !cmp.Equal(result.SwapUsage[0].RecentPaging, &expected) {
			t.Fatalf("at %v: got %+v, expected Calm with 150 refaults/s and 6%% stall for the node and the pod", f.node.At, result)
		}
	}
}

func TestDetector_SwapUsageIncludesPagingBelowThresholds(t *testing.T) {
	f := newFixture(t, fixtureOptions{podCount: 40, swappedPages: podPages / 2})
	f.runSeconds(1, load{swapGrowth: -podPages * 4 / 10})
	actual := f.runSeconds(20, load{refaults: 120, faults: 120, ioStall: 40 * ms})
	expected := v1alpha1.PodSwapUsage{
		UID:          f.pods[0].UID,
		ResidentMiB:  351,
		SwappedMiB:   39,
		RecentPaging: &v1alpha1.Paging{RefaultsPerSecond: 120, StallPercent: new(int32(4))},
	}
	if actual != "Calm" || len(f.result.SwapUsage) != v1alpha1.MaxPodSwapUsages {
		t.Fatalf("got %q with %d entries, expected Calm with %d", actual, len(f.result.SwapUsage), v1alpha1.MaxPodSwapUsages)
	}
	diff := cmp.Diff(expected, f.result.SwapUsage[v1alpha1.MaxPodSwapUsages-1])
	if diff != "" {
		t.Errorf("last entry (-expected +actual):\n%s", diff)
	}
}

func TestDetector_CounterReset(t *testing.T) {
	f := newFixture(t, fixtureOptions{})
	f.runPhases([]phase{displacementPhase, thrashingPhase})
	f.node.Faults = pressure.Faults{}
	f.applyLoads(thrashing)
	_, err := f.evaluateSample()
	if !errors.Is(err, pressure.ErrCounterReset) {
		t.Errorf("got error %v, expected %v", err, pressure.ErrCounterReset)
	}
	f.runPhases([]phase{{seconds: 2, loads: []load{thrashing}, expected: "Pressured Refaulting Window"}})
}

// The work for each sample is bounded if samples that are too close together add no step.
func TestDetector_SamplesMicrosecondsApart(t *testing.T) {
	f := newFixture(t, fixtureOptions{})
	f.runPhases([]phase{displacementPhase, thrashingPhase})
	scanCount := f.scanCount
	for range 40_000 {
		f.applyLoads(load{refaults: 1, faults: 1})
		f.node.At -= time.Second - time.Microsecond
		result, err := f.evaluateSample()
		if err != nil || !cmp.Equal(result.Pods, f.result.Pods) || !cmp.Equal(result.Paging, f.result.Paging) {
			t.Fatalf("at %v: got %+v and error %v, expected the unchanged %+v", f.node.At, result, err, f.result)
		}
	}
	if f.scanCount != scanCount {
		t.Errorf("got %d more scans, expected none", f.scanCount-scanCount)
	}
}

func TestDetector_ScanSchedule(t *testing.T) {
	for name, tc := range map[string]struct {
		load     load
		maxScans int
	}{
		"IdleNode":       {maxScans: 11},
		"BackgroundRate": {load: load{refaults: 50, faults: 50, ioStall: 20 * ms}, maxScans: 65},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, fixtureOptions{podCount: 250, swappedPages: podPages / 2})
			f.runSeconds(298, tc.load)
			if f.scanCount > tc.maxScans {
				t.Errorf("got %d scans in 298 s, expected at most %d", f.scanCount, tc.maxScans)
			}
			f.runSeconds(1, load{refaults: 300, faults: 300})
			if f.result.State != v1alpha1.Pressured {
				t.Errorf("got %s after one sample above the thresholds, expected Pressured", f.result.State)
			}
		})
	}
}

func TestDetector_VerdictDelayWith250Pods(t *testing.T) {
	for name, tc := range map[string]struct{ background, load load }{
		"HighRate":            {load: thrashing},
		"RateNearThreshold":   {load: load{refaults: 220, faults: 220}},
		"SlowDisk":            {load: load{refaults: 15, faults: 15, ioStall: 950 * ms}},
		"AfterBackgroundRate": {background: load{refaults: 120, faults: 120}, load: load{refaults: 300, faults: 300}},
	} {
		t.Run(name, func(t *testing.T) {
			measureDelay := func(podCount, calmSeconds int) int {
				f := newFixture(t, fixtureOptions{podCount: podCount, swappedPages: podPages / 10})
				f.runSeconds(calmSeconds, tc.background)
				onset := tc.load
				onset.swapGrowth = displacing.swapGrowth
				f.runSeconds(1, onset)
				return f.runUntilThrashing(60, tc.load)
			}
			for calmSeconds := range 31 {
				small := measureDelay(10, calmSeconds)
				large := measureDelay(250, calmSeconds)
				if small == 0 || large == 0 || large > small+2 {
					t.Errorf("after %d s calm: Thrashing after %d s with 10 pods and %d s with 250, expected at most 2 s more", calmSeconds, small, large)
				}
			}
		})
	}
}
