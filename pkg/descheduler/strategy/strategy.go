// Package strategy decides which pods are candidates for eviction, and which pods each eviction is to relieve.
package strategy

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/swapsched/swapsched/internal/estimate"
	"github.com/swapsched/swapsched/internal/nodereport"
	"github.com/swapsched/swapsched/internal/workload"
	"github.com/swapsched/swapsched/pkg/apis/config"
	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
)

// Candidate is a proposal to evict one pod.
type Candidate struct {
	// Victim is the pod to be evicted.
	Victim *corev1.Pod
	// Usage is Victim's memory. The eviction removes its working set from the node's demand, and the replacement needs as much.
	Usage v1alpha1.MemoryUsage
	// Beneficiaries are the pods that the eviction is to relieve.
	Beneficiaries []*corev1.Pod
	Trigger       Trigger
	Shortage      *v1alpha1.Shortage
	// excessMiB is Usage.WorkingSetMiB minus Victim's memory request.
	excessMiB v1alpha1.Mebibytes

	// Workload is Victim's controller. filter.Filter.CheckWorkload sets it.
	Workload *workload.Workload
	// Replacement is the pod that the Filter plugins test. The simulator derives
	// it from Victim, unless the preflight checks have set it.
	Replacement *corev1.Pod
}

// Trigger is the persistent verdict that justifies a Candidate.
type Trigger struct {
	Pod *corev1.Pod
	// PodReport is Pod's entry in Report.
	PodReport *v1alpha1.PodReport
	// Report is the report of the node that runs both Pod and the victim.
	Report *nodereport.Report
	// Owner is Pod's owner for the purpose of back-off. filter.Filter.CheckNeighbor sets it for a neighbor.
	Owner v1alpha1.Reference
}

// IsNeighbor reports whether the victim is evicted to relieve another pod.
func (c *Candidate) IsNeighbor() bool { return c.Victim.UID != c.Trigger.Pod.UID }

// ListInvolvedPods returns the victim, and the trigger if that is another pod.
func (c *Candidate) ListInvolvedPods() []*corev1.Pod {
	if c.IsNeighbor() {
		return []*corev1.Pod{c.Victim, c.Trigger.Pod}
	}
	return []*corev1.Pod{c.Victim}
}

// NodeName returns the name of the victim's node.
func (c *Candidate) NodeName() string { return c.Trigger.Report.Name }

// HasBeneficiary reports whether the pod with that UID is in Beneficiaries.
func (c *Candidate) HasBeneficiary(uid types.UID) bool {
	return slices.ContainsFunc(c.Beneficiaries, func(pod *corev1.Pod) bool { return pod.UID == uid })
}

// node is the input of a strategy.
type node struct {
	config   *config.Descheduler
	report   *nodereport.Report
	shortage *v1alpha1.Shortage
	// pods excludes terminating pods. thrashingPods is the subset of pods with the verdict Thrashing.
	pods, thrashingPods []*corev1.Pod
}

// strategies each return the candidates among the pods of one node. They receive no other pods, so an
// agent cannot cause an eviction from another node.
var strategies = []func(*node) []*Candidate{findPodsWithPersistentVerdict, findNeighbors}

func (n *node) newCandidate(victim *corev1.Pod, usage v1alpha1.MemoryUsage, trigger *corev1.Pod) *Candidate {
	return &Candidate{
		Victim:        victim,
		Usage:         usage,
		Beneficiaries: n.thrashingPods,
		Trigger:       Trigger{Pod: trigger, PodReport: n.report.Status.FindPod(trigger.UID), Report: n.report},
		Shortage:      n.shortage,
		excessMiB:     usage.WorkingSetMiB - v1alpha1.ToMebibytes(estimate.GetRequestBytes(victim)),
	}
}

func (n *node) hasPersistentVerdict(pod *corev1.Pod) bool {
	podReport := n.report.Status.FindPod(pod.UID)
	return podReport != nil && podReport.Verdict.IsPersistent()
}

// HasTrigger reports whether report has a persistent verdict, without which no strategy returns a candidate.
func HasTrigger(report *nodereport.Report) bool {
	return slices.ContainsFunc(report.Status.Pods, func(pod v1alpha1.PodReport) bool { return pod.Verdict.IsPersistent() })
}

// FindCandidates returns the candidates of all strategies for one node.
func FindCandidates(cfg *config.Descheduler, report *nodereport.Report, pods []*corev1.Pod) (candidates []*Candidate) {
	n := &node{config: cfg, report: report}
	n.pods = slices.DeleteFunc(slices.Clone(pods), func(pod *corev1.Pod) bool { return pod.DeletionTimestamp != nil })
	n.shortage = estimate.FindShortage(&report.Status, n.pods)
	for _, pod := range n.pods {
		if podReport := report.Status.FindPod(pod.UID); podReport != nil && podReport.Verdict == v1alpha1.Thrashing {
			n.thrashingPods = append(n.thrashingPods, pod)
		}
	}
	for _, findCandidates := range strategies {
		candidates = append(candidates, findCandidates(n)...)
	}
	return candidates
}

// FormatPodReport returns a pod's refault rate, stall and swap usage, for a message.
func FormatPodReport(pod *v1alpha1.PodReport) string {
	stall := "stall unavailable"
	if pod.StallPercent != nil {
		stall = fmt.Sprintf("%d%% stall", *pod.StallPercent)
	}
	return fmt.Sprintf("%d refaults/s, %s, %d of %d MiB in swap", pod.RefaultsPerSecond, stall, pod.SwappedMiB, pod.SwappedMiB+pod.ResidentMiB)
}
