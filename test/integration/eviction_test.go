package integration

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/swapsched/swapsched/internal/agent"
	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
	"github.com/swapsched/swapsched/test/framework/objects"
)

func TestEviction_ReplacementAvoidsRecoveredSourceNode(t *testing.T) {
	c := startCluster(t)
	c.addNode("source", objects.NewCalmReport(15<<10, 0))
	scheduler := c.startScheduler(shortTimingsConfig, noLeaderElectionFlag)
	// The scheduling gate keeps the replacement Pending until removeGates is called.
	template := objects.NewPod("web", "10Mi", func(pod *corev1.Pod) {
		pod.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: "example.com/wait"}}
	})
	removeGates := func() {
		c.waitForPodCount(template, 2)
		for _, pod := range c.ListAppPods(template) {
			c.RunKubectl("patch", "pod", pod.Name, "--type=merge", `--patch={"spec": {"schedulingGates": null}}`)
		}
	}
	c.Create(objects.NewDeployment(template, 2))
	removeGates()
	victim := c.WaitForPodsReady(template, 2)[0]
	otherSchedulerPod := c.createDeployment(objects.NewPod("other-scheduler", "10Mi", objects.WithDefaultScheduler), 2)[0]
	c.addNode("other", objects.NewCalmReport(4<<10, 8<<10))
	c.raiseNodeRequests("other")

	c.markThrashing(otherSchedulerPod)
	c.WaitForSkipReason(otherSchedulerPod, v1alpha1.ReasonOtherScheduler)
	c.markThrashing(victim)
	c.waitForPodInactive(victim)
	c.AnnotatePod(otherSchedulerPod, verdictAnnotation, "")
	c.WaitForNodeState("source", v1alpha1.Calm)
	scheduler.Kill()
	c.startScheduler(shortTimingsConfig, noLeaderElectionFlag)
	c.waitForPreferredNode("source")
	removeGates()

	eviction := c.WaitForEvictionOutcomes("", 1)[0]
	expectedBefore := v1alpha1.PreEvictionState{
		Pod:      objects.NewPodReport(victim, v1alpha1.Thrashing),
		Node:     v1alpha1.NodePagingState{State: v1alpha1.Pressured, Paging: objects.NewPressuredReport(900, 30).Paging},
		Shortage: &v1alpha1.Shortage{DeficitMiB: 502},
	}
	if diff := cmp.Diff(expectedBefore, eviction.Spec.Before); diff != "" {
		t.Errorf("spec.before (-expected +actual):\n%s", diff)
	}
	if owner := eviction.Spec.Owner; owner.Name != "web" || owner.Kind != "Deployment" {
		t.Errorf("spec.owner is %+v, expected Deployment web", owner)
	}
	status := eviction.Status
	if status.Outcome != v1alpha1.Relieved || status.Replacement.Node != "other" || status.After.Node.State != v1alpha1.Calm {
		t.Errorf(`the status is %+v, expected outcome Relieved, replacement.node "other" and after.node.state Calm`, status)
	}
	c.expectPodActive(otherSchedulerPod)
	c.waitForDecisions(0, matchAnyReason)
}

func TestDryRun_SelectsSameVictimsAsEvictMode(t *testing.T) {
	c := startCluster(t)
	const deschedulerConfig = "interval: 200ms\nminPodAge: 0s\nbreakerPercent: 100\n"
	scheduler := c.startScheduler(deschedulerConfig+"mode: DryRun\n", noLeaderElectionFlag)
	sourceNodes := []string{"a", "b", "c", "d"}
	var pods []*corev1.Pod
	for _, nodeName := range sourceNodes {
		pods = append(pods, c.addSourceNode(nodeName, 2)...)
	}
	// PDBs block both pods of node a. The destination's free RAM fits the victims of two of the other three nodes.
	c.Create(objects.NewPDB("a-0", pods[0], 0), objects.NewPDB("a-1", pods[1], 0))
	c.addNode("calm", objects.NewCalmReport(3<<10, 0), withDestinationLabel)
	c.markThrashing(pods...)
	c.waitForDecisions(8, matchAnyReason)
	scheduler.Kill()
	for _, nodeName := range sourceNodes {
		c.RunKubectl("patch", "nsp", nodeName, "--type=merge", `--patch={"decisions": null}`)
	}
	scheduler = c.startScheduler(deschedulerConfig+"mode: DryRun\n", noLeaderElectionFlag)
	var dryRunVictims []string
	reasons := c.waitForDecisions(8, matchAnyReason)
	for podName, reason := range reasons {
		if reason == v1alpha1.ReasonDryRun {
			dryRunVictims = append(dryRunVictims, podName)
		}
	}
	c.expectNoEvictions("")
	if len(dryRunVictims) != 2 || reasons[pods[0].Name] != v1alpha1.ReasonBlockedByPDB {
		t.Fatalf("the reasons are %v, expected DryRun for 2 pods and BlockedByPDB for %s", reasons, pods[0].Name)
	}
	for _, pod := range pods {
		c.expectPodActive(pod)
	}

	scheduler.Kill()
	c.startScheduler(deschedulerConfig, noLeaderElectionFlag)
	c.waitForDecisions(0, matchReason(v1alpha1.ReasonDryRun))
	c.waitForDecisions(2, matchReason(v1alpha1.ReasonNoDestination))
	var evictedPods []string
	for _, eviction := range c.ListEvictions("") {
		evictedPods = append(evictedPods, eviction.Spec.Pod.Name)
	}
	slices.Sort(dryRunVictims)
	slices.Sort(evictedPods)
	if !slices.Equal(dryRunVictims, evictedPods) {
		t.Errorf("the evicted pods are %v, expected the victims of the dry run, %v", evictedPods, dryRunVictims)
	}
}

func TestEviction_DeletedAfterRetention(t *testing.T) {
	c := startCluster(t)
	c.startScheduler(shortTimingsConfig + "retention: 3s\nbudgets: {period: 3s}\n")
	pods := c.addSourceNode("hot", 1)
	c.addNode("calm", objects.NewIdleReport(), withDestinationLabel)
	c.markThrashing(pods...)
	c.WaitForEvictionOutcomes("", 1)
	c.WaitForEvictionOutcomes("", 0)
}

// Above 100 nodes kube-scheduler scores only a subset: here 100 of 300, which excludes the destination with probability 2/3.
func TestEviction_ReplacementReachesOnlyDestinationAmong300Nodes(t *testing.T) {
	c := startCluster(t)
	c.RunKubectl("delete", "daemonset", "--all", "--namespace", v1alpha1.Namespace)
	c.startScheduler(shortTimingsConfig)
	pods := c.addSourceNode("hot", 4)
	for i := range 298 {
		c.addNode(fmt.Sprint("full-", i), objects.NewCalmReport(100, 0), withDestinationLabel)
	}
	c.addNode("calm", objects.NewIdleReport(), withDestinationLabel)
	c.markThrashing(pods...)
	for _, eviction := range c.WaitForEvictionOutcomes("", 4) {
		if nodeName := eviction.Status.Replacement.Node; nodeName != "calm" {
			t.Errorf(`the replacement of %s is on node %q, expected "calm"`, eviction.Spec.Pod.Name, nodeName)
		}
	}
}

func TestEviction_LimitBoundEventNamesLimit(t *testing.T) {
	c := startCluster(t)
	c.startScheduler(shortTimingsConfig)
	pod := c.addSourceNode("source", 1, objects.WithMemoryLimit("150Mi"))[0]
	c.addNode("calm", objects.NewIdleReport(), withDestinationLabel)
	c.AnnotatePod(pod, verdictAnnotation, string(v1alpha1.LimitBound))
	event := c.WaitForEvents("default", "SwapLimitBound")[0]
	if event.InvolvedObject.UID != pod.UID {
		t.Errorf("the event's involvedObject is %+v, expected UID %s", event.InvolvedObject, pod.UID)
	}
	c.expectContains("the event message", event.Message, "raise resources.limits.memory of container main, now 150Mi")
	c.WaitForSkipReason(pod, v1alpha1.ReasonLimitBound)
	c.expectNoEvictions("")
}

func TestEviction_IgnoresExpiredReportAndReportFromOtherNode(t *testing.T) {
	c := startCluster(t)
	scheduler := c.startScheduler(shortTimingsConfig, noLeaderElectionFlag)
	expiredNodePod := c.addSourceNode("expired", 1)[0]
	misreportedPod := c.addSourceNode("other", 1)[0]
	c.addNode("calm", objects.NewCalmReport(4<<10, 30<<10), withDestinationLabel)
	c.raiseNodeRequests("calm")
	c.raiseNodeRequests("other")
	c.addNode("misreporting", objects.NewIdleReport())
	c.setReport("other", objects.NewCalmReport(0, 60<<10))
	scheduler.Kill()

	// Each of these reports is published once and never refreshed, before the next scheduler starts.
	expiringReport := objects.NewPressuredReport(900, 30, objects.NewPodReport(expiredNodePod, v1alpha1.Thrashing))
	expiringReport.ValidForSeconds = 1
	reports := map[string]v1alpha1.Report{
		"expired":      expiringReport,
		"misreporting": objects.NewPressuredReport(900, 30, objects.NewPodReport(misreportedPod, v1alpha1.Thrashing)),
	}
	for nodeName, report := range reports {
		c.stopReports(nodeName)
		publisher, err := agent.NewPublisher(c.sim.Config, nodeName)
		c.Must(err)
		c.Must(publisher.Publish(c.Context(), report))
	}
	c.waitForTime(time.Now().Add(2 * time.Second))
	c.startScheduler(shortTimingsConfig, noLeaderElectionFlag)
	c.WaitForSkipReason(expiredNodePod, v1alpha1.ReasonStaleSample)
	c.expectScheduled(objects.NewPod("new", "10Mi"), podsPerNode{"calm": 3})
	c.expectNoEvictions("")
}
