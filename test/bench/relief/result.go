package relief

import (
	"slices"
	"time"

	"github.com/swapsched/swapsched/test/workload/latency"
)

// result holds the measurements of one run.
type result struct {
	Scenario  string `json:"scenario"`
	Contender string `json:"contender"`
	Seed      int    `json:"seed"`

	// BootSeconds is lab.Lab.BootTime, which does not depend on the contender.
	BootSeconds float64 `json:"bootSeconds"`

	RequestCount    int     `json:"requests"`
	SlowCount       int     `json:"slow"`
	P99Milliseconds float64 `json:"p99Milliseconds"`
	EvictionCount   int     `json:"evictions"`
	// AvailablePodCount is the number of pods that had been Ready for minReadyDuration at the end of the run.
	AvailablePodCount int `json:"heldPods"`
	// OnsetSeconds is the time from the start of the run to the onset of thrashing.
	OnsetSeconds *float64 `json:"onsetSeconds,omitempty"`
	// AvoidanceSeconds is the time from the onset until the scheduler avoids sourceNode. It is at most EvictionSeconds.
	AvoidanceSeconds *float64 `json:"steerSeconds,omitempty"`
	// EvictionSeconds is the time from the onset to the first eviction, or to the end of the run if there is none.
	EvictionSeconds *float64 `json:"evictSeconds,omitempty"`
	// Timeline is the 90th percentile latency in milliseconds for each bucketDuration. It is 0 for a bucket with no requests.
	Timeline []float64 `json:"timeline"`
	// EventLog has a line for each binding and eviction.
	EventLog []string `json:"story"`
}

const (
	bucketDuration = 5 * time.Second
	// slowThreshold is the minimum latency of a slow request. It is well above the baseline jitter: on guests without
	// memory pressure, 5% of requests take 10 ms because they share a CPU with the kubelet.
	slowThreshold = 100 * time.Millisecond
)

// buildClientRequests returns the requests that a client sends at requestsPerSecond in [start, end). Each has
// the lowest latency that a pod logged for its time slot, or latency.Timeout if no pod logged one.
func buildClientRequests(logged []latency.Request, requestsPerSecond int, start, end time.Time) []latency.Request {
	interval := time.Second / time.Duration(requestsPerSecond)
	requests := make([]latency.Request, max(0, end.Sub(start)/interval))
	for i := range requests {
		requests[i] = latency.Request{Due: start.Add(time.Duration(i) * interval), Latency: latency.Timeout}
	}
	for _, request := range logged {
		index := int(request.Due.Sub(start) / interval)
		if !request.Due.Before(start) && index < len(requests) {
			requests[index].Latency = min(requests[index].Latency, request.Latency)
		}
	}
	return requests
}

// aggregateRequests sets RequestCount, SlowCount, P99Milliseconds and Timeline from the requests of all services.
func (r *result) aggregateRequests(requests []latency.Request, start time.Time, duration time.Duration) {
	var allLatencies []time.Duration
	buckets := make([][]time.Duration, (duration+bucketDuration-1)/bucketDuration)
	for _, request := range requests {
		allLatencies = append(allLatencies, request.Latency)
		index := request.Due.Sub(start) / bucketDuration
		buckets[index] = append(buckets[index], request.Latency)
		if request.Latency >= slowThreshold {
			r.SlowCount++
		}
	}
	r.RequestCount = len(allLatencies)
	r.P99Milliseconds = calculatePercentileMilliseconds(allLatencies, 99)
	for _, latencies := range buckets {
		r.Timeline = append(r.Timeline, calculatePercentileMilliseconds(latencies, 90))
	}
}

// calculatePercentileMilliseconds sorts latencies and returns the given percentile, or 0 if latencies is empty.
func calculatePercentileMilliseconds(latencies []time.Duration, percentile int) float64 {
	if len(latencies) == 0 {
		return 0
	}
	slices.Sort(latencies)
	return float64(latencies[(len(latencies)-1)*percentile/100].Microseconds()) / 1000
}

// probeResult is the node that the scheduler selected for a probe pod.
type probeResult struct {
	timestamp time.Time
	node      string
}

// findAvoidanceTime returns the timestamp of the first probe in [onset, end] such that neither it
// nor a later probe in that interval selected sourceNode. It returns end if there is no such probe.
func findAvoidanceTime(probes []probeResult, onset, end time.Time) time.Time {
	avoidanceTime := end
	for _, probe := range slices.Backward(probes) {
		if probe.timestamp.After(end) {
			continue
		}
		if probe.node == sourceNode || probe.timestamp.Before(onset) {
			break
		}
		avoidanceTime = probe.timestamp
	}
	return avoidanceTime
}
