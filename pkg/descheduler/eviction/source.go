package eviction

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/swapsched/swapsched/internal/estimate"
	"github.com/swapsched/swapsched/internal/nodereport"
	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
)

// effectiveDeficitPercent is the maximum percentage of the deficit that remains after an effective eviction of a neighbor.
const effectiveDeficitPercent = 75

// observeSource sets the outcome of an eviction whose replacement is healthy, from the report of Spec.Node.
func (t *tracker) observeSource(sinceObserveEnd time.Duration) {
	report := t.cache.GetReport(t.Spec.Node)
	pods := slices.DeleteFunc(t.cache.ListNodePods(t.Spec.Node), func(pod *corev1.Pod) bool {
		return pod.DeletionTimestamp != nil || pod.UID == t.Spec.Pod.UID
	})
	hasBeneficiary := slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return slices.Contains(t.Spec.Beneficiaries, pod.UID) })
	isValid := report.IsValid(t.now)
	var unrecovered *corev1.Pod
	if isValid {
		unrecovered = t.findUnrecoveredPod(pods, report)
	}
	switch {
	case unrecovered != nil && t.isEffectVisible(report, unrecovered, sinceObserveEnd):
		t.setUnrecoveredOutcome(report, unrecovered)
	case unrecovered != nil || (hasBeneficiary && !isValid):
		if sinceObserveEnd > t.config.ReplacementTimeout.Duration {
			t.setOutcome(v1alpha1.Inconclusive, "node %s could not be measured without the evicted pod", t.Spec.Node)
		}
	case t.hasLaterEviction():
		t.setOutcome(v1alpha1.PartiallyRelieved, "the replacement is Ready, but node %s needed another eviction", t.Spec.Node)
	case t.IsNeighbor() && !hasBeneficiary:
		t.setOutcome(v1alpha1.Inconclusive, "the pods that thrashed on node %s ended before they could be measured", t.Spec.Node)
	default:
		t.setOutcome(v1alpha1.Relieved, "the replacement is Ready on node %s, which is Calm, and no pod thrashes on node %s",
			t.Status.Replacement.Node, t.Spec.Node)
	}
}

// findUnrecoveredPod returns a pod that is Thrashing, or else a beneficiary that is still Refaulting on a Pressured node, or nil.
func (t *tracker) findUnrecoveredPod(pods []*corev1.Pod, report *nodereport.Report) (found *corev1.Pod) {
	for _, pod := range pods {
		switch podReport := report.Status.FindPod(pod.UID); {
		case podReport == nil:
		case podReport.Verdict == v1alpha1.Thrashing:
			return pod
		case podReport.Verdict == v1alpha1.Refaulting && report.Status.State == v1alpha1.Pressured &&
			slices.Contains(t.Spec.Beneficiaries, pod.UID):
			found = pod
		}
	}
	return found
}

// isEffectVisible reports whether report was written at least config.Settle after Status.GoneTime. If pod is only
// Refaulting, it may be swapping in once, so sinceObserveEnd must also reach config.Observe.
func (t *tracker) isEffectVisible(report *nodereport.Report, pod *corev1.Pod, sinceObserveEnd time.Duration) bool {
	isSettled := t.Status.GoneTime != nil && !report.WrittenAt.Before(t.Status.GoneTime.Add(t.config.Settle.Duration))
	return isSettled && (report.Status.FindPod(pod.UID).Verdict == v1alpha1.Thrashing || sinceObserveEnd >= t.config.Observe.Duration)
}

// setUnrecoveredOutcome sets PartiallyRelieved for an eviction that freed too little memory. It sets NotRelieved for
// a neighbor that was not the cause: more than effectiveDeficitPercent of the deficit remains.
func (t *tracker) setUnrecoveredOutcome(report *nodereport.Report, pod *corev1.Pod) {
	deficit := estimate.GetDeficit(&report.Status)
	before := t.Spec.Before.Shortage
	outcome := v1alpha1.PartiallyRelieved
	if t.IsNeighbor() && (before == nil || deficit*100 > before.DeficitMiB*effectiveDeficitPercent) {
		outcome = v1alpha1.NotRelieved
	}
	t.setOutcome(outcome, "the replacement is Ready, but %s/%s is %s on node %s, whose deficit is %d MiB",
		pod.Namespace, pod.Name, report.Status.FindPod(pod.UID).Verdict, t.Spec.Node, deficit)
}

// hasLaterEviction reports whether a newer SwapEviction from Spec.Node, other than a Failed one, shares a UID in Spec.Beneficiaries.
func (t *tracker) hasLaterEviction() bool {
	isBeneficiary := func(uid types.UID) bool { return slices.Contains(t.Spec.Beneficiaries, uid) }
	return slices.ContainsFunc(t.cache.ListEvictions(), func(other *v1alpha1.SwapEviction) bool {
		isLater := other.Spec.Node == t.Spec.Node && t.CreationTimestamp.Before(&other.CreationTimestamp)
		return isLater && other.Status.Outcome != v1alpha1.Failed && slices.ContainsFunc(other.Spec.Beneficiaries, isBeneficiary)
	})
}
