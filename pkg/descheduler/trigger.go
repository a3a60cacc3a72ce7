package descheduler

import (
	"context"
	"slices"
	"time"

	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
)

// minRunInterval bounds the rate of runs while reports keep triggering them.
const minRunInterval = 250 * time.Millisecond

// runTrigger starts a run early when a report has a Thrashing pod without a decision.
type runTrigger chan struct{}

func newRunTrigger() runTrigger { return make(runTrigger, 1) }

// handleReportChange implements cache.ReportHandler.
func (t runTrigger) handleReportChange(_, current *v1alpha1.NodeSwapPressure) {
	if current == nil || !hasUndecidedPod(current) {
		return
	}
	select {
	case t <- struct{}{}:
	default: // A run is already pending.
	}
}

func hasUndecidedPod(report *v1alpha1.NodeSwapPressure) bool {
	return slices.ContainsFunc(report.Status.Pods, func(pod v1alpha1.PodReport) bool {
		hasDecision := slices.ContainsFunc(report.Decisions, func(d v1alpha1.Decision) bool { return d.UID == pod.UID })
		return pod.Verdict == v1alpha1.Thrashing && !hasDecision
	})
}

// waitForNextRun returns after interval, or earlier if triggered. It never returns before minDelay unless ctx is done.
func (t runTrigger) waitForNextRun(ctx context.Context, minDelay, interval time.Duration) {
	intervalTimer := time.NewTimer(interval)
	defer intervalTimer.Stop()
	select {
	case <-ctx.Done():
	case <-time.After(max(minDelay, min(minRunInterval, interval))):
	}
	select {
	case <-ctx.Done():
	case <-intervalTimer.C:
	case <-t:
	}
}
