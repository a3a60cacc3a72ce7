package workload

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/swapsched/swapsched/pkg/apis/config"
)

// DescribeCustom returns the Workload of a pod whose controller is one of kinds, or nil. The scheduler has no RBAC permission
// to read such a controller, so Replicas is the count of its active pods, and Template is built from pod.
func DescribeCustom(pod *corev1.Pod, kinds []config.ControllerKind, pods PodLister) *Workload {
	ref := metav1.GetControllerOfNoCopy(pod)
	groupKind := schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind)
	if !slices.Contains(kinds, config.ControllerKind{Group: groupKind.Group, Kind: groupKind.Kind}) {
		return nil
	}
	template := &corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: pod.Labels, Annotations: pod.Annotations}, Spec: pod.Spec}
	template.Spec.NodeName = ""
	replicas := pods.ListControllerPods(ref.UID)
	// The controller may be about to replace a terminating pod, which the scheduler cannot determine.
	isChanging := slices.ContainsFunc(replicas, func(other *corev1.Pod) bool {
		const label = appsv1.ControllerRevisionHashLabelKey
		return other.DeletionTimestamp != nil || other.Labels[label] != pod.Labels[label]
	})
	return &Workload{
		Kind:         &Kind{APIVersion: ref.APIVersion, Name: ref.Kind},
		Controller:   newReference(ref),
		Owner:        newReference(ref),
		Replicas:     int32(len(ListActivePods(pods, ref.UID))),
		Template:     template,
		IsRollingOut: isChanging,
	}
}
