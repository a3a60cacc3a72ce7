package eviction

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/swapsched/swapsched/internal/workload"
	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
	"github.com/swapsched/swapsched/pkg/descheduler/filter"
	"github.com/swapsched/swapsched/pkg/descheduler/simulator"
	"github.com/swapsched/swapsched/pkg/descheduler/skip"
	"github.com/swapsched/swapsched/pkg/descheduler/strategy"
)

// runPreflightChecks runs the checks that need objects which the scheduler does not cache.
// It writes nothing. It sets c.Replacement to the pod that admission would produce.
func (e *Executor) runPreflightChecks(ctx context.Context, c *strategy.Candidate) *skip.Reason {
	// Cached pods have no managedFields.
	pod, err := e.Kube.CoreV1().Pods(c.Victim.Namespace).Get(ctx, c.Victim.Name, metav1.GetOptions{})
	if err != nil {
		return skip.FromError(v1alpha1.ReasonRefused, "the pod cannot be read", err)
	}
	if reason := e.checkUncachedWorkload(ctx, c); reason != nil {
		return reason
	}
	if reason := e.checkRouting(ctx, c.Victim); reason != nil {
		return reason
	}
	if reason := e.checkReplacement(ctx, c, pod); reason != nil {
		return reason
	}
	return e.checkEvictionAllowed(ctx, c.Victim)
}

// checkUncachedWorkload reads a controller for which the scheduler has no informer, and sets c.Workload.Template.
func (e *Executor) checkUncachedWorkload(ctx context.Context, c *strategy.Candidate) *skip.Reason {
	kind := c.Workload.Kind
	if kind.Fetch == nil {
		return nil
	}
	state, err := kind.Fetch(ctx, e.Kube, c.Victim.Namespace, c.Workload.Controller)
	if err != nil {
		return skip.FromError(v1alpha1.ReasonRefused, "the "+kind.Name+" cannot be read", err)
	}
	c.Workload.Template = state.Template
	return filter.CheckLiveState(c, state)
}

// checkRouting requires that the replacement of a routed pod will be routed too.
func (e *Executor) checkRouting(ctx context.Context, pod *corev1.Pod) *skip.Reason {
	if !workload.IsRouted(pod) {
		return nil
	}
	if !e.IsClusterWide {
		// Otherwise an upgrade without the cluster-wide component would change the default mode from DryRun to Evict.
		return skip.Newf(v1alpha1.ReasonOutOfScope, "the pod was routed to swap-scheduler, which runs without --cluster-wide")
	}
	_, err := e.Kube.AdmissionregistrationV1().MutatingAdmissionPolicyBindings().Get(ctx, v1alpha1.RoutingPolicy, metav1.GetOptions{})
	if err != nil {
		return skip.FromError(v1alpha1.ReasonOtherScheduler, "the pod was routed to swap-scheduler, and its replacement may not be", err)
	}
	return nil
}

// checkReplacement builds the replacement of livePod, and checks that it would be admitted and scheduled.
func (e *Executor) checkReplacement(ctx context.Context, c *strategy.Candidate, livePod *corev1.Pod) *skip.Reason {
	policies, err := simulator.GetAdmissionPolicies(ctx, e.Kube, livePod)
	if err != nil {
		return skip.FromError(v1alpha1.ReasonRefused, "the replacement cannot be checked", err)
	}
	replacement, reason := simulator.BuildReplacement(c, livePod, policies)
	if reason != nil {
		return reason
	}
	planned := c.Replacement
	c.Replacement = replacement
	if equality.Semantic.DeepEqual(planned.Spec, replacement.Spec) && equality.Semantic.DeepEqual(planned.Labels, replacement.Labels) {
		return nil
	}
	return e.Planner.CheckDestination(ctx, c)
}

// checkEvictionAllowed sends a dry-run eviction.
func (e *Executor) checkEvictionAllowed(ctx context.Context, pod *corev1.Pod) *skip.Reason {
	err := e.Evict(ctx, pod, []string{metav1.DryRunAll})
	if err == nil {
		return nil
	}
	cause, isBlockedByPDB := apierrors.StatusCause(err, policyv1.DisruptionBudgetCause)
	switch {
	case !isBlockedByPDB:
		return skip.FromError(v1alpha1.ReasonRefused, "the API server refuses the eviction", err)
	case podutil.IsPodReady(pod):
		return skip.Newf(v1alpha1.ReasonBlockedByPDB, "%s", cause.Message)
	default:
		return skip.Newf(v1alpha1.ReasonBlockedByPDB,
			"%s; set its unhealthyPodEvictionPolicy to AlwaysAllow to allow the eviction of unready pods", cause.Message)
	}
}
