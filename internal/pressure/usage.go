package pressure

import (
	"github.com/swapsched/swapsched/internal/workingset"
	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
)

// updateWorkingSet passes the pod's latest sample and decision to its working set tracker.
func (t *podTracker) updateWorkingSet() {
	t.workingSet.AddSample(workingset.Sample{
		At:                t.node.At,
		FootprintBytes:    t.sample.getFootprintBytes() + float64(t.sample.UnmappedSwapCacheBytes),
		SwappedBytes:      float64(t.sample.SwappedBytes),
		ActiveSwapBytes:   t.estimateActiveSwapBytes(),
		ExceedsThresholds: t.episode != nil,
	})
}

// estimateActiveSwapBytes returns the deficit of a pod with a persistent verdict or a displacement, and
// otherwise the bytes that the pod would refault within ActivePeriod at its recent rate.
func (t *podTracker) estimateActiveSwapBytes() float64 {
	if t.decision.verdict.IsPersistent() || (t.episode != nil && t.episode.displaced) {
		return t.calculateDeficitBytes()
	}
	recent := t.sumRecentPaging()
	rate := recent.calculateRate(recent.refaults)
	// If swap grew in the newest step, all refaults may have occurred at its end, so its duration is capped at maxFirstStep.
	if newest := t.steps.selectLastPeriod(0); len(newest) > 0 && newest.calculateSwapGrowth() > 0 {
		paging := newest.sumPaging()
		rate = max(rate, paging.refaults/min(paging.seconds, maxFirstStep.Seconds()))
	}
	return rate * float64(t.node.PageBytes) * t.params.ActivePeriod.Seconds()
}

func buildNodeUsage(trackers []*podTracker, memory v1alpha1.NodeMemory) *v1alpha1.NodeUsage {
	pods := make([]v1alpha1.PodUsage, len(trackers))
	var residentBytes float64
	for i, tracker := range trackers {
		pods[i] = v1alpha1.PodUsage{UID: tracker.sample.UID, MemoryUsage: tracker.workingSet.GetUsage()}
		pods[i].SwappedMiB = v1alpha1.ToMebibytes(tracker.sample.SwappedBytes)
		residentBytes += float64(tracker.sample.ResidentBytes + tracker.sample.UnmappedSwapCacheBytes)
	}
	capacityMiB := min(float64(memory.TotalMiB), float64(memory.FreeMiB)+residentBytes/v1alpha1.MiB)
	return workingset.BuildNodeUsage(pods, v1alpha1.Mebibytes(capacityMiB))
}
