package pressure

import "time"

// passLog records a pod's passes over its swapped memory within RecurrencePeriod.
type passLog struct {
	// starts holds the start time of each pass, the oldest first.
	starts []time.Duration
	// episodeTime is the total duration of the episodes since the log was last empty.
	episodeTime time.Duration
	// paging is the pod's paging over the same time, idle steps included.
	paging pagingStats
}

// addPass records an episode, including its steps so far if it is the first pass.
func (l *passLog) addPass(pass *episode, params *Parameters) {
	if len(l.starts) == 0 {
		l.episodeTime = pass.duration
		l.paging = pass.paging
	}
	l.starts = append(l.starts, pass.start)
	for pass.start-l.starts[0] > params.RecurrencePeriod {
		l.starts = l.starts[1:]
	}
}

// addStep accumulates a step, and empties the log once its last pass has expired.
func (l *passLog) addStep(current step, params *Parameters) {
	if !l.hasPassSince(current.end - params.RecurrencePeriod) {
		*l = passLog{}
		return
	}
	l.paging = l.paging.addStats(current.paging)
}

func (l *passLog) addEpisodeTime(duration time.Duration) { l.episodeTime += duration }

func (l *passLog) hasPassSince(cutoff time.Duration) bool {
	return len(l.starts) > 0 && l.starts[len(l.starts)-1] >= cutoff
}

// isRecurring reports whether there were RecurrenceCount passes, which together lasted a window.
func (l *passLog) isRecurring(params *Parameters) bool {
	return float64(len(l.starts)) >= params.RecurrenceCount && l.episodeTime >= params.Window.Duration
}

// isNextPassExpected reports whether the passes recur and the next one is not overdue.
func (l *passLog) isNextPassExpected(now time.Duration, params *Parameters) bool {
	var longestInterval time.Duration
	for i := 1; i < len(l.starts); i++ {
		longestInterval = max(longestInterval, l.starts[i]-l.starts[i-1])
	}
	timeout := time.Duration(params.RecurrenceHoldFactor * float64(longestInterval))
	return l.isRecurring(params) && l.hasPassSince(now-timeout)
}
