package limits

import (
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/swapsched/swapsched/internal/nodereport"
	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
	"github.com/swapsched/swapsched/pkg/descheduler/skip"
	"github.com/swapsched/swapsched/pkg/descheduler/strategy"
)

const (
	// DeferredDeletionTimeout is how long an admission webhook may defer the deletion after an accepted eviction.
	DeferredDeletionTimeout = 3 * time.Minute
	// maxTerminationWait is the longest time for which a terminating pod delays the
	// next eviction from its node, unless replacementTimeout is shorter.
	maxTerminationWait = 2 * time.Minute
)

// DeletionTracker observes deleted SwapEvictions, whose effect on their node is no longer known. It is safe for concurrent use.
type DeletionTracker struct {
	mu            sync.Mutex
	historyLostAt time.Time
}

// ObserveDeletion advances historyLostAt to the deleted eviction's Status.EndTime, or to now if EndTime is nil.
func (t *DeletionTracker) ObserveDeletion(eviction *v1alpha1.SwapEviction, now time.Time) {
	inFlightUntil := now
	if endTime := eviction.Status.EndTime; endTime != nil {
		inFlightUntil = endTime.Time
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if inFlightUntil.After(t.historyLostAt) {
		t.historyLostAt = inFlightUntil
	}
}

// GetHistoryLostAt returns the latest time at which any deleted SwapEviction was in flight.
func (t *DeletionTracker) GetHistoryLostAt() time.Time {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.historyLostAt
}

// CheckSettling excludes c until the effect of each earlier eviction with the same node or owner has been measured.
func (l *Limits) CheckSettling(c *strategy.Candidate) *skip.Reason {
	delay := l.Config.Observe.Duration + l.Config.Settle.Duration
	if l.Now.Before(l.HistoryLostAt.Add(delay)) {
		return skip.Newf(v1alpha1.ReasonHistoryLost, "a SwapEviction of the last %v was deleted", delay)
	}
	if reason := l.checkNodeSettling(c); reason != nil {
		return reason
	}
	for _, eviction := range l.history.byOwner[c.Workload.Owner.UID] {
		if eviction.IsInFlight() {
			return skip.Newf(v1alpha1.ReasonOwnerSettling, "the eviction of %s has no outcome yet", eviction.Spec.Pod.Name)
		}
	}
	// A neighbor is skipped until each eviction from its node has an outcome, so that an ineffective eviction causes back-off first.
	for _, eviction := range l.history.byNode[c.NodeName()] {
		if c.IsNeighbor() && eviction.IsInFlight() {
			return skip.Newf(v1alpha1.ReasonNodeSettling, "the eviction of %s from the same node has no outcome yet", eviction.Spec.Pod.Name)
		}
	}
	return nil
}

func (l *Limits) checkNodeSettling(c *strategy.Candidate) *skip.Reason {
	const prefix = "node %s must be measured again"
	for _, eviction := range l.history.byNode[c.NodeName()] {
		if !l.isSettled(eviction, c.Trigger.Report) {
			return skip.Newf(v1alpha1.ReasonNodeSettling, prefix+" after the eviction of %s/%s",
				c.NodeName(), eviction.Namespace, eviction.Spec.Pod.Name)
		}
	}
	if pod := l.findRecentFailure(c); pod != nil {
		return skip.Newf(v1alpha1.ReasonNodeSettling, prefix+" after the attempt to evict %s", c.NodeName(), pod.Name)
	}
	if l.isReportOutdated(c.Trigger.Report) {
		return skip.Newf(v1alpha1.ReasonNodeSettling, prefix+", since another of its refaulting pods is terminating", c.NodeName())
	}
	if l.hasLargeTerminatingPod(c) {
		return skip.Newf(v1alpha1.ReasonNodeSettling, prefix+", since a pod that covers half its deficit is terminating or deleted", c.NodeName())
	}
	return nil
}

// hasLargeTerminatingPod reports whether the report's Usage.Pods lists a terminating or recently deleted pod
// whose WorkingSetMiB is at least half of c.Shortage.DeficitMiB.
func (l *Limits) hasLargeTerminatingPod(c *strategy.Candidate) bool {
	usage := c.Trigger.Report.Status.Usage
	if usage == nil {
		return false
	}
	pods := l.ListNodePods(c.NodeName())
	return slices.ContainsFunc(usage.Pods, func(entry v1alpha1.PodUsage) bool {
		if 2*entry.WorkingSetMiB < c.Shortage.DeficitMiB {
			return false
		}
		index := slices.IndexFunc(pods, func(pod *corev1.Pod) bool { return pod.UID == entry.UID })
		if index < 0 {
			// A static pod or a leaked cgroup has no API object either, and must not block the node.
			return l.PodDeletions.contains(entry.UID)
		}
		return pods[index].DeletionTimestamp != nil && !l.isSlowToTerminate(pods[index])
	})
}

// findRecentFailure returns a pod on c's node, other than c.Victim, whose first Failed attempt ended within Config.Settle, or nil. A
// webhook can deny an eviction and still delete the pod. Later attempts are ignored, so they cannot block the node.
func (l *Limits) findRecentFailure(c *strategy.Candidate) *v1alpha1.Reference {
	evictions := l.history.byNode[c.NodeName()]
	hasFailed := func(eviction *v1alpha1.SwapEviction) bool {
		return eviction.Status.Outcome == v1alpha1.Failed && eviction.Status.EndTime != nil
	}
	isRecent := func(eviction *v1alpha1.SwapEviction) bool {
		return l.Now.Sub(eviction.Status.EndTime.Time) < l.Config.Settle.Duration
	}
	for _, eviction := range evictions {
		if !hasFailed(eviction) || !isRecent(eviction) || eviction.Spec.Pod.UID == c.Victim.UID {
			continue
		}
		hasEarlierFailure := slices.ContainsFunc(evictions, func(other *v1alpha1.SwapEviction) bool {
			return other.Spec.Pod.UID == eviction.Spec.Pod.UID && hasFailed(other) && !isRecent(other)
		})
		if !hasEarlierFailure {
			return &eviction.Spec.Pod
		}
	}
	return nil
}

// isReportOutdated reports whether a pod in report.Status.Pods is deleted or terminating, for any
// cause. The memory that the pod frees may suffice for the other pods.
func (l *Limits) isReportOutdated(report *nodereport.Report) bool {
	remainingCount := 0
	for _, pod := range l.ListNodePods(report.Name) {
		if report.Status.FindPod(pod.UID) != nil && (pod.DeletionTimestamp == nil || l.isSlowToTerminate(pod)) {
			remainingCount++
		}
	}
	return remainingCount < len(report.Status.Pods)
}

// isSlowToTerminate reports whether a terminating pod has exceeded maxTerminationWait.
func (l *Limits) isSlowToTerminate(pod *corev1.Pod) bool {
	// deletionTimestamp is the end of the grace period.
	gracePeriod := time.Duration(ptr.Deref(pod.DeletionGracePeriodSeconds, 0)) * time.Second
	requestedAt := pod.DeletionTimestamp.Add(-gracePeriod)
	return l.Now.Sub(requestedAt) > min(maxTerminationWait, l.Config.ReplacementTimeout.Duration)
}

// isSettled reports whether report is recent enough to show the effect of an eviction,
// or the evicted pod is not expected to free its memory soon.
func (l *Limits) isSettled(eviction *v1alpha1.SwapEviction, report *nodereport.Report) bool {
	if eviction.Status.Outcome == v1alpha1.Failed {
		return true
	}
	if goneTime := eviction.Status.GoneTime; goneTime != nil {
		return !report.WrittenAt.Before(goneTime.Add(l.Config.Settle.Duration))
	}
	pod := l.Pods.GetPod(eviction.Namespace, eviction.Spec.Pod)
	if pod != nil && pod.DeletionTimestamp != nil {
		return l.isSlowToTerminate(pod)
	}
	return !eviction.IsInFlight() && l.Now.Sub(eviction.CreationTimestamp.Time) > DeferredDeletionTimeout
}
