package agent

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"iter"

	"github.com/swapsched/swapsched/internal/agent/trace"
	"github.com/swapsched/swapsched/pkg/apis/config"
	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
)

// ReplayLine is the report for one frame of a trace.
type ReplayLine struct {
	Seconds float64 `json:"t"`
	v1alpha1.Report
}

// EvaluateFrames yields a ReplayLine for each frame, without delay between frames. An error ends the sequence.
func EvaluateFrames(ctx context.Context, frames iter.Seq2[*trace.Frame, error], thresholds config.Thresholds) iter.Seq2[ReplayLine, error] {
	return func(yield func(ReplayLine, error) bool) {
		monitor := NewMonitor(thresholds)
		for frame, err := range frames {
			if err := errors.Join(err, ctx.Err()); err != nil {
				yield(ReplayLine{}, err)
				return
			}
			line := ReplayLine{Seconds: frame.At.Seconds(), Report: monitor.BuildReport(frame, frame.At)}
			if !yield(line, nil) {
				return
			}
		}
	}
}

// ReplayTrace writes to out a JSON-encoded ReplayLine for each frame of the trace file at path.
func ReplayTrace(ctx context.Context, path string, thresholds config.Thresholds, out io.Writer) (err error) {
	buffered := bufio.NewWriter(out)
	defer func() { err = errors.Join(err, buffered.Flush()) }()
	encoder := json.NewEncoder(buffered)
	for line, err := range EvaluateFrames(ctx, trace.Open(path), thresholds) {
		if err == nil {
			err = encoder.Encode(line)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
