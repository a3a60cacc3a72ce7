package app

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	apiversion "k8s.io/apimachinery/pkg/version"
	configv1 "k8s.io/kube-scheduler/config/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/yaml"
)

func parseConfig(t *testing.T, text string) *configv1.KubeSchedulerConfiguration {
	t.Helper()
	cfg := &configv1.KubeSchedulerConfiguration{}
	if err := yaml.UnmarshalStrict([]byte(text), cfg); err != nil {
		t.Fatal(err)
	}
	return cfg
}

func TestSetDefaults_Names(t *testing.T) {
	for text, expected := range map[string]string{
		`{}`: "own/swap-scheduler swap-scheduler",
		`{leaderElection: {resourceName: lease}, profiles: [{schedulerName: a}, {schedulerName: b}]}`: "own/lease a b",
	} {
		cfg := parseConfig(t, text)
		setDefaults(cfg, "own")
		actual := cfg.LeaderElection.ResourceNamespace + "/" + cfg.LeaderElection.ResourceName
		for _, profile := range cfg.Profiles {
			actual += " " + *profile.SchedulerName
			if !containsPlugin(profile.Plugins.MultiPoint.Enabled, "SwapScore") {
				t.Errorf("%s: profile %s lacks SwapScore", text, *profile.SchedulerName)
			}
		}
		if actual != expected {
			t.Errorf("%s: got %s, expected %s", text, actual, expected)
		}
	}
}

func TestEnableSwapScore(t *testing.T) {
	const both = "multiPoint:SwapScore*40 multiPoint:SwapScoreTieBreak*1"
	for text, expected := range map[string]string{
		`{}`: both,
		`{multiPoint: {enabled: [{name: SwapScore}]}}`:            both,
		`{multiPoint: {enabled: [{name: SwapScore, weight: 5}]}}`: "multiPoint:SwapScore*5 multiPoint:SwapScoreTieBreak*1",
		`{multiPoint: {disabled: [{name: "*"}]}}`:                 both,
		`{multiPoint: {disabled: [{name: SwapScore}]}}`:           "",
		`{multiPoint: {disabled: [{name: SwapScoreTieBreak}]}}`:   "multiPoint:SwapScore*40",
		`{score: {enabled: [{name: SwapScore}]}}`:                 both + " score:SwapScore*40",
		`{score: {disabled: [{name: SwapScore}]}}`:                "multiPoint:SwapScore*40",
		`{score: {disabled: [{name: "*"}]}}`:                      both + " score:SwapScore*40 score:SwapScoreTieBreak*1",
		`{score: {disabled: [{name: "*"}, {name: SwapScore}]}}`:   "multiPoint:SwapScore*40",
		`{preScore: {disabled: [{name: "*"}]}}`:                   both + " preScore:SwapScore*0",
	} {
		plugins := parseConfig(t, "{profiles: [{plugins: "+text+"}]}").Profiles[0].Plugins
		// The output of --write-config-to is defaulted a second time.
		enableSwapScore(plugins)
		enableSwapScore(plugins)
		actual := slices.Concat(
			formatPlugins("multiPoint", plugins.MultiPoint), formatPlugins("preScore", plugins.PreScore), formatPlugins("score", plugins.Score))
		if strings.Join(actual, " ") != expected {
			t.Errorf("%s: got %v, expected %s", text, actual, expected)
		}
	}
}

func formatPlugins(extensionPoint string, set configv1.PluginSet) (formatted []string) {
	for _, plugin := range set.Enabled {
		formatted = append(formatted, fmt.Sprintf("%s:%s*%d", extensionPoint, plugin.Name, ptr.Deref(plugin.Weight, 0)))
	}
	return formatted
}

func TestSetLeaseTimeouts(t *testing.T) {
	for text, expected := range map[string]string{
		`{}`:                                     "40s 30s",
		`{leaderElection: {leaseDuration: 20s}}`: "20s 0s",
		`{leaderElection: {renewDeadline: 5s}}`:  "0s 5s",
	} {
		election := &parseConfig(t, text).LeaderElection
		setLeaseTimeouts(election)
		if actual := fmt.Sprint(election.LeaseDuration.Duration, election.RenewDeadline.Duration); actual != expected {
			t.Errorf("%s: got %s, expected %s", text, actual, expected)
		}
	}
}

func TestGetEmulatedVersion(t *testing.T) {
	for info, expected := range map[apiversion.Info]string{
		{GitVersion: "v1.34.1-gke.1341000"}:                                "1.34",
		{GitVersion: "v1.36.2+k3s1"}:                                       "1.36",
		{GitVersion: "v1.38.0"}:                                            "1.37",
		{GitVersion: "v1.37.2", EmulationMajor: "1", EmulationMinor: "35"}: "1.35",
		{GitVersion: "v1.33.9"}: "the API server is Kubernetes 1.33, " +
			"and this build supports 1.34 to 1.37",
	} {
		emulated, err := getEmulatedVersion(&info)
		actual := fmt.Sprint(err)
		if err == nil {
			actual = emulated.String()
		}
		if actual != expected {
			t.Errorf("%s: got %s, expected %s", info.GitVersion, actual, expected)
		}
	}
}
