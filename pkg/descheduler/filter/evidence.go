package filter

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	"k8s.io/utils/ptr"

	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
	"github.com/swapsched/swapsched/pkg/descheduler/skip"
	"github.com/swapsched/swapsched/pkg/descheduler/strategy"
)

// maxReportAge is the maximum age of a report that justifies an eviction. The agent of a Pressured
// node writes every 10 s, so this value tolerates one failed write.
const maxReportAge = 25 * time.Second

// CheckTrigger requires the verdict Thrashing in a valid report that is at most maxReportAge old.
func (f *Filter) CheckTrigger(c *strategy.Candidate) *skip.Reason {
	trigger := c.Trigger
	switch {
	case !trigger.Report.IsValid(f.Now):
		return skip.Newf(v1alpha1.ReasonStaleSample, "the report of node %s has expired, or its agent is not Ready", c.NodeName())
	case trigger.PodReport.Verdict == v1alpha1.LimitBound:
		return skip.Newf(v1alpha1.ReasonLimitBound, "the pod swaps against its own limit, and would on any node: raise %s",
			describeLimit(trigger.Pod, trigger.PodReport.Limit))
	case f.Now.Sub(trigger.Report.WrittenAt).Abs() > maxReportAge:
		return skip.Newf(v1alpha1.ReasonStaleSample, "the report of node %s is more than %v old", c.NodeName(), maxReportAge)
	}
	return nil
}

// CheckPlausibility requires the report's values to be consistent with the verdict Thrashing.
// It ignores the QoS class: some runtimes let a pod swap although LimitedSwap would not.
func (*Filter) CheckPlausibility(c *strategy.Candidate) *skip.Reason {
	node := &c.Trigger.Report.Status
	pod := c.Trigger.PodReport
	var contradiction string
	switch {
	case node.State != v1alpha1.Pressured:
		contradiction = "the pod is Thrashing, but the state is not Pressured"
	case pod.SwappedMiB <= 0:
		contradiction = "the pod is Thrashing, but its swappedMiB is 0"
	case pod.SwappedMiB > node.Memory.SwapTotalMiB:
		contradiction = fmt.Sprintf("pod swappedMiB exceeds node swapTotalMiB (%d)", node.Memory.SwapTotalMiB)
	case pod.ResidentMiB > node.Memory.TotalMiB:
		contradiction = fmt.Sprintf("pod residentMiB exceeds node totalMiB (%d)", node.Memory.TotalMiB)
	case c.IsNeighbor() && c.Usage.WorkingSetMiB > node.Memory.TotalMiB+node.Memory.SwapUsedMiB:
		contradiction = fmt.Sprintf("pod workingSetMiB exceeds node totalMiB (%d) plus swapUsedMiB", node.Memory.TotalMiB)
	case pod.RefaultsPerSecond <= 0 && ptr.Deref(pod.StallPercent, 0) <= 0:
		contradiction = "the pod is Thrashing, but its refaultsPerSecond and stallPercent are 0"
	default:
		return nil
	}
	return skip.Newf(v1alpha1.ReasonImplausible, "invalid report from node %q: %s", c.NodeName(), contradiction)
}

// describeLimit returns the field and value of the memory limit that PodReport.Limit identifies by its cgroup.
func describeLimit(pod *corev1.Pod, limit string) string {
	if limit == v1alpha1.PodLimit && pod.Spec.Resources != nil && !pod.Spec.Resources.Limits.Memory().IsZero() {
		return fmt.Sprintf("the pod's spec.resources.limits.memory, now %s", pod.Spec.Resources.Limits.Memory())
	}
	statuses := slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses)
	index := slices.IndexFunc(statuses, func(s corev1.ContainerStatus) bool { return strings.HasSuffix(s.ContainerID, "://"+limit) })
	// If no container matches, it is the pod's cgroup, whose limit is the sum of the containers' limits.
	var descriptions []string
	for container := range podutil.ContainerIter(&pod.Spec, podutil.Containers|podutil.InitContainers) {
		memory := container.Resources.Limits.Memory()
		if !memory.IsZero() && (index < 0 || statuses[index].Name == container.Name) {
			descriptions = append(descriptions, fmt.Sprintf("resources.limits.memory of container %s, now %s", container.Name, memory))
		}
	}
	if len(descriptions) == 0 {
		return "its memory limit"
	}
	return strings.Join(descriptions, ", or ")
}
