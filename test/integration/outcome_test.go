package integration

import (
	"fmt"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
	"github.com/swapsched/swapsched/test/framework"
	"github.com/swapsched/swapsched/test/framework/objects"
	"github.com/swapsched/swapsched/test/framework/sim"
)

func TestOutcome_ReplacementRemovedDuringObserve(t *testing.T) {
	c := startCluster(t)
	c.startScheduler(longObserveConfig)
	pod := c.addSourceNode("hot", 1)[0]
	c.addNode("calm", objects.NewIdleReport(), withDestinationLabel)
	// Four evictions are one more than backOff.giveUpAfter. Each rollout schedules the next pod to the node that is not cordoned.
	for revision := range 4 {
		c.markThrashing(pod)
		c.waitForReadyReplacement(pod)
		c.RunKubectl("cordon", "calm")
		c.RunKubectl("set", "env", "deployment/hot-0", fmt.Sprint("REVISION=", revision))
		c.waitForEviction(pod, v1alpha1.Inconclusive)
		pod = c.WaitForPodsReady(pod, 1)[0]
		c.RunKubectl("uncordon", "calm")
	}
	event := c.WaitForEvents("default", string(v1alpha1.Inconclusive))[0]
	if event.Type != corev1.EventTypeNormal {
		t.Errorf("the event's type is %s, expected Normal", event.Type)
	}
}

func TestOutcome_ReplacementFails(t *testing.T) {
	c := startCluster(t)
	c.startScheduler(longObserveConfig)
	pod := c.addSourceNode("hot", 1)[0]
	c.addNode("calm", objects.NewIdleReport(), withDestinationLabel)
	c.markThrashing(pod)
	c.waitForReadyReplacement(pod)
	c.setPodPhase(c.WaitForPodsReady(pod, 1)[0], corev1.PodFailed)
	c.waitForEviction(pod, v1alpha1.NotRelieved)
}

func TestOutcome_OwnerRemovedDuringEviction(t *testing.T) {
	c := startCluster(t)
	c.startScheduler(longObserveConfig)
	newDefaultJob := func(pod *corev1.Pod) framework.Object { return newJob(pod, batchv1.JobSpec{}) }
	newDeployment := func(pod *corev1.Pod) framework.Object { return objects.NewDeployment(pod, 2) }
	newStatefulSet := func(pod *corev1.Pod) framework.Object { return objects.NewStatefulSet(pod, 2) }
	cases := []struct {
		ownerName string
		newOwner  func(*corev1.Pod) framework.Object
		podCount  int
		command   string
	}{
		{
			ownerName: "deployment-deleted",
			newOwner:  newDeployment,
			podCount:  2,
			command:   "delete deployment deployment-deleted",
		},
		{
			ownerName: "scaled-to-zero",
			newOwner:  newDeployment,
			podCount:  2,
			command:   "scale deployment scaled-to-zero --replicas=0",
		},
		{
			ownerName: "scaled-down",
			newOwner:  newDeployment,
			podCount:  2,
			command:   "scale deployment scaled-down --replicas=1",
		},
		{
			ownerName: "statefulset-scaled-down",
			newOwner:  newStatefulSet,
			podCount:  2,
			command:   "scale statefulset statefulset-scaled-down --replicas=1",
		},
		{
			ownerName: "job-deleted",
			newOwner:  newDefaultJob,
			podCount:  1,
			command:   "delete job job-deleted",
		},
	}
	var victims []*corev1.Pod
	for _, tc := range cases {
		c.addNode(tc.ownerName, objects.NewIdleReport())
		pod := objects.NewPod(tc.ownerName, "10Mi", withEvictionOptIn, objects.WithNodeOrDestinationAffinity(tc.ownerName))
		owner := tc.newOwner(pod)
		c.Create(owner)
		victims = append(victims, c.WaitForPodsReady(pod, tc.podCount)[tc.podCount-1])
		if _, ok := owner.(*appsv1.StatefulSet); ok {
			addPDBs(1, tc.ownerName)(c, pod, "")
			c.AnnotatePod(victims[len(victims)-1], sim.StayTerminatingAnnotation, "true")
		}
	}
	c.addNode("calm", objects.NewIdleReport(), withDestinationLabel)
	c.sim.BlockPodStarts.Store(true)
	c.markThrashing(victims...)
	for i, tc := range cases {
		c.waitForPodInactive(victims[i])
		c.RunKubectl(strings.Fields(tc.command)...)
	}
	for _, eviction := range c.WaitForEvictionOutcomes("", len(cases)) {
		if eviction.Status.Outcome != v1alpha1.Inconclusive {
			t.Errorf("the eviction of %s has status %+v, expected outcome Inconclusive", eviction.Spec.Pod.Name, eviction.Status)
		}
	}
}

func TestOutcome_GuaranteedPodWithSwapUsage(t *testing.T) {
	c := startCluster(t)
	c.startScheduler(shortTimingsConfig)
	c.setPaused(true)
	pod := c.addSourceNode("hot", 1, objects.WithGuaranteedQOS)[0]
	c.addNode("calm", objects.NewIdleReport(), withDestinationLabel)
	// kube-scheduler's score plugins prefer the source node, so only SwapScore schedules the replacement to the destination.
	c.raiseNodeRequests("calm")
	c.markThrashing(pod)
	c.WaitForNodeState("hot", v1alpha1.Pressured)
	output, _ := c.RunKubectlSwap("explain", "pod", pod.Name)
	c.expectContains("the output of explain pod", output, "Yes: the kernel shows the pod in swap")
	c.setPaused(false)
	status := c.WaitForEvictionOutcomes("", 1)[0].Status
	if status.Outcome != v1alpha1.Relieved {
		t.Errorf("the status is %+v, expected Relieved", status)
	}
}
