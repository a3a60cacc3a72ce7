package agent

import (
	"math"
	"sync"

	"k8s.io/component-base/metrics"

	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
)

const metricsSubsystem = "swapsched_agent"

var (
	stateGauge = metrics.NewGaugeVec(&metrics.GaugeOpts{
		Subsystem: metricsSubsystem,
		Name:      "state",
		Help:      "1 for the node's current state, and 0 for the other states.",
	}, []string{"state"})
	podsGauge = metrics.NewGaugeVec(&metrics.GaugeOpts{
		Subsystem: metricsSubsystem,
		Name:      "pods",
		Help:      "Number of pods, by verdict.",
	}, []string{"verdict"})
	refaultRateGauge = metrics.NewGauge(&metrics.GaugeOpts{
		Subsystem: metricsSubsystem,
		Name:      "refaults_per_second",
		Help:      "Refault rate of all pods, in pages per second.",
	})
	stallRatioGauge = metrics.NewGauge(&metrics.GaugeOpts{
		Subsystem: metricsSubsystem,
		Name:      "stall_ratio",
		Help:      "Fraction of time for which pods are stalled on refaults.",
	})
	swapUsedGauge = metrics.NewGauge(&metrics.GaugeOpts{
		Subsystem: metricsSubsystem,
		Name:      "swap_used_bytes",
		Help:      "Swap usage of all pods in bytes, excluding the swap cache.",
	})
	freeMemoryGauge = metrics.NewGauge(&metrics.GaugeOpts{
		Subsystem: metricsSubsystem,
		Name:      "free_bytes",
		Help:      "RAM in bytes that pods can allocate without swapping.",
	})
	writesCounter = metrics.NewCounterVec(&metrics.CounterOpts{
		Subsystem: metricsSubsystem,
		Name:      "writes_total",
		Help:      "Number of report writes, by result: ok or error.",
	}, []string{"result"})
)

// MetricCollectors lists all metrics of the agent.
var MetricCollectors = []metrics.Registerable{
	stateGauge, podsGauge, refaultRateGauge, stallRatioGauge, swapUsedGauge, freeMemoryGauge, writesCounter,
}

// MetricsRegistry is the registry in which Agent.Run registers MetricCollectors.
var MetricsRegistry = metrics.NewKubeRegistry()

var registerMetrics = sync.OnceFunc(func() { MetricsRegistry.MustRegister(MetricCollectors...) })

// recordReportMetrics sets all gauges from report.
func recordReportMetrics(report *v1alpha1.Report) {
	stateValues := map[v1alpha1.State]float64{v1alpha1.Calm: 0, v1alpha1.Pressured: 0, v1alpha1.Unknown: 0}
	stateValues[report.State] = 1
	for state, value := range stateValues {
		stateGauge.WithLabelValues(string(state)).Set(value)
	}
	podCounts := map[v1alpha1.Verdict]float64{v1alpha1.Refaulting: 0, v1alpha1.Thrashing: 0, v1alpha1.LimitBound: 0}
	for _, pod := range report.Pods {
		podCounts[pod.Verdict]++
	}
	for verdict, count := range podCounts {
		podsGauge.WithLabelValues(string(verdict)).Set(count)
	}
	recordMemoryMetrics(report)
}

// recordMemoryMetrics sets the gauges for report.Paging and report.Memory. An unknown value is NaN, not 0.
func recordMemoryMetrics(report *v1alpha1.Report) {
	if report.State == v1alpha1.Unknown {
		for _, gauge := range []*metrics.Gauge{refaultRateGauge, stallRatioGauge, swapUsedGauge, freeMemoryGauge} {
			gauge.Set(math.NaN())
		}
		return
	}
	refaultRateGauge.Set(float64(report.Paging.RefaultsPerSecond))
	swapUsedGauge.Set(float64(report.Memory.SwapUsedMiB.Bytes()))
	freeMemoryGauge.Set(float64(report.Memory.FreeMiB.Bytes()))
	stallRatio := math.NaN()
	if report.Paging.StallPercent != nil {
		stallRatio = float64(*report.Paging.StallPercent) / 100
	}
	stallRatioGauge.Set(stallRatio)
}

func recordWriteResult(err error) {
	result := "ok"
	if err != nil {
		result = "error"
	}
	writesCounter.WithLabelValues(result).Inc()
}
