// Package filter decides whether a candidate's victim may be evicted, from the pod and its workload alone. It does no I/O.
package filter

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	corelisters "k8s.io/client-go/listers/core/v1"
	policylisters "k8s.io/client-go/listers/policy/v1"

	"github.com/swapsched/swapsched/internal/workload"
	"github.com/swapsched/swapsched/pkg/apis/config"
	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
)

// Listers holds the listers that the checks read.
type Listers struct {
	Namespaces corelisters.NamespaceLister
	Claims     corelisters.PersistentVolumeClaimLister
	Volumes    corelisters.PersistentVolumeLister
	PDBs       policylisters.PodDisruptionBudgetLister
	Workloads  *workload.Lister
}

// Filter holds the inputs of the checks for one plan.
type Filter struct {
	Listers
	Config *config.Descheduler
	Now    time.Time
	Pods   workload.PodLister
	// ScoreArgs holds SwapScore's args by the name of each profile that has the plugin.
	ScoreArgs map[string]config.SwapScoreArgs
	// CountClaimUsers returns the number of pods on nodeName that use the claim claimKey ("namespace/name").
	CountClaimUsers func(nodeName, claimKey string) int
	// ListInFlightEvictions includes the evictions that are only planned.
	ListInFlightEvictions func() []*v1alpha1.SwapEviction
}

// matchesSelector returns false for an invalid selector.
func matchesSelector(selector *metav1.LabelSelector, set labels.Set) bool {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	return err == nil && parsed.Matches(set)
}
