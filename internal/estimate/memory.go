package estimate

import (
	"math"

	corev1 "k8s.io/api/core/v1"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/swapsched/swapsched/internal/limitedswap"
	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
)

// Memory is a v1alpha1.MemoryUsage in bytes. The zero value means that nothing was measured.
type Memory struct {
	WorkingSetBytes, FootprintBytes int64
	Basis                           v1alpha1.Basis
}

func newMemory(usage *v1alpha1.MemoryUsage) Memory {
	return Memory{
		WorkingSetBytes: min(usage.WorkingSetMiB, usage.FootprintMiB).Bytes(),
		FootprintBytes:  usage.FootprintMiB.Bytes(),
		Basis:           usage.Basis,
	}
}

// IsMeasured reports whether m is not the zero value.
func (m Memory) IsMeasured() bool { return m.FootprintBytes > 0 }

// addSizes returns m with the WorkingSetBytes and FootprintBytes of other added. Basis is unchanged.
func (m Memory) addSizes(other Memory) Memory {
	m.WorkingSetBytes += other.WorkingSetBytes
	m.FootprintBytes += other.FootprintBytes
	return m
}

// limitFootprint returns m scaled down so that FootprintBytes is at most footprintBytes.
func (m Memory) limitFootprint(footprintBytes int64) Memory {
	if m.FootprintBytes > footprintBytes {
		m.WorkingSetBytes = int64(float64(m.WorkingSetBytes) * float64(footprintBytes) / float64(m.FootprintBytes))
		m.FootprintBytes = footprintBytes
	}
	return m
}

// combineMemory returns a pod's expected memory, from the measurements own and siblings. The pod is expected to grow to
// siblings.FootprintBytes. Each WorkingSetBytes is an upper bound, so the lower applies unless own.Basis is BasisRefaults.
func combineMemory(own, siblings Memory) Memory {
	if !siblings.IsMeasured() {
		return own
	}
	growthBytes := siblings.FootprintBytes - own.FootprintBytes
	combined := Memory{
		WorkingSetBytes: min(own.WorkingSetBytes+max(0, growthBytes), siblings.WorkingSetBytes+max(0, -growthBytes)),
		FootprintBytes:  max(own.FootprintBytes, siblings.FootprintBytes),
		Basis:           siblings.Basis,
	}
	switch {
	case own.Basis == v1alpha1.BasisRefaults:
		combined.WorkingSetBytes = max(combined.WorkingSetBytes, own.WorkingSetBytes)
		combined.Basis = own.Basis
	case own.Basis == v1alpha1.BasisCold && siblings.Basis != v1alpha1.BasisRefaults:
		combined.Basis = own.Basis
	}
	return combined
}

// getEvidenceRatio returns the fraction of WorkingSetBytes that is evidence. With BasisCold, WorkingSetBytes is only
// an upper bound, and the resident memory is assumed to be as cold as the footprint has proved to be so far.
func (m Memory) getEvidenceRatio() float64 {
	if m.Basis != v1alpha1.BasisCold || !m.IsMeasured() {
		return 1
	}
	return float64(m.WorkingSetBytes) / float64(m.FootprintBytes)
}

// Constraints holds the fields of a pod's spec that bound its use of RAM.
type Constraints struct {
	swap limitedswap.LimitInputs
	// LimitBytes is the pod's memory limit, or math.MaxInt64.
	LimitBytes int64
	// isSandboxed is true for a pod with a RuntimeClass, whose swap the containers' limits may not cover.
	isSandboxed bool
}

// GetConstraints returns the Constraints of pod.
func GetConstraints(pod *corev1.Pod) Constraints {
	return Constraints{swap: limitedswap.GetLimitInputs(pod), LimitBytes: getLimitBytes(pod), isSandboxed: pod.Spec.RuntimeClassName != nil}
}

func getLimitBytes(pod *corev1.Pod) int64 {
	hasPodLimit := pod.Spec.Resources != nil && !pod.Spec.Resources.Limits.Memory().IsZero()
	for container := range limitedswap.IterateRunningContainers(pod) {
		if !hasPodLimit && container.Resources.Limits.Memory().IsZero() {
			return math.MaxInt64
		}
	}
	limits := resourcehelper.PodLimits(pod, resourcehelper.PodResourcesOptions{})
	return limits.Memory().Value()
}

// getUnswappableBytes returns the part of footprintBytes that exceeds the pod's swap limit, and so must be resident even if it is cold.
func (c Constraints) getUnswappableBytes(footprintBytes int64, swapPerRAM float64) int64 {
	if c.isSandboxed && swapPerRAM > 0 {
		return 0
	}
	return min(c.LimitBytes, max(0, footprintBytes-c.swap.GetLimitBytes(swapPerRAM)))
}

// GetRequestBytes returns the pod's memory request.
func GetRequestBytes(pod *corev1.Pod) (bytes int64) {
	if len(pod.Spec.InitContainers) > 0 || pod.Spec.Resources != nil || pod.Spec.Overhead != nil {
		return getRequestBytes(pod, nil)
	}
	// resourcehelper.PodRequests allocates several maps, which would dominate the CPU time of scoring.SummarizeNode.
	for i := range pod.Spec.Containers {
		bytes += pod.Spec.Containers[i].Resources.Requests.Memory().Value()
	}
	return bytes
}

// inheritEstimate returns status.Estimate adjusted for one pod. requestBytes is a lower bound if it exceeds
// status.Revision.RequestMiB, and constraints.LimitBytes is an upper bound on WorkingSetBytes.
func inheritEstimate(status *v1alpha1.WorkloadMemoryProfileStatus, requestBytes int64, constraints Constraints) Memory {
	memory := newMemory(&status.Estimate)
	if !memory.IsMeasured() {
		return Memory{}
	}
	if request := v1alpha1.ToMebibytes(requestBytes); request > status.Revision.RequestMiB {
		memory.WorkingSetBytes = max(memory.WorkingSetBytes, request.Bytes())
		memory.FootprintBytes = max(memory.FootprintBytes, request.Bytes())
	}
	memory.WorkingSetBytes = min(memory.WorkingSetBytes, constraints.LimitBytes)
	return memory
}
