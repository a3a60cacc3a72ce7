package descheduler

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/swapsched/swapsched/internal/workload"
	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
	"github.com/swapsched/swapsched/pkg/descheduler/eviction"
	"github.com/swapsched/swapsched/pkg/descheduler/skip"
	"github.com/swapsched/swapsched/pkg/descheduler/strategy"
)

// replanner implements eviction.Planner. Each call plans for one candidate, with a new snapshot.
type replanner struct{ *Descheduler }

// takeSnapshot discards the simulator's changes, and reads the cache.
func (r replanner) takeSnapshot() snapshot {
	r.simulator.Reset()
	return snapshot{now: r.Cache.Now(), reports: r.Cache.ListReports(), evictions: r.executor.ListEvictions(), pods: r.Cache}
}

func (r replanner) CheckDestination(ctx context.Context, c *strategy.Candidate) *skip.Reason {
	_, reason := r.newPlanner(r.takeSnapshot()).simulation.FindDestination(ctx, c)
	return reason
}

func (r replanner) Revalidate(
	ctx context.Context, planned *strategy.Candidate, live *eviction.LiveObjects, ownEviction types.UID,
) (*v1alpha1.SwapEviction, *skip.Reason) {
	s := r.takeSnapshot()
	s.evictions = slices.DeleteFunc(s.evictions, func(stored *v1alpha1.SwapEviction) bool { return stored.UID == ownEviction })
	if live.ControllerPods != nil {
		s.pods = livePodLister{PodLister: s.pods, controller: planned.Workload.Controller.UID, pods: live.ControllerPods}
	}
	c := r.findLiveCandidate(planned, live)
	if c == nil {
		return nil, skip.Newf(v1alpha1.ReasonRefused, "the pod or its verdict has changed since the plan was made")
	}
	c.Replacement = planned.Replacement
	result := r.newPlanner(s).decideCandidate(ctx, c)
	return result.eviction, result.skip
}

// findLiveCandidate returns the strategies' candidate for live.Victim, or nil if there is none or the pod's spec has changed.
func (r replanner) findLiveCandidate(planned *strategy.Candidate, live *eviction.LiveObjects) *strategy.Candidate {
	report := r.Cache.BuildReport(live.Report)
	if live.Victim.UID != planned.Victim.UID || live.Victim.Generation != planned.Victim.Generation || !r.hasOwnerNode(report) {
		return nil
	}
	otherPods := slices.DeleteFunc(r.simulator.ListNodePods(report.Name), func(pod *corev1.Pod) bool { return pod.UID == live.Victim.UID })
	for _, c := range strategy.FindCandidates(&r.Config, report, append(otherPods, live.Victim)) {
		if c.Victim == live.Victim && c.Trigger.Pod.UID == planned.Trigger.Pod.UID {
			return c
		}
	}
	return nil
}

// livePodLister replaces the cached pods of one controller.
type livePodLister struct {
	workload.PodLister
	controller types.UID
	pods       []*corev1.Pod
}

func (l livePodLister) ListControllerPods(controller types.UID) []*corev1.Pod {
	if controller == l.controller {
		return l.pods
	}
	return l.PodLister.ListControllerPods(controller)
}
