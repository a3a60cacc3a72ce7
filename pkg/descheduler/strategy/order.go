package strategy

import (
	"cmp"

	corehelpers "k8s.io/component-helpers/scheduling/corev1"
)

// CompareKinds orders the pods with a persistent verdict before neighbors.
func CompareKinds(a, b *Candidate) int { return compareTrueFirst(!a.IsNeighbor(), !b.IsNeighbor()) }

// CompareCandidates orders first a victim whose WorkingSetMiB is at least DeficitMiB, and then uses the kubelet's order: positive
// excessMiB, lower priority, higher excessMiB. On a tie it prefers the higher SwappedMiB, since that memory then needs no swap-in.
func CompareCandidates(a, b *Candidate) int {
	return cmp.Or(
		compareTrueFirst(a.coversDeficit(), b.coversDeficit()),
		compareTrueFirst(a.excessMiB > 0, b.excessMiB > 0),
		cmp.Compare(corehelpers.PodPriority(a.Victim), corehelpers.PodPriority(b.Victim)),
		cmp.Compare(b.excessMiB, a.excessMiB),
		compareTrueFirst(a.Victim.Namespace == a.Trigger.Pod.Namespace, b.Victim.Namespace == b.Trigger.Pod.Namespace),
		cmp.Compare(b.Trigger.PodReport.SwappedMiB, a.Trigger.PodReport.SwappedMiB),
		cmp.Compare(b.Trigger.PodReport.RefaultsPerSecond, a.Trigger.PodReport.RefaultsPerSecond),
		cmp.Compare(a.Victim.UID, b.Victim.UID),
		cmp.Compare(a.Trigger.Pod.UID, b.Trigger.Pod.UID))
}

func (c *Candidate) coversDeficit() bool { return c.Usage.WorkingSetMiB >= c.Shortage.DeficitMiB }

func compareTrueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}
