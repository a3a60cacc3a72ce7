// Package v1alpha1 holds the resources through which the agent, the scheduler
// and the descheduler share all of their state.
//
// +groupName=swapsched.io
// +kubebuilder:object:generate=true
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Names that appear in manifests and commands.
const (
	SchedulerName = "swap-scheduler"
	Namespace     = "swapsched-system"

	// EvictAnnotation on a pod opts it in to eviction ("true") or out of it ("false").
	EvictAnnotation = "swapsched.io/evict"
	// EmptyDirAnnotation on a pod or a namespace overrides the descheduler's setting emptyDir.
	EmptyDirAnnotation = "swapsched.io/empty-dir"
	// PausedAnnotation on a namespace stops evictions in it, and on
	// swapsched's own namespace stops them everywhere.
	PausedAnnotation = "swapsched.io/paused"

	// ProfileLabel makes the pods of a namespace that have the same value share a WorkloadMemoryProfile.
	ProfileLabel = "swapsched.io/profile"

	// RoutingPolicy names the admission policy of cluster-wide mode, and its binding.
	RoutingPolicy = "swapsched-routing"
	// RouteLabel set to "false" excludes a pod, or a namespace's pods, from routing.
	RouteLabel = "swapsched.io/route"
	// RoutedAnnotation marks a pod whose schedulerName the policy has set.
	RoutedAnnotation = "swapsched.io/routed"
)

// AgentFieldManager is the name under which the agent writes. The API server
// sets the time of that manager's entry, which is the report's write time.
const AgentFieldManager = "swapsched-agent"

// MiB is the unit of every memory value in this API, in bytes.
const MiB = 1 << 20

// GroupVersion names this API.
var GroupVersion = schema.GroupVersion{Group: "swapsched.io", Version: "v1alpha1"}

// AddToScheme registers this API's kinds.
func AddToScheme(s *runtime.Scheme) {
	s.AddKnownTypes(GroupVersion, &NodeSwapPressure{}, &NodeSwapPressureList{}, &SwapEviction{}, &SwapEvictionList{},
		&WorkloadMemoryProfile{}, &WorkloadMemoryProfileList{})
	metav1.AddToGroupVersion(s, GroupVersion)
}
