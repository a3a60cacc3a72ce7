package config_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/swapsched/swapsched/pkg/apis/config"
)

const (
	agentHeader       = "apiVersion: config.swapsched.io/v1alpha1\nkind: AgentConfiguration\n"
	deschedulerHeader = "apiVersion: config.swapsched.io/v1alpha1\nkind: DeschedulerConfiguration\n"
)

func writeFile(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "config.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestLoad_ShippedFilesEqualDefaults(t *testing.T) {
	agent, agentErr := config.LoadAgent("../../../manifests/config/agent.yaml")
	descheduler, err := config.DefaultDescheduler().Load("../../../manifests/config/descheduler.yaml")
	diff := cmp.Diff(config.DefaultAgent(), agent) + cmp.Diff(config.DefaultDescheduler(), descheduler)
	if agentErr != nil || err != nil || diff != "" {
		t.Error(agentErr, err, diff)
	}
}

func TestLoad_EquivalentEncodings(t *testing.T) {
	expected := config.DefaultDescheduler()
	expected.Mode = config.DryRun
	expected.Settle.Duration = 90 * time.Second
	expected.MinPodAge.Duration = 0
	expected.Budgets.Node = 2
	clean := deschedulerHeader + "mode: DryRun\nsettle: 90s\nminPodAge: 0s\nbudgets:\n  node: 2\n"
	for name, text := range map[string]string{
		"clean":            clean,
		"CRLF":             strings.ReplaceAll(clean, "\n", "\r\n"),
		"a BOM":            "\uFEFF" + clean,
		"document markers": "# A header.\n---\n" + clean + "---\n# A footer.\n",
		"other units":      strings.NewReplacer("90s", "1.5m", " 0s", " 0").Replace(clean),
		"empty fields":     clean + "observe:\nbackOff:\n",
		"JSON": `{"apiVersion": "config.swapsched.io/v1alpha1", "kind": "DeschedulerConfiguration",
			"mode": "DryRun", "settle": "1m30s", "minPodAge": "0s", "budgets": {"node": 2}}`,
	} {
		actual, err := config.DefaultDescheduler().Load(writeFile(t, text))
		if diff := cmp.Diff(expected, actual); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestLoad_ReportsEveryErrorWithFieldPath(t *testing.T) {
	path := writeFile(t, deschedulerHeader+"mode: evict\nsettle: 30\nObserve: 1m\n"+
		"budgets:\n  nodes: 1\n  owner: 0\n  cluster: many\n  inFlight: 1.5\npodSelector:\n  matchLabels: {'a b': c}\n")
	_, err := config.DefaultDescheduler().Load(path)
	for _, expected := range []string{
		path, `mode: Unsupported value: "evict"`, `settle: Invalid value: "30": must be a duration with a unit`,
		`unknown field "Observe"`, `unknown field "budgets.nodes"`,
		`budgets.owner: Invalid value: "0"`, `budgets.cluster: Invalid value: "many": must be of type int64, not string`,
		`budgets.inFlight: Invalid value: "1.5"`, "podSelector.matchLabels",
	} {
		if err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("no %q in:\n%v", expected, err)
		}
	}
}

func TestLoadAgent_InvalidFileErrorNamesCause(t *testing.T) {
	aliases := "a: &a " + strings.Repeat("x", 1<<19) + "\nb: [" + strings.Repeat("*a,", 900) + "]\n"
	for expected, text := range map[string]string{
		`apiVersion: Unsupported value: ""`:                   "window: 30s\n",
		`kind: Unsupported value: "DeschedulerConfiguration"`: deschedulerHeader,
		`kind: Unsupported value: ""`:                         "",
		`"window" already set`:                                agentHeader + "window: 30s\nwindow: 1m\n",
		"line 4: a second YAML document":                      agentHeader + "---\nwindow: 1m\n",
		"a tab character":                                     agentHeader + "\twindow: 1m\n",
		"minRefaultsPerSecond: Invalid":                       agentHeader + "refaultsPerSecond: 1\n",
		"line 3: 0300 has a leading zero":                     agentHeader + "refaultsPerSecond: 0300\n",
		"168h for 7 days":                                     agentHeader + "heartbeat: 7d\n",
		"with its aliases expanded":                           agentHeader + aliases,
		"larger than 1 MiB":                                   agentHeader + strings.Repeat("#", 1<<20),
	} {
		if _, err := config.LoadAgent(writeFile(t, text)); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("got %v, expected %q", err, expected)
		}
	}
}

func TestDecodeSwapScoreArgs_OptionalTypeMetaAndStrictFields(t *testing.T) {
	expected := config.DefaultSwapScoreArgs()
	expected.QOSClasses = []config.QOSClass{config.BestEffort}
	actual, err := config.DecodeSwapScoreArgs([]byte(`{"qosClasses": ["BestEffort"]}`))
	if diff := cmp.Diff(expected, actual); err != nil || diff != "" {
		t.Error(err, diff)
	}
	_, err = config.DecodeSwapScoreArgs([]byte(`{"warmup": "1m", "qosClasses": ["Burstable", "burstable"]}`))
	if err == nil || !strings.Contains(err.Error(), `unknown field "warmup"`) || !strings.Contains(err.Error(), "qosClasses[1]") {
		t.Errorf("got %v", err)
	}
}
