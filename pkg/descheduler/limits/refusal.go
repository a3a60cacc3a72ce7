package limits

import (
	"maps"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/swapsched/swapsched/pkg/descheduler/skip"
	"github.com/swapsched/swapsched/pkg/descheduler/strategy"
)

// RecheckInterval is how long the result of the preflight checks is reused.
const RecheckInterval = time.Minute

// Refusals holds, by their UID, the victims whose checks on the API server failed. Each victim is excluded
// from plans until its retryAt, so that the planner continues with the next candidate.
type Refusals map[types.UID]refusal

type refusal struct {
	reason       *skip.Reason
	retryAt      time.Time
	failureCount int
}

// Add excludes c.Victim from plans and returns the delay: RecheckInterval, or an exponential back-off if reason.IsTransient.
func (r Refusals) Add(c *strategy.Candidate, reason *skip.Reason, now time.Time) time.Duration {
	failureCount := r[c.Victim.UID].failureCount + 1
	delay := RecheckInterval
	if reason.IsTransient {
		delay = getDelay(newBackoff(initialRetryDelay, RecheckInterval), failureCount)
	}
	r[c.Victim.UID] = refusal{reason: reason, retryAt: now.Add(delay), failureCount: failureCount}
	return delay
}

// GetReason returns the reason that was passed to Add, or nil once its delay has passed.
func (r Refusals) GetReason(c *strategy.Candidate, now time.Time) *skip.Reason {
	if refusal := r[c.Victim.UID]; now.Before(refusal.retryAt) {
		return refusal.reason
	}
	return nil
}

// Contains reports whether reason is the one that was passed to Add for c.
func (r Refusals) Contains(c *strategy.Candidate, reason *skip.Reason) bool {
	return r[c.Victim.UID].reason == reason
}

// CompareCandidates orders refused victims last, by ascending retry time, so that they cannot exhaust the budgets of every plan.
func (r Refusals) CompareCandidates(a, b *strategy.Candidate) int {
	return r[a.Victim.UID].retryAt.Compare(r[b.Victim.UID].retryAt)
}

// Prune deletes the expired refusals of pods that are not in victims. The other expired refusals still
// determine a pod's next delay and its sort order.
func (r Refusals) Prune(victims sets.Set[types.UID], now time.Time) {
	maps.DeleteFunc(r, func(uid types.UID, refusal refusal) bool { return now.After(refusal.retryAt) && !victims.Has(uid) })
}
