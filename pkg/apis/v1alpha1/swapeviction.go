package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// SwapEviction records one eviction. It is created before the eviction, and later
// updated with the outcome. Budgets and back-off are derived from these objects alone.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=sev,categories=swapsched
// +kubebuilder:printcolumn:name=Pod,type=string,JSONPath=.spec.pod.name
// +kubebuilder:printcolumn:name=From,type=string,JSONPath=.spec.node
// +kubebuilder:printcolumn:name=To,type=string,JSONPath=.status.replacement.node
// +kubebuilder:printcolumn:name=Outcome,type=string,JSONPath=.status.outcome
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=.metadata.creationTimestamp
// +kubebuilder:printcolumn:name=Message,type=string,JSONPath=.status.message,priority=1
type SwapEviction struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   SwapEvictionSpec   `json:"spec"`
	Status SwapEvictionStatus `json:"status,omitzero"`
}

// SwapEvictionList is a list of SwapEviction.
// +kubebuilder:object:root=true
type SwapEvictionList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []SwapEviction `json:"items"`
}

// SwapEvictionSpec is the eviction as planned, and the evidence for it.
type SwapEvictionSpec struct {
	// Pod is the evicted pod.
	Pod Reference `json:"pod"`
	// Controller creates the replacement.
	Controller Reference `json:"controller"`
	// Owner is the object that budgets and back-off apply to: the controller's own
	// controller, such as a Deployment, or else the controller.
	Owner Reference `json:"owner"`
	// Node is where the pod thrashed.
	// +kubebuilder:validation:MaxLength=253
	Node string `json:"node"`
	// Destination is a node where the replacement fitted. The scheduler may select another node.
	// +kubebuilder:validation:MaxLength=253
	Destination string           `json:"destination"`
	Before      PreEvictionState `json:"before"`
	// Usage is the memory of Pod, which its replacement needs. An older scheduler does not set it.
	Usage *MemoryUsage `json:"usage,omitempty"`
	// Trigger is set if Pod is a neighbor, which is evicted to relieve another pod.
	Trigger *Trigger `json:"trigger,omitempty"`
	// Beneficiaries holds the UIDs of the pods that were Thrashing on Node.
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:Type=string
	// +kubebuilder:validation:items:MaxLength=36
	// +listType=atomic
	Beneficiaries []types.UID `json:"beneficiaries,omitempty"`
}

// Trigger is the Thrashing pod for which a neighbor is evicted.
type Trigger struct {
	// Namespace is the namespace of Pod and Owner.
	// +kubebuilder:validation:MaxLength=63
	Namespace string    `json:"namespace"`
	Pod       Reference `json:"pod"`
	// Owner is the object that back-off applies to, besides the neighbor's owner. It is Pod if that has no controller.
	Owner Reference `json:"owner"`
}

// Reference names an object in the SwapEviction's namespace.
type Reference struct {
	// +kubebuilder:validation:MaxLength=63
	Kind string `json:"kind"`
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=36
	UID types.UID `json:"uid"`
}

// PreEvictionState holds the reported values from when the eviction was planned.
type PreEvictionState struct {
	// Pod is the Thrashing pod, also if a neighbor is evicted.
	Pod      PodReport       `json:"pod"`
	Node     NodePagingState `json:"node"`
	Shortage *Shortage       `json:"shortage,omitempty"`
}

// NodePagingState is a node's state and paging at one moment.
type NodePagingState struct {
	State  State   `json:"state"`
	Paging *Paging `json:"paging,omitempty"`
}

// Outcome is the result of an eviction.
// +kubebuilder:validation:Enum=Relieved;PartiallyRelieved;NotRelieved;LandedOnPressuredNode;ReplacementPending;Inconclusive;Failed
type Outcome string

// The outcomes of an eviction.
const (
	// Relieved means that the replacement runs on a Calm node, and no pod thrashes on Spec.Node.
	Relieved Outcome = "Relieved"
	// PartiallyRelieved means that the eviction was effective, but freed too little memory to resolve the shortage. It causes no back-off.
	PartiallyRelieved Outcome = "PartiallyRelieved"
	// NotRelieved means that the replacement refaults too or did not stay Ready, or that evicting a neighbor had no effect.
	NotRelieved Outcome = "NotRelieved"
	// LandedOnPressuredNode means that the replacement's node was or became Pressured.
	LandedOnPressuredNode Outcome = "LandedOnPressuredNode"
	// ReplacementPending means that no replacement became Ready within replacementTimeout.
	ReplacementPending Outcome = "ReplacementPending"
	// Inconclusive means that the pod was evicted, but no replacement could be measured. It causes no back-off.
	Inconclusive Outcome = "Inconclusive"
	// Failed means that the pod was not evicted.
	Failed Outcome = "Failed"
)

// Outcomes is the set of all values of Outcome.
//
//exhaustive:enforce
var Outcomes = map[Outcome]struct{}{
	Relieved: {}, PartiallyRelieved: {}, NotRelieved: {}, LandedOnPressuredNode: {}, ReplacementPending: {}, Inconclusive: {}, Failed: {},
}

// SwapEvictionStatus is the progress and the result of the eviction. Times are by the API server's clock.
type SwapEvictionStatus struct {
	// Outcome is empty while the eviction is in flight.
	Outcome Outcome `json:"outcome,omitempty"`
	// +kubebuilder:validation:MaxLength=512
	Message string `json:"message,omitempty"`
	// AcceptedTime is when the Eviction API accepted the request. An admission
	// webhook can defer the pod's deletion beyond it.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Format=date-time
	// +kubebuilder:validation:MaxLength=20
	// +kubebuilder:validation:Pattern=`^[0-9-]{10}T[0-9:]{8}Z$`
	AcceptedTime *metav1.Time `json:"acceptedTime,omitempty"`
	// GoneTime is when the evicted pod was first seen to be gone.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Format=date-time
	// +kubebuilder:validation:MaxLength=20
	// +kubebuilder:validation:Pattern=`^[0-9-]{10}T[0-9:]{8}Z$`
	GoneTime *metav1.Time `json:"goneTime,omitempty"`
	// EndTime is when the outcome was set.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Format=date-time
	// +kubebuilder:validation:MaxLength=20
	// +kubebuilder:validation:Pattern=`^[0-9-]{10}T[0-9:]{8}Z$`
	EndTime     *metav1.Time       `json:"endTime,omitempty"`
	Replacement *Replacement       `json:"replacement,omitempty"`
	After       *PostEvictionState `json:"after,omitempty"`
}

// Replacement is the pod that the controller created for the evicted one.
type Replacement struct {
	Pod Reference `json:"pod"`
	// +kubebuilder:validation:MaxLength=253
	Node string `json:"node"`
	// ReadyTime is when it was first seen Ready.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Format=date-time
	// +kubebuilder:validation:MaxLength=20
	// +kubebuilder:validation:Pattern=`^[0-9-]{10}T[0-9:]{8}Z$`
	ReadyTime *metav1.Time `json:"readyTime,omitempty"`
}

// PostEvictionState holds the reported values from when the outcome was set.
type PostEvictionState struct {
	// Pod is the replacement's entry. It is absent if the pod is below the
	// agent's thresholds.
	Pod *PodReport `json:"pod,omitempty"`
	// Node is the node from which the pod was evicted.
	Node NodePagingState `json:"node"`
	// Destination is the node to which the replacement was bound.
	Destination *NodePagingState `json:"destination,omitempty"`
}

// IsInFlight reports whether the eviction has no outcome yet.
func (e *SwapEviction) IsInFlight() bool { return e.Status.Outcome == "" }

// IsNeighbor reports whether the evicted pod is not the Thrashing one.
func (e *SwapEviction) IsNeighbor() bool { return e.Spec.Trigger != nil }
