package limits

import (
	"slices"
	"time"

	"github.com/swapsched/swapsched/internal/nodereport"
	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
	"github.com/swapsched/swapsched/pkg/descheduler/skip"
	"github.com/swapsched/swapsched/pkg/descheduler/strategy"
)

// maxBreakerDelay is the upper bound of getBreakerDelay.
const maxBreakerDelay = 20 * time.Second

// NodeStateCounts counts the nodes that have a valid report.
type NodeStateCounts struct{ total, calm, persistentlyPressured int64 }

// CountNodeStates returns the counts for reports.
func CountNodeStates(reports map[string]*nodereport.Report, now time.Time) (counts NodeStateCounts) {
	delay := getBreakerDelay(reports, now)
	for _, report := range reports {
		if !report.IsValid(now) {
			continue
		}
		counts.total++
		if report.Status.State == v1alpha1.Calm {
			counts.calm++
		} else if report.GetStateDuration(now) >= delay {
			counts.persistentlyPressured++
		}
	}
	return counts
}

// getBreakerDelay returns the minimum duration of the state Pressured for a node to be included in persistentlyPressured. It is the
// minimum of maxBreakerDelay and half the state duration of each Pressured node with a Thrashing pod. Nodes that became Pressured
// simultaneously are therefore included at the first verdict, for any value of the agents' window.
func getBreakerDelay(reports map[string]*nodereport.Report, now time.Time) time.Duration {
	isThrashing := func(pod v1alpha1.PodReport) bool { return pod.Verdict == v1alpha1.Thrashing }
	delay := maxBreakerDelay
	for _, report := range reports {
		if report.GetState(now) == v1alpha1.Pressured && slices.ContainsFunc(report.Status.Pods, isThrashing) {
			delay = min(delay, report.GetStateDuration(now)/2)
		}
	}
	return delay
}

// IsBreakerOpen reports whether more than percent of the nodes are persistently Pressured. It is false if
// persistentlyPressured is 1, so that evictions are possible in a two-node cluster.
func (c NodeStateCounts) IsBreakerOpen(percent int64) bool {
	return c.persistentlyPressured > 1 && c.persistentlyPressured*100 > c.total*percent
}

// CheckBreaker requires a Calm node, and at most breakerPercent of the nodes to be persistently Pressured.
func (l *Limits) CheckBreaker(*strategy.Candidate) *skip.Reason {
	switch {
	case l.nodeStates.calm == 0:
		return skip.Newf(v1alpha1.ReasonNoDestination, "no node is Calm")
	case l.nodeStates.IsBreakerOpen(l.Config.BreakerPercent):
		return skip.Newf(v1alpha1.ReasonBreakerOpen,
			"more than breakerPercent (%d%%) of the nodes are persistently Pressured: the cluster needs more memory", l.Config.BreakerPercent)
	}
	return nil
}
