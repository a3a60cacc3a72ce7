package strategy

import (
	"github.com/swapsched/swapsched/internal/estimate"
	"github.com/swapsched/swapsched/pkg/apis/config"
	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
)

// findNeighbors returns candidates for the pods whose resident working set exceeds their request by at least half of DeficitMiB.
// Each has one candidate per trigger in n.thrashingPods, since the checks on a neighbor depend on the trigger.
func findNeighbors(n *node) (candidates []*Candidate) {
	if n.config.Neighbors == config.NoNeighbors || n.shortage.DeficitMiB <= 0 {
		return nil
	}
	for _, pod := range n.pods {
		usage := n.report.Status.Usage.FindPod(pod.UID)
		if usage == nil || n.hasPersistentVerdict(pod) {
			continue
		}
		residentMiB := min(usage.WorkingSetMiB, usage.FootprintMiB-usage.SwappedMiB)
		excessBytes := residentMiB.Bytes() - estimate.GetRequestBytes(pod)
		if 2*excessBytes < max(n.shortage.DeficitMiB, v1alpha1.MinListedMiB).Bytes() {
			continue
		}
		for _, trigger := range n.thrashingPods {
			candidates = append(candidates, n.newCandidate(pod, usage.MemoryUsage, trigger))
		}
	}
	return candidates
}
