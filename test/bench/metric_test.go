package bench

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestSortMetrics(t *testing.T) {
	low := NewMedianMetric("low", 1)
	high := NewMedianMetric("high", 2)
	unmeasured := NewMedianMetric("unmeasured")
	tests := []struct {
		name                          string
		a, b                          Metric
		expectedLower, expectedHigher Metric
	}{
		{name: "Ascending", a: low, b: high, expectedLower: low, expectedHigher: high},
		{name: "Descending", a: high, b: low, expectedLower: low, expectedHigher: high},
		{name: "FirstValueNil", a: unmeasured, b: high, expectedLower: unmeasured, expectedHigher: unmeasured},
		{name: "SecondValueNil", a: low, b: unmeasured, expectedLower: unmeasured, expectedHigher: unmeasured},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			lower, higher := SortMetrics(test.a, test.b)
			if diff := cmp.Diff([]Metric{test.expectedLower, test.expectedHigher}, []Metric{lower, higher}); diff != "" {
				t.Errorf("sorted metrics differ (-expected +actual):\n%s", diff)
			}
		})
	}
}
