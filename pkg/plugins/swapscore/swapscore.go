// Package swapscore holds two scheduler plugins. SwapScore ranks nodes by memory
// pressure, and SwapScoreTieBreak orders the nodes of one rank. Neither filters:
// a pod is schedulable here exactly if it is under kube-scheduler.
package swapscore

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/apis/core/v1/helper/qos"

	"github.com/swapsched/swapsched/internal/cache"
	"github.com/swapsched/swapsched/internal/estimate"
	"github.com/swapsched/swapsched/pkg/apis/config"
)

// Name is the plugin's name in a profile.
const Name = "SwapScore"

// Plugin is SwapScore.
type Plugin struct {
	args      config.SwapScoreArgs
	reports   *cache.Cache
	handle    fwk.Handle
	estimator estimate.Estimator
	validity  validityTracker
	nodes     nodeCache
}

var (
	_ fwk.PreScorePlugin = (*Plugin)(nil)
	_ fwk.ScorePlugin    = (*Plugin)(nil)
	_ fwk.SignPlugin     = (*Plugin)(nil)
	_ fwk.ReservePlugin  = (*Plugin)(nil)
	_ fwk.PostBindPlugin = (*Plugin)(nil)
)

// newPlugin returns the plugin for a profile's args, which may be nil.
func newPlugin(rawArgs runtime.Object, reports *cache.Cache) (*Plugin, error) {
	var data []byte
	if unknown, ok := rawArgs.(*runtime.Unknown); ok {
		data = unknown.Raw
	}
	args, err := config.DecodeSwapScoreArgs(data)
	if err != nil {
		return nil, fmt.Errorf("args are not valid:\n%w", err)
	}
	plugin := &Plugin{
		args:    args,
		reports: reports,
		estimator: estimate.Estimator{
			WarmUp:                args.WarmUp.Duration,
			ListInFlightEvictions: reports.ListInFlightEvictions,
			ListIncomingEvictions: reports.ListIncomingEvictions,
			Profiles:              reports,
		},
	}
	plugin.nodes.initializeMaps()
	return plugin, errors.Join(
		reports.AddReportHandler(plugin.handleReportChange),
		reports.AddProfileHandler(plugin.nodes.invalidateProfile),
		reports.AddDestinationHandler(plugin.nodes.invalidate))
}

// Name implements fwk.Plugin.
func (*Plugin) Name() string { return Name }

// Args returns the plugin's args with their defaults.
func (p *Plugin) Args() config.SwapScoreArgs { return p.args }

// appliesTo reports whether the pod's QoS class is in qosClasses.
func (p *Plugin) appliesTo(pod *corev1.Pod) bool {
	return slices.Contains(p.args.QOSClasses, config.QOSClass(qos.GetPodQOS(pod)))
}

// preScoreState holds the pod's inputs to both plugins' Score functions.
type preScoreState struct {
	plugin *Plugin
	now    time.Time
	demand estimate.Demand
}

func (s *preScoreState) Clone() fwk.StateData { return s }

// getPreScoreState returns nil if SwapScore's PreScore skipped the pod or is disabled.
func getPreScoreState(cycleState fwk.CycleState) *preScoreState {
	data, _ := cycleState.Read(Name)
	state, _ := data.(*preScoreState)
	return state
}

// PreScore implements fwk.PreScorePlugin.
func (p *Plugin) PreScore(_ context.Context, cycleState fwk.CycleState, pod *corev1.Pod, _ []fwk.NodeInfo) *fwk.Status {
	state := &preScoreState{plugin: p, now: p.reports.Now(), demand: p.estimator.GetDemand(pod)}
	switch {
	case state.demand.Eviction != nil:
		scoredPods.WithLabelValues(resultReplacement).Inc()
	case !p.appliesTo(pod):
		scoredPods.WithLabelValues(resultOtherClass).Inc()
		return fwk.NewStatus(fwk.Skip)
	case !p.validity.hasValidReport(p.reports, state.now):
		scoredPods.WithLabelValues(resultNoReports).Inc()
		return fwk.NewStatus(fwk.Skip)
	default:
		scoredPods.WithLabelValues(resultScored).Inc()
	}
	cycleState.Write(Name, state)
	return nil
}

// Score implements fwk.ScorePlugin.
func (p *Plugin) Score(_ context.Context, cycleState fwk.CycleState, _ *corev1.Pod, node fwk.NodeInfo) (int64, *fwk.Status) {
	state := getPreScoreState(cycleState)
	if state == nil {
		return 0, nil
	}
	return p.getEntry(node, state.now).Score(&state.demand).Points, nil
}

// ScoreExtensions implements fwk.ScorePlugin. Rank scores are absolute, so they are not normalized.
func (*Plugin) ScoreExtensions() fwk.ScoreExtensions { return nil }

// SignPod implements fwk.SignPlugin for both plugins. Without it the scheduler
// would stop reusing scores across equivalent pods for the whole profile.
func (p *Plugin) SignPod(_ context.Context, pod *corev1.Pod) ([]fwk.SignFragment, *fwk.Status) {
	demand := p.estimator.GetDemand(pod)
	if demand.Eviction != nil {
		return nil, fwk.NewStatus(fwk.Unschedulable, "the replacement of an evicted pod is not signable")
	}
	if !p.appliesTo(pod) {
		return nil, nil
	}
	// The formatted demand includes its unexported fields, on which scores depend too.
	fragments := []fwk.SignFragment{{Key: "swapsched.io/demand", Value: fmt.Sprint(demand)}}
	if controller := metav1.GetControllerOfNoCopy(pod); controller != nil {
		fragments = append(fragments, fwk.SignFragment{Key: "swapsched.io/controller", Value: controller.UID})
	}
	return fragments, nil
}
