package e2e

import (
	"encoding/json"
	"slices"
	"testing"
	"time"

	stats "k8s.io/kubelet/pkg/apis/stats/v1alpha1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
	"github.com/swapsched/swapsched/test/framework/lab"
	"github.com/swapsched/swapsched/test/framework/objects"
)

func TestAgent_ReportsDuringTenMinutesOfThrashingOnSlowDisk(t *testing.T) {
	c := startLab(t, lab.Node{Name: sourceNode, ReadIOPS: 150})
	initialAgentUID := c.getAgentPod(sourceNode).UID
	c.CreatePodCopies(objects.NewPod("hot", "250Mi", objects.WithNodeName(sourceNode), objects.WithArgs("-hold=500", "-hot=500")), 3)
	lastReport := c.WaitForReport(sourceNode, "a Thrashing pod", func(report *v1alpha1.NodeSwapPressure) bool {
		return len(report.Status.Pods) > 0 && report.Status.Pods[0].Verdict == v1alpha1.Thrashing
	})
	lastReportTime := time.Now()
	var maxInterval time.Duration
	reportCount := 0
	pollForDuration(10*time.Minute, func() {
		report := c.WaitForReport(sourceNode, "a report", func(*v1alpha1.NodeSwapPressure) bool { return true })
		maxInterval = max(maxInterval, time.Since(lastReportTime))
		if !report.Status.SampleTime.Equal(lastReport.Status.SampleTime) {
			lastReport = report
			lastReportTime = time.Now()
			reportCount++
		}
		if report.Status.State != v1alpha1.Pressured || maxInterval.Seconds() > float64(report.Status.ValidForSeconds) {
			t.Fatalf("reports are up to %v apart and the status is %+v, expected at most validForSeconds and Pressured", maxInterval, report.Status)
		}
		agentPod := c.getAgentPod(sourceNode)
		if agentPod.UID != initialAgentUID || !podutil.IsPodReady(agentPod) || agentPod.Status.ContainerStatuses[0].RestartCount > 0 {
			t.Fatalf("the agent pod has UID %s and status %+v, expected UID %s, Ready and no restart",
				agentPod.UID, agentPod.Status, initialAgentUID)
		}
	})
	t.Logf("%d reports, at most %.0f s apart\n%s", reportCount, maxInterval.Seconds(), c.RunKubectl("get", "nodeswappressures"))
	c.expectCommandOutput("top pods", 0, `hot-\w+ Thrashing \d+ \d+% \d+Mi/\d+Mi`)
	c.expectCommandOutput("explain node "+sourceNode, 0,
		`Pressured, by a sample \d+s old`,
		`Refaults: \d+/s \(threshold 200/s\)`,
		"Eviction: No, NotReplaceable: the pod has no controller")
	if stallPercent := *lastReport.Status.Paging.StallPercent; stallPercent < 50 {
		t.Errorf("stallPercent is %d, expected at least 50", stallPercent)
	}
}

func TestAgent_ReportsPodsCannotSwapUnderNoSwapKubelet(t *testing.T) {
	const noSwapFailure = "FAIL limited-swap node-1: swap is present, but pods cannot use it: the kubelet runs NoSwap " +
		"Fix: set memorySwap.swapBehavior: LimitedSwap"
	c := startLabWithoutSwapsched(t, lab.Node{Name: sourceNode, NoSwap: true, NoPSI: true}, destinationLabNode)
	c.expectCommandOutput("doctor "+c.startAPIProxy(), 1,
		noSwapFailure, "FAIL crds", "ok cgroups node-1, node-2", "ok psi node-2", "warn psi node-1")
	c.Must(c.Admin.DeployComponents(t.Context(), "", sourceNode))
	for _, nodeName := range []string{sourceNode, destinationNode} {
		c.Create(objects.NewPod(nodeName, "30Mi", objects.WithNodeName(nodeName)))
		c.WaitForPodsReady(objects.NewPod(nodeName, "30Mi"), 1)
	}
	// destinationNode runs LimitedSwap, so an empty status.reason there shows that the agents have sampled the new pods.
	c.WaitForReport(destinationNode, "an empty status.reason", func(report *v1alpha1.NodeSwapPressure) bool {
		return report.Status.Reason == ""
	})
	pollForDuration(time.Minute, func() {
		status := c.WaitForNodeState(sourceNode, v1alpha1.Calm).Status
		if status.Reason != "PodsCannotSwap" {
			t.Fatalf("the status is %+v, expected reason PodsCannotSwap", status)
		}
	})
	c.expectCommandOutput("doctor "+c.startAPIProxy(), 1,
		noSwapFailure, `ok swap node-1, node-2: present \(partition\)`, "warn psi node-1", "ok threshold node-1, node-2", "error: 1 of")
	c.expectCommandOutput("doctor", 0, "warn limited-swap node-1: swap is present, but pods cannot use it")
	c.expectCommandOutput("doctor "+destinationNode, 0, "ok limited-swap node-2")
}

// BenchmarkAgentInAGuest reports the agent's CPU time relative to the kubelet's, because emulation slows both equally.
// It runs 10 pods, because an emulated kubelet is too slow for the cgroups of 250.
func BenchmarkAgentInAGuest(b *testing.B) {
	const podCount = 10
	c := startLab(b, lab.Node{Name: sourceNode, MemoryMiB: 2048})
	idlePod := objects.NewPod("idle", "1Mi")
	c.CreatePodCopies(idlePod, podCount)
	c.WaitForPodsReady(idlePod, podCount)
	<-time.After(15 * time.Second) // Exclude the CPU time of pod startup.
	agentBefore, kubeletBefore := c.fetchContainerStats()
	pollForDuration(90*time.Second, func() { c.WaitForNodeState(sourceNode, v1alpha1.Calm) })
	agentAfter, kubeletAfter := c.fetchContainerStats()
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(100*calculateCPUCores(agentBefore, agentAfter)/calculateCPUCores(kubeletBefore, kubeletAfter), "%-of-kubelet")
	b.ReportMetric(float64(*agentAfter.Memory.RSSBytes)/v1alpha1.MiB, "anon-MiB")
}

// fetchContainerStats returns the entries of the agent and the kubelet in the Summary API of sourceNode.
func (c cluster) fetchContainerStats() (agentStats, kubeletStats stats.ContainerStats) {
	serverFlag := c.startAPIProxy()
	body := c.RunKubectl("get", serverFlag, "--raw", "/api/v1/nodes/"+sourceNode+"/proxy/stats/summary?only_cpu_and_memory=true")
	var summary stats.Summary
	c.Must(json.Unmarshal([]byte(body), &summary))
	containers := summary.Node.SystemContainers
	for _, pod := range summary.Pods {
		containers = append(containers, pod.Containers...)
	}
	findContainer := func(name string) stats.ContainerStats {
		index := slices.IndexFunc(containers, func(container stats.ContainerStats) bool { return container.Name == name })
		if index < 0 {
			c.Fatalf("the stats summary has %d containers, expected one named %q", len(containers), name)
		}
		return containers[index]
	}
	return findContainer("agent"), findContainer(stats.SystemContainerKubelet)
}

// calculateCPUCores returns the mean CPU usage, in cores, between the samples before and after.
func calculateCPUCores(before, after stats.ContainerStats) float64 {
	return float64(*after.CPU.UsageCoreNanoSeconds-*before.CPU.UsageCoreNanoSeconds) / float64(after.CPU.Time.Sub(before.CPU.Time.Time))
}
