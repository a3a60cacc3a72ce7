package workload

import (
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
)

// Workload is the controller that will replace a pod.
type Workload struct {
	Kind       *Kind
	Controller v1alpha1.Reference
	// Owner is the controller's own controller, such as a Deployment, or else Controller.
	Owner v1alpha1.Reference

	// The other fields are unset for a Kind with Fetch.

	Replicas int32
	Selector *metav1.LabelSelector
	Template *corev1.PodTemplateSpec
	// IsTemplateEdited is true if Template may have changed without a rollout, as that of a standalone ReplicaSet can.
	IsTemplateEdited bool
	IsRollingOut     bool
	// ReplicaFailure is the message of a ReplicaFailure condition that is True, or nil.
	ReplicaFailure *string
	// IsOrdered is true if a pod is created only once all pods with a lower index are Ready.
	IsOrdered    bool
	firstOrdinal int
}

// DiffersFromTemplate reports whether an edited template has a value that pod lacks.
func (w *Workload) DiffersFromTemplate(pod *corev1.Pod) bool {
	if !w.IsTemplateEdited {
		return false
	}
	spec := pod.Spec
	if IsRouted(pod) {
		spec.SchedulerName = corev1.DefaultSchedulerName
	}
	return !equality.Semantic.DeepDerivative(w.Template.Spec, spec)
}

// GetPodIndex returns the ordinal at the end of podName, less spec.ordinals.start. It requires Kind.HasStableIdentity.
func (w *Workload) GetPodIndex(podName string) int {
	ordinal, _ := strconv.Atoi(podName[strings.LastIndexByte(podName, '-')+1:]) // The controller adopts no pod without one.
	return ordinal - w.firstOrdinal
}

// NeedsReplacement reports whether the controller still needs a replacement for eviction.Spec.Pod. It is true for a Kind with Fetch.
func (w *Workload) NeedsReplacement(eviction *v1alpha1.SwapEviction, pods PodLister) bool {
	switch {
	case w.Kind.Fetch != nil:
		return true
	case w.Kind.HasStableIdentity:
		index := w.GetPodIndex(eviction.Spec.Pod.Name)
		return index >= 0 && index < int(w.Replicas)
	}
	// Newer pods are excluded, since the replacement can reach the cache at any time.
	olderPods := slices.DeleteFunc(ListActivePods(pods, w.Controller.UID), func(pod *corev1.Pod) bool {
		return pod.UID == eviction.Spec.Pod.UID || !pod.CreationTimestamp.Before(&eviction.CreationTimestamp)
	})
	return len(olderPods) < int(w.Replicas)
}
