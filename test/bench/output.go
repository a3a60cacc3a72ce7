package bench

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/swapsched/swapsched/test/framework/controlplane"
)

// GetOutputPath returns the absolute path of out/bench/name in the project root.
func GetOutputPath(name string) string {
	return filepath.Join(controlplane.GetProjectRoot(), "out", "bench", name)
}

// WriteReport prints the metrics as a table, and saves them as the JSON output file name. The file has
// the Value of each primary metric under its Name, and the list of all metrics under "figures".
func WriteReport(name string, primaryMetrics, detailMetrics []Metric) error {
	allMetrics := slices.Concat(detailMetrics, primaryMetrics)
	fmt.Printf("\n%s\n%s\n", formatTable(allMetrics), GetOutputPath(name))
	report := map[string]json.RawMessage{}
	var err error
	for _, metric := range primaryMetrics {
		report[metric.Name], err = json.Marshal(metric.Value)
		if err != nil {
			return err
		}
	}
	report["figures"], err = json.Marshal(allMetrics)
	if err != nil {
		return err
	}
	data, err := json.MarshalIndent(report, "", "  ")
	if err != nil {
		return err
	}
	return SaveOutput(name, data)
}

// SaveOutput atomically writes data to GetOutputPath(name).
func SaveOutput(name string, data []byte) error {
	path := GetOutputPath(name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	tempPath := path + ".new"
	if err := os.WriteFile(tempPath, data, 0o644); err != nil {
		return err
	}
	return os.Rename(tempPath, path)
}

// formatTable returns a table with a row for each of metrics that has a Value or a Target.
func formatTable(metrics []Metric) string {
	var table strings.Builder
	writer := tabwriter.NewWriter(&table, 0, 0, 2, ' ', 0)
	fmt.Fprintln(writer, "METRIC\tVALUE\tRANGE\tRUNS\tTARGET")
	for _, metric := range metrics {
		if metric.Met != nil && !*metric.Met {
			metric.Target += ": MISSED"
		}
		if metric.Value != nil {
			fmt.Fprintf(writer, "%s\t%v\t%v to %v\t%d\t%s\n", metric.Name, *metric.Value, metric.Min, metric.Max, metric.Runs, metric.Target)
		} else if metric.Target != "" {
			fmt.Fprintf(writer, "%s\tnot measured\t\t0\t%s\n", metric.Name, metric.Target)
		}
	}
	_ = writer.Flush() // Writing to a strings.Builder cannot fail.
	return table.String()
}
