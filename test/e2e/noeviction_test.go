package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/swapsched/swapsched/internal/limitedswap"
	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
	"github.com/swapsched/swapsched/test/framework"
	"github.com/swapsched/swapsched/test/framework/objects"
)

func TestLimitedSwap_WithoutEviction(t *testing.T) {
	c := startCluster(t)
	t.Run("CanContainerSwapMatchesKubelet", func(t *testing.T) { c.withSubtest(t).testSwapEligibility() })
	t.Run("RequestAboveRAMIsUnschedulable", func(t *testing.T) { c.withSubtest(t).testRequestAboveRAM() })
	t.Run("IdleAndLimitBoundPodsAreNotEvicted", func(t *testing.T) { c.withSubtest(t).testIdleAndLimitBoundPods() })
}

// testRequestAboveRAM checks that a pod that requests the larger node's RAM plus half its swap fits neither node.
func (c cluster) testRequestAboveRAM() {
	status := c.getNode(destinationNode).Status
	pod := objects.NewPod("huge", fmt.Sprint(status.Allocatable.Memory().Value()+*status.NodeInfo.Swap.Capacity/2))
	c.Create(pod)
	const expected = "2 Insufficient memory"
	message := c.WaitForUnschedulable(pod)
	if !strings.Contains(message, expected) {
		c.Errorf("the PodScheduled message is %q, expected it to contain %q", message, expected)
	}
}

// testSwapEligibility checks that limitedswap.CanContainerSwap is true exactly if the kubelet sets a non-zero memory.swap.max.
func (c cluster) testSwapEligibility() {
	withSwapLimitOutput := objects.WithArgs("-show=/sys/fs/cgroup/memory.swap.max")
	withSidecar := func(name string, options ...objects.PodOption) objects.PodOption {
		return func(pod *corev1.Pod) {
			container := objects.NewPod("", "20Mi", append(options, withSwapLimitOutput)...).Spec.Containers[0]
			container.Name = name
			container.RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
			pod.Spec.InitContainers = append(pod.Spec.InitContainers, container)
		}
	}
	withPodLevelRequest := func(pod *corev1.Pod) {
		pod.Spec.Resources = &corev1.ResourceRequirements{Requests: objects.NewMemoryList("30Mi")}
	}
	optionsByPodName := map[string][]objects.PodOption{
		"burstable": {
			withSidecar("sidecar"),
			withSidecar("fixed-sidecar", objects.WithMemoryLimit("20Mi")),
			withSidecar("limit-only", objects.WithMemoryLimit("40Mi"), objects.WithMemoryRequest("0")),
		},
		"request-limit": {objects.WithMemoryLimit("30Mi"), withSidecar("sidecar", objects.WithMemoryLimit("40Mi"))},
		"guaranteed":    {objects.WithGuaranteedQOS},
		"best-effort":   {objects.WithBestEffortQOS},
		"pod-level":     {objects.WithBestEffortQOS, withPodLevelRequest},
		"critical":      {func(pod *corev1.Pod) { pod.Spec.PriorityClassName = "system-cluster-critical" }},
	}
	var pods []*corev1.Pod
	for name, options := range optionsByPodName {
		pod := objects.NewPod(name, "30Mi", append(options, withSwapLimitOutput)...)
		c.Create(pod)
		pods = append(pods, pod)
	}
	eligibleCount := 0
	for _, pod := range pods {
		pod = c.WaitForPodsReady(pod, 1)[0]
		for container := range podutil.ContainerIter(&pod.Spec, podutil.AllContainers) {
			var swapLimit string
			c.WaitUntil("the output of container "+container.Name, func() error {
				swapLimit = strings.TrimSpace(c.RunKubectl("logs", pod.Name, "--container", container.Name))
				return framework.ErrorUnless(swapLimit != "", "the log is empty")
			})
			c.Logf("%s/%s has memory.swap.max %s", pod.Name, container.Name, swapLimit)
			actual := limitedswap.CanContainerSwap(pod, container)
			expected := swapLimit != "0"
			if actual != expected {
				c.Errorf("CanContainerSwap(%s/%s) = %t, expected %t", pod.Name, container.Name, actual, expected)
			} else if actual {
				eligibleCount++
			}
		}
		c.RunKubectl("delete", "pod", pod.Name, "--wait=false")
	}
	if eligibleCount != 3 {
		c.Errorf("%d containers can swap, expected 3", eligibleCount)
	}
}

// scaleUpSequentially creates a Deployment of template, and adds one replica at a time, after the previous has allocated its memory.
func (c cluster) scaleUpSequentially(template *corev1.Pod, replicas int) {
	c.Create(objects.NewDeployment(template, 0))
	for count := 1; count <= replicas; count++ {
		c.RunKubectl("scale", "deployment/"+template.Name, fmt.Sprint("--replicas=", count))
		for _, pod := range c.WaitForPodsReady(template, count) {
			c.WaitUntil("pod "+pod.Name+" to allocate its memory", func() error {
				return framework.ErrorUnless(c.RunKubectl("logs", pod.Name) != "", "the log is empty")
			})
		}
	}
}

// testIdleAndLimitBoundPods checks that neither idle pods in swap nor a LimitBound pod are evicted,
// although every pod is evictable and fits on the other node.
func (c cluster) testIdleAndLimitBoundPods() {
	const idlePodCount = 8
	// The idle pods request 60% of sourceNode's RAM, and allocate overflowMiB more than is free, which is within their swap limits.
	memory := c.measureMemory(sourceNode)
	requestMiB := int64(memory.TotalMiB) * 6 / 10 / idlePodCount
	overflowMiB := min(memory.TotalMiB*11/10, v1alpha1.Mebibytes(idlePodCount*requestMiB*600/c.calculateRequestMiB(1000)))
	idlePod := objects.NewPod("idle", formatMiB(requestMiB), objects.WithArgs(fmt.Sprint("-hold=", (memory.FreeMiB+overflowMiB)/idlePodCount)))
	limitMiB := max(100, c.calculateRequestMiB(150)) + 50
	limitBoundPod := objects.NewPod("limit-bound", formatMiB(limitMiB-50),
		objects.WithMemoryLimit(formatMiB(limitMiB)),
		objects.WithArgs(fmt.Sprint("-hold=", limitMiB+80), fmt.Sprint("-hot=", limitMiB+80)),
		objects.WithAnnotation(v1alpha1.EvictAnnotation, "true"))
	c.runWithOnlySchedulableNode(destinationNode, func() {
		c.Create(objects.NewDeployment(limitBoundPod, 1))
		limitBoundPod = c.WaitForPodsReady(limitBoundPod, 1)[0]
	})
	c.runWithOnlySchedulableNode(sourceNode, func() { c.scaleUpSequentially(idlePod, idlePodCount) })
	pods := append(c.WaitForPodsReady(idlePod, idlePodCount), limitBoundPod)

	message := c.WaitForSkipReason(limitBoundPod, v1alpha1.ReasonLimitBound)
	expected := "raise resources.limits.memory of container main, now " + formatMiB(limitMiB)
	if !strings.Contains(message, expected) {
		c.Errorf("the decision message is %q, expected it to contain %q", message, expected)
	}
	c.WaitForEvents(metav1.NamespaceDefault, "SwapLimitBound")
	c.WaitForReport(sourceNode, "a Calm report with 80% of the overflow in swap", func(report *v1alpha1.NodeSwapPressure) bool {
		return report.Status.State == v1alpha1.Calm && report.Status.Memory.SwapUsedMiB > overflowMiB*8/10
	})
	pollForDuration(90*time.Second, func() {
		report, err := c.Admin.Swap.NodeSwapPressures().Get(c.Context(), destinationNode, metav1.GetOptions{})
		c.Must(err)
		if report.Status.State != v1alpha1.Calm {
			c.Fatalf("node %s is %s, expected Calm", destinationNode, report.Status.State)
		}
	})
	c.WaitForNodeState(sourceNode, v1alpha1.Calm)
	c.Log("\n" + c.RunKubectl("get", "nodeswappressures"))
	for _, pod := range pods {
		isActive := c.IsPodActive(pod)
		evictions := c.ListEvictions("")
		if !isActive || len(evictions) > 0 {
			c.Fatalf("pod %s has active=%t and the SwapEvictions are %+v, expected true and none", pod.Name, isActive, evictions)
		}
	}
	c.WaitForPodsReady(idlePod, idlePodCount)
	c.runWithOnlySchedulableNode(sourceNode, func() { c.SchedulePodCopies(objects.NewPod("additional", "10Mi"), 1) })
}
