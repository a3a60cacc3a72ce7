package descheduler

import (
	"sync"

	"k8s.io/component-base/metrics"
	"k8s.io/component-base/metrics/legacyregistry"

	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
	"github.com/swapsched/swapsched/pkg/descheduler/eviction"
)

var (
	skippedPods = metrics.NewGaugeVec(&metrics.GaugeOpts{
		Subsystem: eviction.MetricSubsystem,
		Name:      "staying_pods",
		Help:      "Thrashing and LimitBound pods that the last run did not evict, by reason.",
	}, []string{"reason"})
	breakerOpen = metrics.NewGauge(&metrics.GaugeOpts{
		Subsystem: eviction.MetricSubsystem,
		Name:      "breaker_open",
		Help:      "1 while the circuit breaker blocks all evictions.",
	})
	runsTotal = metrics.NewCounterVec(&metrics.CounterOpts{
		Subsystem: eviction.MetricSubsystem,
		Name:      "passes_total",
		Help:      "Descheduler runs, by result: ok, error or panic.",
	}, []string{"result"})

	// MetricCollectors lists the metrics that New registers.
	MetricCollectors = append([]metrics.Registerable{skippedPods, breakerOpen, runsTotal}, eviction.MetricCollectors...)

	registerMetrics = sync.OnceFunc(func() {
		legacyregistry.MustRegister(MetricCollectors...)
		eviction.InitializeMetrics()
	})
)

// skipCounts holds every reason that has occurred, so that its series returns to 0 instead of disappearing.
type skipCounts map[v1alpha1.Reason]int

func (counts skipCounts) updateGauge(decisions []decision) {
	for reason := range counts {
		counts[reason] = 0
	}
	for _, decision := range decisions {
		if decision.skip != nil && !decision.IsNeighbor() {
			counts[decision.skip.Code]++
		}
	}
	for reason, count := range counts {
		skippedPods.WithLabelValues(string(reason)).Set(float64(count))
	}
}

func setBreakerGauge(isOpen bool) {
	value := 0.0
	if isOpen {
		value = 1
	}
	breakerOpen.Set(value)
}
