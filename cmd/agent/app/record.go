package app

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/swapsched/swapsched/internal/agent"
	"github.com/swapsched/swapsched/internal/agent/collector/cgroup"
)

// recordOptions holds the flags of the record command.
type recordOptions struct {
	host     cgroup.Host
	duration time.Duration
}

func newRecordCommand() *cobra.Command {
	var options recordOptions
	cmd := &cobra.Command{
		Use:   "record FILE",
		Short: "Record this node's kernel counters into a new trace file, or to standard output if FILE is -",
		Args:  cobra.ExactArgs(1),
		RunE:  func(cmd *cobra.Command, args []string) error { return options.recordTrace(cmd, args[0]) },
	}
	addHostFlags(cmd, &options.host)
	cmd.Flags().DurationVar(&options.duration, "duration", 3*time.Minute, "duration of the recording; SIGINT or SIGTERM ends it early")
	return cmd
}

func (o *recordOptions) recordTrace(cmd *cobra.Command, path string) error {
	if o.duration <= 0 {
		return fmt.Errorf("--duration must be positive, got %v", o.duration)
	}
	kubepodsDir, err := cgroup.FindKubepods(o.host)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(cmd.Context(), o.duration)
	defer cancel()
	if path == "-" {
		return agent.RecordTrace(ctx, o.host, kubepodsDir, cmd.OutOrStdout())
	}
	// O_EXCL protects an existing trace, because an incident cannot be recorded again.
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	err = agent.RecordTrace(ctx, o.host, kubepodsDir, file)
	return errors.Join(err, file.Close())
}
