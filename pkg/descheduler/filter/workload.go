package filter

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/swapsched/swapsched/internal/workload"
	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
	"github.com/swapsched/swapsched/pkg/descheduler/skip"
	"github.com/swapsched/swapsched/pkg/descheduler/strategy"
)

// CheckWorkload requires a controller that will replace the victim on another node. It sets c.Workload.
func (f *Filter) CheckWorkload(c *strategy.Candidate) *skip.Reason {
	ref := metav1.GetControllerOfNoCopy(c.Victim)
	if ref == nil {
		return skip.Newf(v1alpha1.ReasonNotReplaceable, "the pod has no controller")
	}
	c.Workload = f.Workloads.FindByOwnerReference(c.Victim.Namespace, ref)
	if c.Workload == nil {
		c.Workload = workload.DescribeCustom(c.Victim, f.Config.ControllerKinds, f.Pods)
	}
	w := c.Workload
	switch {
	case w == nil:
		return skip.Newf(v1alpha1.ReasonNotReplaceable, "%s %s is not known to replace the pod on another node", ref.Kind, ref.Name)
	case w.Kind.RunsToCompletion && !hasOptedIn(c.Victim):
		return skip.Newf(v1alpha1.ReasonNotReplaceable, "%s %s would lose its progress%s", ref.Kind, ref.Name, optInHint)
	case isPinned(w.Template):
		return newPinnedReason(w)
	case w.IsRollingOut || w.DiffersFromTemplate(c.Victim):
		return skip.Newf(v1alpha1.ReasonRollout, "a rollout of %s %s is in progress", w.Owner.Kind, w.Owner.Name)
	case !w.Kind.RunsToCompletion && w.Replicas < 2 && !hasOptedIn(c.Victim):
		return skip.Newf(v1alpha1.ReasonSingleReplica, "%s %s has no other replica%s", w.Owner.Kind, w.Owner.Name, optInHint)
	case w.ReplicaFailure != nil:
		return skip.Newf(v1alpha1.ReasonReplacementRefused, "%s %s has the condition ReplicaFailure: %s", ref.Kind, ref.Name, *w.ReplicaFailure)
	}
	return nil
}

// CheckLiveState completes CheckWorkload for a kind that must be read from the API server.
func CheckLiveState(c *strategy.Candidate, state *workload.LiveState) *skip.Reason {
	if !state.CreatesPods {
		return skip.Newf(v1alpha1.ReasonNotReplaceable, "%s %s creates no more pods: it is deleted, suspended or finishing",
			c.Workload.Controller.Kind, c.Workload.Controller.Name)
	}
	if isPinned(state.Template) {
		return newPinnedReason(c.Workload)
	}
	if err := state.CheckEviction(c.Victim); err != nil {
		return skip.Newf(v1alpha1.ReasonNotReplaceable, "%v", err)
	}
	return nil
}

func isPinned(template *corev1.PodTemplateSpec) bool {
	return template != nil && template.Spec.NodeName != ""
}

func newPinnedReason(w *workload.Workload) *skip.Reason {
	return skip.Newf(v1alpha1.ReasonNotReplaceable, "%s %s pins its pods with nodeName", w.Controller.Kind, w.Controller.Name)
}
