package pressure

import "time"

const (
	// maxFirstStep is the maximum time that an episode's first step adds to its duration. Idle pods are sampled
	// rarely, so the pod may have been idle for most of that step.
	maxFirstStep = time.Second
	// maxStep is the maximum time that a later step adds. An average over a longer interval does not imply continuous
	// paging.
	maxStep = 10 * time.Second
	// maxIdleStep is the maximum time that one step adds to episode.idleTime.
	maxIdleStep = 2500 * time.Millisecond
	// surgeRampUp is how long a surge may take to reach its full rate.
	surgeRampUp = 3 * time.Second
)

// episode is a period of excessive paging. It begins with a step that exceeds the thresholds,
// and ends when the paging has been below EpisodeEndRatio of them for a grace period.
type episode struct {
	start time.Duration
	// duration is the total length of the steps that exceeded the thresholds.
	duration time.Duration
	// idleTime is for how long the paging has been below EpisodeEndRatio of the thresholds.
	idleTime  time.Duration
	paging    pagingStats
	readBytes float64
	// baseline is the state DisplacementLookback before the first step, and initial the state at its start.
	baseline, initial memoryState
	// leadInReadBytes is the volume that the pod read from swap between baseline and initial.
	leadInReadBytes  float64
	peakSwappedBytes float64
	// footprintBytes is the pod's peak footprint. The current one omits unmapped pages in the swap cache.
	footprintBytes float64
	// displaced is true once the episode is attributed to a recent loss of memory.
	displaced bool
	// countedAsPass is true once the episode is in the pod's passLog.
	countedAsPass bool
}

// newEpisode returns an episode that begins with the newest step. The caller adds that step.
func newEpisode(steps history, params *Parameters) *episode {
	first := steps.getNewestStep()
	start := max(first.start, first.end-maxFirstStep)
	sinceBaseline := steps.selectStepsSince(start - params.DisplacementLookback)
	return &episode{
		start:           start,
		baseline:        sinceBaseline[0].before,
		initial:         first.before,
		leadInReadBytes: sinceBaseline.sumReadBytes() - first.readBytes,
	}
}

// getTimeOverThresholds returns the time that current adds to e.duration, which is 0 if it is below the thresholds.
func (e *episode) getTimeOverThresholds(current step, params *Parameters) time.Duration {
	if !current.paging.exceedsThresholds(params) {
		return 0
	}
	return min(current.end-max(current.start, e.start), maxStep)
}

func (e *episode) addStep(current step, footprintBytes float64, params *Parameters) {
	e.duration += e.getTimeOverThresholds(current, params)
	e.footprintBytes = max(e.footprintBytes, footprintBytes)
	e.paging = e.paging.addStats(current.paging)
	e.readBytes += current.readBytes
	e.peakSwappedBytes = max(e.peakSwappedBytes, current.before.swappedBytes, current.after.swappedBytes)
	e.displaced = e.displaced || e.showsDisplacement(current.after, params) || e.showsGradualDisplacement(current.after, params)
}

// showsDisplacement reports whether the pod has lost a large part of its memory
// since the baseline, other than as a result of reading old swap.
func (e *episode) showsDisplacement(current memoryState, params *Parameters) bool {
	lostBytes := calculateLostBytes(e.baseline, current)
	if lostBytes < e.getMinDisplacementBytes(params) {
		return false
	}
	// A pass can also increase swap, by copy-on-write for example, but more slowly than it reads.
	return lostBytes >= e.readBytes || lostBytes >= params.RecentSwapRatio*current.swappedBytes
}

// showsGradualDisplacement reports whether a slowly growing working set saturates the swap device while
// lostBytes is still small. The swap must be recent and predate the episode, which excludes a pass as the
// cause. The read volume must be at least lostBytes, which excludes cold memory.
func (e *episode) showsGradualDisplacement(current memoryState, params *Parameters) bool {
	leadInLostBytes := calculateLostBytes(e.baseline, e.initial)
	if leadInLostBytes <= params.RecentSwapRatio*e.initial.swappedBytes || e.paging.getStallPercent() < params.SaturatedStallPercent {
		return false
	}
	lostBytes := calculateLostBytes(e.baseline, current)
	return lostBytes > leadInLostBytes && e.leadInReadBytes+e.readBytes >= lostBytes
}

// calculateLostBytes returns the growth of the pod's swap minus any growth of the node's free RAM. Reclaimed
// memory that is still free remains available to the pod.
func calculateLostBytes(before, after memoryState) float64 {
	return after.swappedBytes - before.swappedBytes - max(0, after.freeBytes-before.freeBytes)
}

func (e *episode) getMinDisplacementBytes(params *Parameters) float64 {
	return max(1, min(params.DisplacementRatio*e.footprintBytes, params.DisplacementBytes))
}

// updateIdleTime applies the newest step. A long step adds only maxIdleStep,
// because the cause of a delayed sample, such as reclaim on the agent's CPU, also stalls the pod.
func (e *episode) updateIdleTime(steps history, params *Parameters) {
	recent := steps.selectStepsSince(e.start).selectLastPeriod(params.ShortAverage).sumPaging()
	if recent.scaleCounts(1 / params.EpisodeEndRatio).exceedsThresholds(params) {
		e.idleTime = 0
		return
	}
	current := steps.getNewestStep()
	e.idleTime += min(current.end-current.start, maxIdleStep)
}

// isSupersededBySurge reports whether the newest step reads SurgeFactor times faster than
// any step of the preceding ReclaimInterval, with no recent loss of memory as the cause.
// A pass that starts during the tail of a displacement is a separate episode.
func (e *episode) isSupersededBySurge(steps history, params *Parameters) bool {
	current := steps.getNewestStep()
	if current.end-e.start < params.ReclaimInterval || !current.paging.exceedsThresholds(params) {
		return false
	}
	preceding := steps[:len(steps)-len(steps.selectLastPeriod(surgeRampUp))].selectStepsSince(e.start).selectLastPeriod(params.ReclaimInterval)
	if len(preceding) == 0 || current.paging.getReadRate() < params.SurgeFactor*preceding.findMaxReadRate() {
		return false
	}
	return steps.selectLastPeriod(params.DisplacementLookback+surgeRampUp).calculateSwapGrowth() < e.getMinDisplacementBytes(params)
}

// isPass reports whether the pod has read most of its swapped memory back. A
// displacement that outlasts the window is evaluated by its own rule instead.
func (e *episode) isPass(params *Parameters) bool {
	if e.displaced && e.duration >= params.Window.Duration {
		return false
	}
	return e.readBytes >= max(params.PassSwapRatio*e.peakSwappedBytes, params.PassFootprintRatio*e.footprintBytes)
}

// isFirstSequentialPass reports whether the pod reads in address order and may still be in its first pass.
func (e *episode) isFirstSequentialPass(params *Parameters) bool {
	sequential := e.paging.readPages >= params.SequentialPagesPerFault*e.paging.faults
	return sequential && (e.readBytes <= params.SequentialPassFootprints*e.footprintBytes || e.duration < params.SequentialPassDuration)
}

// isWakeUp reports whether the pod's swap has decreased by at least DrainRatio of e.readBytes, excluding any
// decrease of the node's free RAM.
func (e *episode) isWakeUp(current memoryState, params *Parameters) bool {
	return clampedRatio(calculateLostBytes(current, e.initial), e.readBytes) >= params.DrainRatio
}
