package swapscore

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	fwk "k8s.io/kube-scheduler/framework"
	schedulerconfig "k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/apis/config/latest"
	schedulercache "k8s.io/kubernetes/pkg/scheduler/backend/cache"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"
	frameworkruntime "k8s.io/kubernetes/pkg/scheduler/framework/runtime"

	"github.com/swapsched/swapsched/internal/scoring"
	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
	"github.com/swapsched/swapsched/test/framework/objects"
)

// randomCluster runs both plugins together with kube-scheduler's default scorers, at the default weights.
type randomCluster struct {
	*fixture
	rng      *rand.Rand
	snapshot *schedulercache.Snapshot
}

func newRandomCluster(t *testing.T) *randomCluster {
	defaults, err := latest.Default()
	if err != nil {
		t.Fatal(err)
	}
	profile := &defaults.Profiles[0]
	// The omitted plugins need managers, and score only pods with volumes or resource claims.
	enabled := slices.DeleteFunc(profile.Plugins.MultiPoint.Enabled, func(plugin schedulerconfig.Plugin) bool {
		isRequired := plugin.Name == names.PrioritySort || plugin.Name == names.DefaultBinder
		return !isRequired && (plugin.Weight == 0 || plugin.Name == names.DynamicResources)
	})
	profile.Plugins.MultiPoint.Enabled = slices.Concat(enabled,
		[]schedulerconfig.Plugin{{Name: Name, Weight: scoring.Weight}, {Name: TieBreakName, Weight: 1}})
	c := &randomCluster{fixture: &fixture{TB: t}, snapshot: schedulercache.NewEmptySnapshot()}
	c.createFramework(profile, frameworkruntime.WithSnapshotSharedLister(c.snapshot))
	replicaSet := objects.NewReplicaSet(objects.NewPod("web", "1Mi"), 1)
	c.requireNoError(c.informers.Apps().V1().ReplicaSets().Informer().GetStore().Add(replicaSet))
	return c
}

// generateCluster replaces the nodes with random ones of rank 1, and returns a pod with random preferred affinities and spread constraints.
func (c *randomCluster) generateCluster(seed uint64) *corev1.Pod {
	c.rng = rand.New(rand.NewPCG(seed, 0))
	var nodes []*corev1.Node
	var pods []*corev1.Pod
	for i := range 2 + c.rng.IntN(20) {
		node := c.generateNode(fmt.Sprint("node-", seed, "-", i))
		nodes = append(nodes, node)
		for range c.rng.IntN(4) * c.rng.IntN(5) {
			pod := c.generatePod([]string{"web", "db", "batch"}[c.rng.IntN(3)])
			pod.Spec.NodeName = node.Name
			objects.WithReadyTime(c.now.Add(-time.Duration(c.rng.IntN(180)) * time.Second))(pod)
			pods = append(pods, pod)
		}
	}
	c.plugin.validity.reset()
	*c.snapshot = *schedulercache.NewSnapshot(pods, nodes)
	c.nodes, _ = c.snapshot.NodeInfos().List() // A snapshot's List cannot fail.

	pod := c.generatePod([]string{"web", "new"}[c.rng.IntN(2)])
	for _, option := range []objects.PodOption{
		objects.WithPreferredNodeAffinity("tier", "0"),
		objects.WithPreferredAntiAffinity(corev1.LabelHostname),
		objects.WithTopologySpread(corev1.LabelTopologyZone, corev1.ScheduleAnyway),
	} {
		if c.rng.IntN(3) == 0 {
			option(pod)
		}
	}
	return pod
}

func (c *randomCluster) generateNode(name string) *corev1.Node {
	node := objects.NewNode(name, "16Gi",
		objects.WithNodeLabel(corev1.LabelTopologyZone, fmt.Sprint(c.rng.IntN(3))),
		objects.WithNodeLabel("tier", fmt.Sprint(c.rng.IntN(3))))
	if c.rng.IntN(6) == 0 {
		node.Spec.Taints = []corev1.Taint{{Key: "soft", Effect: corev1.TaintEffectPreferNoSchedule}}
	}
	if c.rng.IntN(8) > 0 {
		report := objects.NewCalmReport(v1alpha1.Mebibytes(c.rng.IntN(16<<10)), v1alpha1.Mebibytes(c.rng.IntN(3)*c.rng.IntN(20<<10)))
		report.Paging.RefaultsPerSecond = c.rng.Int64N(2) * c.rng.Int64N(400)
		c.requireNoError(c.cache.ReportInformer.GetStore().Add(objects.NewNodeSwapPressure(node, report, c.now)))
	}
	return node
}

func (c *randomCluster) generatePod(app string) *corev1.Pod {
	memoryRequest := fmt.Sprint(1+c.rng.IntN(1000), "Mi")
	cpuRequest := fmt.Sprint(1+c.rng.IntN(1000), "m")
	return objects.NewPod(app, memoryRequest, objects.WithCPURequest(cpuRequest), withController(types.UID(app)))
}

// sumDefaultScorers returns the node's weighted score without the two plugins.
func sumDefaultScorers(node fwk.NodePluginScores) (sum int64) {
	for _, plugin := range node.Scores {
		if plugin.Name != Name && plugin.Name != TieBreakName {
			sum += plugin.Score
		}
	}
	return sum
}

func TestScore_ChoiceIsWithin40PointsOfDefaultScorers(t *testing.T) {
	const (
		clusterCount = 3000
		maxDeficit   = 40
	)
	c := newRandomCluster(t)
	changedCount := 0
	for seed := range uint64(clusterCount) {
		scores := c.scoreNodes(c.generateCluster(seed))
		best := slices.MaxFunc(scores, func(a, b fwk.NodePluginScores) int { return cmp.Compare(a.TotalScore, b.TotalScore) })
		defaultBest := slices.MaxFunc(scores, func(a, b fwk.NodePluginScores) int {
			return cmp.Compare(sumDefaultScorers(a), sumDefaultScorers(b))
		})
		// The scheduler selects any of the nodes with the highest total score.
		for _, node := range scores {
			deficit := sumDefaultScorers(defaultBest) - sumDefaultScorers(node)
			if node.TotalScore == best.TotalScore && deficit > maxDeficit {
				t.Fatalf("seed %d: %+v is chosen, %d points behind %+v, expected at most %d", seed, node, deficit, defaultBest, maxDeficit)
			}
		}
		if sumDefaultScorers(best) < sumDefaultScorers(defaultBest) {
			changedCount++
		}
	}
	if changedCount < clusterCount/20 {
		t.Errorf("the tie-break changed the choice in %d of %d clusters, expected at least 5%%", changedCount, clusterCount)
	}
}
