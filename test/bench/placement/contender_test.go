package placement

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	fwk "k8s.io/kube-scheduler/framework"
	schedulerconfig "k8s.io/kubernetes/pkg/scheduler/apis/config"
	frameworkruntime "k8s.io/kubernetes/pkg/scheduler/framework/runtime"

	"github.com/swapsched/swapsched/internal/agent"
	"github.com/swapsched/swapsched/internal/cache"
	"github.com/swapsched/swapsched/internal/profile"
	"github.com/swapsched/swapsched/internal/scoring"
	"github.com/swapsched/swapsched/pkg/apis/config"
	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
	"github.com/swapsched/swapsched/pkg/client/fake"
	"github.com/swapsched/swapsched/pkg/plugins/swapscore"
	"github.com/swapsched/swapsched/test/framework/objects"
)

// contender modifies kube-scheduler's default plugins. It returns observe, which runs after each step and may be nil.
type contender func(*testing.T, *cluster, frameworkruntime.Registry, *schedulerconfig.Plugins) (observe func(at time.Duration))

func configureDefault(*testing.T, *cluster, frameworkruntime.Registry, *schedulerconfig.Plugins) func(time.Duration) {
	return nil
}

// usageScore is Trimaran's LoadVariationRiskBalancing for memory only and without the variation term: it prefers the node with
// the lowest residentMiB plus the pod's memory request. It reads residentMiB with no metrics delay.
type usageScore struct{ *cluster }

func (usageScore) Name() string                         { return "Usage" }
func (usageScore) ScoreExtensions() fwk.ScoreExtensions { return nil }

func (u usageScore) Score(_ context.Context, _ fwk.CycleState, pod *corev1.Pod, node fwk.NodeInfo) (int64, *fwk.Status) {
	usedMiB := u.nodesByName[node.Node().Name].residentMiB + float64(pod.Spec.Containers[0].Resources.Requests.Memory().Value()/v1alpha1.MiB)
	return int64(100 * (1 - calculateClampedRatio(usedMiB, capacityMiB))), nil
}

// configureUsage replaces the score plugins NodeResourcesFit and
// NodeResourcesBalancedAllocation with usageScore, as Trimaran's documentation recommends.
func configureUsage(_ *testing.T, c *cluster, registry frameworkruntime.Registry, plugins *schedulerconfig.Plugins) func(time.Duration) {
	registry["Usage"] = func(context.Context, runtime.Object, fwk.Handle) (fwk.Plugin, error) {
		return usageScore{cluster: c}, nil
	}
	plugins.Score.Enabled = []schedulerconfig.Plugin{{Name: "Usage", Weight: 1}}
	plugins.Score.Disabled = []schedulerconfig.Plugin{{Name: "NodeResourcesFit"}, {Name: "NodeResourcesBalancedAllocation"}}
	return nil
}

// configureSwapsched enables SwapScore and its tie-break plugin, and runs each node's
// writePolicy and the profile controller against a fake API server.
func configureSwapsched(
	t *testing.T, c *cluster, registry frameworkruntime.Registry, plugins *schedulerconfig.Plugins,
) func(time.Duration) {
	client := fake.NewClient()
	swapCache, err := cache.New(client, objects.NoJobs{}, c.informers, time.Now)
	checkError(t, err)
	swapCache.Start(t.Context())
	factory := &swapscore.Factory{Client: client, Cache: swapCache, Plugins: map[string]*swapscore.Plugin{}}
	registry[swapscore.Name] = factory.New
	registry[swapscore.TieBreakName] = swapscore.NewTieBreak
	plugins.MultiPoint.Enabled = slices.Concat(plugins.MultiPoint.Enabled,
		[]schedulerconfig.Plugin{{Name: swapscore.Name, Weight: scoring.Weight}, {Name: swapscore.TieBreakName, Weight: 1}})
	controller, err := profile.New(profile.Options{Client: client, Cache: swapCache, Nodes: c.informers.Core().V1().Nodes().Lister()})
	checkError(t, err)
	// Offset the controller's runs from the steps by 0.5 s, so that the result does not depend on goroutine scheduling.
	time.AfterFunc(time.Second/2, func() { controller.Run(t.Context()) })

	for i, node := range c.nodes {
		node.writePolicy = agent.NewWritePolicy(config.DefaultAgent().Heartbeat.Duration, uint64(i))
		_, err := client.NodeSwapPressures().Create(t.Context(), objects.NewNodeSwapPressure(node.object, v1alpha1.Report{}, time.Now()),
			metav1.CreateOptions{})
		checkError(t, err)
		synctest.Wait()
	}
	return func(at time.Duration) {
		for _, node := range c.nodes {
			publishReport(t, client, node, at)
		}
		client.ClearActions()
	}
}

func publishReport(t *testing.T, client *fake.Client, node *nodeModel, at time.Duration) {
	report := node.buildReport(at)
	if !node.writePolicy.ReserveWrite(report, time.Now()) {
		return
	}
	prepared := node.writePolicy.PrepareReport(*report)
	// Extend ValidForSeconds, because a real agent would refresh the report of a Pressured node within one step.
	prepared.ValidForSeconds += int32(step.Seconds())
	object := objects.NewNodeSwapPressure(node.object, prepared, time.Now())
	_, err := client.NodeSwapPressures().Update(t.Context(), object, metav1.UpdateOptions{})
	checkError(t, err)
	node.writePolicy.RecordWrite(report, time.Now())
	// Wait until the informer has consumed the event, because the fake client's watch channel has a small buffer.
	synctest.Wait()
}
