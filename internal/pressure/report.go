package pressure

import (
	"cmp"
	"slices"

	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
)

// reservedUsageEntries is the number of Result.SwapUsage entries that are reserved for the pods with the highest
// refault rates and no verdict, regardless of their swap usage.
const reservedUsageEntries = 4

var verdictsBySeverity = []v1alpha1.Verdict{v1alpha1.Thrashing, v1alpha1.LimitBound, v1alpha1.Refaulting}

// buildPodReports returns the pods that have a verdict, the most severe first.
func buildPodReports(trackers []*podTracker) []v1alpha1.PodReport {
	var reports []v1alpha1.PodReport
	for _, tracker := range trackers {
		if tracker.decision.verdict != "" {
			reports = append(reports, tracker.buildReport())
		}
	}
	slices.SortFunc(reports, func(a, b v1alpha1.PodReport) int {
		return cmp.Or(
			cmp.Compare(slices.Index(verdictsBySeverity, a.Verdict), slices.Index(verdictsBySeverity, b.Verdict)),
			cmp.Compare(b.RefaultsPerSecond, a.RefaultsPerSecond),
			cmp.Compare(a.UID, b.UID))
	})
	return reports
}

func (t *podTracker) buildReport() v1alpha1.PodReport {
	report := v1alpha1.PodReport{
		UID:         t.sample.UID,
		Verdict:     t.decision.verdict,
		Rule:        t.decision.rule,
		Paging:      t.sumRecentPaging().convertToPaging(),
		ResidentMiB: v1alpha1.ToMebibytes(t.sample.ResidentBytes),
		SwappedMiB:  v1alpha1.ToMebibytes(t.sample.SwappedBytes),
	}
	if t.decision.rule == v1alpha1.RuleRecurringPasses {
		// The recent paging is near zero between passes, and would not support the verdict.
		report.Paging = t.passes.paging.convertToPaging()
	}
	if t.decision.verdict == v1alpha1.LimitBound {
		report.Limit = t.limits.bindingLimit
	}
	return report
}

// buildSwapUsage returns at most v1alpha1.MaxPodSwapUsages pods that use swap, in descending order of SwappedMiB.
func buildSwapUsage(trackers []*podTracker) []v1alpha1.PodSwapUsage {
	candidates := slices.DeleteFunc(slices.Clone(trackers), func(t *podTracker) bool { return t.sample.SwappedBytes < v1alpha1.MiB })
	slices.SortFunc(candidates, compareByUnreportedRate)
	reservedCount := 0
	for reservedCount < min(len(candidates), reservedUsageEntries) && candidates[reservedCount].getUnreportedRate() >= 1 {
		reservedCount++
	}
	slices.SortFunc(candidates[reservedCount:], compareBySwap)
	candidates = candidates[:min(len(candidates), v1alpha1.MaxPodSwapUsages)]
	slices.SortFunc(candidates, compareBySwap)

	var usage []v1alpha1.PodSwapUsage
	for _, tracker := range candidates {
		usage = append(usage, tracker.buildUsage())
	}
	return usage
}

func (t *podTracker) buildUsage() v1alpha1.PodSwapUsage {
	usage := v1alpha1.PodSwapUsage{
		UID:         t.sample.UID,
		ResidentMiB: v1alpha1.ToMebibytes(t.sample.ResidentBytes),
		SwappedMiB:  v1alpha1.ToMebibytes(t.sample.SwappedBytes),
	}
	if len(t.steps) > 0 {
		usage.RecentPaging = new(t.sumRecentPaging().convertToPaging())
	}
	return usage
}

// getUnreportedRate returns the refault rate of a pod that has no verdict, and 0 for any other.
func (t *podTracker) getUnreportedRate() float64 {
	if t.decision.verdict != "" {
		return 0
	}
	recent := t.sumRecentPaging()
	return recent.calculateRate(recent.refaults)
}

func compareByUnreportedRate(a, b *podTracker) int {
	return cmp.Or(cmp.Compare(b.getUnreportedRate(), a.getUnreportedRate()), cmp.Compare(a.sample.UID, b.sample.UID))
}

func compareBySwap(a, b *podTracker) int {
	return cmp.Or(cmp.Compare(b.sample.SwappedBytes, a.sample.SwappedBytes), cmp.Compare(a.sample.UID, b.sample.UID))
}
