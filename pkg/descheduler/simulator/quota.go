package simulator

import (
	corev1 "k8s.io/api/core/v1"
	quota "k8s.io/apiserver/pkg/quota/v1"
	quotacore "k8s.io/kubernetes/pkg/quota/v1/evaluator/core"
	"k8s.io/utils/clock"

	"github.com/swapsched/swapsched/internal/workload"
	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
	"github.com/swapsched/swapsched/pkg/descheduler/skip"
)

// checkQuota returns a skip reason if replacement would violate resourceQuota. The total includes the evicted pod's
// usage unless kind.HasStableIdentity, in which case the controller waits until pod is deleted.
func checkQuota(resourceQuota *corev1.ResourceQuota, replacement, pod *corev1.Pod, kind *workload.Kind) *skip.Reason {
	evaluator := quotacore.NewPodEvaluator(nil, clock.RealClock{})
	matches, err := evaluator.Matches(resourceQuota, replacement)
	if err == nil && !matches {
		return nil
	}
	var usage corev1.ResourceList
	if err == nil {
		err = evaluator.Constraints(evaluator.MatchingResources(quota.ResourceNames(resourceQuota.Status.Hard)), replacement)
	}
	if err == nil {
		usage, err = evaluator.Usage(replacement)
	}
	if err != nil {
		return skip.Newf(v1alpha1.ReasonReplacementRefused, refusalPrefix+"it violates ResourceQuota %s: %v", resourceQuota.Name, err)
	}
	total := quota.Add(resourceQuota.Status.Used, usage)
	if kind.HasStableIdentity {
		total = quota.Subtract(total, getQuotaUsage(evaluator, resourceQuota, pod))
	}
	fits, _ := quota.LessThanOrEqual(quota.Mask(total, quota.ResourceNames(quota.RemoveZeros(usage))), resourceQuota.Status.Hard)
	if !fits {
		return skip.Newf(v1alpha1.ReasonQuotaFull, "ResourceQuota %s would be exceeded by the replacement", resourceQuota.Name)
	}
	return nil
}

// getQuotaUsage returns pod's contribution to resourceQuota.Status.Used, or nil if it is unknown.
func getQuotaUsage(evaluator quota.Evaluator, resourceQuota *corev1.ResourceQuota, pod *corev1.Pod) corev1.ResourceList {
	if matches, err := evaluator.Matches(resourceQuota, pod); err != nil || !matches {
		return nil
	}
	usage, _ := evaluator.Usage(pod) // It fails only for an object that is not a pod.
	return usage
}
