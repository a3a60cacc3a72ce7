package limits

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/swapsched/swapsched/pkg/apis/config"
	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
)

// history indexes the SwapEvictions, stored or only planned, that have not expired. Budgets and
// back-off are derived from it, so they persist across restarts.
type history struct {
	byNode  map[string][]*v1alpha1.SwapEviction
	byOwner map[types.UID][]*v1alpha1.SwapEviction
	// byTriggerOwner holds the evictions of neighbors.
	byTriggerOwner map[types.UID][]*v1alpha1.SwapEviction
	inFlight       []*v1alpha1.SwapEviction
	// periodStart is the start of budgets.period, and budgetedCount the number of evictions since then.
	periodStart   time.Time
	budgetedCount int64
}

// IsExpired reports whether eviction's Status.EndTime is more than cfg.Retention before now.
func IsExpired(eviction *v1alpha1.SwapEviction, cfg *config.Descheduler, now time.Time) bool {
	endTime := eviction.Status.EndTime
	return endTime != nil && now.Sub(endTime.Time) > cfg.Retention.Duration
}

func newHistory(evictions []*v1alpha1.SwapEviction, cfg *config.Descheduler, now time.Time) *history {
	h := &history{
		byNode:         map[string][]*v1alpha1.SwapEviction{},
		byOwner:        map[types.UID][]*v1alpha1.SwapEviction{},
		byTriggerOwner: map[types.UID][]*v1alpha1.SwapEviction{},
		periodStart:    now.Add(-cfg.Budgets.Period.Duration),
	}
	for _, eviction := range evictions {
		if !IsExpired(eviction, cfg, now) {
			h.addEviction(eviction)
		}
	}
	return h
}

func (h *history) addEviction(eviction *v1alpha1.SwapEviction) {
	h.byNode[eviction.Spec.Node] = append(h.byNode[eviction.Spec.Node], eviction)
	h.byOwner[eviction.Spec.Owner.UID] = append(h.byOwner[eviction.Spec.Owner.UID], eviction)
	if trigger := eviction.Spec.Trigger; trigger != nil && trigger.Owner.UID != eviction.Spec.Owner.UID {
		h.byTriggerOwner[trigger.Owner.UID] = append(h.byTriggerOwner[trigger.Owner.UID], eviction)
	}
	if eviction.IsInFlight() {
		h.inFlight = append(h.inFlight, eviction)
	}
	if h.isBudgeted(eviction) {
		h.budgetedCount++
	}
}

// isBudgeted reports whether eviction was created after periodStart and its outcome is not Failed, which disrupts no pod.
func (h *history) isBudgeted(eviction *v1alpha1.SwapEviction) bool {
	return eviction.Status.Outcome != v1alpha1.Failed && eviction.CreationTimestamp.After(h.periodStart)
}

func (h *history) countBudgeted(evictions []*v1alpha1.SwapEviction) (count int64) {
	for _, eviction := range evictions {
		if h.isBudgeted(eviction) {
			count++
		}
	}
	return count
}
