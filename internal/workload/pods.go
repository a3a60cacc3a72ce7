package workload

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
)

// PodLister looks up pods without I/O.
type PodLister interface {
	// GetPod returns the pod with ref's name and UID, or nil.
	GetPod(namespace string, ref v1alpha1.Reference) *corev1.Pod
	// ListControllerPods returns the pods whose controller has that UID. The caller must not modify the slice.
	ListControllerPods(controller types.UID) []*corev1.Pod
}

// ListActivePods returns the controller's pods that are neither terminating nor in a terminal phase.
func ListActivePods(pods PodLister, controller types.UID) (active []*corev1.Pod) {
	for _, pod := range pods.ListControllerPods(controller) {
		if pod.DeletionTimestamp == nil && !podutil.IsPodTerminal(pod) {
			active = append(active, pod)
		}
	}
	return active
}

// NewPodReference returns the Reference of pod.
func NewPodReference(pod *corev1.Pod) v1alpha1.Reference {
	return v1alpha1.Reference{Kind: "Pod", Name: pod.Name, UID: pod.UID}
}

// IsRouted reports whether the routing policy, and not the template, set the pod's schedulerName.
func IsRouted(pod *corev1.Pod) bool {
	return metav1.HasAnnotation(pod.ObjectMeta, v1alpha1.RoutedAnnotation)
}
