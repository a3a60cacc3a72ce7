package pressure

import (
	"slices"
	"time"

	"github.com/swapsched/swapsched/internal/workingset"
	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
)

// podTracker holds the state of one pod between samples.
type podTracker struct {
	params *Parameters
	// sample is the pod's latest sample, and node the node's sample at that time.
	sample Pod
	node   *Node
	// steps holds the pod's recent paging from swap.
	steps  history
	limits limitTracker
	// episode is nil while the pod's paging is below the thresholds.
	episode *episode
	passes  passLog
	// lastReclaimAt is when pages were last reclaimed from the pod, and lastSwapOutAt when its swap last grew.
	lastReclaimAt, lastSwapOutAt time.Duration
	// resumableUntil is the end of ResumePeriod. Before it, a new episode continues the previous displacement.
	resumableUntil time.Duration
	// nodeLoad is the newest step's paging from swap and files, and limitedRatio the part of it under the pod's own limits.
	nodeLoad     pagingStats
	limitedRatio float64
	decision     decision
	workingSet   workingset.Tracker
}

func newPodTracker(sample Pod, node *Node, params *Parameters) *podTracker {
	return &podTracker{params: params, sample: sample, node: node, lastReclaimAt: node.At, lastSwapOutAt: node.At, resumableUntil: node.At}
}

// addSample appends a step, unless the sample is stale. The next step then covers both intervals.
func (t *podTracker) addSample(sample Pod, node *Node) {
	if t.nodeLoad.readPages > 0 && isStatStale(t.sample.Counters, sample.Counters, node.At-t.node.At) {
		return
	}
	current := t.measureStep(&sample, node)
	if sample.Reclaimed > t.sample.Reclaimed {
		t.lastReclaimAt = node.At
	}
	if sample.SwappedBytes > t.sample.SwappedBytes {
		t.lastSwapOutAt = node.At
	}
	t.sample = sample
	t.node = node
	retention := max(t.params.ColdMemoryLookback, 2*slices.Max(decayPeriods), t.params.ReclaimInterval+surgeRampUp)
	t.steps = append(t.steps, current).selectStepsSince(node.At - retention)
	t.passes.addStep(current, t.params)
	t.updateEpisode()
}

func (t *podTracker) measureStep(sample *Pod, node *Node) step {
	interval := newSampleInterval(t.node, node)
	swap, file := interval.measurePaging(t.sample.Counters, sample.Counters, t.params)
	limitedSwapPages, limitedFilePages := t.limits.attributeReads(&t.sample, sample, node.At, interval, t.params)
	t.nodeLoad = swap.addStats(file)
	t.limitedRatio = clampedRatio(limitedSwapPages+limitedFilePages, t.nodeLoad.readPages)
	return step{
		start:        t.node.At,
		end:          node.At,
		paging:       swap,
		before:       newMemoryState(&t.sample, t.node),
		after:        newMemoryState(sample, node),
		readBytes:    swap.readPages * interval.pageBytes,
		limitedPages: min(swap.readPages, limitedSwapPages),
	}
}

func newMemoryState(pod *Pod, node *Node) memoryState {
	return memoryState{swappedBytes: float64(pod.SwappedBytes), freeBytes: float64(node.Memory.FreeMiB.Bytes())}
}

// updateEpisode applies the newest step to the episode and the pass log.
func (t *podTracker) updateEpisode() {
	current := t.steps.getNewestStep()
	if t.episode != nil {
		t.endEpisodeIfOver()
	}
	if t.episode == nil {
		if !current.paging.exceedsThresholds(t.params) {
			return
		}
		t.episode = newEpisode(t.steps, t.params)
		t.episode.displaced = current.end < t.resumableUntil
	}
	t.episode.addStep(current, t.sample.getFootprintBytes(), t.params)
	t.passes.addEpisodeTime(t.episode.getTimeOverThresholds(current, t.params))
	if !t.episode.countedAsPass && t.episode.isPass(t.params) {
		t.episode.countedAsPass = true
		t.passes.addPass(t.episode, t.params)
	}
}

func (t *podTracker) endEpisodeIfOver() {
	t.episode.updateIdleTime(t.steps, t.params)
	idleTime := t.episode.idleTime
	// Recurring passes must remain separate episodes in order to be counted.
	if t.decision.verdict.IsPersistent() && t.decision.rule != v1alpha1.RuleRecurringPasses {
		if idleTime >= t.params.VerdictGracePeriod {
			t.episode = nil
			t.resumableUntil = t.node.At + t.params.ResumePeriod
		}
		return
	}
	if idleTime >= t.params.EpisodeGracePeriod || t.episode.isSupersededBySurge(t.steps, t.params) {
		t.episode = nil
	}
}

// sumRecentPaging returns the pod's paging from swap over ShortAverage, or over the newest step if that is longer.
func (t *podTracker) sumRecentPaging() pagingStats {
	return t.steps.selectLastPeriod(t.params.ShortAverage).sumPaging()
}

func (t *podTracker) isRecentlyLimited() bool {
	return t.steps.selectLastPeriod(t.params.ShortAverage).isLimited(t.params)
}

// calculateDeficitBytes returns SwappedBytes, minus the episode's baseline after a displacement, since the earlier swap is cold.
func (t *podTracker) calculateDeficitBytes() float64 {
	swappedBytes := float64(t.sample.SwappedBytes)
	if t.episode != nil && t.episode.displaced && swappedBytes > t.episode.baseline.swappedBytes {
		return swappedBytes - t.episode.baseline.swappedBytes
	}
	return swappedBytes
}

// lacksNodeMemory reports whether the pod needs its swapped memory, and its own limits are not the cause.
func (t *podTracker) lacksNodeMemory() bool {
	return t.decision.verdict == v1alpha1.Thrashing || (t.episode != nil && !t.isRecentlyLimited())
}
