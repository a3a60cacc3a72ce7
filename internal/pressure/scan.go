package pressure

import "time"

// Reading the pods' cgroups is most of the agent's CPU time, so the interval between
// two scans grows with the number of pods and shrinks with the need for them.
const (
	// idleScanInterval applies while nothing is swapped in or out.
	idleScanInterval = 30 * time.Second
	// maxScanInterval bounds the three intervals per pod below.
	maxScanInterval = 5 * time.Second
	// backgroundIntervalPerPod applies while there is paging below the thresholds.
	backgroundIntervalPerPod = 25 * time.Millisecond
	// episodeIntervalPerPod applies while a pod's paging exceeds the thresholds.
	episodeIntervalPerPod = 8 * time.Millisecond
	// onsetIntervalPerPod applies at a possible onset, and while a first verdict is pending.
	onsetIntervalPerPod = 4 * time.Millisecond
	// scanTolerance keeps a sample that is slightly early from skipping its scan.
	scanTolerance = 250 * time.Millisecond

	// onsetSwapGrowthBytes of swap growth in one sample, with refaults, is a possible onset.
	onsetSwapGrowthBytes = 4 << 20
	// minOnsetStallPercent is the stall of kubepods if one pod is fully stalled and 100 CPUs are busy.
	minOnsetStallPercent = 1
	// onsetDuration is how long a possible onset is scanned for. It covers two scans, which give a pod's current stall.
	onsetDuration = 3 * time.Second
)

// isScanDue reports whether the pods must be sampled along with node. paging covers kubepods since d.sample.
func (d *Detector) isScanDue(node *Node, paging pagingStats) bool {
	var intervalPerPod time.Duration
	switch {
	case d.usage == nil:
		return true
	case node.At < d.onsetUntil || d.isPossibleOnset(node, paging) || d.hasMatchingPod((*podTracker).isVerdictPending):
		intervalPerPod = onsetIntervalPerPod
	case d.node.isSampleOverThresholds(paging, d.summary) || d.summary.maxStallPercent > 0 ||
		d.hasMatchingPod((*podTracker).hasEpisodeOrVerdict):
		intervalPerPod = episodeIntervalPerPod
	case paging.exceedsMinRate(&d.params) || node.Memory.SwapUsedMiB != d.scanned.Memory.SwapUsedMiB:
		intervalPerPod = backgroundIntervalPerPod
	default:
		return node.At-d.scanned.At+scanTolerance >= idleScanInterval
	}
	interval := min(maxScanInterval, intervalPerPod*time.Duration(len(d.scannedPods)))
	return node.At-d.scanned.At+scanTolerance >= interval
}

// isPossibleOnset reports whether pods refault while swap grows quickly, or
// SurgeFactor times faster than before, at a rate or with a stall that could exceed the thresholds for one pod.
func (d *Detector) isPossibleOnset(node *Node, paging pagingStats) bool {
	if paging.readPages < minSamplePages || !paging.exceedsMinRate(&d.params) {
		return false
	}
	if node.SwappedBytes-d.sample.SwappedBytes >= onsetSwapGrowthBytes {
		return true
	}
	// The node's steps exclude the paging under pods' own limits.
	surge := paging.getReadRate()*(1-d.summary.limitedRatio) > d.params.SurgeFactor*d.node.steps.sumPaging().getReadRate()
	return surge && (paging.getStallPercent() >= minOnsetStallPercent || paging.exceedsRate(&d.params))
}

// isVerdictPending reports whether the pod has no persistent verdict, and an episode that started within Window
// plus ReclaimInterval.
func (t *podTracker) isVerdictPending() bool {
	if t.episode == nil || t.decision.verdict.IsPersistent() {
		return false
	}
	return t.node.At-t.episode.start < t.params.Window.Duration+t.params.ReclaimInterval
}

func (t *podTracker) hasEpisodeOrVerdict() bool { return t.episode != nil || t.decision.verdict != "" }
