package estimate

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
)

// GetDeficit returns the active swap of report.Pods minus Memory.FreeMiB, or 0 unless report.State is Pressured.
// FreeMiB includes page cache that may be in use, so it offsets at most half of the active swap.
func GetDeficit(report *v1alpha1.Report) v1alpha1.Mebibytes {
	if report.State != v1alpha1.Pressured || report.Memory == nil {
		return 0
	}
	var activeMiB v1alpha1.Mebibytes
	for i := range report.Pods {
		if pod := &report.Pods[i]; pod.Verdict != v1alpha1.LimitBound {
			activeMiB += min(pod.SwappedMiB, GetPodUsage(report, pod).WorkingSetMiB-pod.ResidentMiB)
		}
	}
	return min(v1alpha1.MaxMebibytes, max(activeMiB-report.Memory.FreeMiB, activeMiB/2))
}

// GetPodUsage returns the memory of a pod in report.Pods. Its working set is at least its resident memory.
func GetPodUsage(report *v1alpha1.Report, pod *v1alpha1.PodReport) v1alpha1.MemoryUsage {
	entry := report.Usage.FindPod(pod.UID)
	if entry == nil {
		return getReportedUsage(pod)
	}
	usage := entry.MemoryUsage
	usage.WorkingSetMiB = max(usage.WorkingSetMiB, pod.ResidentMiB)
	usage.FootprintMiB = max(usage.FootprintMiB, usage.WorkingSetMiB)
	return usage
}

// FindShortage returns the deficit of report, and up to MaxCauses of pods, in descending order of WorkingSetMiB minus RequestMiB.
func FindShortage(report *v1alpha1.Report, pods []*corev1.Pod) *v1alpha1.Shortage {
	var causes []v1alpha1.Cause
	for _, pod := range pods {
		usage := FindUsage(report.Usage, pod)
		if usage == nil {
			continue
		}
		if requestMiB := v1alpha1.ToMebibytes(GetRequestBytes(pod)); usage.WorkingSetMiB > requestMiB {
			causes = append(causes,
				v1alpha1.Cause{Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID, RequestMiB: requestMiB, WorkingSetMiB: usage.WorkingSetMiB})
		}
	}
	slices.SortFunc(causes, func(a, b v1alpha1.Cause) int {
		return cmp.Or(cmp.Compare(b.WorkingSetMiB-b.RequestMiB, a.WorkingSetMiB-a.RequestMiB), cmp.Compare(a.UID, b.UID))
	})
	return &v1alpha1.Shortage{DeficitMiB: GetDeficit(report), Causes: causes[:min(len(causes), v1alpha1.MaxCauses)]}
}
