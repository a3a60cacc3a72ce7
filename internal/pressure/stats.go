package pressure

import (
	"math"

	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
)

// pagingStats is the paging of one cgroup over some time.
type pagingStats struct {
	seconds float64
	// readPages is the pages read back, and faults the major faults that read them.
	readPages, faults float64
	// refaults is the part of readPages that the cgroup's own faults explain.
	// Readahead also charges pages to idle cgroups.
	refaults float64
	// stallSeconds is the time spent waiting, out of psiSeconds for which PSI was available.
	stallSeconds, psiSeconds float64
}

func (s pagingStats) addStats(other pagingStats) pagingStats {
	s.seconds += other.seconds
	s.readPages += other.readPages
	s.faults += other.faults
	s.refaults += other.refaults
	s.stallSeconds += other.stallSeconds
	s.psiSeconds += other.psiSeconds
	return s
}

// scaleCounts returns factor times the paging, over the same time.
func (s pagingStats) scaleCounts(factor float64) pagingStats {
	s.readPages *= factor
	s.faults *= factor
	s.refaults *= factor
	s.stallSeconds *= factor
	return s
}

func (s pagingStats) calculateRate(count float64) float64 {
	if s.seconds == 0 {
		return 0
	}
	return count / s.seconds
}

func (s pagingStats) getReadRate() float64 { return s.calculateRate(s.readPages) }

func (s pagingStats) getStallPercent() float64 {
	return 100 * clampedRatio(s.stallSeconds, s.psiSeconds)
}

func (s pagingStats) exceedsMinRate(params *Parameters) bool {
	return s.getReadRate() >= float64(params.MinRefaultsPerSecond)
}

func (s pagingStats) exceedsStall(params *Parameters) bool {
	return s.exceedsMinRate(params) && s.getStallPercent() >= float64(params.StallPercent)
}

// exceedsRate reports whether the refault rate is at least RefaultsPerSecond. It excludes
// readahead if PSI shows a stall below ReadaheadStallRatio of StallPercent.
func (s pagingStats) exceedsRate(params *Parameters) bool {
	pages := s.refaults
	if s.psiSeconds > 0 && s.getStallPercent() < params.ReadaheadStallRatio*float64(params.StallPercent) {
		pages = s.faults
	}
	return s.calculateRate(pages) >= float64(params.RefaultsPerSecond)
}

func (s pagingStats) exceedsThresholds(params *Parameters) bool {
	return s.exceedsRate(params) || s.exceedsStall(params)
}

func (s pagingStats) convertToPaging() v1alpha1.Paging {
	rate := min(s.calculateRate(s.refaults), v1alpha1.MaxRefaultsPerSecond)
	paging := v1alpha1.Paging{RefaultsPerSecond: int64(math.Round(rate))}
	if s.psiSeconds > 0 {
		paging.StallPercent = new(int32(math.Round(s.getStallPercent())))
	}
	return paging
}
