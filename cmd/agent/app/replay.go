package app

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/swapsched/swapsched/internal/agent"
	"github.com/swapsched/swapsched/internal/agent/plot"
	"github.com/swapsched/swapsched/internal/agent/trace"
	"github.com/swapsched/swapsched/pkg/apis/config"
)

// replayOptions holds the flags of the replay command.
type replayOptions struct {
	configPath string
	plotPath   string
}

func newReplayCommand() *cobra.Command {
	var options replayOptions
	cmd := &cobra.Command{
		Use:   "replay FILE",
		Short: "Evaluate a trace as the live agent would, and print a line of JSON for each frame, or plot it",
		Args:  cobra.MinimumNArgs(1),
		RunE:  options.replayTraces,
	}
	addConfigFlag(cmd, &options.configPath)
	cmd.Flags().StringVar(&options.plotPath, "plot", "", "plot the traces, one per column, into this .svg file instead of printing JSON")
	return cmd
}

func (o *replayOptions) replayTraces(cmd *cobra.Command, tracePaths []string) error {
	agentConfig, err := config.LoadAgent(o.configPath)
	if err != nil {
		return err
	}
	if o.plotPath != "" {
		return o.plotTraces(cmd.Context(), tracePaths, agentConfig.Thresholds)
	}
	if len(tracePaths) > 1 {
		return fmt.Errorf("expected 1 trace file without --plot, got %d", len(tracePaths))
	}
	return agent.ReplayTrace(cmd.Context(), tracePaths[0], agentConfig.Thresholds, cmd.OutOrStdout())
}

func (o *replayOptions) plotTraces(ctx context.Context, tracePaths []string, thresholds config.Thresholds) error {
	// This check also prevents overwriting a trace file that is passed to --plot by mistake.
	if !strings.EqualFold(filepath.Ext(o.plotPath), ".svg") {
		return fmt.Errorf("--plot must name an .svg file, got %q", o.plotPath)
	}
	var timelines []*plot.Timeline
	for _, path := range tracePaths {
		timeline := plot.NewTimeline(filepath.Base(path))
		for line, err := range agent.EvaluateFrames(ctx, trace.Open(path), thresholds) {
			if err != nil {
				return err
			}
			timeline.AddReport(line.Seconds, &line.Report)
		}
		timelines = append(timelines, timeline)
	}
	return os.WriteFile(o.plotPath, plot.RenderSVG(timelines, thresholds), 0o644)
}
