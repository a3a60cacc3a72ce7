package integration

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
	"github.com/swapsched/swapsched/test/framework/objects"
	"github.com/swapsched/swapsched/test/framework/sim"
)

func TestSwapScore_NodePreference(t *testing.T) {
	c := startCluster(t)
	noSwapReport := objects.NewPressuredReport(650, 12)
	noSwapReport.Memory = &v1alpha1.NodeMemory{TotalMiB: 16 << 10, FreeMiB: 4 << 10}
	cases := []struct {
		name            string
		preferredReport v1alpha1.Report
		otherReport     v1alpha1.Report
		// equalRequests skips raiseNodeRequests, which otherwise makes the preferred node's requests much higher than the other's.
		equalRequests bool
	}{
		{
			name:            "LowerSwapUsageAtEqualRequests",
			preferredReport: objects.NewCalmReport(8<<10, 1<<10),
			otherReport:     objects.NewCalmReport(8<<10, 6<<10),
			equalRequests:   true,
		},
		{
			name:            "FewerRefaultsDespiteHigherSwapUsage",
			preferredReport: objects.NewCalmReport(10, 40<<10),
			otherReport:     objects.NewPressuredReport(250, 3),
		},
		{
			name:            "IdleSwapOverFileRefaultsWithoutSwap",
			preferredReport: objects.NewCalmReport(10, 20<<10),
			otherReport:     noSwapReport,
		},
		{
			name:            "CalmOverUnknownAtEqualRequests",
			preferredReport: objects.NewCalmReport(10, 40<<10),
			otherReport:     v1alpha1.Report{State: v1alpha1.Unknown},
			equalRequests:   true,
		},
		{
			name:            "UnknownOverPressured",
			preferredReport: v1alpha1.Report{State: v1alpha1.Unknown},
			otherReport:     objects.NewPressuredReport(250, 3),
		},
		{
			name:            "LowerPressureWhenAllPressured",
			preferredReport: objects.NewPressuredReport(400, 12),
			otherReport:     objects.NewPressuredReport(2000, 80),
		},
		{
			name:            "NewNodeWithoutReportOverHighSwapUsageAtEqualRequests",
			preferredReport: v1alpha1.Report{},
			otherReport:     objects.NewCalmReport(10, 20<<10),
			equalRequests:   true,
		},
	}
	for i, tc := range cases {
		poolName := fmt.Sprint(i)
		c.addNode("preferred-"+poolName, tc.preferredReport, withPoolLabel(poolName))
		c.addNode("other-"+poolName, tc.otherReport, withPoolLabel(poolName))
		if !tc.equalRequests {
			c.raiseNodeRequests("preferred-" + poolName)
		}
	}
	c.startScheduler("")
	for i, tc := range cases {
		t.Run(tc.name, func(t *testing.T) {
			poolName := fmt.Sprint(i)
			c.withSubtest(t).expectScheduled(objects.NewPod("pod", "10Mi", withPoolSelector(poolName)), podsPerNode{"preferred-" + poolName: 5})
		})
	}
	t.Run("OtherQOSClassesMatchKubeScheduler", func(t *testing.T) {
		c := c.withSubtest(t)
		qosOptions := map[string]objects.PodOption{"guaranteed": objects.WithGuaranteedQOS, "best-effort": objects.WithBestEffortQOS}
		for name, withQOS := range qosOptions {
			c.expectScheduled(objects.NewPod(name, "10Mi", withQOS, withPoolSelector("1")), podsPerNode{"other-1": 5})
			c.expectScheduled(objects.NewPod(name, "10Mi", withQOS, withPoolSelector("1"), objects.WithDefaultScheduler), podsPerNode{"other-1": 5})
		}
	})
	t.Run("RequestAboveRAMIsUnschedulable", func(t *testing.T) {
		c := c.withSubtest(t)
		pod := objects.NewPod("huge", "17Gi")
		c.Create(pod)
		c.expectContains("the PodScheduled message", c.WaitForUnschedulable(pod), "Insufficient memory")
	})
}

func TestSwapScore_PressuredNodeLosesDespiteAllDefaultPlugins(t *testing.T) {
	c := startCluster(t)
	withCachedImage := func(node *corev1.Node) {
		node.Status.Images = []corev1.ContainerImage{{Names: []string{objects.WorkloadImage}, SizeBytes: 4 << 30}}
	}
	c.addNode("thrashing", objects.NewPressuredReport(200, 1), withZone("a"), withCachedImage)
	c.addNode("calm", objects.NewCalmReport(10, 60<<10), withZone("b"), withTaint("avoid", corev1.TaintEffectPreferNoSchedule))
	c.raiseNodeRequests("calm")
	c.startScheduler("")
	withZonePreference := combineOptions(
		objects.WithTopologySpread(corev1.LabelTopologyZone, corev1.ScheduleAnyway),
		objects.WithPreferredNodeAffinity(corev1.LabelTopologyZone, "a"))
	c.expectScheduled(objects.NewPod("kube-scheduler", "100Mi", withZonePreference, objects.WithDefaultScheduler), podsPerNode{"thrashing": 6})
	c.expectScheduled(objects.NewPod("swap-scheduler", "100Mi", withZonePreference), podsPerNode{"calm": 6})
}

func TestSwapScore_ZoneSpreadWithUnequalFreeRAMMatchesKubeScheduler(t *testing.T) {
	c := startCluster(t)
	for zone, freeMiB := range map[string]v1alpha1.Mebibytes{"a": 15 << 10, "b": 9 << 10, "c": 5 << 10} {
		c.addNode(zone, objects.NewCalmReport(freeMiB, 200), withZone(zone))
	}
	c.startScheduler("")
	withZoneSpread := objects.WithTopologySpread(corev1.LabelTopologyZone, corev1.ScheduleAnyway)
	expected := podsPerNode{"a": 3, "b": 3, "c": 3}
	c.expectScheduled(objects.NewPod("kube-scheduler", "100Mi", withZoneSpread, objects.WithDefaultScheduler), expected)
	c.expectScheduled(objects.NewPod("swap-scheduler", "100Mi", withZoneSpread), expected)
}

func TestSwapScore_BurstSpreadsOverSimilarNodes(t *testing.T) {
	c := startCluster(t)
	c.sim.BlockPodStarts.Store(true)
	scheduler := c.startScheduler("")
	cases := []struct {
		name        string
		freeMiB     v1alpha1.Mebibytes
		swapUsedMiB v1alpha1.Mebibytes
		batchCount  int
	}{
		{name: "HighFreeRAM", freeMiB: 9000, swapUsedMiB: 900, batchCount: 1},
		{name: "HighSwapUsage", freeMiB: 900, swapUsedMiB: 9000, batchCount: 1},
		{name: "SlowPodStartup", freeMiB: 4200, swapUsedMiB: 0, batchCount: 10},
	}
	for _, tc := range cases {
		t.Run(tc.name, func(t *testing.T) {
			c := c.withSubtest(t)
			poolName := strings.ToLower(tc.name)
			pod := objects.NewPod(poolName, "32Mi", withPoolSelector(poolName))
			getNodeName := func(index v1alpha1.Mebibytes) string { return fmt.Sprint(poolName, "-", index) }
			newReport := func(index v1alpha1.Mebibytes) v1alpha1.Report {
				return objects.NewCalmReport(tc.freeMiB+100*index, tc.swapUsedMiB+50*(4-index))
			}
			for i := range v1alpha1.Mebibytes(5) {
				c.addNode(getNodeName(i), newReport(i), withPoolLabel(poolName))
			}
			var actual podsPerNode
			for batch := range tc.batchCount {
				c.CreatePodCopies(pod, 200/tc.batchCount)
				actual = c.WaitForPodsScheduled(pod, (batch+1)*200/tc.batchCount)
				for i := range v1alpha1.Mebibytes(5) {
					c.setReport(getNodeName(i), newReport(i)) // The new sample includes no memory of the Pending pods.
				}
			}
			if scheduler.HasExited() {
				t.Fatal("the scheduler exited, expected it to be running")
			}
			for _, podCount := range actual {
				if podCount > 60 {
					t.Fatalf("pods per node are %v, expected at most 60", actual)
				}
			}
		})
	}
}

// An unready agent makes its node Unknown. With all nodes Unknown, swap-scheduler selects the same node as kube-scheduler.
func TestSwapScore_UnreadyAgents(t *testing.T) {
	c := startCluster(t)
	reports := map[string]v1alpha1.Report{
		"idle":      objects.NewIdleReport(),
		"dense":     objects.NewCalmReport(10, 20<<10),
		"thrashing": objects.NewPressuredReport(900, 30),
	}
	agentPods := map[string]*corev1.Pod{}
	for nodeName, report := range reports {
		c.addNode(nodeName, v1alpha1.Report{})
		pod, err := c.sim.WaitForAgentPod(c.Context(), nodeName)
		c.Must(err)
		agentPods[nodeName] = pod
		report.AgentPod = pod.Namespace + "/" + pod.Name
		c.setReport(nodeName, report)
	}
	c.raiseNodeRequests("dense")
	c.raiseNodeRequests("idle")
	c.startScheduler(shortTimingsConfig)
	c.waitForPreferredNode("idle")

	c.AnnotatePod(agentPods["idle"], sim.UnreadyAnnotation, "true")
	c.waitForPreferredNode("dense")
	c.markUnready(agentPods["thrashing"])
	c.expectScheduled(objects.NewPod("one-ready-agent", "10Mi"), podsPerNode{"dense": 5})
	c.AnnotatePod(agentPods["dense"], sim.UnreadyAnnotation, "true")
	c.waitForPreferredNode("thrashing")
	c.expectScheduled(objects.NewPod("kube-scheduler", "10Mi", objects.WithDefaultScheduler), podsPerNode{"thrashing": 5})
	c.expectScheduled(objects.NewPod("swap-scheduler", "10Mi"), podsPerNode{"thrashing": 5})

	c.AnnotatePod(agentPods["idle"], sim.UnreadyAnnotation, "")
	c.waitForPreferredNode("idle")
}

func TestSwapScore_UnreadableReportsAreLoggedAndIgnored(t *testing.T) {
	cases := []struct {
		name        string
		kubectlArgs []string
	}{
		{name: "MissingCRDs", kubectlArgs: []string{"delete", "-f", "manifests/api"}},
		{name: "MissingRBACPermissions", kubectlArgs: []string{"delete", "clusterrolebinding", "swap-scheduler"}},
	}
	for _, tc := range cases {
		t.Run(tc.name, func(t *testing.T) {
			c := startCluster(t)
			c.addCalmAndThrashingNodes()
			c.RunKubectl(tc.kubectlArgs...)
			scheduler := c.startSchedulerWithoutRBACCheck("")
			c.expectScheduled(objects.NewPod("without-reports", "10Mi"), podsPerNode{"thrashing": 3})
			c.waitForLogText(scheduler, "Cannot read NodeSwapPressure, so pods are scheduled as by kube-scheduler")

			c.Must(c.sim.InstallManifests(c.Context()))
			c.setReport("calm", objects.NewIdleReport())
			c.waitForPreferredNode("calm")
		})
	}
}
