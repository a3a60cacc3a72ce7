package eviction

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-base/metrics"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/pkg/apis/core/validation"

	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
	"github.com/swapsched/swapsched/pkg/descheduler/strategy"
)

// MetricSubsystem is the prefix of all the descheduler's metrics.
const MetricSubsystem = "swapsched_descheduler"

var (
	evictionsTotal = metrics.NewCounter(&metrics.CounterOpts{
		Subsystem: MetricSubsystem,
		Name:      "evictions_total",
		Help:      "Pods evicted.",
	})
	outcomesTotal = metrics.NewCounterVec(&metrics.CounterOpts{
		Subsystem: MetricSubsystem,
		Name:      "outcomes_total",
		Help:      "SwapEvictions that have ended, by outcome.",
	}, []string{"outcome"})

	// MetricCollectors lists this package's metrics.
	MetricCollectors = []metrics.Registerable{evictionsTotal, outcomesTotal}
)

// InitializeMetrics exports each outcome at 0, since a counter that first appears at 1 shows no increase. Call it after registration.
func InitializeMetrics() {
	for outcome := range v1alpha1.Outcomes {
		outcomesTotal.WithLabelValues(string(outcome))
	}
}

// emitEviction emits the metric, the log line and the event of an accepted eviction.
func (r *Reconciler) emitEviction(ctx context.Context, pod *corev1.Pod, eviction *v1alpha1.SwapEviction) {
	spec := eviction.Spec
	evidence := strategy.FormatPodReport(&spec.Before.Pod)
	evictionsTotal.Inc()
	klog.FromContext(ctx).Info("Evicted", "pod", klog.KObj(pod), "node", spec.Node, "destination", spec.Destination, "evidence", evidence)
	cause := "Thrashing"
	if trigger := spec.Trigger; trigger != nil {
		cause = fmt.Sprintf("Over its memory request while %s/%s is Thrashing", trigger.Namespace, trigger.Pod.Name)
	}
	note := fmt.Sprintf("%s on node %s (%s); node %s has RAM for the replacement", cause, spec.Node, evidence, spec.Destination)
	r.Events.Eventf(pod, nil, corev1.EventTypeWarning, "SwapEvicted", "Evict", "%s", FormatEventNote(note, spec.Before.Shortage))
}

// FormatEventNote returns note, followed by shortage if its DeficitMiB is positive, truncated to validation.NoteLengthLimit.
func FormatEventNote(note string, shortage *v1alpha1.Shortage) string {
	if shortage != nil && shortage.DeficitMiB > 0 {
		note += ". " + shortage.String()
	}
	return strings.ToValidUTF8(note[:min(len(note), validation.NoteLengthLimit)], "")
}

// emitOutcome emits the metric, the log line and the event for eviction's newly set Status.Outcome.
func (r *Reconciler) emitOutcome(ctx context.Context, eviction *v1alpha1.SwapEviction) {
	outcome := eviction.Status.Outcome
	outcomesTotal.WithLabelValues(string(outcome)).Inc()
	klog.FromContext(ctx).Info("SwapEviction ended",
		"swapEviction", klog.KObj(eviction), "outcome", outcome, "message", eviction.Status.Message)
	eventType := corev1.EventTypeWarning
	if outcome == v1alpha1.Relieved || outcome == v1alpha1.Inconclusive {
		eventType = corev1.EventTypeNormal
	}
	regarding := &corev1.ObjectReference{
		APIVersion: v1alpha1.GroupVersion.String(),
		Kind:       "SwapEviction",
		Namespace:  eviction.Namespace,
		Name:       eviction.Name,
		UID:        eviction.UID,
	}
	r.Events.Eventf(regarding, nil, eventType, string(outcome), "Observe", "%s", eviction.Status.Message)
}
