package profile

import (
	"sync"

	"k8s.io/component-base/metrics"
	"k8s.io/component-base/metrics/legacyregistry"
)

// The values of writesTotal's label "result".
const (
	resultOK       = "ok"
	resultConflict = "conflict"
	resultError    = "error"
)

var (
	writesTotal = metrics.NewCounterVec(&metrics.CounterOpts{
		Name: "swapsched_profile_writes_total",
		Help: "Writes of WorkloadMemoryProfiles, by result: ok, conflict or error.",
	}, []string{"result"})

	// MetricCollectors lists the metrics that New registers.
	MetricCollectors = []metrics.Registerable{writesTotal}

	registerMetrics = sync.OnceFunc(func() {
		legacyregistry.MustRegister(MetricCollectors...)
		for _, result := range []string{resultOK, resultConflict, resultError} {
			writesTotal.WithLabelValues(result)
		}
	})
)
