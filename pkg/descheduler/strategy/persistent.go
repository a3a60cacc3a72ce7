package strategy

import "github.com/swapsched/swapsched/internal/estimate"

// findPodsWithPersistentVerdict returns a candidate for each Thrashing pod. It includes LimitBound
// pods so that they get a skip reason, which names the limit to raise.
func findPodsWithPersistentVerdict(n *node) (candidates []*Candidate) {
	for _, pod := range n.pods {
		if n.hasPersistentVerdict(pod) {
			usage := estimate.GetPodUsage(&n.report.Status, n.report.Status.FindPod(pod.UID))
			candidates = append(candidates, n.newCandidate(pod, usage, pod))
		}
	}
	return candidates
}
