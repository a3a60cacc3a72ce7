// Package plot renders the agent's reports for a trace as an SVG image.
package plot

import (
	"math"

	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
)

// maxBuckets is approximately a chart's width in pixels. It bounds the memory usage for a trace of any length.
const maxBuckets = 1024

// seriesIndex identifies the time series of one chart.
type seriesIndex int

const (
	swapSeries seriesIndex = iota
	refaultSeries
	stallSeries
	seriesCount
)

// Timeline holds the reports of a trace, downsampled to at most maxBuckets buckets.
type Timeline struct {
	title           string
	buckets         []bucket
	framesPerBucket int
}

// bucket aggregates consecutive frames by their maximum, so that a short episode is visible in a long trace.
type bucket struct {
	// start and end are in seconds.
	start, end float64
	frameCount int
	// maxValues is negative for a series that is unknown in all frames.
	maxValues [seriesCount]float64
	// conditionMask has bit i set if conditions[i] matches any frame.
	conditionMask uint
}

// NewTimeline returns an empty timeline.
func NewTimeline(title string) *Timeline { return &Timeline{title: title, framesPerBucket: 1} }

// AddReport appends the report for the interval that ends at endSeconds.
func (t *Timeline) AddReport(endSeconds float64, report *v1alpha1.Report) {
	next := newBucket(endSeconds, report)
	count := len(t.buckets)
	if count > 0 {
		next.start = t.buckets[count-1].end
	}
	if count > 0 && t.buckets[count-1].frameCount < t.framesPerBucket {
		t.buckets[count-1] = mergeBuckets(t.buckets[count-1], next)
		return
	}
	if count == maxBuckets {
		t.halveResolution()
	}
	t.buckets = append(t.buckets, next)
}

// halveResolution merges each pair of adjacent buckets.
func (t *Timeline) halveResolution() {
	pairCount := len(t.buckets) / 2
	for i := range pairCount {
		t.buckets[i] = mergeBuckets(t.buckets[2*i], t.buckets[2*i+1])
	}
	t.buckets = t.buckets[:pairCount]
	t.framesPerBucket *= 2
}

func newBucket(seconds float64, report *v1alpha1.Report) bucket {
	b := bucket{start: seconds, end: seconds, frameCount: 1, maxValues: [seriesCount]float64{-1, -1, -1}}
	if report.State != v1alpha1.Unknown {
		b.maxValues[swapSeries] = float64(report.Memory.SwapUsedMiB)
		b.maxValues[refaultSeries] = float64(report.Paging.RefaultsPerSecond)
		if report.Paging.StallPercent != nil {
			b.maxValues[stallSeries] = float64(*report.Paging.StallPercent)
		}
	}
	for i, condition := range conditions {
		if condition.matchesReport(report) {
			b.conditionMask |= 1 << i
		}
	}
	return b
}

func mergeBuckets(earlier, later bucket) bucket {
	merged := bucket{
		start:         earlier.start,
		end:           later.end,
		frameCount:    earlier.frameCount + later.frameCount,
		conditionMask: earlier.conditionMask | later.conditionMask,
	}
	for series := range seriesCount {
		merged.maxValues[series] = math.Max(earlier.maxValues[series], later.maxValues[series])
	}
	return merged
}

// findSegments returns each maximal sequence of consecutive buckets for which matches returns true.
func (t *Timeline) findSegments(matches func(bucket) bool) (segments [][]bucket) {
	for i, b := range t.buckets {
		if !matches(b) {
			continue
		}
		if i == 0 || !matches(t.buckets[i-1]) {
			segments = append(segments, nil)
		}
		segments[len(segments)-1] = append(segments[len(segments)-1], b)
	}
	return segments
}
