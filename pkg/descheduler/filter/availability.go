package filter

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/labels"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/swapsched/swapsched/internal/workload"
	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
	"github.com/swapsched/swapsched/pkg/descheduler/skip"
	"github.com/swapsched/swapsched/pkg/descheduler/strategy"
)

// CheckReplicas requires the other replicas to be available. It counts pods, since a controller's status lags behind them.
func (f *Filter) CheckReplicas(c *strategy.Candidate) *skip.Reason {
	if c.Workload.Kind.RunsToCompletion {
		return nil
	}
	siblings := slices.DeleteFunc(workload.ListActivePods(f.Pods, c.Workload.Controller.UID), func(pod *corev1.Pod) bool {
		return pod.UID == c.Victim.UID
	})
	if !f.areSiblingsAvailable(siblings, c) {
		owner := c.Workload.Owner
		return skip.Newf(v1alpha1.ReasonReplicasNotReady, "another replica of %s %s is missing or not Ready", owner.Kind, owner.Name)
	}
	return nil
}

// areSiblingsAvailable requires siblings to be Ready only if c.Victim is Ready: evicting an unready pod does not reduce availability.
func (f *Filter) areSiblingsAvailable(siblings []*corev1.Pod, c *strategy.Candidate) bool {
	isReady := podutil.IsPodReady(c.Victim)
	if c.Workload.IsOrdered && !isReady {
		return arePredecessorsReady(siblings, c)
	}
	return len(siblings) == int(c.Workload.Replicas)-1 && !slices.ContainsFunc(siblings, func(sibling *corev1.Pod) bool {
		// Creation times have whole seconds, so a newer sibling would be mistaken for the replacement.
		isNew := f.Now.Sub(sibling.CreationTimestamp.Time) <= time.Second
		return isNew || (isReady && !podutil.IsPodReady(sibling))
	})
}

// arePredecessorsReady reports whether an OrderedReady StatefulSet would recreate the victim immediately.
// Higher ordinals do not matter, and cannot even be created while the victim is unready.
func arePredecessorsReady(siblings []*corev1.Pod, c *strategy.Candidate) bool {
	index := c.Workload.GetPodIndex(c.Victim.Name)
	readyCount := 0
	for _, sibling := range siblings {
		siblingIndex := c.Workload.GetPodIndex(sibling.Name)
		if siblingIndex >= 0 && siblingIndex < index && podutil.IsPodReady(sibling) {
			readyCount++
		}
	}
	return readyCount == index && index < int(c.Workload.Replicas)
}

// CheckPDB excludes c.Victim if a PodDisruptionBudget blocks its eviction, so that the planner
// continues with the next candidate. The Eviction API is authoritative.
func (f *Filter) CheckPDB(c *strategy.Candidate) *skip.Reason {
	pdbs, _ := f.PDBs.PodDisruptionBudgets(c.Victim.Namespace).List(labels.Everything()) // A lister cannot fail.
	var names []string
	isAllowed := true
	for _, pdb := range pdbs {
		if matchesSelector(pdb.Spec.Selector, c.Victim.Labels) {
			names = append(names, pdb.Name)
			// Evicting an unready pod does not decrement disruptionsAllowed.
			isAllowed = !podutil.IsPodReady(c.Victim) || pdb.Status.DisruptionsAllowed > f.countPendingEvictions(pdb)
		}
	}
	slices.Sort(names)
	switch {
	case len(names) == 0 && c.Workload.Kind.RequiresPDB:
		return skip.Newf(v1alpha1.ReasonNeedsPDB, "%s %s has no PodDisruptionBudget to limit its unavailable pods",
			c.Workload.Controller.Kind, c.Workload.Controller.Name)
	case len(names) > 1:
		return skip.Newf(v1alpha1.ReasonBlockedByPDB, "PodDisruptionBudgets %s overlap, which the Eviction API refuses",
			strings.Join(names, " and "))
	case !isAllowed:
		return skip.Newf(v1alpha1.ReasonBlockedByPDB, "PodDisruptionBudget %s allows no disruption now", names[0])
	}
	return nil
}

// countPendingEvictions counts the in-flight evictions that match pdb and are not in its status yet.
func (f *Filter) countPendingEvictions(pdb *policyv1.PodDisruptionBudget) (count int32) {
	for _, eviction := range f.ListInFlightEvictions() {
		if eviction.Namespace != pdb.Namespace {
			continue
		}
		pod := f.Pods.GetPod(eviction.Namespace, eviction.Spec.Pod)
		if pod != nil && pod.DeletionTimestamp == nil && matchesSelector(pdb.Spec.Selector, pod.Labels) {
			count++
		}
	}
	return count
}
