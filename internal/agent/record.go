package agent

import (
	"context"
	"io"
	"time"

	"github.com/swapsched/swapsched/internal/agent/collector/cgroup"
	"github.com/swapsched/swapsched/internal/agent/trace"
)

// RecordTrace writes a frame of files to out every sampleInterval, until ctx is done.
func RecordTrace(ctx context.Context, files cgroup.Files, kubepodsDir string, out io.Writer) error {
	writer := trace.NewWriter(out)
	for at := range generateTicks(ctx, func() time.Duration { return sampleInterval }) {
		if err := writer.WriteFrame(trace.CaptureFrame(files, kubepodsDir, at)); err != nil {
			return err
		}
	}
	return writer.Close()
}
