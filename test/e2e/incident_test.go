package e2e

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/swapsched/swapsched/pkg/apis/config"
	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
	"github.com/swapsched/swapsched/test/framework"
	"github.com/swapsched/swapsched/test/framework/objects"
)

// displacedMiB is the part of an active pod's 400 MiB that the antagonist pod displaces into swap.
const displacedMiB = 150

// newActivePod returns a Burstable pod that continuously accesses 400 MiB, with a swap limit above displacedMiB.
func (c cluster) newActivePod(options ...objects.PodOption) *corev1.Pod {
	requestMiB := max(150, c.calculateRequestMiB(displacedMiB+100))
	options = append([]objects.PodOption{objects.WithArgs("-hold=400", "-hot=400")}, options...)
	return objects.NewPod("hot", formatMiB(requestMiB), options...)
}

// calculateDisplacingMiB returns displacedMiB more than sourceNode has free.
func (c cluster) calculateDisplacingMiB() v1alpha1.Mebibytes {
	allocationMiB := c.measureMemory(sourceNode).FreeMiB + displacedMiB
	if *provider == "lab" {
		allocationMiB += 150 // In the lab, watermark reserves and the node's daemons free about this much beyond MemAvailable.
	}
	return allocationMiB
}

// newAntagonistPod returns a BestEffort pod, which cannot swap, that allocates calculateDisplacingMiB.
func (c cluster) newAntagonistPod() *corev1.Pod {
	return objects.NewPod("antagonist", "0",
		objects.WithBestEffortQOS, objects.WithNodeName(sourceNode), objects.WithArgs(fmt.Sprint("-hold=", c.calculateDisplacingMiB())))
}

// raiseDestinationRequests binds an idle pod that requests half the CPU of destinationNode, so that kube-scheduler prefers sourceNode.
func (c cluster) raiseDestinationRequests() {
	cpuRequest := fmt.Sprint(c.getNode(destinationNode).Status.Allocatable.Cpu().MilliValue()/2, "m")
	c.Create(objects.NewPod("filler", "10Mi", objects.WithCPURequest(cpuRequest), objects.WithNodeName(destinationNode)))
}

// expectSourceNodeAvoided checks that swap-scheduler selects destinationNode while kube-scheduler selects sourceNode.
func (c cluster) expectSourceNodeAvoided() {
	c.Helper()
	podsPerNode := c.SchedulePodCopies(objects.NewPod("swap-scheduler", "10Mi"), 3)
	if podsPerNode[destinationNode] != 3 {
		c.Errorf("swap-scheduler's pods per node are %v, expected 3 on %s", podsPerNode, destinationNode)
	}
	podsPerNode = c.SchedulePodCopies(objects.NewPod("kube-scheduler", "10Mi", objects.WithDefaultScheduler), 1)
	if podsPerNode[sourceNode] != 1 {
		c.Errorf("kube-scheduler's pods per node are %v, expected 1 on %s", podsPerNode, sourceNode)
	}
}

// incident describes an active pod on sourceNode whose memory an antagonist pod displaces into swap.
type incident struct {
	victim     *corev1.Pod
	requestLog *framework.RequestLog
	// baselineLatency is the victim's median latency before startTime.
	baselineLatency time.Duration
	// startTime is when the antagonist pod was created.
	startTime time.Time
}

// startIncident runs a Deployment with an active pod on each node, measures baselineLatency, and creates the antagonist pod.
func (c cluster) startIncident() incident {
	c.raiseDestinationRequests()
	template := c.newActivePod()
	c.runWithOnlySchedulableNode(sourceNode, func() {
		c.Create(objects.NewDeployment(template, 1))
		c.WaitForPodsReady(template, 1)
	})
	victim := c.WaitForPodsReady(template, 1)[0]
	c.runWithOnlySchedulableNode(destinationNode, func() {
		c.RunKubectl("scale", "deployment/hot", "--replicas=2")
		c.WaitForPodsReady(template, 2)
	})
	requestLog := c.FollowRequestLog(victim)
	pollForDuration(config.DefaultDescheduler().MinPodAge.Duration-15*time.Second, func() { c.WaitForNodeState(sourceNode, v1alpha1.Calm) })
	antagonist := c.newAntagonistPod()
	baselineLatency := c.measureMedianLatency(requestLog)
	startTime := time.Now()
	c.Create(antagonist)
	return incident{victim: victim, requestLog: requestLog, baselineLatency: baselineLatency, startTime: startTime}
}

// waitForEviction waits until victim is terminating or deleted. After a timeout, the error shows the report of sourceNode.
func (c cluster) waitForEviction(victim *corev1.Pod) {
	c.Helper()
	c.WaitForReport(sourceNode, "the eviction of "+victim.Name, func(*v1alpha1.NodeSwapPressure) bool { return !c.IsPodActive(victim) })
}
