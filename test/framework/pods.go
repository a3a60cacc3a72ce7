package framework

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/swapsched/swapsched/test/framework/objects"
)

// AnnotatePod sets the annotation key of pod to value. An empty value removes the annotation.
func (f Framework) AnnotatePod(pod *corev1.Pod, key, value string) {
	f.Helper()
	jsonValue := "null"
	if value != "" {
		jsonValue = fmt.Sprintf("%q", value)
	}
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%s}}}`, key, jsonValue)
	_, err := f.Admin.Kube.CoreV1().Pods(pod.Namespace).Patch(f.Context(), pod.Name, types.MergePatchType, patch, metav1.PatchOptions{})
	f.Must(err)
}

// newAppListOptions returns ListOptions that select the pods with pod's app label.
func newAppListOptions(pod *corev1.Pod) metav1.ListOptions {
	return metav1.ListOptions{LabelSelector: metav1.FormatLabelSelector(objects.NewAppSelector(pod))}
}

// ListAppPods returns the pods with pod's app label that are not terminating, sorted by name.
func (f Framework) ListAppPods(pod *corev1.Pod) (pods []*corev1.Pod) {
	f.Helper()
	list, err := f.Admin.Kube.CoreV1().Pods(pod.Namespace).List(f.Context(), newAppListOptions(pod))
	f.Must(err)
	for i := range list.Items {
		if list.Items[i].DeletionTimestamp == nil {
			pods = append(pods, &list.Items[i])
		}
	}
	return pods
}

// waitForAppPods waits until ListAppPods returns exactly count pods, all of which satisfy isInState, and returns them.
func (f Framework) waitForAppPods(pod *corev1.Pod, count int, stateName string, isInState func(*corev1.Pod) bool) (pods []*corev1.Pod) {
	f.Helper()
	f.WaitUntil(fmt.Sprintf("%d pods of app %s to be %s", count, pod.Labels["app"], stateName), func() error {
		pods = f.ListAppPods(pod)
		totalCount := len(pods)
		pods = slices.DeleteFunc(pods, func(pod *corev1.Pod) bool { return !isInState(pod) })
		return ErrorUnless(len(pods) == count && totalCount == count,
			"%d of %d pods are %s, expected %d of %[4]d", len(pods), totalCount, stateName, count)
	})
	return pods
}

// WaitForPodsReady waits until exactly count pods have pod's app label and all are Ready, and returns them.
func (f Framework) WaitForPodsReady(pod *corev1.Pod, count int) []*corev1.Pod {
	f.Helper()
	return f.waitForAppPods(pod, count, "Ready", podutil.IsPodReady)
}

// WaitForPodsScheduled waits until exactly count pods have pod's app label and all are bound.
// It returns the pod count by node name.
func (f Framework) WaitForPodsScheduled(pod *corev1.Pod, count int) map[string]int {
	f.Helper()
	isScheduled := func(pod *corev1.Pod) bool { return pod.Spec.NodeName != "" }
	podCountByNode := map[string]int{}
	for _, scheduled := range f.waitForAppPods(pod, count, "scheduled", isScheduled) {
		podCountByNode[scheduled.Spec.NodeName]++
	}
	return podCountByNode
}

// CreatePodCopies creates count copies of pod, with generated names that start with pod.Name.
func (f Framework) CreatePodCopies(pod *corev1.Pod, count int) {
	f.Helper()
	for range count {
		podCopy := pod.DeepCopy()
		podCopy.Name = ""
		podCopy.GenerateName = pod.Name + "-"
		f.Create(podCopy)
	}
}

// SchedulePodCopies creates count copies of pod, waits until they are bound, and returns the pod count by node name.
func (f Framework) SchedulePodCopies(pod *corev1.Pod, count int) map[string]int {
	f.Helper()
	f.CreatePodCopies(pod, count)
	return f.WaitForPodsScheduled(pod, count)
}

// DeleteAppPods deletes the pods with pod's app label, with a grace period of 0.
func (f Framework) DeleteAppPods(pod *corev1.Pod) {
	f.Helper()
	options := metav1.DeleteOptions{GracePeriodSeconds: new(int64(0))}
	f.Must(f.Admin.Kube.CoreV1().Pods(pod.Namespace).DeleteCollection(f.Context(), options, newAppListOptions(pod)))
}

// WaitForUnschedulable waits until the PodScheduled condition of the first pod with pod's app label
// has the reason Unschedulable, and returns the condition's message.
func (f Framework) WaitForUnschedulable(pod *corev1.Pod) (message string) {
	f.Helper()
	f.WaitUntil("pod "+pod.Name+" to be unschedulable", func() error {
		_, condition := podutil.GetPodCondition(&f.ListAppPods(pod)[0].Status, corev1.PodScheduled)
		if condition == nil || condition.Reason != corev1.PodReasonUnschedulable {
			return fmt.Errorf("the PodScheduled condition is %v, expected reason %s", condition, corev1.PodReasonUnschedulable)
		}
		message = condition.Message
		return nil
	})
	return message
}

// IsPodActive reports whether a pod with pod's UID exists and is not terminating.
func (f Framework) IsPodActive(pod *corev1.Pod) bool {
	f.Helper()
	return slices.ContainsFunc(f.ListAppPods(pod), func(other *corev1.Pod) bool { return other.UID == pod.UID })
}
