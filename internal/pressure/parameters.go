package pressure

import (
	"time"

	"github.com/swapsched/swapsched/pkg/apis/config"
	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
)

// Parameters holds every value that a verdict depends on. Users configure only
// Thresholds. The other fields exist so that a test can vary each of them.
type Parameters struct {
	config.Thresholds

	// ShortAverage is the period over which rates are averaged, so that one idle second does not change a verdict.
	ShortAverage time.Duration
	// ReclaimInterval is the longest expected time between two batches of reclaim during a shortage.
	ReclaimInterval time.Duration
	// FullRatio is the ratio of free to total RAM at or below which a node is memory-constrained.
	FullRatio float64
	// MaxReclaimStallPerPage bounds the memory stall that one refault can explain, unless the device is saturated.
	MaxReclaimStallPerPage time.Duration
	// ReadaheadStallRatio is the ratio of StallPercent below which readahead is not counted.
	ReadaheadStallRatio float64
	// LimitedRatio is the ratio of a pod's reads under its own limits from which the limits are the cause.
	LimitedRatio float64

	// EpisodeEndRatio is the ratio of the thresholds below which an episode ends.
	EpisodeEndRatio float64
	// EpisodeGracePeriod is the time below EpisodeEndRatio after which an episode ends. VerdictGracePeriod replaces it
	// for a pod with a persistent verdict.
	EpisodeGracePeriod, VerdictGracePeriod time.Duration
	// ResumePeriod is the time after VerdictGracePeriod in which a new episode is attributed to the same displacement.
	ResumePeriod time.Duration
	// SurgeFactor is the increase of the read rate that starts a new episode, unless a loss of memory explains it.
	SurgeFactor float64

	// DisplacementLookback is how long before an episode a loss of memory counts as its cause.
	DisplacementLookback time.Duration
	// DisplacementRatio of the footprint, or DisplacementBytes if less, is the minimum loss.
	DisplacementRatio, DisplacementBytes float64
	// RecentSwapRatio is the minimum ratio of recently lost to swapped bytes for a displacement.
	RecentSwapRatio float64
	// DecayHalfLife is the longest half-life of the refault intensity that counts as decay.
	DecayHalfLife time.Duration
	// SaturatedStallPercent is the stall from which the device, not the pod, determines the refault rate.
	SaturatedStallPercent float64

	// ColdMemoryLookback is the period over which the swap-out rate of cold memory is measured.
	ColdMemoryLookback time.Duration
	// ColdMemoryTimeout is the maximum episode duration for which cold memory vetoes a Thrashing verdict.
	ColdMemoryTimeout time.Duration
	// ColdMemoryCoverage is the ratio of a pod's deficit that cold memory must cover.
	ColdMemoryCoverage float64
	// DrainRatio is the decrease of swap for each byte read from which a pod is returning to RAM.
	DrainRatio float64

	// ActivePeriod is the longest period at which memory is read back and still counts as active.
	// It is also the duration from which an episode is no longer a single pass.
	ActivePeriod time.Duration
	// PassSwapRatio of its swap and PassFootprintRatio of its footprint are the minimum read volume of a pass.
	PassSwapRatio, PassFootprintRatio float64
	// RecurrenceCount passes within RecurrencePeriod are recurring.
	RecurrenceCount  float64
	RecurrencePeriod time.Duration
	// RecurrenceHoldFactor times the longest interval between passes is how long their verdict outlasts the last one.
	RecurrenceHoldFactor float64
	// MaxPassFootprints is the maximum read volume of a single pass, as a multiple of the footprint.
	MaxPassFootprints float64
	// SequentialPagesPerFault is the readahead yield from which a pod reads in address order.
	SequentialPagesPerFault float64
	// A sequential reader is in its first pass until it exceeds both SequentialPassFootprints, which allows
	// for unused readahead, and SequentialPassDuration, which allows for the phases of a garbage collection.
	SequentialPassFootprints float64
	SequentialPassDuration   time.Duration
}

// DefaultParameters returns the parameters that the agent uses with the given thresholds.
func DefaultParameters(thresholds config.Thresholds) Parameters {
	return Parameters{
		Thresholds: thresholds,

		ShortAverage:           5 * time.Second,
		ReclaimInterval:        10 * time.Second,
		FullRatio:              0.05,
		MaxReclaimStallPerPage: 10 * time.Millisecond,
		ReadaheadStallRatio:    0.5,
		LimitedRatio:           0.5,

		EpisodeEndRatio:    0.5,
		EpisodeGracePeriod: 5 * time.Second,
		VerdictGracePeriod: 10 * time.Second,
		ResumePeriod:       30 * time.Second,
		SurgeFactor:        3,

		DisplacementLookback:  10 * time.Second,
		DisplacementRatio:     0.1,
		DisplacementBytes:     256 * v1alpha1.MiB,
		RecentSwapRatio:       0.5,
		DecayHalfLife:         25 * time.Second,
		SaturatedStallPercent: 50,

		ColdMemoryLookback: 30 * time.Second,
		ColdMemoryTimeout:  5 * time.Minute,
		ColdMemoryCoverage: 0.9,
		DrainRatio:         0.5,

		ActivePeriod:             2 * time.Minute,
		PassSwapRatio:            0.5,
		PassFootprintRatio:       0.1,
		RecurrenceCount:          3,
		RecurrencePeriod:         5 * time.Minute,
		RecurrenceHoldFactor:     1.5,
		MaxPassFootprints:        5,
		SequentialPagesPerFault:  4,
		SequentialPassFootprints: 1.25,
		SequentialPassDuration:   30 * time.Second,
	}
}
