// Package workingset estimates a pod's working set from the reclaim that the kernel does
// anyway, and selects the pods that a report lists. It does no I/O. docs/profiles.md gives the rules.
package workingset

import (
	"math"
	"time"

	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
)

const (
	// activeSwapHalfLife is the half-life of the swap that counts as active once it is no longer read.
	activeSwapHalfLife = 2 * time.Minute
	// minColdRatio is the minimum ratio of cold memory to footprint for BasisCold.
	minColdRatio = 0.05
	// minAllocationRatio is the growth of the footprint between two samples from which no further memory counts as cold.
	minAllocationRatio = 0.02
	// minActiveSwapRatio is the minimum ratio of active swap to footprint for BasisRefaults.
	minActiveSwapRatio = 0.1
	// confirmedRatio is the minimum ratio of the working set to confirmedBytes at which a pod keeps BasisRefaults.
	confirmedRatio = 0.9
)

// Sample is a pod's memory at one time.
type Sample struct {
	// At is on a monotonic clock with any origin.
	At                           time.Duration
	FootprintBytes, SwappedBytes float64
	// ActiveSwapBytes is the part of SwappedBytes that the pod is reading back.
	ActiveSwapBytes float64
	// ExceedsThresholds is true while the pod's paging exceeds the thresholds. No more memory is classified as cold during that time.
	ExceedsThresholds bool
}

// Tracker estimates the working set of one pod. The zero value is ready to use.
type Tracker struct {
	sample          Sample
	activeSwapBytes float64
	// coldBytes is the memory that is in swap and not read back.
	coldBytes float64
	// confirmedBytes is the working set at the last time that the pod read back minActiveSwapRatio, or 0.
	confirmedBytes float64
}

// AddSample updates the estimate.
func (t *Tracker) AddSample(sample Sample) {
	decay := math.Exp2(-float64(sample.At-t.sample.At) / float64(activeSwapHalfLife))
	activeBytes := max(sample.ActiveSwapBytes, t.activeSwapBytes*decay)
	if sample.ExceedsThresholds {
		activeBytes = max(activeBytes, sample.SwappedBytes-t.coldBytes)
	}
	// A pod that is still allocating may not have accessed its swapped pages yet, so coldBytes must not increase.
	isAllocating := t.sample.FootprintBytes > 0 && sample.FootprintBytes > (1+minAllocationRatio)*t.sample.FootprintBytes
	maxColdBytes := sample.SwappedBytes
	if isAllocating {
		maxColdBytes = t.coldBytes
	}
	t.sample = sample
	t.activeSwapBytes = min(activeBytes, sample.SwappedBytes)
	t.coldBytes = min(maxColdBytes, sample.SwappedBytes-t.activeSwapBytes)

	workingSetBytes := sample.FootprintBytes - t.coldBytes
	switch {
	case sample.ExceedsThresholds || min(sample.ActiveSwapBytes, sample.SwappedBytes) >= minActiveSwapRatio*sample.FootprintBytes:
		t.confirmedBytes = workingSetBytes
	case workingSetBytes < confirmedRatio*t.confirmedBytes:
		t.confirmedBytes = 0
	}
}

// GetUsage returns the estimate, rounded up to MiB.
func (t *Tracker) GetUsage() v1alpha1.MemoryUsage {
	usage := v1alpha1.MemoryUsage{
		FootprintMiB:  roundUpToMebibytes(t.sample.FootprintBytes),
		WorkingSetMiB: roundUpToMebibytes(t.sample.FootprintBytes - t.coldBytes),
	}
	usage.Basis = getUnconfirmedBasis(usage)
	if t.confirmedBytes > 0 {
		usage.Basis = v1alpha1.BasisRefaults
	}
	return usage
}

// getUnconfirmedBasis returns the basis of a working set that no refaults confirm.
func getUnconfirmedBasis(usage v1alpha1.MemoryUsage) v1alpha1.Basis {
	if float64(usage.WorkingSetMiB) < (1-minColdRatio)*float64(usage.FootprintMiB) {
		return v1alpha1.BasisCold
	}
	return v1alpha1.BasisFootprint
}

func roundUpToMebibytes(bytes float64) v1alpha1.Mebibytes {
	return min(v1alpha1.MaxMebibytes, v1alpha1.Mebibytes(math.Ceil(max(0, bytes)/v1alpha1.MiB)))
}
