package workingset

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
)

const (
	// largestPodCount is the number of largest pods that every report lists. The other entries rotate.
	largestPodCount = 24
	// A pod has unpublished growth if its FootprintMiB exceeds peakFootprintMiB by more than growthPercent.
	growthPercent = 10

	// The growth of a pod of at least largePodPercent of the node's RAM is published within largePodInterval of the previous write.
	largePodPercent  = 5
	largePodInterval = 30 * time.Second
	// The growth of a pod of at least mediumPodMiB is published within mediumPodInterval, regardless of the heartbeat.
	mediumPodMiB      v1alpha1.Mebibytes = 128
	mediumPodInterval                    = 5 * time.Minute
)

// publication summarizes the published entries of one pod.
type publication struct {
	peakFootprintMiB v1alpha1.Mebibytes
	// writeIndex is the number of the last write that listed the pod, or 0.
	writeIndex int
}

// Selector bounds a NodeUsage to MaxPodUsages entries, and rotates them so that every pod is published.
// It tracks which pods have unpublished growth. The zero value is ready to use.
type Selector struct {
	publications map[types.UID]publication
	writeCount   int
	// hasBacklog is true if the last write omitted a pod of at least mediumPodMiB with unpublished growth.
	hasBacklog bool
}

func (s *Selector) hasUnpublishedGrowth(pod v1alpha1.PodUsage) bool {
	return pod.FootprintMiB*100 > s.publications[pod.UID].peakFootprintMiB*(100+growthPercent)
}

func (s *Selector) hasPodWithUnpublishedGrowth(usage *v1alpha1.NodeUsage, minFootprintMiB v1alpha1.Mebibytes) bool {
	return slices.ContainsFunc(usage.Pods, func(pod v1alpha1.PodUsage) bool {
		return pod.FootprintMiB >= minFootprintMiB && s.hasUnpublishedGrowth(pod)
	})
}

// IsWriteDue reports whether unpublished growth in report.Usage requires a write. age is the time since the previous write.
func (s *Selector) IsWriteDue(report *v1alpha1.Report, age time.Duration) bool {
	if report.Usage == nil || age < largePodInterval {
		return false
	}
	minFootprintMiB := report.Memory.TotalMiB * largePodPercent / 100
	if s.hasBacklog || age >= mediumPodInterval {
		minFootprintMiB = min(minFootprintMiB, mediumPodMiB)
	}
	return s.hasPodWithUnpublishedGrowth(report.Usage, minFootprintMiB)
}

// SelectPods returns usage with at most MaxPodUsages entries: the largest pods, then the pods with unpublished
// growth, then the least recently published pods. It does not modify usage, which may be nil.
func (s *Selector) SelectPods(usage *v1alpha1.NodeUsage) *v1alpha1.NodeUsage {
	if usage == nil || len(usage.Pods) <= v1alpha1.MaxPodUsages {
		return usage
	}
	getOrder := func(pod v1alpha1.PodUsage) int {
		if s.hasUnpublishedGrowth(pod) {
			return 0
		}
		return s.publications[pod.UID].writeIndex
	}
	selected := *usage
	selected.Pods = slices.Clone(usage.Pods)
	slices.SortStableFunc(selected.Pods[largestPodCount:], func(a, b v1alpha1.PodUsage) int { return cmp.Compare(getOrder(a), getOrder(b)) })
	truncatePods(&selected, v1alpha1.MaxPodUsages)
	slices.SortFunc(selected.Pods, compareByFootprint)
	return &selected
}

// RecordWrite records that SelectPods(usage) was published.
func (s *Selector) RecordWrite(usage *v1alpha1.NodeUsage) {
	if usage == nil {
		return
	}
	publications := make(map[types.UID]publication, len(usage.Pods))
	for _, pod := range usage.Pods {
		publications[pod.UID] = s.publications[pod.UID]
	}
	s.writeCount++
	for _, pod := range s.SelectPods(usage).Pods {
		peakMiB := max(pod.FootprintMiB, publications[pod.UID].peakFootprintMiB)
		publications[pod.UID] = publication{peakFootprintMiB: peakMiB, writeIndex: s.writeCount}
	}
	s.publications = publications
	s.hasBacklog = s.hasPodWithUnpublishedGrowth(usage, mediumPodMiB)
}
