package pressure

import "time"

// nodeContext holds the node-level inputs of the rules.
type nodeContext struct {
	memoryConstrained bool
	coldMemory        []coldMemory
}

// evidence is the input of the rules for one pod.
type evidence struct {
	// previous is the pod's decision at the previous scan.
	previous decision
	// exceedsThresholds applies to the average over ShortAverage.
	exceedsThresholds bool
	// inEpisode is false if the fields of episodeEvidence are unset.
	inEpisode bool
	// nextPassExpected is true from a recurring pass until the next one is overdue.
	nextPassExpected bool
	// limited and recentlyLimited are true if the pod's own limits caused its reads
	// over ReclaimInterval and over ShortAverage.
	limited, recentlyLimited bool
	episodeEvidence
	availabilityEvidence
}

// episodeEvidence describes how the pod reads its memory back.
type episodeEvidence struct {
	duration time.Duration
	// isOverThresholds is true if both the episode's average and its newest step exceed the thresholds.
	isOverThresholds bool
	// displaced is true if the episode began with a loss of memory.
	displaced bool
	// decaying is true if the refaults per byte in swap are falling.
	decaying bool
	// recurring is true if the episode is the latest of several passes.
	recurring bool
	// firstSequentialPass and wakeUp are true for two transient paging patterns.
	firstSequentialPass, wakeUp bool
	// readFootprints is the volume read from swap, as a multiple of the pod's footprint.
	readFootprints float64
}

// availabilityEvidence holds the pod's memory deficit, and the free and cold memory that could cover it.
type availabilityEvidence struct {
	memoryConstrained bool
	deficitBytes      float64
	// freeBytes is the node's free RAM, and minFreeBytes its minimum over ShortAverage.
	freeBytes, minFreeBytes float64
	coldBytes               float64
	// draining and recentlyDraining are true if the pod's swap shrank by DrainRatio of its reads
	// over ReclaimInterval and over ShortAverage.
	draining, recentlyDraining bool
}

// collectEvidence returns the input of the rules for this pod. t.steps must not be empty.
func (t *podTracker) collectEvidence(node nodeContext) evidence {
	collected := evidence{
		previous:             t.decision,
		exceedsThresholds:    t.sumRecentPaging().exceedsThresholds(t.params),
		inEpisode:            t.episode != nil,
		nextPassExpected:     t.passes.isNextPassExpected(t.node.At, t.params),
		limited:              t.steps.selectLastPeriod(t.params.ReclaimInterval).isLimited(t.params),
		recentlyLimited:      t.isRecentlyLimited(),
		availabilityEvidence: t.collectAvailabilityEvidence(node),
	}
	if t.episode != nil {
		collected.episodeEvidence = t.collectEpisodeEvidence()
	}
	return collected
}

func (t *podTracker) collectEpisodeEvidence() episodeEvidence {
	newest := t.steps.getNewestStep()
	exceedsThresholds := newest.paging.exceedsThresholds(t.params) && t.episode.paging.exceedsThresholds(t.params)
	return episodeEvidence{
		duration:            t.episode.duration,
		isOverThresholds:    t.sample.SwappedBytes > 0 && exceedsThresholds,
		displaced:           t.episode.displaced,
		decaying:            isDecaying(t.steps.selectStepsSince(t.episode.start), t.params),
		recurring:           t.episode.countedAsPass && t.passes.isRecurring(t.params),
		firstSequentialPass: t.episode.isFirstSequentialPass(t.params),
		wakeUp:              t.episode.isWakeUp(newest.after, t.params),
		readFootprints:      t.episode.readBytes / max(1, t.episode.footprintBytes),
	}
}

func (t *podTracker) collectAvailabilityEvidence(node nodeContext) availabilityEvidence {
	recent := t.steps.selectLastPeriod(t.params.ShortAverage)
	return availabilityEvidence{
		memoryConstrained: node.memoryConstrained,
		deficitBytes:      t.calculateDeficitBytes(),
		freeBytes:         recent.getNewestStep().after.freeBytes,
		minFreeBytes:      recent.findMinFreeBytes(),
		coldBytes:         t.sumColdBytes(node.coldMemory),
		draining:          t.steps.selectLastPeriod(t.params.ReclaimInterval).isDraining(t.params),
		recentlyDraining:  recent.isDraining(t.params),
	}
}
