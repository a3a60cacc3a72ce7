package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/swapsched/swapsched/test/workload/latency"
)

// sampleInterval holds the latencies of the requests that are due within one second.
type sampleInterval struct {
	// uptime is the value of /proc/uptime at the start of the interval. Trace frames record the same clock.
	uptime    float64
	latencies []time.Duration
	pending   sync.WaitGroup
}

type request struct {
	due      time.Time
	interval *sampleInterval
	// index is the request's index in interval.latencies.
	index int
}

func readUptime() (float64, error) {
	text, err := os.ReadFile("/proc/uptime")
	if err != nil {
		return 0, err
	}
	var uptime float64
	_, err = fmt.Sscan(string(text), &uptime)
	return uptime, err
}

// scheduleRequests queues each request when it is due, and each sampleInterval when all its requests are queued.
func scheduleRequests(requests chan<- request, intervals chan<- *sampleInterval) error {
	uptime, err := readUptime()
	if err != nil {
		return err
	}
	due := time.Now()
	for ; ; uptime++ {
		current := &sampleInterval{uptime: uptime, latencies: make([]time.Duration, *requestRate)}
		current.pending.Add(*requestRate)
		for index := range *requestRate {
			time.Sleep(time.Until(due))
			requests <- request{due: due, interval: current, index: index}
			due = due.Add(time.Second / time.Duration(*requestRate))
		}
		intervals <- current
	}
}

// sendRequests measures each request's latency from its due time. It drops one that has been queued for latency.Timeout.
func sendRequests(server *connection, requests <-chan request, currentKeyCount *atomic.Int64) error {
	keys := make([]int64, *batchSize)
	for next := range requests {
		for i := range keys {
			keys[i] = rand.Int64N(currentKeyCount.Load())
		}
		if time.Since(next.due) < latency.Timeout {
			if err := server.protocol.getKeys(server, keys); err != nil {
				return err
			}
		}
		next.interval.latencies[next.index] = time.Since(next.due)
		next.interval.pending.Done()
	}
	return nil
}

// printLatency prints the uptime, the request count, the timeout count, and the median, 90th percentile and maximum in ms.
func printLatency(intervals <-chan *sampleInterval) {
	for current := range intervals {
		current.pending.Wait()
		sorted := slices.Sorted(slices.Values(current.latencies))
		count := len(sorted)
		servedCount, _ := slices.BinarySearch(sorted, latency.Timeout)
		fmt.Printf("%.2f,%d,%d,%.2f,%.2f,%.2f\n", current.uptime, count, count-servedCount,
			sorted[count/2].Seconds()*1000, sorted[count*9/10].Seconds()*1000, sorted[count-1].Seconds()*1000)
	}
}
