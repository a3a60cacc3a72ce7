package objects

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
)

// NewNodeSwapPressure returns node's NodeSwapPressure as the API server stores it after the agent writes report at writeTime.
func NewNodeSwapPressure(node *corev1.Node, report v1alpha1.Report, writeTime time.Time) *v1alpha1.NodeSwapPressure {
	report.SampleTime = &metav1.Time{Time: writeTime}
	return &v1alpha1.NodeSwapPressure{
		ObjectMeta: metav1.ObjectMeta{
			Name:            node.Name,
			OwnerReferences: []metav1.OwnerReference{{Kind: "Node", Name: node.Name, UID: node.UID}},
			ManagedFields:   []metav1.ManagedFieldsEntry{{Manager: v1alpha1.AgentFieldManager, Time: &metav1.Time{Time: writeTime}}},
		},
		Status: report,
	}
}

// NewCalmReport returns the report of a node with 16 GiB of RAM and 64 GiB of swap that has been Calm for an hour.
func NewCalmReport(freeMiB, swapUsedMiB v1alpha1.Mebibytes) v1alpha1.Report {
	return v1alpha1.Report{
		State:           v1alpha1.Calm,
		StateSeconds:    3600,
		ValidForSeconds: 600,
		SampleTime:      new(metav1.Now()),
		Paging:          &v1alpha1.Paging{StallPercent: new(int32(0))},
		Memory: &v1alpha1.NodeMemory{
			TotalMiB:     16 << 10,
			FreeMiB:      freeMiB,
			SwapUsedMiB:  swapUsedMiB,
			SwapTotalMiB: 64 << 10,
			SwapFreeMiB:  64<<10 - swapUsedMiB,
		},
	}
}

// NewIdleReport returns the report of a Calm node with 12 GiB of free RAM and no swap in use.
func NewIdleReport() v1alpha1.Report { return NewCalmReport(12<<10, 0) }

// NewPressuredReport returns the report of a node that has been Pressured for 60 s, with pods as its Pods.
func NewPressuredReport(refaultsPerSecond int64, stallPercent int32, pods ...v1alpha1.PodReport) v1alpha1.Report {
	report := NewCalmReport(10, 2<<10)
	report.State = v1alpha1.Pressured
	report.StateSeconds = 60
	report.ValidForSeconds = 45
	report.Pods = pods
	report.Paging = &v1alpha1.Paging{RefaultsPerSecond: refaultsPerSecond, StallPercent: &stallPercent}
	return report
}

// NewPodReport returns a PodReport for pod with the given verdict, 768 MiB resident and 256 MiB swapped.
func NewPodReport(pod *corev1.Pod, verdict v1alpha1.Verdict) v1alpha1.PodReport {
	rule := v1alpha1.RuleDisplacement
	if !verdict.IsPersistent() {
		rule = v1alpha1.RuleSinglePass
	}
	return v1alpha1.PodReport{
		UID:         pod.UID,
		Verdict:     verdict,
		Rule:        rule,
		Paging:      v1alpha1.Paging{RefaultsPerSecond: 900, StallPercent: new(int32(30))},
		ResidentMiB: 768,
		SwappedMiB:  256,
	}
}
