package agent_test

import (
	"bytes"
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/swapsched/swapsched/internal/agent"
	"github.com/swapsched/swapsched/internal/agent/collector/cgroup"
	"github.com/swapsched/swapsched/internal/agent/trace"
	"github.com/swapsched/swapsched/test/traces"
)

func TestRecordTrace_CopiesAllFilesEverySecond(t *testing.T) {
	expected := findFrameAt(t, "own-limit", time.Minute)
	host, err := traces.Unpack(expected, t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	var out bytes.Buffer
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 2500*time.Millisecond)
		defer cancel()
		if err := agent.RecordTrace(ctx, host, cgroup.CgroupDir+"/kubepods", &out); err != nil {
			t.Fatal(err)
		}
	})
	var times []time.Duration
	for frame, err := range trace.Read(&out) {
		if err != nil {
			t.Fatal(err)
		}
		times = append(times, frame.At)
		// These files depend on the machine that runs the test.
		for _, path := range []string{"/sys/kernel/mm/lru_gen/enabled", "/swapsched/page_bytes"} {
			delete(frame.Files, path)
			delete(expected.Files, path)
		}
		if diff := cmp.Diff(expected.Files, frame.Files); diff != "" {
			t.Error(diff)
		}
	}
	if diff := cmp.Diff([]time.Duration{0, time.Second, 2 * time.Second}, times); diff != "" {
		t.Error(diff)
	}
}
