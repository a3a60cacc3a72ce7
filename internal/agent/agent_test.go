package agent_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/swapsched/swapsched/internal/agent"
	"github.com/swapsched/swapsched/internal/agent/trace"
	"github.com/swapsched/swapsched/pkg/apis/config"
	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
	"github.com/swapsched/swapsched/test/traces"
)

// publishedReport is a successful write at the given second.
type publishedReport struct {
	second int
	v1alpha1.Report
}

// errorInjector returns the result of a write at the given second.
type errorInjector func(second int) error

// publishTrace runs an agent on a trace in simulated time, and returns its successful writes.
func publishTrace(t *testing.T, name string, editFrame frameEditor, injectError errorInjector) (writes []publishedReport) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "trace.gz")
	if err := traces.Save(path, traces.EditFrames(traces.ReadFrames(name), editFrame)); err != nil {
		t.Fatal(err)
	}
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		a := &agent.Agent{Config: config.DefaultAgent(), Now: time.Now, Publish: func(_ context.Context, report v1alpha1.Report) error {
			second := int(time.Since(start).Round(time.Second).Seconds())
			err := injectError(second)
			if err == nil {
				writes = append(writes, publishedReport{second: second, Report: report})
			}
			return err
		}}
		if err := a.Run(t.Context(), agent.NewTraceSource(t.Context(), path, a.Config.Thresholds)); err != nil {
			t.Error(err)
		}
	})
	return writes
}

func injectNoError(int) error { return nil }

func TestAgent_PressuredNodeWritesImmediatelyThenPeriodically(t *testing.T) {
	lines := replayTrace(t, "bully", keepFrame)
	writes := publishTrace(t, "bully", keepFrame, injectNoError)
	for name, matches := range map[string]func(v1alpha1.Report) bool{
		"Pressured": func(r v1alpha1.Report) bool { return r.State == v1alpha1.Pressured },
		"Thrashing": func(r v1alpha1.Report) bool { return len(r.Pods) > 0 && r.Pods[0].Verdict == v1alpha1.Thrashing },
	} {
		expectedSecond := slices.IndexFunc(lines, func(line agent.ReplayLine) bool { return matches(line.Report) })
		index := slices.IndexFunc(writes, func(write publishedReport) bool { return matches(write.Report) })
		if index < 0 || writes[index].second != expectedSecond {
			t.Errorf("%s: first published by index %d of the writes at %v s, expected at %d s",
				name, index, listWriteSeconds(writes), expectedSecond)
		}
	}
	for i, write := range writes[:len(writes)-1] {
		interval := writes[i+1].second - write.second
		if write.State == v1alpha1.Pressured && (interval > 11 || int32(2*interval) > write.ValidForSeconds) {
			t.Errorf("write at %d s: got the next after %d s, expected at most 11 s and half of ValidForSeconds (%d)",
				write.second, interval, write.ValidForSeconds)
		}
	}
	if len(writes) > 20 {
		t.Errorf("got writes at %v s, expected at most 20", listWriteSeconds(writes))
	}
}

func listWriteSeconds(writes []publishedReport) (seconds []int) {
	for _, w := range writes {
		seconds = append(seconds, w.second)
	}
	return seconds
}

func TestAgent_CalmNodeWritesOnlyOnChange(t *testing.T) {
	// In this trace, one pod allocates 25% of the RAM from 30 s on, and becomes LimitBound.
	writes := publishTrace(t, "own-limit", keepFrame, injectNoError)
	last := writes[len(writes)-1]
	if len(writes) > 5 || last.second > 70 {
		t.Errorf("got writes at %v s, expected at most 5 and none after 70 s", listWriteSeconds(writes))
	}
	if len(last.Pods) != 1 || last.Pods[0].Verdict != v1alpha1.LimitBound || last.Memory.FreeMiB > writes[0].Memory.FreeMiB-100 {
		t.Errorf("got last report %+v, expected one LimitBound pod and a decrease of FreeMiB by at least 100", last)
	}
}

func TestAgent_RateLimitsWrites(t *testing.T) {
	writes := publishTrace(t, "own-limit", func(frame *trace.Frame) *trace.Frame {
		second := frame.At.Round(time.Second) / time.Second
		if second > 60 {
			return nil
		}
		// The state alternates between Calm and Unknown every second.
		if second%2 == 1 && second > 1 {
			frame.Files["/proc/vmstat"] = "invalid\n"
		}
		return frame
	}, injectNoError)
	if len(writes) < 12 || len(writes) > 5+60/5 {
		t.Errorf("got writes at %v s, expected 12 to 17 writes", listWriteSeconds(writes))
	}
}

func TestAgent_BacksOffAfterFailedWrites(t *testing.T) {
	attempts := 0
	writes := publishTrace(t, "bully", keepFrame, func(second int) error {
		if second < 30 || second > 100 {
			return nil
		}
		attempts++
		return errors.New("the API server is unavailable")
	})
	i := slices.IndexFunc(writes, func(w publishedReport) bool { return w.second > 100 })
	if attempts > 10 || i < 0 || writes[i].second > 126 || writes[i].StateSeconds < 55 {
		t.Errorf("got %d failed attempts and writes at %v s, expected at most 10 and a current report by 126 s",
			attempts, listWriteSeconds(writes))
	}
}

func TestAgent_SampleTimeUnchangedWhileReadsFail(t *testing.T) {
	writes := publishTrace(t, "own-limit", func(frame *trace.Frame) *trace.Frame {
		if frame.At > 19500*time.Millisecond {
			frame.Files["/proc/vmstat"] = "invalid\n"
		}
		return frame
	}, injectNoError)
	last := writes[len(writes)-1]
	sampleOffset := last.SampleTime.Sub(writes[0].SampleTime.Time).Round(time.Second)
	if last.State != v1alpha1.Unknown || last.second != 20 || sampleOffset != 18*time.Second {
		t.Errorf("last write: got %s at %d s with SampleTime offset %v, expected Unknown at 20 s with 18s", last.State, last.second, sampleOffset)
	}
}

func TestAgent_LivenessAndReadinessProbes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		publishErrors := make(chan error, 1)
		a := &agent.Agent{Config: config.DefaultAgent(), Now: time.Now, Publish: func(context.Context, v1alpha1.Report) error {
			select {
			case err := <-publishErrors:
				return err
			default:
				return nil
			}
		}}
		assertProbes := func(phase, expected string) {
			synctest.Wait()
			var codes []string
			for _, path := range []string{"/livez", "/readyz"} {
				response := httptest.NewRecorder()
				a.NewProbeHandler().ServeHTTP(response, httptest.NewRequestWithContext(t.Context(), http.MethodGet, path, nil))
				codes = append(codes, fmt.Sprint(response.Code))
			}
			got := strings.Join(codes, " ")
			if got != expected {
				t.Errorf("%s: got status codes %s for /livez and /readyz, expected %s", phase, got, expected)
			}
		}
		assertProbes("before the first sample", "503 503")
		ctx, stop := context.WithCancel(t.Context())
		publishErrors <- errors.New("forbidden")
		go func() { _ = a.Run(ctx, agent.NewLiveSource(ctx, &trace.Frame{}, a.Config.Thresholds)) }()
		assertProbes("while writes fail", "200 503")
		time.Sleep(5 * time.Second)
		assertProbes("after a write", "200 200")
		stop()
		time.Sleep(2 * time.Minute)
		assertProbes("after sampling has stopped", "503 503")
	})
}

// Without a write on a rate change, a Calm report would be outdated until the next heartbeat, up to 5 minutes
// later.
func TestAgent_WritesOnRefaultRateChange(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		var writeSeconds []int
		a := &agent.Agent{Config: config.DefaultAgent(), Now: time.Now, Publish: func(context.Context, v1alpha1.Report) error {
			writeSeconds = append(writeSeconds, int(time.Since(start).Seconds()))
			return nil
		}}
		err := a.Run(t.Context(), func(yield func(v1alpha1.Report, error) bool) {
			for _, rate := range slices.Concat(slices.Repeat([]int64{0}, 10), slices.Repeat([]int64{120, 150}, 100)) {
				paging := &v1alpha1.Paging{RefaultsPerSecond: rate}
				yield(v1alpha1.Report{State: v1alpha1.Calm, Paging: paging, Memory: &v1alpha1.NodeMemory{TotalMiB: 1024}}, nil)
				time.Sleep(time.Second)
			}
		})
		if err != nil || !slices.Equal(writeSeconds, []int{0, 60}) {
			t.Errorf("got writes at %v s and error %v, expected writes at 0 and 60 s", writeSeconds, err)
		}
	})
}
