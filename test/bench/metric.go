// Package bench aggregates the measurements of the benchmarks in its subdirectories into metrics, and compares them with targets.
package bench

import (
	"fmt"
	"math"
	"slices"
)

// Metric aggregates the samples of one measurement. Value is nil if there are no samples.
type Metric struct {
	Name   string   `json:"name"`
	Value  *float64 `json:"value"`
	Min    float64  `json:"min"`
	Max    float64  `json:"max"`
	Runs   int      `json:"runs"`
	Target string   `json:"target,omitempty"`
	Met    *bool    `json:"met,omitempty"`
}

// NewMedianMetric returns a Metric whose Value is the median of samples.
func NewMedianMetric(name string, samples ...float64) Metric {
	metric := NewMaxMetric(name, samples...)
	if len(samples) > 0 {
		sorted := slices.Sorted(slices.Values(samples))
		metric.Value = new(roundToThousandths((sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2))
	}
	return metric
}

// NewMaxMetric returns a Metric whose Value is the maximum of samples.
func NewMaxMetric(name string, samples ...float64) Metric {
	if len(samples) == 0 {
		return Metric{Name: name}
	}
	maximum := roundToThousandths(slices.Max(samples))
	return Metric{Name: name, Value: &maximum, Min: roundToThousandths(slices.Min(samples)), Max: maximum, Runs: len(samples)}
}

// SortMetrics returns a and b in ascending order of Value. If one has a nil Value, it is returned as both results.
func SortMetrics(a, b Metric) (lower, higher Metric) {
	switch {
	case a.Value == nil:
		return a, a
	case b.Value == nil:
		return b, b
	case *a.Value > *b.Value:
		return b, a
	}
	return a, b
}

func roundToThousandths(value float64) float64 { return math.Round(value*1000) / 1000 }

// WithMaxTarget returns a copy of m with Target set, and Met set to Value <= target.
func (m Metric) WithMaxTarget(target float64) Metric {
	return m.withTarget(fmt.Sprint("at most ", target), func(value float64) bool { return value <= target })
}

// WithMinTarget returns a copy of m with Target set, and Met set to Value >= target.
func (m Metric) WithMinTarget(target float64) Metric {
	return m.withTarget(fmt.Sprint("at least ", target), func(value float64) bool { return value >= target })
}

func (m Metric) withTarget(description string, meetsTarget func(float64) bool) Metric {
	m.Target = description
	if m.Value != nil {
		m.Met = new(meetsTarget(*m.Value))
	}
	return m
}
