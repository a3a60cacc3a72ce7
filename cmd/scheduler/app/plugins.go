package app

import (
	"cmp"
	"slices"

	configv1 "k8s.io/kube-scheduler/config/v1"

	"github.com/swapsched/swapsched/internal/scoring"
	"github.com/swapsched/swapsched/pkg/plugins/swapscore"
)

// allPlugins in a disabled list disables the multiPoint plugins at that extension point.
const allPlugins = "*"

// enableSwapScore enables SwapScore and SwapScoreTieBreak unless plugins disables SwapScore by name.
// An unset Weight defaults to scoring.Weight.
func enableSwapScore(plugins *configv1.Plugins) {
	if !containsPlugin(plugins.MultiPoint.Disabled, swapscore.Name) {
		addPlugin(&plugins.MultiPoint, configv1.Plugin{Name: swapscore.Name})
	}
	multiPoint := findPlugin(plugins.MultiPoint.Enabled, swapscore.Name)
	for _, plugin := range []*configv1.Plugin{multiPoint, findPlugin(plugins.Score.Enabled, swapscore.Name)} {
		if plugin != nil {
			plugin.Weight = cmp.Or(plugin.Weight, new(int32(scoring.Weight)))
		}
	}
	if multiPoint != nil {
		overrideWildcard(&plugins.PreScore, configv1.Plugin{Name: swapscore.Name})
		overrideWildcard(&plugins.Score, *multiPoint)
	}
	isScoring := containsPlugin(plugins.Score.Enabled, swapscore.Name) ||
		(multiPoint != nil && !containsPlugin(plugins.Score.Disabled, swapscore.Name))
	if isScoring {
		enableTieBreak(plugins)
	}
}

func enableTieBreak(plugins *configv1.Plugins) {
	if containsPlugin(slices.Concat(plugins.MultiPoint.Disabled, plugins.Score.Disabled), swapscore.TieBreakName) {
		return
	}
	addPlugin(&plugins.MultiPoint, configv1.Plugin{Name: swapscore.TieBreakName, Weight: new(int32(1))})
	overrideWildcard(&plugins.Score, *findPlugin(plugins.MultiPoint.Enabled, swapscore.TieBreakName))
}

// overrideWildcard enables a multiPoint plugin at an extension point that disables allPlugins, but not that plugin by name.
func overrideWildcard(set *configv1.PluginSet, plugin configv1.Plugin) {
	if containsPlugin(set.Disabled, allPlugins) && !containsPlugin(set.Disabled, plugin.Name) {
		addPlugin(set, plugin)
	}
}

// addPlugin appends plugin to set.Enabled unless that list already contains plugin.Name.
func addPlugin(set *configv1.PluginSet, plugin configv1.Plugin) {
	if !containsPlugin(set.Enabled, plugin.Name) {
		set.Enabled = append(set.Enabled, plugin)
	}
}

func containsPlugin(plugins []configv1.Plugin, name string) bool {
	return findPlugin(plugins, name) != nil
}

func findPlugin(plugins []configv1.Plugin, name string) *configv1.Plugin {
	index := slices.IndexFunc(plugins, func(plugin configv1.Plugin) bool { return plugin.Name == name })
	if index < 0 {
		return nil
	}
	return &plugins[index]
}
