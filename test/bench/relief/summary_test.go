package relief

import (
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/swapsched/swapsched/test/bench"
)

func TestBuildPrimaryMetrics_ComparesEqualSeedsAndOmitsMissingRuns(t *testing.T) {
	runs := results{
		{Scenario: "burst", Contender: swapScheduler, Seed: 1, SlowCount: 10},
		{Scenario: "burst", Contender: kubeScheduler, Seed: 1, SlowCount: 100},
		{Scenario: "growth", Contender: swapScheduler, Seed: 1, SlowCount: 10},
		{Scenario: "growth", Contender: kubeScheduler, Seed: 1, SlowCount: 100},
		{Scenario: "growth", Contender: swapScheduler, Seed: 2, SlowCount: 60},
		{Scenario: "growth", Contender: kubeScheduler, Seed: 2, SlowCount: 200},
		{Scenario: "growth", Contender: swapScheduler, Seed: 3, SlowCount: 900},
		{Scenario: "burst", Contender: defaultPeer, Seed: 1, SlowCount: 40},
		{Scenario: "burst", Contender: tunedPeer, Seed: 1, SlowCount: 1},
	}
	actual := map[string]string{}
	for _, metric := range runs.buildPrimaryMetrics() {
		if metric.Value != nil {
			actual[metric.Name] = fmt.Sprintf("value=%v runs=%d met=%t", *metric.Value, metric.Runs, *metric.Met)
		}
	}
	expected := map[string]string{"slowVsStock": "value=0.2 runs=2 met=false"}
	if diff := cmp.Diff(expected, actual); diff != "" {
		t.Errorf("metrics differ (-expected +actual):\n%s", diff)
	}
}

func TestBootTimeMismatch_ExcludesRunOnlyFromRatios(t *testing.T) {
	runs := results{
		{Scenario: "density", Contender: swapScheduler, Seed: 1, BootSeconds: 50, AvailablePodCount: 10, EvictionCount: 1},
		{Scenario: "density", Contender: kubeScheduler, Seed: 1, BootSeconds: 20, AvailablePodCount: 20},
		{Scenario: "density", Contender: swapScheduler, Seed: 2, BootSeconds: 20, AvailablePodCount: 20},
		{Scenario: "density", Contender: kubeScheduler, Seed: 2, BootSeconds: 50, AvailablePodCount: 10},
		{Scenario: "density", Contender: swapScheduler, Seed: 3, BootSeconds: 50, AvailablePodCount: 12},
		{Scenario: "density", Contender: kubeScheduler, Seed: 3, BootSeconds: 60, AvailablePodCount: 10},
		{Scenario: "density", Contender: noSwap, Seed: 3, BootSeconds: 20, AvailablePodCount: 5},
	}
	if diff := cmp.Diff([]float64{1.2}, runs.calculateRatios(getAvailablePodCount, kubeScheduler, "density")); diff != "" {
		t.Errorf("ratios differ (-expected +actual):\n%s", diff)
	}
	metrics := runs.buildPrimaryMetrics()
	index := slices.IndexFunc(metrics, func(metric bench.Metric) bool { return metric.Name == "needlessEvictions" })
	if actual := *metrics[index].Value; actual != 1 {
		t.Errorf("needlessEvictions is %v, expected 1", actual)
	}
}
