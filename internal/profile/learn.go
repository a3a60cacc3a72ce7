package profile

import (
	"math"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
)

const (
	// halfLife is the half-life of the difference between an estimate and lower measurements.
	halfLife = 24 * time.Hour
	// A new revision's measurement replaces the estimate once a pod's age reaches
	// warmUpFactor times GrowthSeconds, clamped to [minWarmUp, maxWarmUp].
	warmUpFactor = 2
	minWarmUp    = 10 * time.Minute
	maxWarmUp    = 24 * time.Hour
	// contradictionTimeout is how long other nodes must report lower values before a SingleSource is ignored.
	contradictionTimeout = 45 * time.Minute

	// A change is significant if it is at least minChangePercent and at least minChangeMiB.
	minChangePercent                    = 5
	minChangeMiB     v1alpha1.Mebibytes = 4
	// confirmationPercent is the minimum percentage of a value that another node must report to confirm it.
	confirmationPercent = 80
	// refreshInterval is the time after which a profile is written without a significant change.
	refreshInterval = time.Hour
)

type status = v1alpha1.WorkloadMemoryProfileStatus

// computeStatus returns the next status, computed from stored and from list, which must not be empty.
func computeStatus(stored *status, list observations, now time.Time) *status {
	next := stored.DeepCopy()
	next.MeasuredTime = new(metav1.NewTime(now))
	newest := list.findNewest()
	next.RequestMiB = newest.revision.RequestMiB

	list, isEstimateRefuted := updateSingleSource(next, list, now)
	measured := list.aggregateUsage()
	if stored.MeasuredTime == nil || isEstimateRefuted || isNewRevisionWarmedUp(stored, list) {
		next.Estimate = measured
		if !isEstimateRefuted {
			next.Estimate = adoptMeasurement(stored.Estimate, measured)
		}
		next.Revision = newest.revision
		recordSource(next, list)
		return next
	}
	// A period without pods, however long, counts as at most refreshInterval.
	elapsed := min(max(0, now.Sub(stored.MeasuredTime.Time)), max(refreshInterval, list.getMaxAge()))
	next.Estimate = mergeMeasurement(stored.Estimate, measured, math.Exp2(-float64(elapsed)/float64(halfLife)))
	isAgingBound := measured.Basis != v1alpha1.BasisRefaults && !isSignificantlyAbove(next.Estimate.FootprintMiB, stored.Estimate.FootprintMiB)
	if hasSignificantIncrease(stored.Estimate, next.Estimate) && !isAgingBound {
		next.Revision = list.findLargest().revision
		recordSource(next, list)
	}
	return next
}

// isNewRevisionWarmedUp reports whether list has no pod of stored.Revision, and its oldest pod has completed the warm-up period.
func isNewRevisionWarmedUp(stored *status, list observations) bool {
	hasStoredRevision := slices.ContainsFunc(list, func(o *observation) bool {
		// An in-place resize changes the request, but starts no new pod.
		return o.revision == stored.Revision || (o.revision.Hash != "" && o.revision.Hash == stored.Revision.Hash)
	})
	warmUp := min(maxWarmUp, max(minWarmUp, warmUpFactor*time.Duration(stored.GrowthSeconds)*time.Second))
	return !hasStoredRevision && list.getMaxAge() >= warmUp
}

// adoptMeasurement returns a usage with measured.FootprintMiB. It keeps the working set ratio
// of stored, since the kernel has rarely reclaimed memory from new pods.
func adoptMeasurement(stored, measured v1alpha1.MemoryUsage) v1alpha1.MemoryUsage {
	if stored.FootprintMiB == 0 || measured.Basis == v1alpha1.BasisRefaults {
		return measured
	}
	return mergeMeasurement(resizeUsage(stored, measured.FootprintMiB), measured, 1)
}

// mergeMeasurement returns measured, plus retainedRatio of any excess of stored over it. A WorkingSetMiB that is only
// an upper bound decreases immediately, and decays upward while all measurements are higher.
func mergeMeasurement(stored, measured v1alpha1.MemoryUsage, retainedRatio float64) v1alpha1.MemoryUsage {
	decay := func(from, to v1alpha1.Mebibytes) v1alpha1.Mebibytes {
		return to + scaleMebibytes(from-to, retainedRatio)
	}
	merged := resizeUsage(stored, max(measured.FootprintMiB, decay(stored.FootprintMiB, measured.FootprintMiB)))
	// Memory that the pods have yet to allocate is assumed to be active.
	bound := measured.WorkingSetMiB + merged.FootprintMiB - measured.FootprintMiB
	switch {
	case stored.Basis == v1alpha1.BasisRefaults && measured.Basis == v1alpha1.BasisRefaults:
		merged.WorkingSetMiB = max(measured.WorkingSetMiB, decay(merged.WorkingSetMiB, measured.WorkingSetMiB))
	case stored.Basis == v1alpha1.BasisRefaults:
		merged.WorkingSetMiB = min(merged.WorkingSetMiB, decay(merged.WorkingSetMiB, bound))
	case measured.Basis == v1alpha1.BasisRefaults:
		merged.WorkingSetMiB = max(measured.WorkingSetMiB, min(merged.WorkingSetMiB, bound))
		merged.Basis = measured.Basis
	case bound < merged.WorkingSetMiB:
		merged.WorkingSetMiB = bound
		merged.Basis = measured.Basis
	default:
		merged.WorkingSetMiB = decay(merged.WorkingSetMiB, bound)
	}
	return merged
}

// resizeUsage returns usage with FootprintMiB set to footprint. An increase is added to
// WorkingSetMiB, and a decrease scales WorkingSetMiB proportionally.
func resizeUsage(usage v1alpha1.MemoryUsage, footprint v1alpha1.Mebibytes) v1alpha1.MemoryUsage {
	if footprint >= usage.FootprintMiB {
		usage.WorkingSetMiB += footprint - usage.FootprintMiB
	} else {
		usage.WorkingSetMiB = scaleMebibytes(usage.WorkingSetMiB, float64(footprint)/float64(usage.FootprintMiB))
	}
	usage.FootprintMiB = footprint
	return usage
}

// recordSource sets next.GrowthSeconds to the age of the largest pod in list, and
// next.SingleSource to that pod's node unless another node confirms next.Estimate.
func recordSource(next *status, list observations) {
	largest := list.findLargest()
	next.GrowthSeconds = int32(min(largest.getAge(), maxWarmUp).Seconds())
	source := next.SingleSource
	switch {
	case source != nil && (source.IsIgnored || source.Node == largest.node):
	case isConfirmed(next.Estimate, list.excludeNode(largest.node)):
		next.SingleSource = nil
	default:
		next.SingleSource = &v1alpha1.SingleSource{Node: largest.node}
	}
}

// updateSingleSource updates next.SingleSource, and returns list without the observations of an ignored
// node. isEstimateRefuted is true only in the call that sets SingleSource.IsIgnored.
func updateSingleSource(next *status, list observations, now time.Time) (trusted observations, isEstimateRefuted bool) {
	source := next.SingleSource
	if source == nil {
		return list, false
	}
	others := list.excludeNode(source.Node)
	claimed := next.Estimate
	if source.IsIgnored {
		claimed = list.aggregateUsage()
	}
	switch {
	case len(others) == 0:
		next.SingleSource = &v1alpha1.SingleSource{Node: source.Node}
	case isConfirmed(claimed, others):
		next.SingleSource = nil
	case source.ContradictedTime == nil:
		source.ContradictedTime = new(metav1.NewTime(now))
	case now.Sub(source.ContradictedTime.Time) >= contradictionTimeout:
		isEstimateRefuted = !source.IsIgnored
		source.IsIgnored = true
		return others, isEstimateRefuted
	}
	return list, false
}

// isConfirmed reports whether any of others has at least confirmationPercent of both usage.FootprintMiB and usage.WorkingSetMiB.
func isConfirmed(usage v1alpha1.MemoryUsage, others observations) bool {
	return slices.ContainsFunc(others, func(o *observation) bool {
		return o.usage.FootprintMiB*100 >= usage.FootprintMiB*confirmationPercent &&
			o.usage.WorkingSetMiB*100 >= usage.WorkingSetMiB*confirmationPercent
	})
}

func isSignificantlyAbove(value, reference v1alpha1.Mebibytes) bool {
	return value-reference >= minChangeMiB && value*100 >= reference*(100+minChangePercent)
}

func hasSignificantIncrease(from, to v1alpha1.MemoryUsage) bool {
	return isSignificantlyAbove(to.FootprintMiB, from.FootprintMiB) || isSignificantlyAbove(to.WorkingSetMiB, from.WorkingSetMiB)
}

// needsWrite reports whether next differs significantly from stored, or stored is older than refreshInterval.
func needsWrite(stored, next *status, now time.Time) bool {
	if stored.MeasuredTime == nil || now.Sub(stored.MeasuredTime.Time) >= refreshInterval {
		return true
	}
	return hasSignificantIncrease(stored.Estimate, next.Estimate) || hasSignificantIncrease(next.Estimate, stored.Estimate) ||
		stored.Estimate.Basis != next.Estimate.Basis || stored.RequestMiB != next.RequestMiB || stored.Revision != next.Revision ||
		!equality.Semantic.DeepEqual(stored.SingleSource, next.SingleSource)
}
