// Package placement is a simulation. It runs the real plugins, estimator and profile controller in the scheduler's
// framework, in virtual time, on modelled nodes and workloads. docs/performance.md describes it.
package placement

import (
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"testing"
	"time"
)

var (
	seed       = flag.Uint64("seed", 1, "The seed of the workloads and of the choice between equal nodes.")
	nodeCount  = flag.Int("nodes", 20, "The number of nodes.")
	outputPath = flag.String("output", "", "The JSON file for the results.")
)

type summary struct {
	Seed                uint64            `json:"seed"`
	Nodes               int               `json:"nodes"`
	Workloads           int               `json:"workloads"`
	OvercommitVsDefault float64           `json:"overcommitVsDefault"`
	OvercommitVsUsage   float64           `json:"overcommitVsUsage"`
	Contenders          map[string]result `json:"contenders"`
}

func TestPlacement_LessOvercommitThanPeers(t *testing.T) {
	s := newScenario(*seed, *nodeCount, 24*time.Hour)
	results := map[string]result{
		"default":   runScenario(t, s, configureDefault),
		"usage":     runScenario(t, s, configureUsage),
		"swapsched": runScenario(t, s, configureSwapsched),
	}
	getRelativeOvercommit := func(peer string) float64 {
		return float64(results["swapsched"].OvercommittedNodeMinutes) / float64(max(1, results[peer].OvercommittedNodeMinutes))
	}
	total := summary{
		Seed:                *seed,
		Nodes:               *nodeCount,
		Workloads:           len(s.workloads),
		OvercommitVsDefault: getRelativeOvercommit("default"),
		OvercommitVsUsage:   getRelativeOvercommit("usage"),
		Contenders:          results,
	}
	data, err := json.MarshalIndent(total, "", "  ")
	checkError(t, err)
	t.Logf("%s", data)
	if *outputPath != "" {
		checkError(t, os.MkdirAll(filepath.Dir(*outputPath), 0o755))
		checkError(t, os.WriteFile(*outputPath, append(data, '\n'), 0o644))
	}
	if total.OvercommitVsDefault >= 1 || total.OvercommitVsUsage >= 1 {
		t.Errorf("overcommit is %.2f of kube-scheduler's and %.2f of scoring by usage, expected both below 1",
			total.OvercommitVsDefault, total.OvercommitVsUsage)
	}
}
