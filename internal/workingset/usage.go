package workingset

import (
	"cmp"
	"slices"

	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
)

// BuildNodeUsage returns a NodeUsage that lists all pods of at least MinListedMiB, with no limit
// on their count. It sorts pods in place, and the result shares their array.
func BuildNodeUsage(pods []v1alpha1.PodUsage, capacityMiB v1alpha1.Mebibytes) *v1alpha1.NodeUsage {
	slices.SortFunc(pods, compareByFootprint)
	usage := &v1alpha1.NodeUsage{CapacityMiB: capacityMiB, Pods: pods}
	isUnlisted := func(pod v1alpha1.PodUsage) bool { return pod.FootprintMiB < v1alpha1.MinListedMiB }
	if index := slices.IndexFunc(pods, isUnlisted); index >= 0 {
		truncatePods(usage, index)
	}
	return usage
}

// truncatePods moves the entries of usage.Pods from index length on into usage.Other.
func truncatePods(usage *v1alpha1.NodeUsage, length int) {
	other := &usage.Other
	for _, pod := range usage.Pods[length:] {
		other.FootprintMiB = min(v1alpha1.MaxMebibytes, other.FootprintMiB+pod.FootprintMiB)
		other.WorkingSetMiB = min(v1alpha1.MaxMebibytes, other.WorkingSetMiB+pod.WorkingSetMiB)
	}
	other.Basis = getUnconfirmedBasis(*other)
	usage.Pods = usage.Pods[:length]
}

func compareByFootprint(a, b v1alpha1.PodUsage) int {
	return cmp.Or(cmp.Compare(b.FootprintMiB, a.FootprintMiB), cmp.Compare(a.UID, b.UID))
}
