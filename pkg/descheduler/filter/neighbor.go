package filter

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corehelpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/kubernetes/pkg/apis/core/v1/helper/qos"

	"github.com/swapsched/swapsched/internal/workload"
	"github.com/swapsched/swapsched/pkg/apis/config"
	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
	"github.com/swapsched/swapsched/pkg/descheduler/skip"
	"github.com/swapsched/swapsched/pkg/descheduler/strategy"
)

// CheckNeighbor checks a neighbor's priority, QoS class and namespace, and sets c.Trigger.Owner. It returns nil for any other victim.
func (f *Filter) CheckNeighbor(c *strategy.Candidate) *skip.Reason {
	if !c.IsNeighbor() {
		return nil
	}
	trigger := c.Trigger.Pod
	c.Trigger.Owner = f.findOwner(trigger)
	class := config.QOSClass(qos.GetPodQOS(c.Victim))
	switch {
	case corehelpers.PodPriority(c.Victim) > corehelpers.PodPriority(trigger):
		return skip.Newf(v1alpha1.ReasonIneligibleNeighbor, "the pod has a higher priority than the Thrashing pod %s", trigger.Name)
	case !slices.Contains(f.ScoreArgs[c.Victim.Spec.SchedulerName].QOSClasses, class):
		return skip.Newf(v1alpha1.ReasonIneligibleNeighbor, "the pod is %s, which is not in SwapScore's qosClasses", class)
	case c.Victim.Namespace != trigger.Namespace && f.Config.Neighbors != config.AnyNamespace && !hasOptedIn(c.Victim):
		return skip.Newf(v1alpha1.ReasonIneligibleNeighbor, "the Thrashing pod %s is in another namespace%s", trigger.Name, optInHint)
	}
	return nil
}

// findOwner returns the owner of the pod's workload, or else its controller, or else the pod.
func (f *Filter) findOwner(pod *corev1.Pod) v1alpha1.Reference {
	ref := metav1.GetControllerOfNoCopy(pod)
	if ref == nil {
		return workload.NewPodReference(pod)
	}
	if found := f.Workloads.FindByOwnerReference(pod.Namespace, ref); found != nil {
		return found.Owner
	}
	return v1alpha1.Reference{Kind: ref.Kind, Name: ref.Name, UID: ref.UID}
}
