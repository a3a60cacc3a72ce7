package swapscore

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/informers"
	kubefake "k8s.io/client-go/kubernetes/fake"
	fwk "k8s.io/kube-scheduler/framework"
	schedulerconfig "k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"
	frameworkruntime "k8s.io/kubernetes/pkg/scheduler/framework/runtime"
	"k8s.io/kubernetes/pkg/scheduler/metrics"

	"github.com/swapsched/swapsched/internal/cache"
	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
	swapfake "github.com/swapsched/swapsched/pkg/client/fake"
	"github.com/swapsched/swapsched/test/framework/objects"
)

// fixture runs both plugins in a scheduler framework. Its informers are not started, so setReport calls the plugin's handler.
type fixture struct {
	testing.TB
	now        time.Time
	informers  informers.SharedInformerFactory
	swapClient *swapfake.Client
	cache      *cache.Cache
	plugin     *Plugin
	framework  framework.Framework
	nodes      []fwk.NodeInfo
}

// newFixture enables no other scorer, and gives both plugins the weight 1. args is SwapScore's args as JSON, or "".
func newFixture(tb testing.TB, args string) *fixture {
	enabled := []schedulerconfig.Plugin{{Name: names.PrioritySort}, {Name: names.DefaultBinder}, {Name: Name}, {Name: TieBreakName}}
	f := &fixture{TB: tb}
	f.createFramework(&schedulerconfig.KubeSchedulerProfile{
		Plugins:      &schedulerconfig.Plugins{MultiPoint: schedulerconfig.PluginSet{Enabled: enabled}},
		PluginConfig: []schedulerconfig.PluginConfig{{Name: Name, Args: &runtime.Unknown{Raw: []byte(args)}}},
	})
	return f
}

func (f *fixture) createFramework(profile *schedulerconfig.KubeSchedulerProfile, options ...frameworkruntime.Option) {
	metrics.Register()
	f.now = time.Now()
	f.informers = informers.NewSharedInformerFactory(kubefake.NewClientset(), 0)
	f.swapClient = swapfake.NewClient()
	var err error
	f.cache, err = cache.New(f.swapClient, objects.NoJobs{}, f.informers, func() time.Time { return f.now })
	f.requireNoError(err)
	factory := &Factory{Client: f.swapClient, Cache: f.cache, Plugins: map[string]*Plugin{}}
	registry := plugins.NewInTreeRegistry()
	registry[Name] = factory.New
	registry[TieBreakName] = NewTieBreak
	options = append(options, frameworkruntime.WithInformerFactory(f.informers))
	f.framework, err = frameworkruntime.NewFramework(f.Context(), registry, profile, options...)
	f.requireNoError(err)
	f.plugin = factory.Plugins[profile.SchedulerName]
}

func (f *fixture) requireNoError(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

// addNode adds a node with 16 GiB of RAM. The node has no NodeSwapPressure if report.State is empty.
func (f *fixture) addNode(name string, report v1alpha1.Report, pods ...*corev1.Pod) *framework.NodeInfo {
	node := framework.NewNodeInfo(pods...)
	node.SetNode(objects.NewNode(name, "16Gi"))
	f.nodes = append(f.nodes, node)
	if report.State != "" {
		f.setReport(node, report)
	}
	return node
}

// setReport adds or replaces the node's report, and calls the plugin's handler as the informer would.
func (f *fixture) setReport(node fwk.NodeInfo, report v1alpha1.Report) {
	current := objects.NewNodeSwapPressure(node.Node(), report, f.now)
	store := f.cache.ReportInformer.GetStore()
	item, _, err := store.Get(current)
	f.requireNoError(err)
	old, _ := item.(*v1alpha1.NodeSwapPressure)
	f.requireNoError(store.Add(current))
	f.plugin.handleReportChange(old, current)
}

// setEviction adds a copy of eviction to the cache, or replaces the one with its name.
func (f *fixture) setEviction(eviction *v1alpha1.SwapEviction) {
	f.requireNoError(f.cache.EvictionInformer.GetStore().Add(eviction.DeepCopy()))
}

// newEviction returns an in-flight eviction from node "source" of a pod of the controller "web", with a working set of 10 GiB.
func newEviction() *v1alpha1.SwapEviction {
	return &v1alpha1.SwapEviction{
		ObjectMeta: metav1.ObjectMeta{Name: "eviction", UID: "eviction"},
		Spec: v1alpha1.SwapEvictionSpec{
			Pod:        v1alpha1.Reference{UID: "evicted"},
			Controller: v1alpha1.Reference{UID: "web"},
			Node:       "source",
			Before:     v1alpha1.PreEvictionState{Pod: v1alpha1.PodReport{ResidentMiB: 5 << 10, SwappedMiB: 5 << 10}},
		},
	}
}

func (f *fixture) scoreNodes(pod *corev1.Pod) []fwk.NodePluginScores {
	f.Helper()
	state := framework.NewCycleState()
	if status := f.framework.RunPreScorePlugins(f.Context(), state, pod, f.nodes); !status.IsSuccess() {
		f.Fatal(status)
	}
	scores, status := f.framework.RunScorePlugins(f.Context(), state, pod, f.nodes)
	if !status.IsSuccess() {
		f.Fatal(status)
	}
	return scores
}

func (f *fixture) expectScores(pluginName string, pod *corev1.Pod, expected map[string]int64) {
	f.Helper()
	actual := map[string]int64{}
	for _, node := range f.scoreNodes(pod) {
		for _, score := range node.Scores {
			if score.Name == pluginName {
				actual[node.Name] = score.Score
			}
		}
	}
	if diff := cmp.Diff(expected, actual); diff != "" {
		f.Errorf("%s (-expected +actual):\n%s", pluginName, diff)
	}
}

func (f *fixture) expectRankScores(pod *corev1.Pod, expected map[string]int64) {
	f.Helper()
	f.expectScores(Name, pod, expected)
}

func (f *fixture) expectTieBreaks(pod *corev1.Pod, expected map[string]int64) {
	f.Helper()
	f.expectScores(TieBreakName, pod, expected)
}

func withController(uid types.UID) objects.PodOption {
	return func(pod *corev1.Pod) {
		pod.OwnerReferences = []metav1.OwnerReference{
			{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: string(uid), UID: uid, Controller: new(true)},
		}
	}
}

func removeSwap(report *v1alpha1.Report) {
	report.Memory.SwapTotalMiB = 0
	report.Memory.SwapFreeMiB = 0
}

func modifyReport(report v1alpha1.Report, modify func(*v1alpha1.Report)) v1alpha1.Report {
	modify(&report)
	return report
}

var (
	smallPod = objects.NewPod("small", "1Mi")
	// noScores is the result of a plugin whose PreScore has skipped the pod.
	noScores = map[string]int64{}
)
