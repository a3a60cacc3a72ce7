package v1alpha1

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/types"
)

// MaxCauses is the maximum length of Shortage.Causes.
const MaxCauses = 3

// Shortage is the RAM that a Pressured node lacks, and the pods that cause it.
type Shortage struct {
	// DeficitMiB is the active memory that does not fit in RAM.
	DeficitMiB Mebibytes `json:"deficitMiB"`
	// Causes lists the pods whose working set exceeds their request by the most. It is empty if the node reports no usage.
	// +kubebuilder:validation:MaxItems=3
	// +listType=atomic
	Causes []Cause `json:"causes,omitempty"`
}

// Cause is a pod whose working set exceeds its memory request.
type Cause struct {
	// +kubebuilder:validation:MaxLength=63
	Namespace string `json:"namespace"`
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=36
	UID           types.UID `json:"uid"`
	RequestMiB    Mebibytes `json:"requestMiB"`
	WorkingSetMiB Mebibytes `json:"workingSetMiB"`
}

// String returns the pod's name, working set and request, for a message.
func (c Cause) String() string {
	return fmt.Sprintf("%s/%s needs %d MiB and requests %d MiB", c.Namespace, c.Name, c.WorkingSetMiB, c.RequestMiB)
}

// String returns the deficit and the causes as sentences, for a message.
func (s *Shortage) String() string {
	text := fmt.Sprintf("The node has a RAM deficit of %d MiB.", s.DeficitMiB)
	if len(s.Causes) == 0 {
		return text
	}
	causes := make([]string, len(s.Causes))
	for i, cause := range s.Causes {
		causes[i] = cause.String()
	}
	return text + " Largest excess over a request: " + strings.Join(causes, "; ") + "."
}
