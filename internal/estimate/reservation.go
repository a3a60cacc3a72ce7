package estimate

import (
	"iter"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/swapsched/swapsched/internal/workload"
	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
)

// Reservations holds the working sets of the replacements that are planned for a node and not bound yet.
type Reservations []reservation

type reservation struct {
	eviction types.UID
	bytes    int64
}

// ListReservations returns a reservation for each incoming eviction of nodeName that has no Status.Replacement and no replacement in pods.
func (e Estimator) ListReservations(nodeName string, pods iter.Seq[*corev1.Pod]) (reservations Reservations) {
	if e.ListIncomingEvictions == nil {
		return nil
	}
	for _, eviction := range e.ListIncomingEvictions(nodeName) {
		if eviction.Status.Replacement == nil && !hasReplacement(pods, eviction) {
			reservations = append(reservations, reservation{eviction: eviction.UID, bytes: GetEvictedUsage(eviction).WorkingSetMiB.Bytes()})
		}
	}
	return reservations
}

func hasReplacement(pods iter.Seq[*corev1.Pod], eviction *v1alpha1.SwapEviction) bool {
	for pod := range pods {
		controller := metav1.GetControllerOfNoCopy(pod)
		if controller != nil && controller.UID == eviction.Spec.Controller.UID && workload.IsReplacement(pod, eviction) {
			return true
		}
	}
	return false
}

// SumBytes returns the sum of the reservations, excluding the reservation for pod.Eviction.
func (r Reservations) SumBytes(pod *Demand) (bytes int64) {
	for _, other := range r {
		if pod.Eviction == nil || pod.Eviction.UID != other.eviction {
			bytes += other.bytes
		}
	}
	return bytes
}
