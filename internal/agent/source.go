package agent

import (
	"context"
	"iter"
	"time"

	"github.com/swapsched/swapsched/internal/agent/collector/cgroup"
	"github.com/swapsched/swapsched/internal/agent/trace"
	"github.com/swapsched/swapsched/pkg/apis/config"
	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
)

const (
	// sampleInterval is the default time between two samples.
	sampleInterval = time.Second
	// onsetSampleInterval applies to a Calm node whose SwapUsedMiB grew by onsetSwapGrowth in the last sample. Such
	// growth precedes most incidents, so the node is reported as Pressured sooner.
	onsetSampleInterval                    = 500 * time.Millisecond
	onsetSwapGrowth     v1alpha1.Mebibytes = 4
)

// Source yields a report for each sample. An error ends the sequence.
type Source = iter.Seq2[v1alpha1.Report, error]

// NewLiveSource returns a Source that samples files periodically until ctx is done.
func NewLiveSource(ctx context.Context, files cgroup.Files, thresholds config.Thresholds) Source {
	return func(yield func(v1alpha1.Report, error) bool) {
		monitor := NewMonitor(thresholds)
		interval := sampleInterval
		var previous *v1alpha1.NodeMemory
		for at := range generateTicks(ctx, func() time.Duration { return interval }) {
			report := monitor.BuildReport(files, at)
			interval = selectSampleInterval(previous, &report)
			previous = report.Memory
			if !yield(report, nil) {
				return
			}
		}
	}
}

func selectSampleInterval(previous *v1alpha1.NodeMemory, report *v1alpha1.Report) time.Duration {
	if previous != nil && report.State == v1alpha1.Calm && report.Memory.SwapUsedMiB-previous.SwapUsedMiB >= onsetSwapGrowth {
		return onsetSampleInterval
	}
	return sampleInterval
}

// generateTicks yields the time since the first tick, until ctx is done. It calls getInterval after each tick.
func generateTicks(ctx context.Context, getInterval func() time.Duration) iter.Seq[time.Duration] {
	return func(yield func(time.Duration) bool) {
		// Each interval starts at the previous tick. After a stall, a time.Ticker would fire twice in quick succession,
		// and a rate over such a short interval is inaccurate.
		start := time.Now()
		for {
			now := time.Now()
			if !yield(now.Sub(start)) {
				return
			}
			if err := sleepUntil(ctx, now.Add(getInterval())); err != nil {
				return
			}
		}
	}
}

// NewTraceSource returns a Source that evaluates the trace file at path in real time, until its last frame or
// until ctx is done.
func NewTraceSource(ctx context.Context, path string, thresholds config.Thresholds) Source {
	return func(yield func(v1alpha1.Report, error) bool) {
		var start time.Time
		monitor := NewMonitor(thresholds)
		for frame, err := range trace.Open(path) {
			if err != nil {
				yield(v1alpha1.Report{}, err)
				return
			}
			if start.IsZero() {
				start = time.Now().Add(-frame.At)
			}
			if err := sleepUntil(ctx, start.Add(frame.At)); err != nil {
				return
			}
			report := monitor.BuildReport(frame, frame.At)
			if !yield(report, nil) {
				return
			}
		}
	}
}

// sleepUntil blocks until deadline or until ctx is done, and returns ctx.Err().
func sleepUntil(ctx context.Context, deadline time.Time) error {
	select {
	case <-ctx.Done():
	case <-time.After(time.Until(deadline)):
	}
	return ctx.Err()
}
