package integration

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
	"github.com/swapsched/swapsched/test/framework/objects"
)

// nodePool holds the nodes of one subtest. The pods that it creates select only these nodes.
type nodePool struct {
	*cluster
	name  string
	nodes []string
}

// newNodePool returns an empty pool whose name is the name of subtest t in lower case.
func newNodePool(c *cluster, t *testing.T) *nodePool {
	_, name, _ := strings.Cut(t.Name(), "/")
	return &nodePool{cluster: c.withSubtest(t), name: strings.ToLower(strings.ReplaceAll(name, "/", "-"))}
}

// addPoolNode creates a node in the pool, and returns its name.
func (p *nodePool) addPoolNode(report v1alpha1.Report, options ...func(*corev1.Node)) string {
	p.Helper()
	name := fmt.Sprint(p.name, "-", len(p.nodes))
	p.addNode(name, report, append(options, withPoolLabel(p.name))...)
	p.nodes = append(p.nodes, name)
	return name
}

// waitForReports blocks until the scheduler has received every report written so far. Watch events
// are ordered, so it writes one more report and waits until that one affects scheduling.
func (p *nodePool) waitForReports() {
	p.Helper()
	markerPool := p.name + "-marker"
	p.addNode(p.name+"-calm", v1alpha1.Report{}, withPoolLabel(markerPool))
	p.raiseNodeRequests(p.name + "-calm")
	p.addNode(p.name+"-pressured", objects.NewPressuredReport(900, 30), withPoolLabel(markerPool))
	p.waitForPreferredNode(p.name+"-calm", withPoolSelector(markerPool))
}

// listPodCounts returns the values of scheduled in the order of p.nodes.
func (p *nodePool) listPodCounts(scheduled podsPerNode) (counts []int) {
	for _, node := range p.nodes {
		counts = append(counts, scheduled[node])
	}
	return counts
}

// deployReplicas creates a Deployment, and returns the number of its pods on each node.
func (p *nodePool) deployReplicas(count int, memoryRequest string, options ...objects.PodOption) []int {
	p.Helper()
	p.waitForReports()
	pod := objects.NewPod(p.name, memoryRequest, append(options, withPoolSelector(p.name))...)
	p.Create(objects.NewDeployment(pod, int32(count)))
	return p.listPodCounts(p.WaitForPodsScheduled(pod, count))
}

// createPods creates count pods without a controller, and returns the number of them on each node.
func (p *nodePool) createPods(count int, memoryRequest string) []int {
	p.Helper()
	p.waitForReports()
	return p.listPodCounts(p.SchedulePodCopies(objects.NewPod(p.name, memoryRequest, withPoolSelector(p.name)), count))
}

func (p *nodePool) expectCounts(actual []int, expected ...int) {
	p.Helper()
	if diff := cmp.Diff(expected, actual); diff != "" {
		p.Errorf("pods per node (-expected +actual):\n%s", diff)
	}
}

// zoneLayouts holds functions that return the zone label of the node at index, or "" for no label.
var zoneLayouts = map[string]func(index int) string{
	"NoZones":    func(int) string { return "" },
	"OneZone":    func(int) string { return "a" },
	"ThreeZones": func(index int) string { return fmt.Sprint("zone-", index%3) },
}

func withDeletionCandidateTaint(node *corev1.Node) {
	node.Spec.Taints = []corev1.Taint{{Key: "DeletionCandidateOfClusterAutoscaler", Effect: corev1.TaintEffectPreferNoSchedule}}
}

var (
	emptyReport = objects.NewCalmReport(15<<10, 0)
	denseReport = objects.NewCalmReport(300, 6<<10)
)

// startRankingCluster returns a cluster without the agents' pods, which would add to every node's requests.
func startRankingCluster(t *testing.T, schedulerFlags ...string) *cluster {
	c := startCluster(t)
	c.RunKubectl("delete", "daemonset", "--all", "--namespace", v1alpha1.Namespace)
	c.startScheduler("", schedulerFlags...)
	return c
}

func TestRanking_SoftConstraints(t *testing.T) {
	c := startRankingCluster(t)
	spreadConstraints := map[string]objects.PodOption{
		"Default":        func(*corev1.Pod) {},
		"ScheduleAnyway": objects.WithTopologySpread(corev1.LabelHostname, corev1.ScheduleAnyway),
		"AntiAffinity":   objects.WithPreferredAntiAffinity(corev1.LabelHostname),
	}
	for layoutName, getZone := range zoneLayouts {
		for name, constraint := range spreadConstraints {
			t.Run(name+layoutName, func(t *testing.T) {
				p := newNodePool(c, t)
				for i, report := range []v1alpha1.Report{emptyReport, denseReport, denseReport} {
					p.addPoolNode(report, withZone(getZone(i)))
				}
				p.expectCounts(p.deployReplicas(3, "100Mi", constraint), 1, 1, 1)
			})
		}
	}
	t.Run("ZoneSpreadOverManyNodes", func(t *testing.T) {
		p := newNodePool(c, t)
		reports := []v1alpha1.Report{emptyReport, objects.NewCalmReport(300, 20<<10)}
		for i := range 96 {
			p.addPoolNode(reports[i%2], withZone(fmt.Sprint("zone-", i%2)))
		}
		zoneCounts := make([]int, 2)
		for i, count := range p.deployReplicas(60, "10Mi", objects.WithTopologySpread(corev1.LabelTopologyZone, corev1.ScheduleAnyway)) {
			zoneCounts[i%2] += count
		}
		p.expectCounts(zoneCounts, 30, 30)
	})
	t.Run("PreferNoSchedule", func(t *testing.T) {
		p := newNodePool(c, t)
		p.addPoolNode(emptyReport, withDeletionCandidateTaint)
		p.addPoolNode(denseReport)
		p.addPoolNode(denseReport)
		p.expectCounts(p.deployReplicas(6, "100Mi"), 0, 3, 3)
	})
	t.Run("PreferredNodeAffinity", func(t *testing.T) {
		p := newNodePool(c, t)
		p.addPoolNode(emptyReport)
		p.addPoolNode(denseReport, objects.WithNodeLabel("tier", "dense"))
		p.addPoolNode(denseReport, objects.WithNodeLabel("tier", "dense"))
		p.expectCounts(p.deployReplicas(6, "100Mi", objects.WithPreferredNodeAffinity("tier", "dense")), 0, 3, 3)
	})
}

func TestRanking_LargeDeployment(t *testing.T) {
	c := startRankingCluster(t)
	for layoutName, getZone := range zoneLayouts {
		t.Run(layoutName, func(t *testing.T) {
			p := newNodePool(c, t)
			for i := range v1alpha1.Mebibytes(30) {
				p.addPoolNode(objects.NewCalmReport(300+100*i, 700*i), withZone(getZone(int(i))))
			}
			// An empty node that the pods avoid must not remove the upper bound on the other nodes' tie-break score.
			p.addPoolNode(emptyReport, withDeletionCandidateTaint, withZone(getZone(0)))
			counts := p.deployReplicas(300, "32Mi")
			if slices.Max(counts) > 15 {
				t.Errorf("pods per node are %v, expected at most 15", counts)
			}
		})
	}
}

func TestRanking_Nodes(t *testing.T) {
	c := startRankingCluster(t)
	t.Run("PoolWithoutAgents", func(t *testing.T) {
		p := newNodePool(c, t)
		for range 5 {
			p.addPoolNode(v1alpha1.Report{})
		}
		// The API server sets a Node's creation time, so only the unit test has nodes of different ages.
		p.expectCounts(p.deployReplicas(60, "100Mi"), 12, 12, 12, 12, 12)
	})
	t.Run("NeitherFreeRAMNorFreeSwap", func(t *testing.T) {
		p := newNodePool(c, t)
		noSwapReport := objects.NewCalmReport(50, 0)
		noSwapReport.Memory.SwapTotalMiB = 0
		noSwapReport.Memory.SwapFreeMiB = 0
		p.addPoolNode(noSwapReport, objects.WithNodeLabel("tier", "preferred"))
		p.raiseNodeRequests(p.addPoolNode(objects.NewCalmReport(8<<10, 14<<10), withDeletionCandidateTaint))
		p.expectCounts(p.deployReplicas(4, "10Mi", objects.WithPreferredNodeAffinity("tier", "preferred")), 0, 4)
	})
	t.Run("RecentlyPressured", func(t *testing.T) {
		p := newNodePool(c, t)
		recoveredReport := objects.NewCalmReport(300, 1<<10)
		recoveredReport.StateSeconds = 3
		nodeName := p.addPoolNode(objects.NewPressuredReport(900, 30))
		p.setReport(nodeName, recoveredReport)
		p.addPoolNode(denseReport)
		p.addPoolNode(denseReport)
		counts := p.createPods(8, "100Mi")
		if counts[0] != 0 {
			t.Errorf("pods per node are %v, expected none on the first", counts)
		}
	})
	t.Run("LowSwapUsageWithMoreRequested", func(t *testing.T) {
		p := newNodePool(c, t)
		nodeName := p.addPoolNode(objects.NewCalmReport(4<<10, 200))
		p.Create(objects.NewPod("existing", "3277Mi", objects.WithNodeName(nodeName)))
		p.addPoolNode(objects.NewCalmReport(4<<10, 16<<10))
		p.expectCounts(p.createPods(3, "100Mi"), 3, 0)
	})
	t.Run("BurstOverUnequalNodes", func(t *testing.T) {
		p := newNodePool(c, t)
		p.addPoolNode(emptyReport)
		for range 4 {
			p.addPoolNode(denseReport)
		}
		counts := p.createPods(200, "32Mi")
		if slices.Max(counts) > 60 {
			t.Errorf("pods per node are %v, expected at most 60", counts)
		}
	})
}

func TestRanking_BinPackingProfile(t *testing.T) {
	c := startRankingCluster(t, "--config=testdata/bin-packing.scheduler.yaml")
	t.Run("AvoidsPressuredNode", func(t *testing.T) {
		p := newNodePool(c, t)
		p.raiseNodeRequests(p.addPoolNode(objects.NewPressuredReport(900, 30)))
		p.addPoolNode(emptyReport)
		p.expectCounts(p.deployReplicas(6, "100Mi"), 0, 6)
	})
	t.Run("PacksReplicas", func(t *testing.T) {
		p := newNodePool(c, t)
		p.addEmptyNodes(10)
		p.expectUsedNodeCount(p.deployReplicas(40, "1Gi"), 3)
	})
}

// This profile keeps the default topology spread constraints, so the test uses pods without a controller, which they do not select.
func TestRanking_MostAllocatedProfile(t *testing.T) {
	c := startRankingCluster(t, "--config=testdata/most-allocated.scheduler.yaml")
	t.Run("PacksPods", func(t *testing.T) {
		p := newNodePool(c, t)
		p.addEmptyNodes(10)
		p.expectUsedNodeCount(p.createPods(40, "1Gi"), 3)
	})
}

// addEmptyNodes adds count Calm nodes whose FreeMiB starts at 15 GiB and increases by 20 MiB per node.
func (p *nodePool) addEmptyNodes(count v1alpha1.Mebibytes) {
	for i := range count {
		p.addPoolNode(objects.NewCalmReport(15<<10+20*i, 0))
	}
}

func (p *nodePool) expectUsedNodeCount(podCounts []int, expected int) {
	p.Helper()
	used := slices.DeleteFunc(slices.Clone(podCounts), func(count int) bool { return count == 0 })
	if len(used) != expected {
		p.Errorf("pods per node are %v, expected pods on %d nodes", podCounts, expected)
	}
}
