package relief

import (
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/swapsched/swapsched/test/workload/latency"
)

// newTestTime returns the time offsetSeconds after a fixed base time.
func newTestTime(offsetSeconds float64) time.Time {
	return time.Unix(1000, 0).Add(time.Duration(offsetSeconds * float64(time.Second)))
}

func TestAggregateRequests_UnservedAreSlowAndDuplicatesCountOnce(t *testing.T) {
	newRequests := func(startSeconds, endSeconds float64, requestLatency time.Duration) (requests []latency.Request) {
		for due := newTestTime(startSeconds); due.Before(newTestTime(endSeconds)); due = due.Add(100 * time.Millisecond) {
			requests = append(requests, latency.Request{Due: due, Latency: requestLatency})
		}
		return requests
	}
	logged := slices.Concat(
		newRequests(-3.03, 5, 2*time.Millisecond),
		newRequests(10.06, 16, 500*time.Millisecond),
		newRequests(15.01, 25, time.Millisecond),
	)
	var actual result
	actual.aggregateRequests(buildClientRequests(logged, 10, newTestTime(0), newTestTime(20)), newTestTime(0), 25*time.Second)
	expected := result{RequestCount: 200, SlowCount: 100, P99Milliseconds: 1000, Timeline: []float64{2, 1000, 500, 1, 0}}
	if diff := cmp.Diff(expected, actual); diff != "" {
		t.Errorf("result differs (-expected +actual):\n%s", diff)
	}
}

func TestFindAvoidanceTime(t *testing.T) {
	const source, destination = sourceNode, destinationNode
	tests := []struct {
		name string
		// nodes[i] is the node selected at second i. The onset is at 0.5 s, and the eviction at 4.5 s.
		nodes           []string
		expectedSeconds float64
	}{
		{name: "AvoidedBeforeOnset", nodes: []string{destination, destination, destination, destination, destination}, expectedSeconds: 1},
		{name: "SelectedAgainBeforeEviction", nodes: []string{source, destination, source, destination, destination}, expectedSeconds: 3},
		{name: "SelectedAgainAfterEviction", nodes: []string{source, source, destination, destination, destination, source}, expectedSeconds: 2},
		{name: "NeverAvoided", nodes: []string{source, source, source, source, source, destination}, expectedSeconds: 4.5},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			var probes []probeResult
			for i, node := range test.nodes {
				probes = append(probes, probeResult{timestamp: newTestTime(float64(i)), node: node})
			}
			actual := findAvoidanceTime(probes, newTestTime(0.5), newTestTime(4.5))
			if !actual.Equal(newTestTime(test.expectedSeconds)) {
				t.Errorf("avoidance time is %v s, expected %v s", actual.Sub(newTestTime(0)).Seconds(), test.expectedSeconds)
			}
		})
	}
}
