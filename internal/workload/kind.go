// Package workload describes how each kind of controller replaces its pods.
package workload

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
)

// Kind is a kind of controller that creates another pod when one is deleted.
type Kind struct {
	APIVersion, Name string
	// RunsToCompletion is true if an evicted pod loses its progress, and the other pods are not its replicas.
	RunsToCompletion bool
	// HasStableIdentity is true if a replacement has the evicted pod's name, and so is created only once that pod is gone.
	HasStableIdentity bool
	// RequiresPDB is true if only a PodDisruptionBudget can define how many pods may be unavailable.
	RequiresPDB bool

	// describe reads the controller from the scheduler's informers. It returns nil if the controller is not cached.
	describe func(lister *Lister, namespace, name string) (*Workload, metav1.Object)
	// Fetch reads the controller from the API server. It is set instead of describe if the scheduler has no informer for the kind.
	Fetch func(ctx context.Context, kube kubernetes.Interface, namespace string, ref v1alpha1.Reference) (*LiveState, error)
}

// LiveState is the result of Kind.Fetch.
type LiveState struct {
	// CreatesPods is false for a controller that is deleted, suspended or finishing.
	CreatesPods bool
	Template    *corev1.PodTemplateSpec
	// CheckEviction returns an error if the controller would fail instead of replacing pod.
	CheckEviction func(pod *corev1.Pod) error
}

// kinds lists the supported kinds. An owner reference does not imply replacement: a sandbox's controller does not replace its pod.
var kinds = []*Kind{
	{APIVersion: "apps/v1", Name: "ReplicaSet", describe: (*Lister).describeReplicaSet},
	{APIVersion: "v1", Name: "ReplicationController", describe: (*Lister).describeReplicationController},
	{APIVersion: "apps/v1", Name: "StatefulSet", HasStableIdentity: true, RequiresPDB: true, describe: (*Lister).describeStatefulSet},
	{APIVersion: "batch/v1", Name: "Job", RunsToCompletion: true, Fetch: fetchJob},
}

// FindKind returns the kind of an owner reference, or nil if it is not supported.
func FindKind(ref *metav1.OwnerReference) *Kind {
	kind := FindKindByName(ref.Kind)
	if kind == nil || kind.APIVersion != ref.APIVersion {
		return nil
	}
	return kind
}

// FindKindByName is FindKind for a SwapEviction's Spec.Controller, which has no API version.
func FindKindByName(name string) *Kind {
	for _, kind := range kinds {
		if kind.Name == name {
			return kind
		}
	}
	return nil
}

// IsReplacement reports whether a pod of the eviction's controller is, or can become, the replacement of the evicted pod.
func IsReplacement(pod *corev1.Pod, eviction *v1alpha1.SwapEviction) bool {
	if replacement := eviction.Status.Replacement; replacement != nil {
		return replacement.Pod.UID == pod.UID
	}
	if pod.UID == eviction.Spec.Pod.UID || pod.CreationTimestamp.Before(&eviction.CreationTimestamp) {
		return false
	}
	kind := FindKindByName(eviction.Spec.Controller.Kind)
	return kind == nil || !kind.HasStableIdentity || pod.Name == eviction.Spec.Pod.Name
}
