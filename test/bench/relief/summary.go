package relief

import (
	"fmt"
	"slices"

	"github.com/swapsched/swapsched/test/bench"
)

// The contenders' names, as used in -contender and in saved results.
const (
	swapScheduler = "swapsched"
	kubeScheduler = "stock"
	defaultPeer   = "peer"
	tunedPeer     = "tuned-peer"
	// noSwap is kube-scheduler on nodes with swapBehavior NoSwap. It runs only in the density scenario.
	noSwap = "no-swap"
)

var contenderNames = []string{swapScheduler, kubeScheduler, defaultPeer, tunedPeer, noSwap}

type results []result

// valueFunc returns one measurement of a result, or nil if the run did not measure it.
type valueFunc func(result) *float64

func getSlowCount(r result) *float64         { return new(float64(r.SlowCount)) }
func getEvictionCount(r result) *float64     { return new(float64(r.EvictionCount)) }
func getAvailablePodCount(r result) *float64 { return new(float64(r.AvailablePodCount)) }
func getP99Milliseconds(r result) *float64   { return &r.P99Milliseconds }
func getBootSeconds(r result) *float64       { return &r.BootSeconds }
func getAvoidanceSeconds(r result) *float64  { return r.AvoidanceSeconds }
func getEvictionSeconds(r result) *float64   { return r.EvictionSeconds }

func (rs results) filterResults(matches func(result) bool) results {
	return slices.DeleteFunc(slices.Clone(rs), func(r result) bool { return !matches(r) })
}

// selectRuns returns the results of contender in any of scenarios.
func (rs results) selectRuns(contender string, scenarios ...string) results {
	return rs.filterResults(func(r result) bool { return r.Contender == contender && slices.Contains(scenarios, r.Scenario) })
}

// hasBootTimeMismatch reports whether r.BootSeconds differs by more than maxRatio from that of swapsched's run with
// the same scenario and seed, which indicates a change in the host's speed. Such a run is excluded only from ratios.
func (rs results) hasBootTimeMismatch(r result) bool {
	const maxRatio = 1.5
	return slices.ContainsFunc(rs.selectRuns(swapScheduler, r.Scenario), func(reference result) bool {
		return reference.Seed == r.Seed && max(reference.BootSeconds, r.BootSeconds) > maxRatio*min(reference.BootSeconds, r.BootSeconds)
	})
}

// collectValues returns getValue of each result, omitting nil values.
func (rs results) collectValues(getValue valueFunc) (values []float64) {
	for _, r := range rs {
		if value := getValue(r); value != nil {
			values = append(values, *value)
		}
	}
	return values
}

// sumBySeed returns the sum of getValue over contender's runs of scenarios, for each seed that has a run of every scenario.
func (rs results) sumBySeed(getValue valueFunc, contender string, scenarios ...string) map[int]float64 {
	sums := map[int]float64{}
	runs := rs.selectRuns(contender, scenarios...)
	for _, r := range runs {
		runsWithSeed := runs.filterResults(func(other result) bool { return other.Seed == r.Seed })
		if len(runsWithSeed) == len(scenarios) {
			sums[r.Seed] += *getValue(r)
		}
	}
	return sums
}

// calculateRatios returns, for each seed, swapsched's sum of getValue over scenarios divided by baseline's sum (at least 1).
func (rs results) calculateRatios(getValue valueFunc, baseline string, scenarios ...string) (ratios []float64) {
	comparableRuns := slices.DeleteFunc(slices.Clone(rs), rs.hasBootTimeMismatch)
	swapSchedulerSums := comparableRuns.sumBySeed(getValue, swapScheduler, scenarios...)
	for seed, baselineSum := range comparableRuns.sumBySeed(getValue, baseline, scenarios...) {
		if swapSchedulerSum, found := swapSchedulerSums[seed]; found {
			ratios = append(ratios, swapSchedulerSum/max(1, baselineSum))
		}
	}
	return ratios
}

// buildRatioMetric returns a Metric with the median of calculateRatios.
func (rs results) buildRatioMetric(name string, getValue valueFunc, baseline string, scenarios ...string) bench.Metric {
	return bench.NewMedianMetric(name, rs.calculateRatios(getValue, baseline, scenarios...)...)
}

// buildSlowRatioMetric returns the higher of the median SlowCount ratios of the burst and growth scenarios.
func (rs results) buildSlowRatioMetric(name, baseline string) bench.Metric {
	burst := rs.buildRatioMetric(name, getSlowCount, baseline, "burst")
	growth := rs.buildRatioMetric(name, getSlowCount, baseline, "growth")
	_, higher := bench.SortMetrics(burst, growth)
	return higher
}

// buildPrimaryMetrics returns the top-level metrics of the report, with their targets.
func (rs results) buildPrimaryMetrics() []bench.Metric {
	swapSchedulerRuns := rs.selectRuns(swapScheduler, scenarioNames...)
	unnecessaryEvictionCounts := rs.selectRuns(swapScheduler, "density", "limit").collectValues(getEvictionCount)
	return []bench.Metric{
		rs.buildSlowRatioMetric("slowVsStock", kubeScheduler).WithMaxTarget(0.15),
		rs.buildSlowRatioMetric("slowVsPeer", defaultPeer).WithMaxTarget(0.5),
		rs.buildRatioMetric("slowVsTunedPeer", getSlowCount, tunedPeer, scenarioNames...).WithMaxTarget(1),
		bench.NewMaxMetric("needlessEvictions", unnecessaryEvictionCounts...).WithMaxTarget(0),
		rs.buildRatioMetric("densityVsStock", getAvailablePodCount, kubeScheduler, "density").WithMinTarget(1),
		rs.buildRatioMetric("densityP99VsStock", getP99Milliseconds, kubeScheduler, "density").WithMaxTarget(1),
		rs.buildRatioMetric("densityVsNoSwap", getAvailablePodCount, noSwap, "density"),
		bench.NewMaxMetric("steerSeconds", swapSchedulerRuns.collectValues(getAvoidanceSeconds)...).WithMaxTarget(3),
		bench.NewMaxMetric("evictSeconds", swapSchedulerRuns.collectValues(getEvictionSeconds)...).WithMaxTarget(60),
	}
}

// buildDetailMetrics returns the median of each measurement, named scenario/contender/measurement.
func (rs results) buildDetailMetrics() (metrics []bench.Metric) {
	for _, scenario := range scenarioNames {
		for _, contender := range contenderNames {
			addMetric := func(name string, getValue valueFunc) {
				values := rs.selectRuns(contender, scenario).collectValues(getValue)
				if len(values) > 0 {
					metrics = append(metrics, bench.NewMedianMetric(fmt.Sprint(scenario, "/", contender, "/", name), values...))
				}
			}
			addMetric("bootSeconds", getBootSeconds)
			addMetric("slow", getSlowCount)
			addMetric("evictions", getEvictionCount)
			addMetric("steerSeconds", getAvoidanceSeconds)
			addMetric("evictSeconds", getEvictionSeconds)
			if scenario == "density" {
				addMetric("heldPods", getAvailablePodCount)
				addMetric("p99Milliseconds", getP99Milliseconds)
			}
		}
	}
	return metrics
}
