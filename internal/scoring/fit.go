package scoring

import (
	"github.com/swapsched/swapsched/internal/estimate"
	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
)

// Fit compares a node's demand, including one more pod, with its RAM. The zero value means that no measurement is available.
type Fit struct {
	// PodBytes is the pod's expected working set.
	PodBytes int64
	// ExcessBytes is the amount by which the evidence exceeds the node's RAM, or 0.
	ExcessBytes int64
	// load is the ratio of all expected working sets to RAM, once a rollout has removed the pod's old siblings.
	load float64
}

// getUsableBytes returns the capacity less a margin for the growth that an agent does not report immediately.
func (n *Node) getUsableBytes() int64 {
	return n.Demand.CapacityBytes * (100 - v1alpha1.DriftPercent) / 100
}

// GetFit returns the Fit of pod. It is the zero value unless the node reports usage, and the pod or a pod of the node is measured.
func (n *Node) GetFit(pod *estimate.Demand) Fit {
	demand := &n.Demand
	isMeasured := pod.Memory.IsMeasured()
	if demand.CapacityBytes == 0 || (!isMeasured && !demand.HasProfiles && len(n.reservations) == 0) {
		return Fit{}
	}
	podBytes, podEvidenceBytes := pod.GetBytes(demand.SwapPerRAM)
	limitBytes := n.getUsableBytes()
	switch {
	case !isMeasured && demand.HasColdPods:
		// Resident memory alone can fill the margin of a dense node, and a request is not a measurement.
		limitBytes = demand.CapacityBytes
	case !isMeasured:
		podEvidenceBytes = podBytes
	}
	reservedBytes := n.reservations.SumBytes(pod)
	fit := Fit{PodBytes: podBytes, ExcessBytes: max(0, demand.EvidenceBytes+reservedBytes+podEvidenceBytes-limitBytes)}
	totalBytes := demand.Bytes + reservedBytes + podBytes
	if fit.ExcessBytes > 0 {
		totalBytes -= demand.SumOutgoingBytes(pod)
	}
	fit.load = float64(totalBytes) / float64(demand.CapacityBytes)
	return fit
}
