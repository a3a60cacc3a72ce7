package integration

import (
	"fmt"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
	"github.com/swapsched/swapsched/test/framework"
	"github.com/swapsched/swapsched/test/framework/objects"
	"github.com/swapsched/swapsched/test/framework/sim"
)

var (
	withEvictionOptIn    = objects.WithAnnotation(v1alpha1.EvictAnnotation, "true")
	withDestinationLabel = objects.WithNodeLabel(objects.DestinationLabel, "")
)

// createDeployment creates a Deployment of pod, and returns its pods once they are Ready.
func (c *cluster) createDeployment(pod *corev1.Pod, replicas int) []*corev1.Pod {
	c.Helper()
	c.Create(objects.NewDeployment(pod, int32(replicas)))
	return c.WaitForPodsReady(pod, replicas)
}

// newJob sets the RestartPolicy of pod to Never, and returns a Job with spec whose template is pod.
func newJob(pod *corev1.Pod, spec batchv1.JobSpec) *batchv1.Job {
	pod.Spec.RestartPolicy = corev1.RestartPolicyNever
	spec.Template = objects.NewPodTemplate(pod)
	return &batchv1.Job{ObjectMeta: objects.NewObjectMeta(pod), Spec: spec}
}

// addSourceNode creates a node and podCount single-replica Deployments that opt in to eviction, and returns their Ready pods.
// The pods fit only on that node and on nodes with withDestinationLabel, which the caller must add afterwards.
func (c *cluster) addSourceNode(nodeName string, podCount int, options ...objects.PodOption) []*corev1.Pod {
	c.Helper()
	c.addNode(nodeName, objects.NewIdleReport())
	options = append(options, withEvictionOptIn, objects.WithNodeOrDestinationAffinity(nodeName))
	pods := make([]*corev1.Pod, podCount)
	for i := range pods {
		pods[i] = objects.NewPod(fmt.Sprint(nodeName, "-", i), "10Mi", options...)
		c.Create(objects.NewDeployment(pods[i], 1))
	}
	for i := range pods {
		pods[i] = c.WaitForPodsReady(pods[i], 1)[0]
	}
	return pods
}

// setPaused sets PausedAnnotation on the swapsched namespace.
func (c *cluster) setPaused(paused bool) {
	c.Helper()
	c.RunKubectl("annotate", "--overwrite", "namespace", v1alpha1.Namespace, fmt.Sprint(v1alpha1.PausedAnnotation, "=", paused))
}

// setPodPhase patches status.phase of pod, as the kubelet would.
func (c *cluster) setPodPhase(pod *corev1.Pod, phase corev1.PodPhase) {
	c.Helper()
	patch := fmt.Sprintf(`--patch={"status": {"phase": %q}}`, phase)
	c.RunKubectl("patch", "pod", pod.Name, "--namespace", pod.Namespace, "--subresource=status", patch)
}

// markUnready sets UnreadyAnnotation on pod, and waits until its Ready condition is false.
func (c *cluster) markUnready(pod *corev1.Pod) {
	c.Helper()
	c.AnnotatePod(pod, sim.UnreadyAnnotation, "true")
	c.RunKubectl("wait", "--namespace", pod.Namespace, "pod/"+pod.Name, "--for=condition=Ready=false")
}

// expectNoEvictions ends the test if namespace has a SwapEviction. An empty namespace selects all namespaces.
func (c *cluster) expectNoEvictions(namespace string) {
	c.Helper()
	if evictions := c.ListEvictions(namespace); len(evictions) > 0 {
		c.Fatalf("the SwapEvictions are %+v, expected none", evictions)
	}
}

// waitForDecisions waits until exactly expectedCount decisions have a reason that matches.
// It returns the reasons of all decisions by pod name.
func (c *cluster) waitForDecisions(expectedCount int, matches func(v1alpha1.Reason) bool) map[string]v1alpha1.Reason {
	c.Helper()
	var reasons map[string]v1alpha1.Reason
	c.WaitUntil(fmt.Sprint(expectedCount, " matching decisions"), func() error {
		list, err := c.sim.Swap.NodeSwapPressures().List(c.Context(), metav1.ListOptions{})
		c.Must(err)
		reasons = map[string]v1alpha1.Reason{}
		matchCount := 0
		for _, report := range list.Items {
			for _, decision := range report.Decisions {
				reasons[decision.Name] = decision.Reason
				if matches(decision.Reason) {
					matchCount++
				}
			}
		}
		return framework.ErrorUnless(matchCount == expectedCount, "%d match; the reasons are %v", matchCount, reasons)
	})
	return reasons
}

// matchReason returns a predicate for waitForDecisions that accepts only expected.
func matchReason(expected v1alpha1.Reason) func(v1alpha1.Reason) bool {
	return func(reason v1alpha1.Reason) bool { return reason == expected }
}

func matchAnyReason(v1alpha1.Reason) bool { return true }

// waitForPodInactive waits until pod is terminating or deleted.
func (c *cluster) waitForPodInactive(pod *corev1.Pod) {
	c.Helper()
	c.WaitUntil("the eviction of "+pod.Name, func() error {
		return framework.ErrorUnless(!c.IsPodActive(pod), "the pod is active, expected it to be terminating or deleted")
	})
}

// waitForEviction waits until a SwapEviction of pod has outcome, and returns it. An empty outcome matches one that is in flight.
func (c *cluster) waitForEviction(pod *corev1.Pod, outcome v1alpha1.Outcome) v1alpha1.SwapEviction {
	c.Helper()
	var found v1alpha1.SwapEviction
	c.WaitUntil(fmt.Sprintf("a SwapEviction of %s with outcome %q", pod.Name, outcome), func() error {
		var statuses []v1alpha1.SwapEvictionStatus
		for _, eviction := range c.ListEvictions(pod.Namespace) {
			if eviction.Spec.Pod.UID != pod.UID {
				continue
			}
			if eviction.Status.Outcome == outcome {
				found = eviction
				return nil
			}
			statuses = append(statuses, eviction.Status)
		}
		return fmt.Errorf("the pod's SwapEvictions have the statuses %+v", statuses)
	})
	return found
}

// waitForReadyReplacement waits until the in-flight SwapEviction of victim has Status.Replacement.ReadyTime.
func (c *cluster) waitForReadyReplacement(victim *corev1.Pod) {
	c.Helper()
	c.WaitUntil("a Ready replacement of "+victim.Name, func() error {
		replacement := c.waitForEviction(victim, "").Status.Replacement
		return framework.ErrorUnless(replacement != nil && replacement.ReadyTime != nil, "status.replacement is %+v", replacement)
	})
}

// waitForRuns blocks until the descheduler has completed at least runCount more runs.
func (c *cluster) waitForRuns(runCount int) {
	c.Helper()
	marker := objects.NewPod("run-marker", "1Mi",
		objects.WithNodeName("run-marker"), objects.WithAnnotation(verdictAnnotation, string(v1alpha1.LimitBound)))
	c.addNode(marker.Spec.NodeName, objects.NewCalmReport(0, 0), func(node *corev1.Node) { node.Spec.Unschedulable = true })
	for range runCount {
		pod := marker.DeepCopy()
		c.Create(pod)
		c.WaitForSkipReason(pod, v1alpha1.ReasonLimitBound)
		c.DeleteAppPods(pod)
	}
}

// expectPodActive fails the test if pod is terminating or deleted.
func (c *cluster) expectPodActive(pod *corev1.Pod) {
	c.Helper()
	if !c.IsPodActive(pod) {
		c.Errorf("pod %s is terminating or deleted, expected it to be active", pod.Name)
	}
}

// waitForPodCount waits until exactly expected pods have the app label of template and are not terminating.
func (c *cluster) waitForPodCount(template *corev1.Pod, expected int) {
	c.Helper()
	c.WaitUntil("the pods of "+template.Name, func() error {
		actual := len(c.ListAppPods(template))
		return framework.ErrorUnless(actual == expected, "%d pods exist, expected %d", actual, expected)
	})
}
