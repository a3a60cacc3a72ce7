package placement

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/swapsched/swapsched/internal/agent"
	"github.com/swapsched/swapsched/internal/workingset"
	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
)

// podModel models a pod and its actual memory usage.
type podModel struct {
	object   *corev1.Pod
	workload *workloadModel
	revision int
	// node is nil while the pod is Pending.
	node       *nodeModel
	startedAt  time.Duration
	sizeFactor float64

	footprintMiB float64
	// coldSwapMiB is never swapped in. hotSwapMiB refaults continuously.
	coldSwapMiB, hotSwapMiB float64
	tracker                 workingset.Tracker
}

// nodeModel models a node's kernel and its agent.
type nodeModel struct {
	object *corev1.Node
	pods   []*podModel

	residentMiB float64
	// isOvercommitted is true while the pods' demand exceeds capacityMiB.
	isOvercommitted bool
	stateSince      time.Duration
	writePolicy     *agent.WritePolicy
}

// advanceMemory sets each pod's footprintMiB for the virtual time at, and swaps out the excess over capacityMiB. It first adds
// to each pod's coldSwapMiB in proportion to getReclaimableMiB, and assigns any remaining deficit to hotSwapMiB. So no pod
// refaults, and the agent has no exact working set estimate, unless isOvercommitted is true.
func (n *nodeModel) advanceMemory(at time.Duration) {
	var excessMiB, reclaimableMiB, hotMiB float64 = -capacityMiB, 0, 0
	for _, pod := range n.pods {
		progress := min(1, float64(at-pod.startedAt)/float64(pod.workload.growthTime))
		pod.footprintMiB = pod.workload.getFootprintMiB(pod.revision) * pod.sizeFactor * (initialSizeRatio + (1-initialSizeRatio)*progress)
		excessMiB += pod.footprintMiB - pod.coldSwapMiB
		reclaimableMiB += pod.getReclaimableMiB()
		hotMiB += pod.getSwappableHotMiB()
	}
	n.residentMiB = capacityMiB + min(0, excessMiB)
	deficitMiB := excessMiB - reclaimableMiB
	for _, pod := range n.pods {
		pod.coldSwapMiB += pod.getReclaimableMiB() * calculateClampedRatio(excessMiB, reclaimableMiB)
		pod.hotSwapMiB = pod.getSwappableHotMiB() * calculateClampedRatio(deficitMiB, hotMiB)
	}
	if n.isOvercommitted != (deficitMiB > 0) {
		n.isOvercommitted = deficitMiB > 0
		n.stateSince = at
	}
}

func (p *podModel) getReclaimableMiB() float64 {
	return max(0, p.footprintMiB-p.workload.getDemandMiB(p.footprintMiB)-p.coldSwapMiB)
}

// getSwappableHotMiB returns the hot memory that fits in the swap limit in addition to all cold memory.
func (p *podModel) getSwappableHotMiB() float64 {
	return max(0, min(p.footprintMiB, p.workload.getSwapLimitMiB())-p.workload.coldRatio*p.footprintMiB)
}

// calculateClampedRatio returns numerator / denominator clamped to [0, 1], or 0 if either is not positive.
func calculateClampedRatio(numerator, denominator float64) float64 {
	if numerator <= 0 || denominator <= 0 {
		return 0
	}
	return min(1, numerator/denominator)
}

// buildReport returns the node's report at the virtual time at. It passes each pod's footprintMiB, coldSwapMiB and
// hotSwapMiB as a sample to the agent's workingset.Tracker, which does not receive coldRatio.
func (n *nodeModel) buildReport(at time.Duration) *v1alpha1.Report {
	pods := make([]v1alpha1.PodUsage, len(n.pods))
	var swapMiB float64
	for i, pod := range n.pods {
		pod.tracker.AddSample(workingset.Sample{
			At:                at - pod.startedAt,
			FootprintBytes:    pod.footprintMiB * v1alpha1.MiB,
			SwappedBytes:      (pod.coldSwapMiB + pod.hotSwapMiB) * v1alpha1.MiB,
			ActiveSwapBytes:   pod.hotSwapMiB * v1alpha1.MiB,
			ExceedsThresholds: pod.hotSwapMiB > 0,
		})
		pods[i] = v1alpha1.PodUsage{UID: pod.object.UID, MemoryUsage: pod.tracker.GetUsage()}
		swapMiB += pod.coldSwapMiB + pod.hotSwapMiB
	}
	report := &v1alpha1.Report{
		State:        v1alpha1.Calm,
		StateSeconds: int32((at - n.stateSince).Seconds()),
		SampleTime:   new(metav1.Now()),
		Paging:       &v1alpha1.Paging{},
		Usage:        workingset.BuildNodeUsage(pods, capacityMiB),
		Memory: &v1alpha1.NodeMemory{
			TotalMiB:     capacityMiB,
			FreeMiB:      v1alpha1.Mebibytes(capacityMiB - n.residentMiB),
			SwapUsedMiB:  v1alpha1.Mebibytes(swapMiB),
			SwapTotalMiB: nodeSwapMiB,
			SwapFreeMiB:  v1alpha1.Mebibytes(nodeSwapMiB - swapMiB),
		},
	}
	if n.isOvercommitted {
		report.State = v1alpha1.Pressured
		report.Paging.RefaultsPerSecond = 1000
	}
	return report
}
