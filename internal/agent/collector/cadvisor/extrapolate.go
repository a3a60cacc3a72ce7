package cadvisor

import "time"

// extrapolator estimates a cgroup's counters at the node's sample times. cAdvisor samples each cgroup on
// its own schedule, so between two node samples a pod may have no sample, or one that covers twice the time.
type extrapolator struct {
	previous, latest *cgroupStats
	// estimate has the gauges of latest, and counters that increase at the rate between previous and latest.
	estimate cgroupStats
}

func newExtrapolator(stats *cgroupStats) *extrapolator {
	return &extrapolator{previous: stats, latest: stats, estimate: *stats}
}

// isCounterReset reports whether stats has fewer anonymous refaults than e.latest.
func (e *extrapolator) isCounterReset(stats *cgroupStats) bool {
	return stats.values[anonRefaults] < e.latest.values[anonRefaults]
}

// updateEstimate records stats if it is newer than e.latest, and advances e.estimate to sampleTime.
func (e *extrapolator) updateEstimate(stats *cgroupStats, sampleTime time.Time) {
	if stats.timestamp.After(e.latest.timestamp) {
		e.previous = e.latest
		e.latest = stats
	}
	previousEstimate := e.estimate
	e.estimate = *e.latest
	e.estimate.timestamp = sampleTime
	intervalSeconds := max(1, e.latest.timestamp.Sub(e.previous.timestamp).Seconds())
	elapsedSeconds := max(0, sampleTime.Sub(previousEstimate.timestamp).Seconds())
	for f := range counterFieldCount {
		rate := max(0, e.latest.values[f]-e.previous.values[f]) / intervalSeconds
		e.estimate.values[f] = previousEstimate.values[f] + rate*elapsedSeconds
	}
}
