package cadvisor

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
)

// field is the index of one value of a cgroup. Fields below counterFieldCount are counters, and the others are
// gauges.
type field int

const (
	anonRefaults field = iota
	fileRefaults
	majorFaults
	reclaimed
	limitHits
	memoryStall
	ioStall
	diskBytes
	counterFieldCount

	usageBytes = iota - 1
	activeFileBytes
	inactiveFileBytes
	anonBytes
	swapBytes
	limitBytes
	ramBytes
	swapTotalBytes
	fieldCount
)

// labelSelector maps a label name to its allowed values.
type labelSelector map[string][]string

// fieldMapping selects the series of a metric family that are summed into field.
type fieldMapping struct {
	field    field
	selector labelSelector
}

var (
	majorFaultSelector = labelSelector{"failure_type": {"pgmajfault"}, "scope": {"hierarchy"}}
	readWriteSelector  = labelSelector{"operation": {"Read", "Write"}}
)

// metricFamilies lists the metric families that the agent uses, by name.
var metricFamilies = map[string]fieldMapping{
	"container_memory_workingset_refault_anon_total":  {field: anonRefaults},
	"container_memory_workingset_refault_file_total":  {field: fileRefaults},
	"container_memory_failures_total":                 {field: majorFaults, selector: majorFaultSelector},
	"container_memory_pgsteal_total":                  {field: reclaimed},
	"container_memory_events_max_total":               {field: limitHits},
	"container_memory_events_high_total":              {field: limitHits},
	"container_pressure_memory_waiting_seconds_total": {field: memoryStall},
	"container_pressure_io_waiting_seconds_total":     {field: ioStall},
	"container_blkio_device_usage_total":              {field: diskBytes, selector: readWriteSelector},
	"container_memory_usage_bytes":                    {field: usageBytes},
	"container_memory_total_active_file_bytes":        {field: activeFileBytes},
	"container_memory_total_inactive_file_bytes":      {field: inactiveFileBytes},
	"container_memory_rss":                            {field: anonBytes},
	"container_memory_swap":                           {field: swapBytes},
	"container_spec_memory_limit_bytes":               {field: limitBytes},
	"machine_memory_bytes":                            {field: ramBytes},
	"machine_swap_bytes":                              {field: swapTotalBytes},
}

// maxValue is 1 PiB, the maximum size that a report may contain.
const maxValue = 1 << 50

// cgroupStats is cAdvisor's latest sample of one cgroup.
type cgroupStats struct {
	timestamp time.Time
	values    [fieldCount]float64
	present   [fieldCount]bool
	// outOfRange is true if a value is negative, NaN or above maxValue.
	// cAdvisor calculates swap usage by a subtraction that can underflow.
	outOfRange bool
}

// Scrape is a parsed response of /metrics/cadvisor.
type Scrape struct {
	// cgroups is keyed by cgroup path. The machine-level metrics have the key "".
	cgroups map[string]*cgroupStats
}

// ParseMetrics decodes a response in the given Prometheus exposition format.
func ParseMetrics(r io.Reader, format expfmt.Format) (*Scrape, error) {
	scrape := &Scrape{cgroups: map[string]*cgroupStats{}}
	decoder := expfmt.NewDecoder(r, format)
	for {
		var family dto.MetricFamily
		err := decoder.Decode(&family)
		if errors.Is(err, io.EOF) {
			return scrape, nil
		}
		if err != nil {
			return nil, fmt.Errorf("decoding the kubelet's metrics: %w", err)
		}
		if mapping, ok := metricFamilies[family.GetName()]; ok {
			for _, series := range family.GetMetric() {
				scrape.addSeries(series, mapping)
			}
		}
	}
}

// addSeries adds the value of series to the cgroup in its id label, unless mapping.selector excludes it.
func (s *Scrape) addSeries(series *dto.Metric, mapping fieldMapping) {
	var id string
	for _, label := range series.GetLabel() {
		allowedValues, restricted := mapping.selector[label.GetName()]
		if restricted && !slices.Contains(allowedValues, label.GetValue()) {
			return
		}
		if label.GetName() == "id" {
			id = label.GetValue()
		}
	}
	if s.cgroups[id] == nil {
		s.cgroups[id] = &cgroupStats{}
	}
	stats := s.cgroups[id]
	value := series.GetCounter().GetValue() + series.GetGauge().GetValue()
	stats.values[mapping.field] += value
	stats.present[mapping.field] = true
	inRange := value >= 0 && (stats.values[mapping.field] <= maxValue || mapping.field == diskBytes)
	if !inRange {
		stats.outOfRange = true
	}
	if mapping.field == anonRefaults && series.TimestampMs != nil {
		stats.timestamp = time.UnixMilli(series.GetTimestampMs())
	}
}

// isComplete reports whether s has a timestamp and all fields that do not depend on the kernel's configuration.
func (s *cgroupStats) isComplete() bool {
	requiredFields := []field{fileRefaults, majorFaults, reclaimed, usageBytes, swapBytes}
	return s != nil && !s.timestamp.IsZero() && !slices.ContainsFunc(requiredFields, func(f field) bool { return !s.present[f] })
}

// calculateUsedBytes returns the memory usage without the page cache.
func (s *cgroupStats) calculateUsedBytes() int64 {
	return int64(max(0, s.values[usageBytes]-s.values[activeFileBytes]-s.values[inactiveFileBytes]))
}
