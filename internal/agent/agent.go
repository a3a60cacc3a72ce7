package agent

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/klog/v2"

	"github.com/swapsched/swapsched/pkg/apis/config"
	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
)

// newWriteBackoff returns the delays after consecutive failed writes: 1, 2, 4, 8 and then always 16 s, each plus up to 50% jitter.
func newWriteBackoff() wait.Backoff {
	return wait.Backoff{Duration: time.Second, Factor: 2, Jitter: 0.5, Steps: math.MaxInt, Cap: 16 * time.Second}
}

// Agent samples a node and updates its NodeSwapPressure.
type Agent struct {
	Config  config.Agent
	Publish func(context.Context, v1alpha1.Report) error
	// Pod is the agent's own pod as namespace/name, or empty if it does not run in a pod.
	Pod string
	// Now returns the node's wall-clock time.
	Now func() time.Time

	sampledAt          atomic.Pointer[time.Time]
	lastWriteSucceeded atomic.Bool
}

// Run publishes the reports of source. It returns when source ends or yields an error.
func (a *Agent) Run(ctx context.Context, source Source) error {
	registerMetrics()
	// A separate goroutine writes the reports, so that a slow API server does not delay sampling.
	pendingReports := make(chan v1alpha1.Report, 1)
	var writer sync.WaitGroup
	writer.Go(func() { a.writeReports(ctx, pendingReports) })
	defer writer.Wait()
	defer close(pendingReports)

	var sampleTime *metav1.Time
	for report, err := range source {
		if err != nil {
			return err
		}
		recordReportMetrics(&report)
		a.sampledAt.Store(new(time.Now()))
		if report.State != v1alpha1.Unknown {
			sampleTime = cmp.Or(report.SampleTime, &metav1.Time{Time: a.Now()})
		}
		report.SampleTime = sampleTime
		report.AgentPod = a.Pod
		report.Pods = report.Pods[:min(len(report.Pods), v1alpha1.MaxPods)]
		if report.Reason != v1alpha1.ReasonStarting {
			replacePendingReport(pendingReports, report)
		}
	}
	return nil
}

// replacePendingReport sends report without blocking, and discards a report that is still in the channel's buffer.
func replacePendingReport(pendingReports chan v1alpha1.Report, report v1alpha1.Report) {
	select {
	case <-pendingReports:
	default:
	}
	pendingReports <- report
}

func (a *Agent) writeReports(ctx context.Context, reports <-chan v1alpha1.Report) {
	logger := klog.FromContext(ctx)
	policy := NewWritePolicy(a.Config.Heartbeat.Duration, rand.Uint64())
	backoff := newWriteBackoff()
	var retryAt time.Time
	for report := range reports {
		now := time.Now()
		if now.Before(retryAt) {
			continue
		}
		reserved := policy.ReserveWrite(&report, now)
		if !reserved {
			continue
		}
		err := a.Publish(ctx, policy.PrepareReport(report))
		a.lastWriteSucceeded.Store(err == nil)
		recordWriteResult(err)
		if err != nil {
			logger.Error(err, "Failed to publish the node's report")
			// A failed write may still have been applied, so the next report is written even if it is unchanged.
			policy.written = nil
			retryAt = time.Now().Add(backoff.Step())
			continue
		}
		previous := policy.written
		if previous == nil || previous.State != report.State || previous.Reason != report.Reason {
			logger.Info("Published the node's report", "state", report.State, "reason", report.Reason, "message", report.Message)
		}
		policy.RecordWrite(&report, time.Now())
		backoff = newWriteBackoff()
	}
}
