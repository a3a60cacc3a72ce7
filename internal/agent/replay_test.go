package agent_test

import (
	"io"
	"testing"
	"time"

	"github.com/swapsched/swapsched/internal/agent"
	"github.com/swapsched/swapsched/pkg/apis/config"
)

// BenchmarkReplayTrace evaluates the trace of a node with many pods, and reports the speedup over real time.
func BenchmarkReplayTrace(b *testing.B) {
	const path = "../../test/traces/idle-dense.trace.gz"
	const traceDuration = 150 * time.Second
	for b.Loop() {
		if err := agent.ReplayTrace(b.Context(), path, config.DefaultAgent().Thresholds, io.Discard); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(b.N)*traceDuration.Seconds()/b.Elapsed().Seconds(), "times-real-time")
}
