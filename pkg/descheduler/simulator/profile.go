package simulator

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	fwk "k8s.io/kube-scheduler/framework"
	schedulerconfig "k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/interpodaffinity"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"
	frameworkruntime "k8s.io/kubernetes/pkg/scheduler/framework/runtime"

	"github.com/swapsched/swapsched/pkg/apis/config"
)

// Profile is one of the scheduler's profiles that has SwapScore.
type Profile struct {
	Framework    framework.Framework
	PluginConfig []schedulerconfig.PluginConfig
	ScoreArgs    config.SwapScoreArgs
}

// profile holds second instances of a Profile's Filter plugins, which read
// the simulator's nodes and so share no state with a scheduling cycle.
type profile struct {
	filters   framework.Framework
	extenders []fwk.Extender
	warmUp    time.Duration
	// filtersByName holds the plugins of filters.
	filtersByName map[string]fwk.FilterPlugin
}

func newProfile(ctx context.Context, source Profile, registry frameworkruntime.Registry, nodes *nodeView) (*profile, error) {
	original := source.Framework
	plugins := original.ListPlugins()
	p := &profile{extenders: original.Extenders(), warmUp: source.ScoreArgs.WarmUp.Duration, filtersByName: map[string]fwk.FilterPlugin{}}
	var err error
	p.filters, err = frameworkruntime.NewFramework(ctx, p.wrapRegistry(registry, nodes),
		&schedulerconfig.KubeSchedulerProfile{
			// The suffix separates these runs from scheduling cycles in the scheduler's metrics.
			SchedulerName: original.ProfileName() + "-descheduler",
			PluginConfig:  source.PluginConfig,
			Plugins: &schedulerconfig.Plugins{
				// A framework requires QueueSort and Bind, although neither runs.
				QueueSort: plugins.QueueSort,
				Bind:      plugins.Bind,
				PreFilter: removeDynamicResources(plugins.PreFilter),
				Filter:    removeDynamicResources(plugins.Filter),
			},
		},
		frameworkruntime.WithSnapshotSharedLister(nodes),
		frameworkruntime.WithClientSet(original.ClientSet()),
		frameworkruntime.WithKubeConfig(original.KubeConfig()),
		frameworkruntime.WithInformerFactory(original.SharedInformerFactory()),
		frameworkruntime.WithSharedDRAManager(original.SharedDRAManager()),
		frameworkruntime.WithSharedCSIManager(original.SharedCSIManager()),
		frameworkruntime.WithPodGroupManager(original.PodGroupManager()),
		frameworkruntime.WithPodNominator(original),
	)
	if err != nil {
		return nil, fmt.Errorf("copying the filters of profile %s: %w", original.ProfileName(), err)
	}
	return p, nil
}

// wrapRegistry returns factories that fill p.filtersByName, and that replace InterPodAffinity by indexedAffinity.
func (p *profile) wrapRegistry(registry frameworkruntime.Registry, nodes *nodeView) frameworkruntime.Registry {
	wrapped := frameworkruntime.Registry{}
	for name, factory := range registry {
		wrapped[name] = func(ctx context.Context, args runtime.Object, handle fwk.Handle) (fwk.Plugin, error) {
			plugin, err := factory(ctx, args, handle)
			if affinity, ok := plugin.(*interpodaffinity.InterPodAffinity); ok {
				plugin = indexedAffinity{InterPodAffinity: affinity, nodes: nodes}
			}
			if filter, ok := plugin.(fwk.FilterPlugin); ok {
				p.filtersByName[name] = filter
			}
			return plugin, err
		}
	}
	return wrapped
}

// removeDynamicResources returns set without the plugin for resource claims. That plugin
// cannot be instantiated twice on one informer, and pods with claims are never evicted.
func removeDynamicResources(set schedulerconfig.PluginSet) schedulerconfig.PluginSet {
	enabled := slices.DeleteFunc(set.Enabled, func(plugin schedulerconfig.Plugin) bool { return plugin.Name == names.DynamicResources })
	return schedulerconfig.PluginSet{Enabled: enabled}
}

func (p *profile) hasFilteringExtender(pod *corev1.Pod) bool {
	return slices.ContainsFunc(p.extenders, func(extender fwk.Extender) bool { return extender.IsFilter() && extender.IsInterested(pod) })
}

// findFeasibleNode returns the first of nodes that passes the filters, or "" and the causes of the rejections.
// It uses one goroutine, so that it takes no more than one core from scheduling and a plugin's panic can be recovered.
func (p *profile) findFeasibleNode(ctx context.Context, pod *corev1.Pod, nodes []*framework.NodeInfo) (name string, rejections []string) {
	state := framework.NewCycleState()
	preFilterResult, status, _ := p.filters.RunPreFilterPlugins(ctx, state, pod)
	if !status.IsSuccess() {
		return "", []string{status.Message()}
	}
	causes := sets.New[string]()
	// The plugin that rejected one node usually rejects the next, and running it alone is faster than running all plugins.
	var lastRejecter fwk.FilterPlugin
	for _, node := range nodes {
		if !preFilterResult.AllNodes() && !preFilterResult.NodeNames.Has(node.Node().Name) {
			causes.Insert("PreFilter restricts the pod to other nodes")
			continue
		}
		if lastRejecter != nil && lastRejecter.Filter(ctx, state, pod, node).IsRejected() {
			continue
		}
		status := p.filters.RunFilterPluginsWithNominatedPods(ctx, state, pod, node)
		if status.IsSuccess() {
			return node.Node().Name, nil
		}
		causes.Insert(status.Plugin())
		lastRejecter = p.filtersByName[status.Plugin()]
	}
	return "", sets.List(causes)
}
