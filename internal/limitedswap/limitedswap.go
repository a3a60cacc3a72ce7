// Package limitedswap implements the kubelet's rules for which containers can use swap under LimitedSwap.
package limitedswap

import (
	"iter"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	"k8s.io/kubernetes/pkg/apis/core/v1/helper/qos"
	kubelet "k8s.io/kubernetes/pkg/kubelet/types"
)

// GetDenialReason returns why container gets no swap under LimitedSwap, or "" if it gets swap. It mirrors the
// kubelet's GetContainerSwapBehavior, and adds the case of no memory request, for which the swap limit is 0.
func GetDenialReason(pod *corev1.Pod, container *corev1.Container) string {
	request := container.Resources.Requests.Memory()
	limit := container.Resources.Limits.Memory()
	qosClass := qos.GetPodQOS(pod)
	switch {
	case qosClass != corev1.PodQOSBurstable:
		return "the pod is " + string(qosClass) + ", and only Burstable pods may"
	case kubelet.IsCriticalPod(pod):
		return "the pod is static or has a critical priority"
	case request.IsZero():
		return "it has no memory request"
	case request.Equal(*limit):
		return "its memory request equals its limit"
	}
	return ""
}

// CanContainerSwap reports whether container has a nonzero swap limit under LimitedSwap.
func CanContainerSwap(pod *corev1.Pod, container *corev1.Container) bool {
	return !GetLimit(container).IsZero() || GetDenialReason(pod, container) == ""
}

// GetLimit returns the container's resources.limits.swap, which is zero if unset.
func GetLimit(container *corev1.Container) *resource.Quantity {
	return container.Resources.Limits.Name("swap", resource.BinarySI)
}

// GetSwapRatio returns the container's memory request divided by ramBytes. Under LimitedSwap, its swap limit is
// that fraction of the node's swap.
func GetSwapRatio(container *corev1.Container, ramBytes int64) float64 {
	return float64(container.Resources.Requests.Memory().Value()) / float64(ramBytes)
}

// CanPodSwap reports whether any of the pod's containers may swap.
func CanPodSwap(pod *corev1.Pod) bool {
	return slices.ContainsFunc(slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers), func(c corev1.Container) bool {
		return CanContainerSwap(pod, &c)
	})
}

// LimitInputs holds the node-independent inputs of a pod's swap limit.
type LimitInputs struct {
	// RequestBytes is the sum of the memory requests of the containers that get a share of the node's swap.
	RequestBytes int64
	// FixedBytes is the sum of the other containers' resources.limits.swap.
	FixedBytes int64
}

// GetLimitInputs returns the LimitInputs of the pod's containers and sidecars.
func GetLimitInputs(pod *corev1.Pod) (inputs LimitInputs) {
	for container := range IterateRunningContainers(pod) {
		switch limit := GetLimit(container); {
		case !limit.IsZero():
			inputs.FixedBytes += limit.Value()
		case GetDenialReason(pod, container) == "":
			inputs.RequestBytes += container.Resources.Requests.Memory().Value()
		}
	}
	return inputs
}

// GetLimitBytes returns the pod's swap limit on a node that has swapPerRAM bytes of swap for each byte of RAM.
func (l LimitInputs) GetLimitBytes(swapPerRAM float64) int64 {
	if swapPerRAM == 0 {
		return 0
	}
	return l.FixedBytes + int64(float64(l.RequestBytes)*swapPerRAM)
}

// IterateRunningContainers yields the containers that run for the pod's whole life, sidecars included.
func IterateRunningContainers(pod *corev1.Pod) iter.Seq[*corev1.Container] {
	return func(yield func(*corev1.Container) bool) {
		for container, containerType := range podutil.ContainerIter(&pod.Spec, podutil.Containers|podutil.InitContainers) {
			if (containerType == podutil.Containers || podutil.IsRestartableInitContainer(container)) && !yield(container) {
				return
			}
		}
	}
}
