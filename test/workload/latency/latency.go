// Package latency defines the output format of test/workload, and detects the onset of thrashing in it.
package latency

import "time"

const (
	// ReportInterval is the interval between two Lines.
	ReportInterval = 500 * time.Millisecond
	// Slow is the minimum latency of a slow request: several times the latency in an idle guest.
	Slow = 10 * time.Millisecond
	// Timeout is the latency at which a request is aborted.
	Timeout = time.Second
	// minSeriesDuration is the minimum duration of a series of slow requests that FindOnset accepts.
	minSeriesDuration = 5 * time.Second
)

// Line is one JSON line of output. The first has no Requests, and indicates that the memory is allocated.
type Line struct {
	At       time.Time `json:"at"`
	Requests []Request `json:"requests"`
}

// Request is one served request. Latency is measured from Due, its scheduled start time.
type Request struct {
	Due     time.Time     `json:"due"`
	Latency time.Duration `json:"nanoseconds"`
	// HadMajorFault is true if a major page fault occurred during the request.
	HadMajorFault bool `json:"paged,omitempty"`
}

// FindOnset returns Due + Slow of the first request in a series of slow requests that are at most ReportInterval apart and
// span minSeriesDuration. The first request must have HadMajorFault set, to exclude delays caused by CPU contention.
func FindOnset(requests []Request) (onset time.Time, found bool) {
	var seriesStart, lastSlow time.Time
	for _, request := range requests {
		if request.Latency < Slow {
			continue
		}
		if request.Due.Sub(lastSlow) > ReportInterval {
			seriesStart = time.Time{}
		}
		lastSlow = request.Due
		if seriesStart.IsZero() && request.HadMajorFault {
			seriesStart = lastSlow
		}
		if !seriesStart.IsZero() && lastSlow.Sub(seriesStart) >= minSeriesDuration {
			return seriesStart.Add(Slow), true
		}
	}
	return time.Time{}, false
}
