package eviction

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/swapsched/swapsched/internal/cache"
	"github.com/swapsched/swapsched/internal/workload"
	"github.com/swapsched/swapsched/pkg/apis/config"
	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
	"github.com/swapsched/swapsched/pkg/descheduler/limits"
	"github.com/swapsched/swapsched/pkg/descheduler/strategy"
)

const (
	// abandonAfter is the age at which a SwapEviction without an attempt result gets the outcome Failed. At that age
	// its creator has evicted the pod or timed out, so an interrupted attempt is never resumed.
	abandonAfter = evictionTimeout + inProgressWait
	// inProgressWait is how long the API server may continue with a request after it timed out or failed.
	inProgressWait = 5 * time.Second
)

// tracker computes the status of one SwapEviction from the cache. It does no I/O.
type tracker struct {
	*v1alpha1.SwapEviction
	config    *config.Descheduler
	cache     *cache.Cache
	workloads *workload.Lister
	// attempt is nil unless this process tried to evict the pod.
	attempt *attempt
	now     time.Time
}

func (t *tracker) updateStatus() {
	if t.IsInFlight() && t.attempt != nil {
		t.applyAttempt()
	}
	if t.getEvictedPod() == nil && t.Status.GoneTime == nil && t.Status.Outcome != v1alpha1.Failed {
		t.Status.GoneTime = new(metav1.NewTime(t.now))
	}
	switch {
	case !t.IsInFlight():
	case t.isEvicted():
		t.trackReplacement()
	case t.Status.AcceptedTime != nil:
		t.trackDeferredDeletion()
	default:
		t.setOutcomeIfAbandoned()
	}
}

// applyAttempt copies the result of this process's attempt into the SwapEviction.
func (t *tracker) applyAttempt() {
	t.Spec.Destination = t.attempt.destination
	switch {
	case t.attempt.err == nil:
		t.Status.AcceptedTime = new(metav1.NewTime(t.attempt.endTime).Rfc3339Copy())
	case t.attempt.isDeclined:
		t.setOutcome(v1alpha1.Failed, "%v", t.attempt.err)
	default:
		t.Status.Message = v1alpha1.TruncateMessage("the eviction request failed: " + t.attempt.err.Error())
	}
}

func (t *tracker) getEvictedPod() *corev1.Pod { return t.cache.GetPod(t.Namespace, t.Spec.Pod) }

// isEvicted reports whether the pod in Spec.Pod is terminating or deleted.
func (t *tracker) isEvicted() bool {
	pod := t.getEvictedPod()
	return pod == nil || pod.DeletionTimestamp != nil
}

func (t *tracker) getAge() time.Duration { return t.now.Sub(t.CreationTimestamp.Time) }

// trackDeferredDeletion handles a pod that still runs after its eviction was accepted.
// A webhook that defers the deletion may orphan the pod, so that its controller replaces it.
func (t *tracker) trackDeferredDeletion() {
	switch {
	case t.hasReplacementCandidate() || t.Status.Replacement != nil:
		t.trackReplacement()
	case t.now.Sub(t.Status.AcceptedTime.Time) > limits.DeferredDeletionTimeout:
		t.setOutcome(v1alpha1.Failed, "the eviction was accepted, but the pod was not deleted within %v", limits.DeferredDeletionTimeout)
	}
}

// setOutcomeIfAbandoned sets the outcome Failed for a pod that still runs, once no request can be in progress.
func (t *tracker) setOutcomeIfAbandoned() {
	isAbandoned := t.getAge() > abandonAfter
	if t.attempt != nil {
		isAbandoned = t.now.Sub(t.attempt.endTime) > inProgressWait
	}
	if isAbandoned {
		const unknownCause = "the pod still runs: the scheduler stopped, lost its lease, or timed out while it created this SwapEviction"
		t.setOutcome(v1alpha1.Failed, "%s", cmp.Or(t.Status.Message, unknownCause))
	}
}

func (t *tracker) trackReplacement() {
	pod := t.findBoundReplacement()
	if pod != nil && t.Status.Replacement == nil {
		nodeName := pod.Spec.NodeName
		t.Status.Replacement = &v1alpha1.Replacement{Pod: workload.NewPodReference(pod), Node: nodeName}
		if nodeName == t.Spec.Node || t.cache.GetReport(nodeName).GetState(t.now) == v1alpha1.Pressured {
			t.setOutcome(v1alpha1.LandedOnPressuredNode, "the replacement was bound to node %s", nodeName)
			return
		}
	}
	replacement := t.Status.Replacement
	if pod != nil && replacement.ReadyTime == nil && podutil.IsPodReady(pod) {
		replacement.ReadyTime = new(metav1.NewTime(t.now))
	}
	if replacement != nil && replacement.ReadyTime != nil {
		t.observeReplacement(pod)
		return
	}
	t.trackUnreadyReplacement(pod)
}

// trackUnreadyReplacement updates Status while no replacement has been Ready. pod is the bound replacement, or nil.
func (t *tracker) trackUnreadyReplacement(pod *corev1.Pod) {
	timeout := t.config.ReplacementTimeout
	switch {
	case pod == nil && !t.hasReplacementCandidate() && !t.expectsReplacement():
		controller := t.Spec.Controller
		t.setOutcome(v1alpha1.Inconclusive, "%s %s was deleted or scaled down before a replacement ran", controller.Kind, controller.Name)
	case t.getAge() <= timeout.Duration:
		if pod == nil {
			t.Status.Replacement = nil // It was deleted before it ran, and the controller may create another.
		}
	case t.Status.GoneTime == nil && !t.hasReplacementCandidate():
		t.setOutcome(v1alpha1.Inconclusive, "the evicted pod was still terminating after %v, and no replacement was created", timeout)
	default:
		t.setOutcome(v1alpha1.ReplacementPending, "no replacement was Ready within %v", timeout)
	}
}

// listReplacementCandidates returns the controller's active pods that can be the replacement, bound or not.
func (t *tracker) listReplacementCandidates() []*corev1.Pod {
	return slices.DeleteFunc(workload.ListActivePods(t.cache, t.Spec.Controller.UID), func(pod *corev1.Pod) bool {
		return !workload.IsReplacement(pod, t.SwapEviction)
	})
}

func (t *tracker) hasReplacementCandidate() bool { return len(t.listReplacementCandidates()) > 0 }

func (t *tracker) expectsReplacement() bool {
	isCustomKind := func(kind config.ControllerKind) bool { return kind.Kind == t.Spec.Controller.Kind }
	if controller := t.workloads.FindByEviction(t.SwapEviction); controller != nil {
		return controller.NeedsReplacement(t.SwapEviction, t.cache)
	}
	// A custom controller cannot be read, so it is assumed to need one.
	return slices.ContainsFunc(t.config.ControllerKinds, isCustomKind)
}

// findBoundReplacement returns the oldest bound pod that can be the replacement, or nil.
func (t *tracker) findBoundReplacement() *corev1.Pod {
	pods := slices.DeleteFunc(t.listReplacementCandidates(), func(pod *corev1.Pod) bool { return pod.Spec.NodeName == "" })
	if len(pods) == 0 {
		return nil
	}
	return slices.MinFunc(pods, func(a, b *corev1.Pod) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
}

// observeReplacement updates Status for a replacement that has been Ready. pod is nil if it was deleted. The report need not be newer
// than the binding: an agent writes immediately when a node becomes Pressured or a verdict becomes persistent.
func (t *tracker) observeReplacement(pod *corev1.Pod) {
	nodeName := t.Status.Replacement.Node
	state := t.cache.GetReport(nodeName).GetState(t.now)
	podReport := t.findReplacementReport()
	sinceObserveEnd := t.now.Sub(t.Status.Replacement.ReadyTime.Time) - t.config.Observe.Duration
	switch {
	case pod == nil:
		t.setOutcome(v1alpha1.Inconclusive, "the replacement ended before it could be measured")
	case podReport != nil && podReport.Verdict.IsPersistent():
		t.setOutcome(v1alpha1.NotRelieved, "the replacement is %s on node %s: %s",
			podReport.Verdict, nodeName, strategy.FormatPodReport(podReport))
	case sinceObserveEnd < 0:
	case state == v1alpha1.Pressured:
		t.setOutcome(v1alpha1.LandedOnPressuredNode, "node %s became Pressured after the replacement was bound", nodeName)
	case state == v1alpha1.Calm && podutil.IsPodReady(pod):
		t.observeSource(sinceObserveEnd)
	case sinceObserveEnd <= t.config.ReplacementTimeout.Duration:
	case state == v1alpha1.Unknown:
		t.setOutcome(v1alpha1.Inconclusive, "node %s has no valid report, so the replacement could not be measured", nodeName)
	default:
		t.setOutcome(v1alpha1.NotRelieved, "the replacement did not stay Ready on node %s", nodeName)
	}
}

// findReplacementReport returns the replacement's entry in its node's valid report, or nil.
func (t *tracker) findReplacementReport() *v1alpha1.PodReport {
	if report := t.cache.GetReport(t.Status.Replacement.Node); report.IsValid(t.now) {
		return report.Status.FindPod(t.Status.Replacement.Pod.UID)
	}
	return nil
}

// setOutcome sets Status.Outcome, Message, EndTime and After.
func (t *tracker) setOutcome(outcome v1alpha1.Outcome, format string, args ...any) {
	t.Status.Outcome = outcome
	t.Status.Message = v1alpha1.TruncateMessage(fmt.Sprintf(format, args...))
	t.Status.EndTime = new(metav1.NewTime(t.now))
	t.Status.After = &v1alpha1.PostEvictionState{Node: t.cache.GetReport(t.Spec.Node).GetPagingState(t.now)}
	if replacement := t.Status.Replacement; replacement != nil {
		t.Status.After.Pod = t.findReplacementReport()
		t.Status.After.Destination = new(t.cache.GetReport(replacement.Node).GetPagingState(t.now))
	}
}
