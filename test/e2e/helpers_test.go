package e2e

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/swapsched/swapsched/internal/agent/trace"
	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
	"github.com/swapsched/swapsched/test/framework"
	"github.com/swapsched/swapsched/test/framework/objects"
	"github.com/swapsched/swapsched/test/traces"
)

// expectCommandOutput runs kubectl swap with command, and checks its exit code
// and that each of patterns matches its output, with whitespace collapsed.
func (c cluster) expectCommandOutput(command string, expectedExitCode int, patterns ...string) {
	c.Helper()
	output, exitCode := c.RunKubectlSwap(strings.Fields(command)...)
	c.Logf("$ kubectl swap %s\n%s", command, output)
	if exitCode != expectedExitCode {
		c.Errorf("kubectl swap %s exited with %d, expected %d", command, exitCode, expectedExitCode)
	}
	collapsedOutput := strings.Join(strings.Fields(output), " ")
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(collapsedOutput) {
			c.Errorf("kubectl swap %s printed the output above, expected a match of %q", command, pattern)
		}
	}
}

// recordTrace runs agent record in agentPod for duration, as the docs describe, and returns the trace.
func (c cluster) recordTrace(agentPod *corev1.Pod, duration time.Duration) (string, error) {
	return c.Admin.RunKubectl(c.Context(), "exec", "--namespace", agentPod.Namespace, agentPod.Name, "--",
		"/agent", "record", "-", "--cgroup-dir=/host/cgroup", "--duration="+duration.String())
}

// measureMemory returns the memory of nodeName from a new 5 s trace, because the values in its report may be out of date.
func (c cluster) measureMemory(nodeName string) *v1alpha1.NodeMemory {
	c.Helper()
	traceData, err := c.recordTrace(c.getAgentPod(nodeName), 5*time.Second)
	c.Must(err)
	lines, err := traces.EvaluateFrames(trace.Read(strings.NewReader(traceData)))
	c.Must(err)
	if len(lines) < 2 {
		c.Fatalf("the trace of node %s has %d frames, expected at least 2", nodeName, len(lines))
	}
	return lines[len(lines)-1].Memory
}

// calculateRequestMiB returns the memory request for which LimitedSwap gives a container on sourceNode a swap limit of swapMiB.
func (c cluster) calculateRequestMiB(swapMiB int64) int64 {
	c.Helper()
	status := c.getNode(sourceNode).Status
	return swapMiB*status.Capacity.Memory().Value() / *status.NodeInfo.Swap.Capacity + 1
}

// formatMiB returns amount as a resource quantity, such as "100Mi".
func formatMiB[T ~int64](amount T) string { return fmt.Sprint(amount, "Mi") }

func (c cluster) getNode(name string) *corev1.Node {
	c.Helper()
	node, err := c.Admin.Kube.CoreV1().Nodes().Get(c.Context(), name, metav1.GetOptions{})
	c.Must(err)
	return node
}

// runWithOnlySchedulableNode calls action while the node other than nodeName is cordoned.
func (c cluster) runWithOnlySchedulableNode(nodeName string, action func()) {
	c.Helper()
	otherNode := map[string]string{sourceNode: destinationNode, destinationNode: sourceNode}[nodeName]
	c.RunKubectl("cordon", otherNode)
	c.waitForCordon(otherNode)
	action()
	c.RunKubectl("uncordon", otherNode)
}

// waitForCordon waits until swap-scheduler finds a probe pod for nodeName unschedulable. The scheduler
// watches nodes and pods separately, so it can receive a new pod before an earlier cordon.
func (c cluster) waitForCordon(nodeName string) {
	c.Helper()
	probe := objects.NewPod("cordoned", "1Mi")
	probe.Spec.NodeSelector = map[string]string{corev1.LabelHostname: nodeName}
	c.WaitUntil("the scheduler to observe the cordon of "+nodeName, func() error {
		pods := c.ListAppPods(probe)
		if len(pods) == 0 {
			c.CreatePodCopies(probe, 1)
			return errors.New("the probe pod was just created")
		}
		_, condition := podutil.GetPodCondition(&pods[0].Status, corev1.PodScheduled)
		if condition == nil {
			return errors.New("the probe pod has no PodScheduled condition")
		}
		c.DeleteAppPods(probe)
		return framework.ErrorUnless(pods[0].Spec.NodeName == "", "the probe pod was scheduled to %s", pods[0].Spec.NodeName)
	})
}

// getAgentPod returns the agent's pod on nodeName, and ends the test unless there is exactly one.
func (c cluster) getAgentPod(nodeName string) *corev1.Pod {
	c.Helper()
	pods, err := c.Admin.Kube.CoreV1().Pods(v1alpha1.Namespace).List(c.Context(), metav1.ListOptions{
		LabelSelector: "app.kubernetes.io/component=agent",
		FieldSelector: "spec.nodeName=" + nodeName,
	})
	c.Must(err)
	if len(pods.Items) != 1 {
		c.Fatalf("node %s has %d agent pods, expected 1", nodeName, len(pods.Items))
	}
	return &pods.Items[0]
}

// pollForDuration calls check repeatedly, with a pause of one second, until duration has elapsed.
func pollForDuration(duration time.Duration, check func()) {
	deadline := time.Now().Add(duration)
	for time.Now().Before(deadline) {
		check()
		<-time.After(time.Second)
	}
}

// expectNoMemoryPressure fails the test unless the MemoryPressure condition of nodeName is False.
func (c cluster) expectNoMemoryPressure(nodeName string) {
	c.Helper()
	conditions := c.getNode(nodeName).Status.Conditions
	isMemoryPressureFalse := func(condition corev1.NodeCondition) bool {
		return condition.Type == corev1.NodeMemoryPressure && condition.Status == corev1.ConditionFalse
	}
	if !slices.ContainsFunc(conditions, isMemoryPressureFalse) {
		c.Errorf("the conditions of node %s are %+v, expected MemoryPressure=False", nodeName, conditions)
	}
}
