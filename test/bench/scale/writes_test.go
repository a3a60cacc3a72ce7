package scale

import (
	"context"
	"log"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes"

	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
	"github.com/swapsched/swapsched/test/framework"
	"github.com/swapsched/swapsched/test/framework/objects"
)

// measureCalmWrites records the rate of Calm reports plus profile writes, for each of 3 minutes after
// steadyStateTime. The rate of reports is scaled to a cluster in which every node is Calm.
func (c *cluster) measureCalmWrites() {
	scheduler, _ := c.startScheduler(swapScheduler)
	defer c.cleanUpRun(scheduler)
	c.schedulePods(scheduler, objects.NewPod("first", "20Mi"), 1)
	time.Sleep(time.Until(c.fakeAgents.steadyStateTime))
	log.Print("counting Calm writes for 3 minutes")
	ctx, cancel := context.WithCancel(c.Context())
	defer cancel()
	profileWrites := c.countProfileWrites(ctx)
	for range 3 {
		start := time.Now()
		time.Sleep(time.Minute)
		writes := c.fakeAgents.listWrites(start, start.Add(time.Minute))
		calmWrites := slices.DeleteFunc(writes, func(write reportWrite) bool { return write.state != v1alpha1.Calm })
		profileRate := float64(profileWrites.Swap(0)) / 60
		c.measurements.addSample("writes/profilesPerSecond", profileRate)
		c.measurements.addSample("writes/calmPerSecond", profileRate+float64(len(calmWrites))/60*pressuredNodeStride/(pressuredNodeStride-1))
	}
}

// measurePressuredWrites makes all nodes Pressured simultaneously. It records the write rate, the latency
// of another ServiceAccount's requests, and the time until every node has published a Pressured report.
func (c *cluster) measurePressuredWrites() {
	const (
		duration       = time.Minute
		bucketDuration = 5 * time.Second
	)
	log.Printf("making every node Pressured for %v", duration)
	schedulerClient, err := kubernetes.NewForConfig(c.newImpersonatingConfig(v1alpha1.SchedulerName, ""))
	c.Must(err)
	startTime := time.Now()
	c.fakeAgents.allPressured.Store(true)
	for time.Since(startTime) < duration {
		requestTime := time.Now()
		_, err := schedulerClient.CoreV1().Nodes().Get(c.Context(), formatNodeName(0), metav1.GetOptions{})
		c.Must(err)
		c.measurements.addSample("writes/storm/bystanderMilliseconds", time.Since(requestTime).Seconds()*1000)
		time.Sleep(200 * time.Millisecond)
	}
	for start := startTime; start.Before(startTime.Add(duration)); start = start.Add(bucketDuration) {
		writes := c.fakeAgents.listWrites(start, start.Add(bucketDuration))
		c.measurements.addSample("writes/storm/perSecond", float64(len(writes))/bucketDuration.Seconds())
	}
	lastWriteTime, failedCount := c.waitForPressuredReports(startTime)
	c.measurements.addSample("writes/storm/secondsUntilAllHaveTold", lastWriteTime.Sub(startTime).Seconds())
	c.measurements.addSample("writes/storm/failedUntilThen", float64(failedCount))
}

// waitForPressuredReports waits until every node has published a Pressured report after startTime.
// It returns the time of the last node's write, and the number of failed writes before it.
func (c *cluster) waitForPressuredReports(startTime time.Time) (lastWriteTime time.Time, failedCount int) {
	reportedNodes := sets.New[int]()
	lastWriteTime = startTime
	c.WaitUntil("a Pressured report from every node", func() error {
		for _, write := range c.fakeAgents.listWrites(lastWriteTime, time.Now()) {
			if write.failed {
				failedCount++
			} else if write.state == v1alpha1.Pressured {
				reportedNodes.Insert(write.nodeIndex)
			}
			lastWriteTime = write.endTime
			if len(reportedNodes) == c.nodeCount {
				break
			}
		}
		return framework.ErrorUnless(len(reportedNodes) == c.nodeCount, "%d nodes have reported, expected %d", len(reportedNodes), c.nodeCount)
	})
	return lastWriteTime, failedCount
}
