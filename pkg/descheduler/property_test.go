package descheduler

import (
	"cmp"
	"fmt"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/swapsched/swapsched/pkg/apis/config"
	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
)

func selectEvictions(evictions []*v1alpha1.SwapEviction, matches func(*v1alpha1.SwapEviction) bool) (selected []*v1alpha1.SwapEviction) {
	for _, eviction := range evictions {
		if matches(eviction) {
			selected = append(selected, eviction)
		}
	}
	return selected
}

// findViolation returns the rule that d's eviction violates, or "". earlier holds the stored evictions and those planned before d.
func (c *randomCluster) findViolation(d decision, earlier []*v1alpha1.SwapEviction) string {
	nodeName := d.eviction.Spec.Node
	ownerUID := types.UID("Deployment/" + d.Victim.Labels["app"])
	nodeEvictions := selectEvictions(earlier, func(e *v1alpha1.SwapEviction) bool { return e.Spec.Node == nodeName })
	ownerEvictions := selectEvictions(earlier, func(e *v1alpha1.SwapEviction) bool { return e.Spec.Owner.UID == ownerUID })
	switch {
	case c.protections[d.Victim.UID] != "":
		return "the pod is protected: " + c.protections[d.Victim.UID]
	case c.staleNodes[nodeName] || c.reports[nodeName].Status.State != v1alpha1.Pressured:
		return "the report is stale or not Pressured"
	case c.isNodeSettling(nodeName, nodeEvictions):
		return "the report predates the effect of the node's last eviction"
	case slices.ContainsFunc(ownerEvictions, (*v1alpha1.SwapEviction).IsInFlight):
		return "the owner has an eviction in flight"
	case c.isOwnerInBackOff(ownerEvictions):
		return "the owner is in back-off"
	}
	return cmp.Or(
		c.findTriggerViolation(d, earlier),
		c.findBudgetViolation(nodeEvictions, ownerEvictions, earlier),
		c.findDestinationViolation(d, earlier))
}

// findTriggerViolation requires a Thrashing pod on the victim's node, and each bound on a neighbor.
func (c *randomCluster) findTriggerViolation(d decision, earlier []*v1alpha1.SwapEviction) string {
	victim := d.Victim
	index := slices.IndexFunc(c.pods, func(pod *corev1.Pod) bool { return pod.UID == d.eviction.Spec.Before.Pod.UID })
	trigger := c.pods[index]
	triggerEvictions := selectEvictions(earlier, func(e *v1alpha1.SwapEviction) bool {
		return e.Spec.Owner.UID == types.UID("Deployment/"+trigger.Labels["app"])
	})
	switch {
	case !c.triggers[trigger.UID] || trigger.Spec.NodeName != victim.Spec.NodeName:
		return "spec.before.pod is not Thrashing on the victim's node"
	case trigger == victim:
		return ""
	case c.Config.Neighbors == config.NoNeighbors:
		return "neighbors are disabled"
	case *victim.Spec.Priority > *trigger.Spec.Priority:
		return "the neighbor has a higher priority"
	case len(victim.Spec.Containers[0].Resources.Limits) > 0:
		return "the neighbor is Guaranteed"
	case victim.Namespace != trigger.Namespace && c.Config.Neighbors != config.AnyNamespace &&
		victim.Annotations[v1alpha1.EvictAnnotation] != "true":
		return "the neighbor is in another namespace"
	case len(trigger.OwnerReferences) > 0 && trigger.OwnerReferences[0].Kind == "ReplicaSet" && c.isOwnerInBackOff(triggerEvictions):
		return "the trigger's owner is in back-off"
	}
	return c.findSizeViolation(victim)
}

func (c *randomCluster) findSizeViolation(neighbor *corev1.Pod) string {
	report := c.reports[neighbor.Spec.NodeName].Status
	deficitMiB := -report.Memory.FreeMiB
	for _, pod := range report.Pods {
		if pod.Verdict != v1alpha1.LimitBound {
			deficitMiB += pod.SwappedMiB
		}
	}
	usage := report.Usage.FindPod(neighbor.UID)
	if usage == nil {
		return "Report.Usage has no entry for the neighbor"
	}
	excessMiB := usage.FootprintMiB - usage.SwappedMiB - v1alpha1.ToMebibytes(neighbor.Spec.Containers[0].Resources.Requests.Memory().Value())
	if 2*excessMiB < deficitMiB {
		return fmt.Sprintf("the neighbor's excess (%d MiB) is less than half the deficit (%d MiB)", excessMiB, deficitMiB)
	}
	return ""
}

func (c *randomCluster) isNodeSettling(nodeName string, nodeEvictions []*v1alpha1.SwapEviction) bool {
	writtenAt := c.reports[nodeName].ManagedFields[0].Time
	return slices.ContainsFunc(nodeEvictions, func(e *v1alpha1.SwapEviction) bool {
		return e.Status.Outcome != v1alpha1.Failed && (e.IsInFlight() || writtenAt.Sub(e.Status.GoneTime.Time) < 30*time.Second)
	})
}

func (c *randomCluster) isOwnerInBackOff(ownerEvictions []*v1alpha1.SwapEviction) bool {
	ineffective := selectEvictions(ownerEvictions, func(e *v1alpha1.SwapEviction) bool {
		neutral := []v1alpha1.Outcome{inFlight, v1alpha1.Relieved, v1alpha1.PartiallyRelieved, v1alpha1.Inconclusive, v1alpha1.Failed}
		return !slices.Contains(neutral, e.Status.Outcome)
	})
	return len(ineffective) >= 3 || slices.ContainsFunc(ineffective, func(e *v1alpha1.SwapEviction) bool {
		return c.now.Sub(e.Status.EndTime.Time) < 5*time.Minute<<(len(ineffective)-1)
	})
}

func (c *randomCluster) findBudgetViolation(nodeEvictions, ownerEvictions, allEvictions []*v1alpha1.SwapEviction) string {
	isBudgeted := func(e *v1alpha1.SwapEviction) bool {
		return e.Status.Outcome != v1alpha1.Failed && c.now.Sub(e.CreationTimestamp.Time) < time.Hour
	}
	budgets := c.Config.Budgets
	switch {
	case len(selectEvictions(nodeEvictions, isBudgeted)) >= int(budgets.Node):
		return "budgets.node is reached"
	case len(selectEvictions(ownerEvictions, isBudgeted)) >= int(budgets.Owner):
		return "budgets.owner is reached"
	case len(selectEvictions(allEvictions, isBudgeted)) >= int(budgets.Cluster):
		return "budgets.cluster is reached"
	case len(selectEvictions(allEvictions, (*v1alpha1.SwapEviction).IsInFlight)) >= int(budgets.InFlight):
		return "budgets.inFlight is reached"
	}
	return ""
}

func (c *randomCluster) findDestinationViolation(d decision, earlier []*v1alpha1.SwapEviction) string {
	name := d.eviction.Spec.Destination
	freeMiB, isCalm := c.destinationFreeMiB[name]
	for _, eviction := range append(slices.Clip(earlier), d.eviction) {
		if eviction.IsInFlight() && eviction.Spec.Destination == name {
			requiredMiB := eviction.Spec.Before.Pod.ResidentMiB + eviction.Spec.Before.Pod.SwappedMiB
			if eviction.IsNeighbor() {
				requiredMiB = c.reports[eviction.Spec.Node].Status.Usage.FindPod(eviction.Spec.Pod.UID).WorkingSetMiB
			}
			freeMiB -= requiredMiB
		}
	}
	requestedBytes := d.Victim.Spec.Containers[0].Resources.Requests.Memory().Value()
	for _, pod := range c.pods {
		if pod.Spec.NodeName == name {
			requestedBytes += pod.Spec.Containers[0].Resources.Requests.Memory().Value()
		}
	}
	node := c.nodes[slices.IndexFunc(c.nodes, func(node *corev1.Node) bool { return node.Name == name })]
	pool, hasSelector := d.Victim.Spec.NodeSelector["pool"]
	switch {
	case !isCalm:
		return "the destination is tainted, or has no valid Calm report"
	case freeMiB < 0:
		return "the working sets exceed the destination's free RAM"
	case requestedBytes > 16<<30:
		return "the requests exceed the destination's allocatable memory"
	case hasSelector && pool != node.Labels["pool"]:
		return "the destination does not match the nodeSelector"
	}
	return ""
}

func TestPlan_RandomClustersViolateNoRule(t *testing.T) {
	const clusterCount = 10_000
	f := newFixture(t)
	neighborCount := 0
	reasonCounts := map[v1alpha1.Reason]int{}
	for seed := range uint64(clusterCount) {
		c := newRandomCluster(t, f, seed)
		c.loadCaches()
		decisions := c.planFromCaches(t.Context())
		earlier := slices.Clone(c.evictions)
		for _, d := range decisions {
			if d.eviction == nil {
				continue
			}
			if violation := c.findViolation(d, earlier); violation != "" {
				t.Fatalf("seed %d: %s is evicted to %s, expected a skip since %s", seed, d.Victim.Name, d.eviction.Spec.Destination, violation)
			}
			earlier = append(earlier, d.eviction)
			if d.eviction.IsNeighbor() {
				neighborCount++
			}
		}
		for _, published := range convertDecisions(decisions) {
			reasonCounts[published.Reason]++
		}
	}
	// The test is meaningful only if the generated clusters often reach an eviction, and each limit.
	t.Logf("decisions by reason: %v; evicted neighbors: %d", reasonCounts, neighborCount)
	if count := reasonCounts[v1alpha1.ReasonEvicted]; count < clusterCount/4 {
		t.Errorf("%d pods were evicted, expected at least %d", count, clusterCount/4)
	}
	if neighborCount < clusterCount/100 {
		t.Errorf("%d neighbors were evicted, expected at least %d", neighborCount, clusterCount/100)
	}
	for _, reason := range []v1alpha1.Reason{
		v1alpha1.ReasonIneligibleNeighbor,
		v1alpha1.ReasonNodeBudget, v1alpha1.ReasonOwnerBudget, v1alpha1.ReasonClusterBudget,
		v1alpha1.ReasonBackOff, v1alpha1.ReasonNodeSettling, v1alpha1.ReasonOwnerSettling,
		v1alpha1.ReasonBreakerOpen, v1alpha1.ReasonNoDestination, v1alpha1.ReasonStaleSample,
	} {
		if count := reasonCounts[reason]; count < clusterCount/100 {
			t.Errorf("%d decisions had the reason %s, expected at least %d", count, reason, clusterCount/100)
		}
	}
}
