package integration

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
	"github.com/swapsched/swapsched/test/framework/objects"
	"github.com/swapsched/swapsched/test/framework/sim"
)

func TestLimits_BackOffDoublesUntilGaveUp(t *testing.T) {
	c := startCluster(t)
	for _, name := range []string{"a", "b", "c"} {
		c.addNode(name, objects.NewIdleReport())
	}
	const initialBackOff = 3 * time.Second
	deschedulerConfig := fmt.Sprintf("%sbackOff: {initial: %v}\n", shortTimingsConfig, initialBackOff)
	scheduler := c.startScheduler(deschedulerConfig, noLeaderElectionFlag)
	template := objects.NewPod("web", "10Mi", withThrashingVerdict, withEvictionOptIn)
	c.Create(objects.NewDeployment(template, 1))
	c.WaitForEvictionOutcomes("", 1)
	scheduler.Kill()
	c.RunKubectl("rollout", "restart", "deployment/web")
	scheduler = c.startScheduler(deschedulerConfig, noLeaderElectionFlag)
	c.WaitForEvents("default", "SwapGaveUp")

	evictions := c.WaitForEvictionOutcomes("", 3)
	for i, next := range evictions[1:] {
		previous := evictions[i].Status
		delay := next.CreationTimestamp.Sub(previous.EndTime.Time)
		if delay < initialBackOff<<i || previous.Outcome == v1alpha1.Relieved {
			t.Errorf("eviction %d has outcome %s and the next followed after %v, expected an outcome other than Relieved and at least %v",
				i, previous.Outcome, delay, initialBackOff<<i)
		}
	}
	if evictions[0].Spec.Controller == evictions[2].Spec.Controller {
		t.Errorf("the first and last evictions both have spec.controller %v, expected two ReplicaSets", evictions[0].Spec.Controller)
	}

	// A restarted scheduler keeps the GaveUp decision, and does not emit the event again.
	scheduler.Kill()
	c.startScheduler(deschedulerConfig, noLeaderElectionFlag)
	c.Create(objects.NewPod("bare", "10Mi", withThrashingVerdict))
	c.WaitForEvents("default", "SwapNotReplaceable")
	c.WaitForSkipReason(c.WaitForPodsReady(template, 1)[0], v1alpha1.ReasonGaveUp)
	events := c.WaitForEvents("default", "SwapGaveUp")
	if len(events) != 1 || events[0].Series != nil {
		t.Errorf("the SwapGaveUp events are %+v, expected one without a series", events)
	}
	if evictionCount := len(c.ListEvictions("")); evictionCount != 3 {
		t.Errorf("%d SwapEvictions exist, expected 3", evictionCount)
	}
}

func TestLimits_ReplicasWithoutPDBAreEvictedSequentially(t *testing.T) {
	c := startCluster(t)
	for _, name := range []string{"a", "b", "c"} {
		c.addNode(name, objects.NewIdleReport())
	}
	c.startScheduler(shortTimingsConfig + "breakerPercent: 100\n")
	replicas := c.createDeployment(objects.NewPod("web", "10Mi", objects.WithRequiredAntiAffinity(corev1.LabelHostname)), 3)
	for _, name := range []string{"d", "e", "f"} {
		c.addNode(name, objects.NewIdleReport())
	}
	c.sim.BlockPodStarts.Store(true)
	c.markThrashing(replicas...)
	c.waitForDecisions(2, matchReason(v1alpha1.ReasonOwnerSettling))
	if evictions := c.ListEvictions(""); len(evictions) != 1 {
		t.Fatalf("the SwapEvictions are %+v, expected 1", evictions)
	}
	c.sim.BlockPodStarts.Store(false)
	evictions := c.WaitForEvictionOutcomes("", 3)
	for i, next := range evictions[1:] {
		readyTime := evictions[i].Status.Replacement.ReadyTime
		if readyTime == nil || !next.CreationTimestamp.After(readyTime.Time) {
			t.Errorf("eviction %d was created at %v, expected after the previous replacement's readyTime %v", i+1, next.CreationTimestamp, readyTime)
		}
	}
}

func TestLimits_PauseBreakerAndBudgetWith100Candidates(t *testing.T) {
	c := startCluster(t)
	c.startScheduler(shortTimingsConfig)
	c.setPaused(true)
	var pods []*corev1.Pod
	for i := range 10 {
		pods = append(pods, c.addSourceNode(fmt.Sprint("hot-", i), 10)...)
	}
	c.addNode("calm-0", objects.NewIdleReport(), withDestinationLabel)
	c.markThrashing(pods...)
	c.waitForDecisions(100, matchReason(v1alpha1.ReasonPaused))
	c.setPaused(false)
	c.waitForDecisions(100, matchReason(v1alpha1.ReasonBreakerOpen))
	c.expectNoEvictions("")

	// With 15 Calm nodes, the 10 Pressured nodes are below breakerPercent.
	c.sim.BlockPodStarts.Store(true)
	for _, pod := range pods {
		c.AnnotatePod(pod, sim.StayTerminatingAnnotation, "true")
	}
	for i := 1; i < 15; i++ {
		c.addNode(fmt.Sprint("calm-", i), objects.NewIdleReport(), withDestinationLabel)
	}
	c.waitForDecisions(50, matchReason(v1alpha1.ReasonClusterBudget))
	c.waitForDecisions(45, matchReason(v1alpha1.ReasonNodeSettling))
	sourceNodes := map[string]bool{}
	for _, eviction := range c.ListEvictions("") {
		sourceNodes[eviction.Spec.Node] = true
	}
	evictionCount := len(c.ListEvictions(""))
	if len(sourceNodes) != 5 || evictionCount != 5 {
		t.Errorf("%d SwapEvictions have the source nodes %v, expected 5 with distinct nodes", evictionCount, sourceNodes)
	}
}

func TestLimits_NodeSettlePeriodAndBudget(t *testing.T) {
	c := startCluster(t)
	c.startScheduler("interval: 200ms\nminPodAge: 0s\nsettle: 4s\nobserve: 1s\nbudgets: {node: 2}\n")
	pods := c.addSourceNode("hot", 3)
	c.addNode("calm", objects.NewIdleReport(), withDestinationLabel)
	c.markThrashing(pods...)
	evictions := c.WaitForEvictionOutcomes("", 2)
	if delay := evictions[1].CreationTimestamp.Sub(evictions[0].Status.GoneTime.Time); delay < 4*time.Second {
		t.Errorf("the second eviction was created %v after the first one's goneTime, expected at least settle (4s)", delay)
	}
	c.waitForDecisions(1, matchReason(v1alpha1.ReasonNodeBudget))
}
