package sim

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
)

// Pod annotations that control the fake kubelet.
const (
	// UnreadyAnnotation sets a running pod's Ready condition to False.
	UnreadyAnnotation = "sim.swapsched.io/unready"
	// StayTerminatingAnnotation prevents the final deletion of a terminating pod.
	StayTerminatingAnnotation = "sim.swapsched.io/stay-terminating"
)

// syncPods is one iteration of the fake kubelet. It ignores errors, because the next iteration retries.
func (c *Cluster) syncPods(ctx context.Context) {
	pods, _ := c.Pods.List(labels.Everything())
	for _, pod := range pods {
		c.syncPod(ctx, pod)
	}
}

// syncPod deletes a bound pod if it is terminating, and otherwise updates its phase and Ready condition.
func (c *Cluster) syncPod(ctx context.Context, pod *corev1.Pod) {
	isPending := pod.Status.Phase == corev1.PodPending
	if pod.Spec.NodeName == "" || (isPending && c.BlockPodStarts.Load()) {
		return
	}
	podClient := c.Kube.CoreV1().Pods(pod.Namespace)
	if pod.DeletionTimestamp != nil {
		if !metav1.HasAnnotation(pod.ObjectMeta, StayTerminatingAnnotation) {
			options := metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), Preconditions: metav1.NewUIDPreconditions(string(pod.UID))}
			_ = podClient.Delete(ctx, pod.Name, options)
		}
		return
	}
	shouldBeReady := !metav1.HasAnnotation(pod.ObjectMeta, UnreadyAnnotation)
	if isPending || podutil.IsPodReady(pod) != shouldBeReady {
		_, _ = podClient.UpdateStatus(ctx, buildRunningPod(pod, shouldBeReady), metav1.UpdateOptions{})
	}
}

// buildRunningPod returns a copy of pod in phase Running, with its Ready condition set to ready.
func buildRunningPod(pod *corev1.Pod, ready bool) *corev1.Pod {
	pod = pod.DeepCopy()
	condition := corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionFalse}
	if ready {
		condition.Status = corev1.ConditionTrue
	}
	podutil.UpdatePodCondition(&pod.Status, &condition)
	pod.Status.Phase = corev1.PodRunning
	if pod.Status.StartTime == nil {
		pod.Status.StartTime = new(metav1.Now())
	}
	return pod
}

// IsPodRunning reports whether the cached pod with pod's namespace and name is in phase Running.
func (c *Cluster) IsPodRunning(pod *corev1.Pod) bool {
	cached, err := c.Pods.Pods(pod.Namespace).Get(pod.Name)
	return err == nil && cached.Status.Phase == corev1.PodRunning
}
