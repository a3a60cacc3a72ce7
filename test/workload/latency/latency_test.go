package latency_test

import (
	"testing"
	"time"

	"github.com/swapsched/swapsched/test/workload/latency"
)

func TestFindOnset(t *testing.T) {
	const requestInterval = 400 * time.Millisecond
	const notFound = -1
	tests := []struct {
		name string
		// pattern has one character per request: '.' is fast, 's' is slow, and 'P' is slow with a major page fault.
		pattern       string
		expectedIndex int
	}{
		{name: "SeriesOfMinimumDuration", pattern: "..PPPPPPPPPPPPPP", expectedIndex: 2},
		{name: "SeriesTooShort", pattern: "..PPPPPPPPPPPPP", expectedIndex: notFound},
		{name: "GapRestartsSeries", pattern: "PPP..PssssPssssssss", expectedIndex: 5},
		{name: "NoMajorFault", pattern: "ssssssssssssssssssss", expectedIndex: notFound},
		{name: "SeriesStartsAtFirstMajorFault", pattern: "sssPssssssssssssss", expectedIndex: 3},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			start := time.Unix(1000, 0)
			var requests []latency.Request
			for i, symbol := range test.pattern {
				request := latency.Request{Due: start.Add(time.Duration(i) * requestInterval), HadMajorFault: symbol == 'P'}
				if symbol != '.' {
					request.Latency = latency.Slow
				}
				requests = append(requests, request)
			}
			actualIndex := notFound
			if onset, found := latency.FindOnset(requests); found {
				actualIndex = int(onset.Sub(start) / requestInterval)
			}
			if actualIndex != test.expectedIndex {
				t.Errorf("onset of %q is at index %d, expected %d", test.pattern, actualIndex, test.expectedIndex)
			}
		})
	}
}
