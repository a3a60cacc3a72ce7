package e2e

import (
	"fmt"
	"testing"
	"time"

	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
	"github.com/swapsched/swapsched/test/framework/objects"
)

func TestOvergrownNeighbor_EvictedForSingleReplica(t *testing.T) {
	c := startCluster(t)
	database := objects.NewPod("database", formatMiB(max(420, c.calculateRequestMiB(400))), objects.WithArgs("-hold=400", "-hot=400"))
	c.runWithOnlySchedulableNode(sourceNode, func() {
		c.Create(objects.NewDeployment(database, 1))
		database = c.WaitForPodsReady(database, 1)[0]
	})
	requestLog := c.FollowRequestLog(database)
	baselineLatency := c.measureMedianLatency(requestLog)

	// The worker's small request caps its swap, so the kernel displaces the database. It opts
	// in instead of having a second replica, since the destination has RAM for only one.
	sizeMiB := c.calculateDisplacingMiB()
	worker := objects.NewPod("worker", formatMiB(c.calculateRequestMiB(20)), objects.WithArgs(fmt.Sprint("-hold=", sizeMiB)),
		objects.WithAnnotation(v1alpha1.EvictAnnotation, "true"))
	c.RunKubectl("cordon", destinationNode)
	c.waitForCordon(destinationNode)
	startTime := time.Now()
	c.Create(objects.NewDeployment(worker, 1))
	cause := c.WaitForPodsReady(worker, 1)[0]
	c.waitForLatencyOnset(requestLog, startTime)
	c.WaitForSkipReason(database, v1alpha1.ReasonSingleReplica)
	c.expectCommandOutput("explain node "+sourceNode, 0, "default/"+cause.Name+" needs")

	c.RunKubectl("uncordon", destinationNode)
	c.waitForEviction(cause)
	eviction := c.WaitForEvictionOutcomes("", 1)[0]
	if eviction.Spec.Pod.UID != cause.UID || eviction.Spec.Before.Pod.UID != database.UID || eviction.Status.Outcome != v1alpha1.Relieved {
		t.Errorf("the SwapEviction is %+v, expected %s to be evicted for %s, and Relieved", eviction, cause.Name, database.Name)
	}
	recoveredLatency := c.measureMedianLatency(requestLog)
	t.Logf("median latency: %v baseline, %v after the eviction; %s", baselineLatency, recoveredLatency, eviction.Spec.Before.Shortage)
	if recoveredLatency > 3*baselineLatency {
		t.Errorf("the database's median latency is %v, expected at most %v", recoveredLatency, 3*baselineLatency)
	}
	if current := c.WaitForPodsReady(database, 1)[0]; current.UID != database.UID || current.Status.ContainerStatuses[0].RestartCount > 0 {
		t.Errorf("the database is %+v, expected the same pod without a restart", current)
	}
	c.WaitForEvictionOutcomes("", 1)
}
