package pressure

import (
	"time"

	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
)

const (
	// podsPerThreshold pods together may refault at RefaultsPerSecond, so that the
	// background rate of hundreds of healthy pods does not add up to pressure.
	podsPerThreshold = 10
	// minSamplePages is the minimum readPages at which the stall of one sample makes a node Pressured. Below it, the
	// average over ShortAverage is used, so that a single slow read has no effect.
	minSamplePages = 10
)

// podSummary aggregates the latest scan of the pods for nodeTracker.
type podSummary struct {
	podCount int
	// limitedRatio is the fraction of all reads that was under pods' own limits.
	limitedRatio float64
	// largestRatio is the largest fraction of the remaining reads that belongs to one pod.
	largestRatio float64
	// deficitBytes is the sum of SwappedBytes over the pods for which lacksNodeMemory returns true.
	deficitBytes int64
	// maxStallPercent is the highest stall of a pod that exceeds StallPercent, or 0. PSI of
	// kubepods is an average over busy CPUs, which hides one stalled pod on a large node.
	maxStallPercent float64
}

func summarizePods(trackers []*podTracker) podSummary {
	summary := podSummary{podCount: len(trackers)}
	var totalPages, limitedPages, largestPages float64
	for _, tracker := range trackers {
		load := tracker.nodeLoad.scaleCounts(1 - tracker.limitedRatio)
		totalPages += tracker.nodeLoad.readPages
		limitedPages += tracker.nodeLoad.readPages - load.readPages
		largestPages = max(largestPages, load.readPages)
		if tracker.lacksNodeMemory() {
			summary.deficitBytes += tracker.sample.SwappedBytes
		}
		if isSampleStalled(load, tracker.params) {
			summary.maxStallPercent = max(summary.maxStallPercent, load.getStallPercent())
		}
		recent := tracker.sumRecentPaging()
		if load.exceedsStall(tracker.params) && recent.exceedsStall(tracker.params) {
			summary.maxStallPercent = max(summary.maxStallPercent, recent.getStallPercent())
		}
	}
	summary.limitedRatio = clampedRatio(limitedPages, totalPages)
	summary.largestRatio = clampedRatio(largestPages, totalPages-limitedPages)
	return summary
}

func isSampleStalled(sample pagingStats, params *Parameters) bool {
	return sample.readPages >= minSamplePages && sample.exceedsStall(params)
}

// nodeTracker holds the state of the node between samples.
type nodeTracker struct {
	params *Parameters
	// steps holds the paging of kubepods, less the part under pods' own limits, since stateSince.
	steps                            history
	constrainedUntil, pressuredUntil time.Duration
	state                            v1alpha1.State
	stateSince                       time.Duration
}

// updateConstraint returns whether the node is memory-constrained: within ReclaimInterval it reclaimed from
// pods, or its FreeMiB was at most FullRatio of TotalMiB or below pods.deficitBytes.
func (t *nodeTracker) updateConstraint(previous, current *Node, pods podSummary) bool {
	memory := current.Memory
	full := float64(memory.FreeMiB) <= t.params.FullRatio*float64(memory.TotalMiB)
	if full || memory.FreeMiB.Bytes() < pods.deficitBytes || hasNodeReclaim(previous, current) {
		t.constrainedUntil = current.At + t.params.ReclaimInterval
	}
	return current.At < t.constrainedUntil
}

// updateState sets Pressured after one sample above the thresholds, because a lower node score
// costs little, and Calm only after Cooldown.
func (t *nodeTracker) updateState(current step, pods podSummary, anyThrashing bool) {
	t.steps = append(t.steps, current).selectLastPeriod(t.params.ShortAverage)
	if anyThrashing || (current.end < t.constrainedUntil && t.exceedsThresholds(pods)) {
		t.pressuredUntil = current.end + t.params.Cooldown.Duration
	}
	state := v1alpha1.Calm
	if current.end < t.pressuredUntil {
		state = v1alpha1.Pressured
	}
	if state != t.state {
		t.state = state
		t.stateSince = current.end
		// The reported paging describes the new state only.
		t.steps = history{current}
	}
}

func (t *nodeTracker) exceedsThresholds(pods podSummary) bool {
	sample := t.steps.getNewestStep().paging
	if pods.maxStallPercent > 0 || t.isSampleOverThresholds(sample, pods) {
		return true
	}
	return sample.exceedsStall(t.params) && t.steps.sumPaging().exceedsStall(t.params)
}

func (t *nodeTracker) isSampleOverThresholds(sample pagingStats, pods podSummary) bool {
	rateFactor := max(pods.largestRatio, clampedRatio(podsPerThreshold, float64(max(1, pods.podCount))))
	return isSampleStalled(sample, t.params) || sample.scaleCounts(rateFactor).exceedsRate(t.params)
}

// buildPaging returns the node's average paging. A Pressured node has at least the stall of its most stalled pod.
func (t *nodeTracker) buildPaging(pods podSummary) v1alpha1.Paging {
	paging := t.steps.sumPaging()
	if t.state == v1alpha1.Pressured {
		paging.stallSeconds = max(paging.stallSeconds, paging.psiSeconds*pods.maxStallPercent/100)
	}
	return paging.convertToPaging()
}
