package objects

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
)

// NewHotUsage returns the MemoryUsage of a pod with no reclaimed memory: WorkingSetMiB is footprintMiB, and Basis is BasisFootprint.
func NewHotUsage(footprintMiB v1alpha1.Mebibytes) v1alpha1.MemoryUsage {
	return v1alpha1.MemoryUsage{FootprintMiB: footprintMiB, WorkingSetMiB: footprintMiB, Basis: v1alpha1.BasisFootprint}
}

// NewColdUsage returns a MemoryUsage with BasisCold: all of footprintMiB except workingSetMiB was reclaimed without refaults.
func NewColdUsage(footprintMiB, workingSetMiB v1alpha1.Mebibytes) v1alpha1.MemoryUsage {
	return v1alpha1.MemoryUsage{FootprintMiB: footprintMiB, WorkingSetMiB: workingSetMiB, Basis: v1alpha1.BasisCold}
}

// NewConfirmedUsage returns a MemoryUsage with BasisRefaults: the pod's refaults confirm workingSetMiB.
func NewConfirmedUsage(footprintMiB, workingSetMiB v1alpha1.Mebibytes) v1alpha1.MemoryUsage {
	return v1alpha1.MemoryUsage{FootprintMiB: footprintMiB, WorkingSetMiB: workingSetMiB, Basis: v1alpha1.BasisRefaults}
}

// NewPodUsage returns a PodUsage for pod in which usage.WorkingSetMiB is resident, and the rest of usage.FootprintMiB is SwappedMiB.
func NewPodUsage(pod *corev1.Pod, usage v1alpha1.MemoryUsage) v1alpha1.PodUsage {
	return v1alpha1.PodUsage{UID: pod.UID, MemoryUsage: usage, SwappedMiB: usage.FootprintMiB - usage.WorkingSetMiB}
}

// WithUsage returns report with Usage.Pods set to pods, and Usage.CapacityMiB set to Memory.TotalMiB.
func WithUsage(report v1alpha1.Report, pods ...v1alpha1.PodUsage) v1alpha1.Report {
	report.Usage = &v1alpha1.NodeUsage{CapacityMiB: report.Memory.TotalMiB, Pods: pods}
	return report
}

// WithProfileLabel sets ProfileLabel to group. Pods with the same value share one WorkloadMemoryProfile.
func WithProfileLabel(group string) PodOption {
	return func(pod *corev1.Pod) { pod.Labels[v1alpha1.ProfileLabel] = group }
}

// NoJobs is a stub Job metadata client that returns no Jobs.
type NoJobs struct{}

// List returns an empty list.
func (NoJobs) List(context.Context, metav1.ListOptions) (*metav1.PartialObjectMetadataList, error) {
	return &metav1.PartialObjectMetadataList{}, nil
}

// Watch returns a watch without events.
func (NoJobs) Watch(context.Context, metav1.ListOptions) (watch.Interface, error) {
	return watch.NewFake(), nil
}

// IsWatchListSemanticsUnSupported returns true, so that a reflector calls List before Watch.
func (NoJobs) IsWatchListSemanticsUnSupported() bool { return true }
