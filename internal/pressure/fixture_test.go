package pressure_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/swapsched/swapsched/internal/pressure"
	"github.com/swapsched/swapsched/pkg/apis/config"
	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
)

// The recorded traces are the detector's specification. The tests that use this
// fixture cover cases that no trace contains, with a model of the kernel's counters.

const (
	ms = time.Millisecond
	// podPages is each pod's footprint.
	podPages = 100_000
)

// load is a pod's paging activity in one second. Sizes are in pages.
type load struct {
	refaults, faults, fileRefaults uint64
	// uncountedSwapIns are read from swap without a refault being counted.
	uncountedSwapIns uint64
	// zswapIns is the part of refaults that zswap serves. zswapWritebacks are in addition to refaults.
	zswapIns, zswapWritebacks uint64
	// firstFileReads are pages of a mapped file that are read for the first time.
	firstFileReads uint64
	// swapGrowth is the net change of the pod's swap. At 0, one page is swapped out for each that is read.
	swapGrowth           int64
	memoryStall, ioStall time.Duration
	// otherDiskKiB is disk traffic that is not paging.
	otherDiskKiB uint64
	// hitLimit is the name of a limit that is hit.
	hitLimit string
}

var (
	thrashing = load{refaults: 900, faults: 900, memoryStall: 300 * ms}
	// displacing swaps out 30% of a pod's footprint.
	displacing = load{swapGrowth: podPages * 3 / 10}
)

// fixture is a simulated memory-constrained node with its detector.
type fixture struct {
	t        *testing.T
	detector *pressure.Detector
	node     pressure.Node
	pods     []pressure.Pod
	// cpuCount divides the PSI of kubepods.
	cpuCount  time.Duration
	scanCount int
	result    pressure.Result
}

type fixtureOptions struct {
	// podCount defaults to 3, pageBytes to 4096, and window to that of the agent.
	podCount  int
	pageBytes int64
	window    time.Duration
	// swappedPages is each pod's initial swap usage.
	swappedPages int64
}

func newFixture(t *testing.T, options fixtureOptions) *fixture {
	thresholds := config.DefaultAgent().Thresholds
	thresholds.Window.Duration = max(thresholds.Window.Duration, options.window)
	pageBytes := max(4096, options.pageBytes)
	f := &fixture{t: t, detector: pressure.NewDetector(pressure.DefaultParameters(thresholds)), cpuCount: 1}
	f.node = pressure.Node{
		PageBytes: pageBytes,
		Memory:    v1alpha1.NodeMemory{TotalMiB: 8192, FreeMiB: 10, SwapTotalMiB: 1 << 20, SwapFreeMiB: 1 << 19},
		Counters:  pressure.Counters{Stall: &pressure.Stall{}},
	}
	for i := range max(3, options.podCount) {
		f.pods = append(f.pods, pressure.Pod{
			UID:           types.UID(fmt.Sprint(i)),
			Counters:      pressure.Counters{Stall: &pressure.Stall{}, SwappedBytes: options.swappedPages * pageBytes},
			ResidentBytes: (podPages - options.swappedPages) * pageBytes,
			Limits:        []pressure.Limit{{Name: "main"}, {Name: "sidecar"}, {Name: v1alpha1.PodLimit}},
		})
	}
	_, _ = f.evaluateSample() // The first sample is only a baseline.
	return f
}

func (l load) addToFaults(faults *pressure.Faults) {
	faults.AnonRefaults += l.refaults + l.zswapWritebacks
	faults.FileRefaults += l.fileRefaults
	faults.MajorFaults += l.faults + l.firstFileReads
	faults.DisklessSwapIns += l.zswapIns
	faults.ZswapWritebacks += l.zswapWritebacks
}

func (l load) addToCounters(counters *pressure.Counters, pageBytes int64) {
	l.addToFaults(&counters.Faults)
	counters.Reclaimed += uint64(max(0, int64(l.refaults+l.uncountedSwapIns)+l.swapGrowth))
	counters.SwappedBytes += l.swapGrowth * pageBytes
	counters.PageCacheBytes += int64(l.firstFileReads) * pageBytes
	counters.MappedFileBytes = counters.PageCacheBytes
}

func addStall(stall *pressure.Stall, memory, io time.Duration) *pressure.Stall {
	return &pressure.Stall{Memory: stall.Memory + memory, IO: stall.IO + io}
}

// applyLoads applies loads[i] to pod i for one second.
func (f *fixture) applyLoads(loads ...load) {
	f.node.At += time.Second
	var memoryStall, ioStall time.Duration
	for i, l := range loads {
		f.applyToPod(&f.pods[i], l)
		f.applyToNode(l)
		memoryStall = max(memoryStall, l.memoryStall)
		ioStall = max(ioStall, l.ioStall)
	}
	f.node.Stall = addStall(f.node.Stall, memoryStall/f.cpuCount, ioStall/f.cpuCount)
	f.node.Memory.SwapUsedMiB = v1alpha1.ToMebibytes(f.node.SwappedBytes)
}

func (f *fixture) applyToPod(pod *pressure.Pod, l load) {
	l.addToCounters(&pod.Counters, f.node.PageBytes)
	pod.ResidentBytes -= l.swapGrowth * f.node.PageBytes
	pod.Stall = addStall(pod.Stall, l.memoryStall, l.ioStall)
	pod.Limits = slices.Clone(pod.Limits)
	for i := range pod.Limits {
		limit := &pod.Limits[i]
		if limit.Name != "sidecar" {
			l.addToFaults(&limit.Faults)
		}
		if limit.Name == l.hitLimit {
			limit.Hits++
			f.node.InnerLimitHits++
		}
	}
}

func (f *fixture) applyToNode(l load) {
	l.addToCounters(&f.node.Counters, f.node.PageBytes)
	machine := &f.node.Machine
	l.addToFaults(&machine.Faults)
	swapIns := l.refaults + l.uncountedSwapIns - l.zswapIns
	machine.SwapIns += swapIns
	machine.SwapOuts += l.zswapWritebacks
	machine.DiskKiB += l.otherDiskKiB + (swapIns+l.zswapWritebacks+l.fileRefaults+l.firstFileReads)*uint64(f.node.PageBytes)/1024
}

func (f *fixture) evaluateSample() (pressure.Result, error) {
	node := f.node
	if !f.detector.NeedsPods(&node) {
		return f.detector.Evaluate(&node, nil)
	}
	f.scanCount++
	return f.detector.Evaluate(&node, slices.Clone(f.pods))
}

// runSeconds applies and evaluates loads once per second, and returns the summary of the last result.
func (f *fixture) runSeconds(seconds int, loads ...load) string {
	f.t.Helper()
	for range seconds {
		f.applyLoads(loads...)
		result, err := f.evaluateSample()
		if err != nil {
			f.t.Fatal(err)
		}
		f.result = result
	}
	return f.summarizeResult()
}

// runUntilThrashing returns the seconds until the first Thrashing verdict, or 0 if there is none within timeoutSeconds.
func (f *fixture) runUntilThrashing(timeoutSeconds int, loads ...load) int {
	f.t.Helper()
	for second := 1; second <= timeoutSeconds; second++ {
		f.runSeconds(1, loads...)
		if f.isThrashing() {
			return second
		}
	}
	return 0
}

func (f *fixture) isThrashing() bool {
	return len(f.result.Pods) > 0 && f.result.Pods[0].Verdict == v1alpha1.Thrashing
}

// summarizeResult returns the node's state, and the verdict and rule of the first reported pod.
func (f *fixture) summarizeResult() string {
	if len(f.result.Pods) == 0 {
		return string(f.result.State)
	}
	return fmt.Sprint(f.result.State, " ", f.result.Pods[0].Verdict, " ", f.result.Pods[0].Rule)
}

// phase is a part of a scenario.
type phase struct {
	setup   func(*fixture)
	seconds int
	loads   []load
	// expected is the summary at the end of the phase. It is not checked if empty.
	expected string
}

// runPhases runs each phase and checks its summary. It also fails on a Thrashing verdict before the first phase
// that expects one.
func (f *fixture) runPhases(phases []phase) {
	f.t.Helper()
	thrashingExpected := false
	for i, phase := range phases {
		if phase.setup != nil {
			phase.setup(f)
		}
		thrashingExpected = thrashingExpected || strings.Contains(phase.expected, string(v1alpha1.Thrashing))
		for range phase.seconds {
			actual := f.runSeconds(1, phase.loads...)
			if f.isThrashing() && !thrashingExpected {
				f.t.Fatalf("phase %d at %v: got %q, expected no Thrashing verdict", i, f.node.At, actual)
			}
		}
		if phase.expected != "" && f.summarizeResult() != phase.expected {
			f.t.Fatalf("phase %d at %v: got %q, expected %q", i, f.node.At, f.summarizeResult(), phase.expected)
		}
	}
}
