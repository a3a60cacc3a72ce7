// Package docs tests that the reference tables in the documentation match the code.
package docs

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/component-base/metrics"

	"github.com/swapsched/swapsched/internal/agent"
	"github.com/swapsched/swapsched/internal/cli/doctor"
	"github.com/swapsched/swapsched/internal/profile"
	"github.com/swapsched/swapsched/pkg/apis/config"
	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
	"github.com/swapsched/swapsched/pkg/descheduler"
	"github.com/swapsched/swapsched/pkg/descheduler/filter"
	"github.com/swapsched/swapsched/pkg/plugins/swapscore"
)

var (
	// tableRowPattern captures a row's first cell, which must be a code span, and a code span at the start of its second cell.
	tableRowPattern = regexp.MustCompile("(?m)^\\| `([^`]+)` \\|(?: `([^`]+)`)?")
	alertPattern    = regexp.MustCompile(`alert: (\w+)`)
)

func readFile(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// parseTable maps the first capture of tableRowPattern to the second, for the rows after start.
// If start is a heading, the rows end at the next level-2 heading, and otherwise at the next blank line.
func parseTable(t *testing.T, path, start string) map[string]string {
	t.Helper()
	end := "\n\n"
	if strings.HasPrefix(start, "## ") {
		end = "\n## "
	}
	_, section, _ := strings.Cut(readFile(t, path), start)
	section, _, _ = strings.Cut(section, end)
	rows := map[string]string{}
	for _, match := range tableRowPattern.FindAllStringSubmatch(section, -1) {
		rows[match[1]] = match[2]
	}
	return rows
}

func listKeys[K ~string](set map[K]struct{}) (keys []string) {
	for key := range set {
		keys = append(keys, string(key))
	}
	return keys
}

func listMetricNames(collectors []metrics.Registerable) (names []string) {
	for _, collector := range collectors {
		names = append(names, collector.FQName())
	}
	return names
}

func listOptOutKeys() (keys []string) {
	for _, optOut := range filter.OptOuts {
		keys = append(keys, optOut.Key)
	}
	return keys
}

func listAlertNames(t *testing.T) (names []string) {
	t.Helper()
	rules := readFile(t, "../manifests/components/monitoring/alerts.yaml")
	for _, match := range alertPattern.FindAllStringSubmatch(rules, -1) {
		names = append(names, match[1])
	}
	return names
}

func TestReferenceTables_MatchExportedLists(t *testing.T) {
	cases := []struct {
		name        string
		path, start string
		expected    []string
	}{
		{name: "DecisionReasons", path: "eviction.md", start: "## Reasons", expected: listKeys(v1alpha1.Reasons)},
		{name: "Outcomes", path: "eviction.md", start: "| Outcome", expected: listKeys(v1alpha1.Outcomes)},
		{name: "OptOutAnnotations", path: "eviction.md", start: "| Annotation", expected: listOptOutKeys()},
		{name: "AgentMetrics", path: "metrics.md", start: "## The agent", expected: listMetricNames(agent.MetricCollectors)},
		{name: "PluginMetrics", path: "metrics.md", start: "## The plugin", expected: swapscore.MetricNames},
		{name: "DeschedulerMetrics", path: "metrics.md", start: "## The descheduler", expected: listMetricNames(descheduler.MetricCollectors)},
		{name: "ProfileMetrics", path: "metrics.md", start: "## The profile", expected: listMetricNames(profile.MetricCollectors)},
		{name: "Alerts", path: "metrics.md", start: "| Alert", expected: listAlertNames(t)},
		{name: "DoctorChecks", path: "cli.md", start: "| Check", expected: listKeys(doctor.CheckNames)},
		{name: "ReportReasons", path: "signal.md", start: "| Reason", expected: v1alpha1.ReportReasons},
	}
	for _, tc := range cases {
		t.Run(tc.name, func(t *testing.T) {
			if len(tc.expected) == 0 {
				t.Fatal("the list to compare with is empty, expected at least one name")
			}
			documented := slices.Sorted(maps.Keys(parseTable(t, tc.path, tc.start)))
			if diff := cmp.Diff(slices.Sorted(slices.Values(tc.expected)), documented); diff != "" {
				t.Errorf("%s, table after %q (-expected +documented):\n%s", tc.path, tc.start, diff)
			}
		})
	}
}

func TestConfigTables_ListEveryFieldWithItsDefault(t *testing.T) {
	checkConfigTable(t, "AgentConfiguration", config.DefaultAgent(), config.LoadAgent)
	checkConfigTable(t, "DeschedulerConfiguration", config.DefaultDescheduler(), config.DefaultDescheduler().Load)
	checkConfigTable(t, "SwapScoreArgs", config.DefaultSwapScoreArgs(), func(path string) (config.SwapScoreArgs, error) {
		return config.DecodeSwapScoreArgs([]byte(readFile(t, path)))
	})
}

// checkConfigTable checks that loading each documented default of kind returns defaults, and that every field is documented.
func checkConfigTable[T any](t *testing.T, kind string, defaults T, loadConfig func(path string) (T, error)) {
	t.Helper()
	documentedDefaults := parseTable(t, "config.md", "## "+kind)
	for fieldPath, value := range documentedDefaults {
		actual, err := loadConfig(writeConfigFile(t, kind, fieldPath, value))
		if diff := cmp.Diff(defaults, actual); err != nil || diff != "" {
			t.Errorf("%s with %s=%s: error %v, config (-default +actual):\n%s", kind, fieldPath, value, err, diff)
		}
	}
	data, err := json.Marshal(defaults)
	if err != nil {
		t.Fatal(err)
	}
	for _, fieldPath := range listJSONFieldPaths(data, "") {
		_, isDocumented := documentedDefaults[fieldPath]
		if !isDocumented && fieldPath != "kind" && fieldPath != "apiVersion" {
			t.Errorf("field %s of %s is not documented in config.md", fieldPath, kind)
		}
	}
}

// writeConfigFile writes a config of kind that sets only the dot-separated fieldPath, and returns the file's path.
func writeConfigFile(t *testing.T, kind, fieldPath, value string) string {
	t.Helper()
	names := strings.Split(fieldPath, ".")
	for _, name := range slices.Backward(names[1:]) {
		value = fmt.Sprintf("{%s: %s}", name, value)
	}
	content := fmt.Appendf(nil, "{apiVersion: %s, kind: %s, %s: %s}", config.APIVersion, kind, names[0], value)
	path := filepath.Join(t.TempDir(), "config.yaml")
	err := os.WriteFile(path, content, 0o600)
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// listJSONFieldPaths returns the dot-separated paths of the leaf fields of value. prefix is the path of value, with a leading dot.
func listJSONFieldPaths(value json.RawMessage, prefix string) (paths []string) {
	var object map[string]json.RawMessage
	err := json.Unmarshal(value, &object)
	if err != nil || len(object) == 0 {
		return []string{prefix[1:]}
	}
	for name, fieldValue := range object {
		paths = append(paths, listJSONFieldPaths(fieldValue, prefix+"."+name)...)
	}
	return paths
}

// jsonSchema is the subset of JSON Schema that defines field names.
type jsonSchema struct{ Properties map[string]jsonSchema }

// listFieldPaths is listJSONFieldPaths for a schema.
func (s jsonSchema) listFieldPaths(prefix string) (paths []string) {
	if len(s.Properties) == 0 {
		return []string{prefix[1:]}
	}
	for name, property := range s.Properties {
		paths = append(paths, property.listFieldPaths(prefix+"."+name)...)
	}
	return paths
}

func TestChartSchema_MatchesConfigTables(t *testing.T) {
	var schema jsonSchema
	err := json.Unmarshal([]byte(readFile(t, "../manifests/values.schema.json")), &schema)
	if err != nil {
		t.Fatal(err)
	}
	for component, kind := range map[string]string{"agent": "AgentConfiguration", "descheduler": "DeschedulerConfiguration"} {
		documented := slices.Sorted(maps.Keys(parseTable(t, "config.md", "## "+kind)))
		actual := schema.Properties[component].Properties["config"].listFieldPaths("")
		slices.Sort(actual)
		if diff := cmp.Diff(documented, actual); diff != "" {
			t.Errorf("%s.config in values.schema.json (-documented +actual):\n%s", component, diff)
		}
	}
}
