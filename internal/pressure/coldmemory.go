package pressure

import "time"

// coldMemory is idle memory of one pod that the kernel is in the process of swapping out.
type coldMemory struct {
	owner *podTracker
	// bytes is the estimated additional memory that the pod releases within ColdMemoryTimeout.
	bytes float64
}

// findColdMemory returns an entry for each pod whose swap grows without being read back.
func findColdMemory(trackers []*podTracker) []coldMemory {
	var found []coldMemory
	for _, tracker := range trackers {
		bytes := tracker.estimateColdBytes()
		if bytes > 0 {
			found = append(found, coldMemory{owner: tracker, bytes: bytes})
		}
	}
	return found
}

// estimateColdBytes extrapolates the pod's swap-out rate to ColdMemoryTimeout,
// bounded by its resident memory and its swap limit.
func (t *podTracker) estimateColdBytes() float64 {
	if len(t.steps) == 0 || !t.isSwapCold() {
		return 0
	}
	growthBytes := t.steps.selectLastPeriod(t.params.ColdMemoryLookback).calculateSwapGrowth()
	bytes := growthBytes * float64(t.params.ColdMemoryTimeout) / float64(t.params.ColdMemoryLookback)
	// Swap beyond the containers' limits is in a cgroup that they do not cover, such as a sandbox.
	if t.sample.SwapLimitBytes >= t.sample.SwappedBytes {
		bytes = min(bytes, float64(t.sample.SwapLimitBytes-t.sample.SwappedBytes))
	}
	return min(bytes, float64(t.sample.ResidentBytes))
}

// isSwapCold reports whether reading SwappedBytes at the recent rate would take longer than ActivePeriod. It returns
// false for a pod that swaps at its own memory limit, since that frees no RAM for other pods.
func (t *podTracker) isSwapCold() bool {
	recent := t.sumRecentPaging()
	if recent.exceedsThresholds(t.params) || t.passes.hasPassSince(t.node.At-t.params.ActivePeriod) || t.isRecentlyLimited() {
		return false
	}
	return recent.getReadRate()*float64(t.node.PageBytes)*t.params.ActivePeriod.Seconds() < float64(t.sample.SwappedBytes)
}

// sumColdBytes returns the cold memory of other pods, capped at the node's free swap. It omits a pod whose swap
// has not grown since ReclaimInterval before t.lastReclaimAt.
func (t *podTracker) sumColdBytes(candidates []coldMemory) (sum float64) {
	cutoff := t.lastReclaimAt - t.params.ReclaimInterval
	for _, candidate := range candidates {
		if candidate.owner != t && candidate.owner.hasSwappedOutSince(cutoff) {
			sum += candidate.bytes
		}
	}
	return min(sum, float64(t.node.Memory.SwapFreeMiB.Bytes()))
}

func (t *podTracker) hasSwappedOutSince(cutoff time.Duration) bool { return t.lastSwapOutAt >= cutoff }
