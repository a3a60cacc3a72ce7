package integration

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
	"github.com/swapsched/swapsched/test/framework/objects"
)

// startProtectedIncident creates the node "source", and returns two pods on it: database, a single replica that is
// marked Thrashing, and worker, which has a working set of 3500 MiB and requests 100 MiB.
func (c *cluster) startProtectedIncident() (database, worker *corev1.Pod) {
	c.addMeasuredNode("source")
	onSource := objects.WithNodeOrDestinationAffinity("source")
	database = c.createDeployment(objects.NewPod("db", "2Gi", onSource), 1)[0]
	worker = c.createDeployment(objects.NewPod("worker", "100Mi", onSource), 2)[0]
	c.AnnotatePod(worker, usageAnnotation, formatUsage(objects.NewHotUsage(3500)))
	c.markThrashing(database)
	return database, worker
}

func TestNeighbor_CauseIsNamedAndEvictedOnce(t *testing.T) {
	c := startCluster(t)
	c.startScheduler("interval: 200ms\nminPodAge: 0s\nsettle: 1s\nobserve: 8s\n")
	database, worker := c.startProtectedIncident()
	cause := "default/" + worker.Name + " needs 3500 MiB and requests 100 MiB"
	c.WaitForSkipReason(worker, v1alpha1.ReasonNoDestination)
	c.expectContains("the database's event", c.WaitForEvents(metav1.NamespaceDefault, "SwapSingleReplica")[0].Message,
		"The node has a RAM deficit of 246 MiB. Largest excess over a request: "+cause)
	output, _ := c.RunKubectlSwap("explain", "node", "source")
	c.expectContains("explain node", collapseWhitespace(output), cause)

	c.addMeasuredNode("destination", withDestinationLabel)
	c.waitForPodInactive(worker)
	c.AnnotatePod(database, verdictAnnotation, "")
	eviction := c.WaitForEvictionOutcomes("", 1)[0]
	spec := eviction.Spec
	if spec.Pod.UID != worker.UID || spec.Before.Pod.UID != database.UID || spec.Trigger.Owner.Name != "db" ||
		spec.Before.Shortage.Causes[0].String() != cause || eviction.Status.Outcome != v1alpha1.Relieved {
		t.Errorf("the SwapEviction is %+v, expected the worker to be evicted for the database, and Relieved", eviction)
	}
	c.expectContains("the worker's event", c.WaitForEvents(metav1.NamespaceDefault, "SwapEvicted")[0].Message,
		"Over its memory request while default/"+database.Name+" is Thrashing")
	c.expectPodActive(database)
}

func TestNeighbor_IneffectiveEvictionBacksOffForTrigger(t *testing.T) {
	c := startCluster(t)
	c.startScheduler(shortTimingsConfig)
	_, worker := c.startProtectedIncident()
	batch := c.createDeployment(objects.NewPod("batch", "100Mi", objects.WithNodeOrDestinationAffinity("source")), 2)[0]
	c.addMeasuredNode("destination", withDestinationLabel)
	c.waitForEviction(worker, v1alpha1.NotRelieved)
	c.AnnotatePod(batch, usageAnnotation, formatUsage(objects.NewHotUsage(3000)))
	c.expectContains("the decision", c.WaitForSkipReason(batch, v1alpha1.ReasonBackOff), "Deployment db")
}

func TestOutcome_TooSmallEvictionIsPartial(t *testing.T) {
	c := startCluster(t)
	c.startScheduler(shortTimingsConfig)
	evictable := c.addSourceNode("source", 1)[0]
	protected := c.createDeployment(objects.NewPod("db", "10Mi"), 1)[0]
	c.addNode("destination", objects.NewIdleReport(), withDestinationLabel)
	c.markThrashing(protected, evictable)
	eviction := c.waitForEviction(evictable, v1alpha1.PartiallyRelieved)
	c.expectContains("the message", eviction.Status.Message, protected.Name+" is Thrashing on node source")
}
