package scale

import (
	"maps"
	"slices"

	"github.com/swapsched/swapsched/test/bench"
)

// measurements maps a metric name to its samples, in the order in which they were taken.
type measurements map[string][]float64

func (m measurements) addSample(name string, value float64) { m[name] = append(m[name], value) }

// buildRatioMetrics divides swapScheduler's samples of measurement by baseline's, round by round.
// It returns the median ratios of the 5000-empty and 5000-filled scenarios in ascending order.
func (m measurements) buildRatioMetrics(name, baseline, measurement string) (lower, higher bench.Metric) {
	buildMetric := func(scenario string) bench.Metric {
		swapSchedulerSamples := m[scenario+"/"+swapScheduler+"/"+measurement]
		baselineSamples := m[scenario+"/"+baseline+"/"+measurement]
		var ratios []float64
		for round := range min(len(swapSchedulerSamples), len(baselineSamples)) {
			ratios = append(ratios, swapSchedulerSamples[round]/baselineSamples[round])
		}
		return bench.NewMedianMetric(name, ratios...)
	}
	return bench.SortMetrics(buildMetric("5000-empty"), buildMetric("5000-filled"))
}

// buildPrimaryMetrics returns the top-level metrics of the report, with their targets.
func (m measurements) buildPrimaryMetrics() []bench.Metric {
	throughputVsKubeScheduler, _ := m.buildRatioMetrics("throughputVsStock", kubeScheduler, "podsPerSecond")
	throughputVsTrimaran, _ := m.buildRatioMetrics("throughputVsTrimaran", trimaran, "podsPerSecond")
	_, memoryVsKubeScheduler := m.buildRatioMetrics("memoryVsStock", kubeScheduler, "peakMiB")
	return []bench.Metric{
		throughputVsKubeScheduler.WithMinTarget(0.97),
		throughputVsTrimaran.WithMinTarget(1.5),
		memoryVsKubeScheduler.WithMaxTarget(1.2),
		bench.NewMedianMetric("calmWritesPerSecond", m["writes/calmPerSecond"]...).WithMaxTarget(40),
		bench.NewMedianMetric("agentMillicores", m["agent/calm-250/millicores"]...).WithMaxTarget(10),
		bench.NewMedianMetric("agentMiB", m["agent/calm-250/peakMiB"]...).WithMaxTarget(25),
	}
}

// buildDetailMetrics returns the median of each entry of m, sorted by name.
func (m measurements) buildDetailMetrics() (metrics []bench.Metric) {
	for _, name := range slices.Sorted(maps.Keys(m)) {
		metrics = append(metrics, bench.NewMedianMetric(name, m[name]...))
	}
	return metrics
}
