package workload

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/utils/ptr"

	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
)

func fetchJob(ctx context.Context, kube kubernetes.Interface, namespace string, ref v1alpha1.Reference) (*LiveState, error) {
	job, err := kube.BatchV1().Jobs(namespace).Get(ctx, ref.Name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	return &LiveState{
		CreatesPods: job.UID == ref.UID && isJobActive(job),
		Template:    &job.Spec.Template,
		CheckEviction: func(pod *corev1.Pod) error {
			if toleratesEviction(job, pod) {
				return nil
			}
			return fmt.Errorf("an eviction could fail Job %s; raise its backoffLimit, "+
				"or add a podFailurePolicy whose first rule ignores DisruptionTarget", job.Name)
		},
	}, nil
}

// isJobActive reports whether the Job's controller still creates pods.
func isJobActive(job *batchv1.Job) bool {
	finalConditions := []batchv1.JobConditionType{
		batchv1.JobComplete, batchv1.JobFailed, batchv1.JobFailureTarget, batchv1.JobSuccessCriteriaMet,
	}
	isFinished := slices.ContainsFunc(job.Status.Conditions, func(condition batchv1.JobCondition) bool {
		return condition.Status == corev1.ConditionTrue && slices.Contains(finalConditions, condition.Type)
	})
	// Without spec.completions, a Job creates no more pods once one has succeeded.
	isDraining := job.Spec.Completions == nil && job.Status.Succeeded > 0
	return !isFinished && !isDraining && job.DeletionTimestamp == nil && !ptr.Deref(job.Spec.Suspend, false)
}

// toleratesEviction reports whether the Job would retry pod after an eviction.
// backoffLimit and backoffLimitPerIndex apply independently.
func toleratesEviction(job *batchv1.Job, pod *corev1.Pod) bool {
	if policy := job.Spec.PodFailurePolicy; policy != nil && len(policy.Rules) > 0 {
		return ignoresDisruption(policy.Rules[0])
	}
	failureCount := job.Status.Failed
	if uncounted := job.Status.UncountedTerminatedPods; uncounted != nil {
		failureCount += int32(len(uncounted.Failed))
	}
	if failureCount >= ptr.Deref(job.Spec.BackoffLimit, 0) {
		return false
	}
	if job.Spec.BackoffLimitPerIndex == nil {
		return true
	}
	indexFailureCount, err := strconv.Atoi(pod.Annotations[batchv1.JobIndexFailureCountAnnotation])
	return err == nil && indexFailureCount < int(*job.Spec.BackoffLimitPerIndex)
}

func ignoresDisruption(rule batchv1.PodFailurePolicyRule) bool {
	return rule.Action == batchv1.PodFailurePolicyActionIgnore &&
		slices.ContainsFunc(rule.OnPodConditions, func(pattern batchv1.PodFailurePolicyOnPodConditionsPattern) bool {
			return pattern.Type == corev1.DisruptionTarget && pattern.Status == corev1.ConditionTrue
		})
}
