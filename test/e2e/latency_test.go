package e2e

import (
	"cmp"
	"slices"
	"time"

	"github.com/swapsched/swapsched/test/framework"
	"github.com/swapsched/swapsched/test/workload/latency"
)

// measureMedianLatency waits until requestLog covers the next ten seconds, and returns the median latency of those requests.
func (c cluster) measureMedianLatency(requestLog *framework.RequestLog) time.Duration {
	c.Helper()
	startTime := time.Now()
	endTime := startTime.Add(10 * time.Second)
	c.WaitUntil("10 s of requests", func() error {
		return framework.ErrorUnless(len(requestLog.ListRequestsSince(endTime)) > 0, "the log has no request after %v", endTime)
	})
	requests := requestLog.ListRequestsSince(startTime)
	slices.SortFunc(requests, func(a, b latency.Request) int { return cmp.Compare(a.Latency, b.Latency) })
	return requests[len(requests)/2].Latency
}

// waitForLatencyOnset waits until requestLog has a sustained series of slow requests after startTime, and returns the time it began.
func (c cluster) waitForLatencyOnset(requestLog *framework.RequestLog, startTime time.Time) time.Time {
	c.Helper()
	var onsetTime time.Time
	c.WaitUntil("slow requests", func() error {
		var found bool
		onsetTime, found = latency.FindOnset(requestLog.ListRequestsSince(startTime))
		return framework.ErrorUnless(found, "the log has no sustained series of slow requests after %v", startTime)
	})
	return onsetTime
}
