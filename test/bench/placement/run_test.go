package placement

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

// warmUp is the unmeasured interval before time 0. At its start the contender schedules the pods
// of the workloads whose startsAt is 0, with no WorkloadMemoryProfiles.
const warmUp = 2 * time.Hour

// result holds the counters of one run, excluding warmUp.
type result struct {
	OvercommittedNodeMinutes int `json:"overcommittedNodeMinutes"`
	PendingPodMinutes        int `json:"pendingPodMinutes"`
	ScheduledPods            int `json:"scheduledPods"`
}

// deployment models a workload's Deployment controller. maxSurge is 25%, and a pod is Ready after one step.
type deployment struct {
	*workloadModel
	// pods is in creation order.
	pods []*podModel
}

// reconcilePods deletes and creates pods to converge on replicas pods of the revision at the virtual time at. New pods are Pending.
func (d *deployment) reconcilePods(c *cluster, replicas int, at time.Duration) {
	revision := d.getRevision(at)
	for {
		var currentCount, runningCount int
		for _, pod := range d.pods {
			if pod.revision == revision {
				currentCount++
			}
			if pod.node != nil {
				runningCount++
			}
		}
		index := slices.IndexFunc(d.pods, func(pod *podModel) bool { return pod.revision != revision })
		switch {
		case currentCount > replicas:
			d.deletePod(c, len(d.pods)-1)
		case index >= 0 && (runningCount > replicas || d.pods[index].node == nil):
			d.deletePod(c, index)
		case currentCount < replicas && len(d.pods) < replicas+(replicas+3)/4:
			d.pods = append(d.pods, c.newPod(d.workloadModel, revision))
		default:
			return
		}
	}
}

func (d *deployment) deletePod(c *cluster, index int) {
	c.deletePod(d.pods[index])
	d.pods = slices.Delete(d.pods, index, index+1)
}

// runScenario runs s in virtual time with the contender configure. No contender evicts pods, so total depends only on node selection.
func runScenario(t *testing.T, s *scenario, configure contender) (total result) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(t, s, configure)
		deployments := make([]*deployment, len(s.workloads))
		for i, w := range s.workloads {
			deployments[i] = &deployment{workloadModel: w}
		}
		for at := -warmUp; at < s.duration; at += step {
			if at == 0 {
				total = result{}
			}
			for i, replicas := range s.getReplicaCounts(at) {
				deployments[i].reconcilePods(c, replicas, at)
				schedulePendingPods(c, deployments[i].pods, at, &total)
			}
			time.Sleep(step)
			for _, node := range c.nodes {
				node.advanceMemory(at + step)
				if node.isOvercommitted {
					total.OvercommittedNodeMinutes++
				}
			}
			if c.observe != nil {
				c.observe(at + step)
			}
		}
	})
	return total
}

func schedulePendingPods(c *cluster, pods []*podModel, at time.Duration, total *result) {
	for _, pod := range pods {
		if pod.node != nil {
			continue
		}
		c.schedulePod(pod, at)
		if pod.node == nil {
			total.PendingPodMinutes++
		} else {
			total.ScheduledPods++
		}
	}
}
