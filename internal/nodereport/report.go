// Package nodereport decides whether a NodeSwapPressure is valid, and for how long. It does no I/O.
package nodereport

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
)

// Report is a NodeSwapPressure with its validity period. A nil Report represents a node that has no NodeSwapPressure.
type Report struct {
	*v1alpha1.NodeSwapPressure
	// WrittenAt is the API server's time of the agent's last write. It is zero for an
	// object that the agent did not write, such as one restored from a backup.
	WrittenAt time.Time
	// ExpiresAt is zero for a report that was never valid.
	ExpiresAt time.Time
	nodeUID   types.UID
}

// New returns the Report of object, which is never valid unless isAgentReady.
func New(object *v1alpha1.NodeSwapPressure, isAgentReady bool) *Report {
	report := &Report{NodeSwapPressure: object}
	for _, entry := range object.ManagedFields {
		if entry.Manager == v1alpha1.AgentFieldManager && entry.Time != nil {
			report.WrittenAt = entry.Time.Time
		}
	}
	for _, owner := range object.OwnerReferences {
		if owner.Kind == "Node" {
			report.nodeUID = owner.UID
		}
	}
	if isAgentReady && !report.WrittenAt.IsZero() && hasMeasurements(&object.Status) {
		report.ExpiresAt = report.WrittenAt.Add(time.Duration(object.Status.ValidForSeconds) * time.Second)
	}
	return report
}

func hasMeasurements(status *v1alpha1.Report) bool {
	hasMemory := status.Memory != nil && status.Memory.TotalMiB > 0
	return status.State != v1alpha1.Unknown && hasMemory && status.Paging != nil && status.SampleTime != nil
}

// IsAgentReady reports whether the pod in Status.AgentPod is Ready on the node, or that field is empty.
// It detects a stopped agent long before its report expires. findPod returns nil for a pod that does not exist.
func IsAgentReady(object *v1alpha1.NodeSwapPressure, findPod func(namespace, name string) *corev1.Pod) bool {
	if object.Status.AgentPod == "" {
		return true
	}
	namespace, name, _ := cache.SplitMetaNamespaceKey(object.Status.AgentPod)
	pod := findPod(namespace, name)
	return pod != nil && pod.Spec.NodeName == object.Name && pod.DeletionTimestamp == nil && podutil.IsPodReady(pod)
}

// IsValid reports whether r is not nil and has not expired.
func (r *Report) IsValid(now time.Time) bool { return r != nil && now.Before(r.ExpiresAt) }

// GetState returns Status.State, or Unknown if r is not valid.
func (r *Report) GetState(now time.Time) v1alpha1.State {
	if !r.IsValid(now) {
		return v1alpha1.Unknown
	}
	return r.Status.State
}

// GetPagingState returns Status.State and Status.Paging, or only Unknown if r is not valid.
func (r *Report) GetPagingState(now time.Time) v1alpha1.NodePagingState {
	if !r.IsValid(now) {
		return v1alpha1.NodePagingState{State: v1alpha1.Unknown}
	}
	return v1alpha1.NodePagingState{State: r.Status.State, Paging: r.Status.Paging}
}

// GetStateDuration returns Status.StateSeconds plus the report's age. The agent
// publishes every change of state immediately, so the state has not changed since the report.
func (r *Report) GetStateDuration(now time.Time) time.Duration {
	return time.Duration(r.Status.StateSeconds)*time.Second + max(0, now.Sub(r.WrittenAt))
}

// EffectiveSampleTime returns Status.SampleTime plus the report's age beyond ActiveReportInterval. The agent
// publishes within that interval of a DriftPercent change, so the values of an older report are still current.
func (r *Report) EffectiveSampleTime(now time.Time) time.Time {
	return r.Status.SampleTime.Add(max(0, now.Sub(r.WrittenAt)-v1alpha1.ActiveReportInterval))
}

// IsOwnedBy reports whether node is the report's owner, and not a later Node with the same name.
func (r *Report) IsOwnedBy(node metav1.Object) bool { return r.nodeUID == node.GetUID() }
