package pressure

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
)

// Node is one sample of the machine and of the kubepods cgroup.
type Node struct {
	// At is on a monotonic clock with any origin.
	At        time.Duration
	PageBytes int64
	Memory    v1alpha1.NodeMemory
	Machine   Machine
	// Counters holds the counters of the kubepods cgroup.
	Counters
	// ReclaimedByKswapd is the part of Reclaimed that was due to low free memory on the machine.
	ReclaimedByKswapd uint64
	// LimitHits counts hits of the kubepods limit, and InnerLimitHits those of any limit below it.
	LimitHits, InnerLimitHits uint64
}

// Machine holds machine-wide counters. Several nodes may share one machine, so
// they serve only to apportion a cgroup's own values.
type Machine struct {
	Faults
	// SwapIns and SwapOuts count pages read from and written to swap devices.
	SwapIns, SwapOuts uint64
	// FileReclaimed counts reclaimed pages of the page cache.
	FileReclaimed uint64
	// DiskKiB counts reads and writes of all block devices, zram included.
	DiskKiB uint64
	// ZramOnly is true if every swap device is zram, whose reads cause no I/O wait.
	ZramOnly bool
}

// Faults holds cumulative page fault counters.
type Faults struct {
	// AnonRefaults and FileRefaults count pages read back, readahead included.
	AnonRefaults, FileRefaults uint64
	// MajorFaults counts the times that a task waited for a page, refault or not.
	MajorFaults uint64
	// DisklessSwapIns counts swap-ins that no swap device served: zswap and zero-filled pages.
	DisklessSwapIns uint64
	// ZswapWritebacks counts pages moved from zswap to disk. The kernel adds them to AnonRefaults.
	ZswapWritebacks uint64
}

// Counters are a cgroup's cumulative counters, and the sizes needed to interpret them.
type Counters struct {
	Faults
	// Stall is nil if PSI is unavailable.
	Stall *Stall
	// Reclaimed counts pages reclaimed from the cgroup.
	Reclaimed uint64
	// SwappedBytes is the memory that is in swap and not also in RAM.
	SwappedBytes int64
	// PageCacheBytes is the cgroup's page cache, and MappedFileBytes its mapped file pages.
	PageCacheBytes, MappedFileBytes int64
}

// Stall is the total time for which some task waited, from PSI.
type Stall struct{ Memory, IO time.Duration }

// Pod is one sample of a pod's cgroup.
type Pod struct {
	UID types.UID
	Counters
	// ResidentBytes is the anonymous and shared memory in RAM.
	ResidentBytes int64
	// UnmappedSwapCacheBytes is in RAM, but in neither ResidentBytes nor SwappedBytes: pages
	// that readahead or a forked child read from swap, and that no process has mapped.
	UnmappedSwapCacheBytes int64
	// SwapLimitBytes is the swap that the pod's containers may use, or 0 if that is unknown.
	SwapLimitBytes int64
	// Limits holds the pod's memory limits that have ever been hit.
	Limits []Limit
}

// Limit is a memory limit, and the faults of the cgroup that it applies to.
type Limit struct {
	// Name is a container's ID or v1alpha1.PodLimit.
	Name string
	Hits uint64
	Faults
}

func (p *Pod) getFootprintBytes() float64 { return float64(p.ResidentBytes + p.SwappedBytes) }

func (f Faults) isMonotonicSince(previous Faults) bool {
	return f.AnonRefaults >= previous.AnonRefaults && f.FileRefaults >= previous.FileRefaults && f.MajorFaults >= previous.MajorFaults
}

// isMonotonicSince returns false after a counter reset, when a delta is meaningless.
func (c Counters) isMonotonicSince(previous Counters) bool {
	stall := c.calculateStallSince(previous)
	return stall.Memory >= 0 && stall.IO >= 0 && c.Faults.isMonotonicSince(previous.Faults)
}

func (n *Node) isMonotonicSince(previous *Node) bool {
	return n.At > previous.At && n.Counters.isMonotonicSince(previous.Counters) && n.Machine.isMonotonicSince(previous.Machine.Faults)
}

// calculateStallSince returns the increase of the PSI totals, or zero if either sample has none.
func (c Counters) calculateStallSince(previous Counters) Stall {
	if c.Stall == nil || previous.Stall == nil {
		return Stall{}
	}
	return Stall{Memory: c.Stall.Memory - previous.Stall.Memory, IO: c.Stall.IO - previous.Stall.IO}
}

// countAnonRefaultsSince returns the increase of AnonRefaults without zswap writebacks.
func (f Faults) countAnonRefaultsSince(previous Faults) float64 {
	return max(0, counterDelta(previous.AnonRefaults, f.AnonRefaults)-counterDelta(previous.ZswapWritebacks, f.ZswapWritebacks))
}

// counterDelta returns a counter's increase, or 0 if it decreased.
func counterDelta(previous, current uint64) float64 {
	return float64(current - min(previous, current))
}

// clampedRatio returns numerator ÷ denominator clamped to [0, 1], or 0 if the denominator is not positive.
func clampedRatio(numerator, denominator float64) float64 {
	if denominator <= 0 {
		return 0
	}
	return min(1, max(0, numerator/denominator))
}
