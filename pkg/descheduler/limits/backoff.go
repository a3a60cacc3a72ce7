package limits

import (
	"math"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
	"github.com/swapsched/swapsched/pkg/descheduler/skip"
	"github.com/swapsched/swapsched/pkg/descheduler/strategy"
)

// initialRetryDelay is the delay after the first attempt that did not evict a pod.
const initialRetryDelay = 2 * time.Second

// newBackoff returns a Backoff that starts at initial and doubles up to maxDelay. A maxDelay of 0 means no maximum.
func newBackoff(initial, maxDelay time.Duration) wait.Backoff {
	if maxDelay > 0 {
		initial = min(initial, maxDelay)
	}
	return wait.Backoff{Duration: initial, Factor: 2, Cap: maxDelay, Steps: math.MaxInt}
}

// getDelay returns the delay of backoff after failureCount failures.
func getDelay(backoff wait.Backoff, failureCount int) (delay time.Duration) {
	for range failureCount {
		delay = backoff.Step()
	}
	return delay
}

// CheckBackOff applies the back-off after ineffective evictions to c.Workload.Owner and, for a neighbor, to c.Trigger.Owner.
func (l *Limits) CheckBackOff(c *strategy.Candidate) *skip.Reason {
	if reason := l.checkOwnerBackOff(c.Workload.Owner, c); reason != nil || !c.IsNeighbor() {
		return reason
	}
	return l.checkOwnerBackOff(c.Trigger.Owner, c)
}

func (l *Limits) checkOwnerBackOff(owner v1alpha1.Reference, c *strategy.Candidate) *skip.Reason {
	evictions := slices.Concat(l.history.byOwner[owner.UID], l.history.byTriggerOwner[owner.UID])
	for _, eviction := range l.history.byNode[c.NodeName()] {
		// A neighbor's eviction for another trigger applies too if its Spec.Beneficiaries contains c.Trigger.Pod.
		wasForTrigger := eviction.IsNeighbor() && slices.Contains(eviction.Spec.Beneficiaries, c.Trigger.Pod.UID)
		if owner == c.Trigger.Owner && wasForTrigger && !slices.Contains(evictions, eviction) {
			evictions = append(evictions, eviction)
		}
	}
	count, last := findLastCompleted(evictions, func(eviction *v1alpha1.SwapEviction) bool { return wasIneffective(eviction, evictions, c) })
	if count == 0 {
		return nil
	}
	if int64(count) >= l.Config.BackOff.GiveUpAfter {
		return skip.Newf(v1alpha1.ReasonGaveUp, "%d evictions of or for %s %s were not effective, which reaches backOff.giveUpAfter; "+
			"raise its memory request, then delete its SwapEvictions or let them expire", count, owner.Kind, owner.Name)
	}
	retryAt := last.Status.EndTime.Add(getDelay(newBackoff(l.Config.BackOff.Initial.Duration, 0), count))
	if l.Now.Before(retryAt) {
		return skip.Newf(v1alpha1.ReasonBackOff, "an earlier eviction of or for %s %s was not effective; the next is allowed at %s",
			owner.Kind, owner.Name, retryAt.UTC().Format(time.RFC3339))
	}
	return nil
}

// CheckRetryDelay applies an exponential delay to c.Victim after SwapEvictions of that pod with the outcome Failed.
func (l *Limits) CheckRetryDelay(c *strategy.Candidate) *skip.Reason {
	count, last := findLastCompleted(l.history.byOwner[c.Workload.Owner.UID], func(eviction *v1alpha1.SwapEviction) bool {
		return eviction.Status.Outcome == v1alpha1.Failed && eviction.Spec.Pod.UID == c.Victim.UID
	})
	if count == 0 {
		return nil
	}
	retryAt := last.Status.EndTime.Add(getDelay(newBackoff(initialRetryDelay, l.Config.BackOff.Initial.Duration), count))
	if l.Now.Before(retryAt) {
		return skip.Newf(v1alpha1.ReasonBackOff, "the next attempt is at %s; the last one failed: %s",
			retryAt.UTC().Format(time.RFC3339), last.Status.Message)
	}
	return nil
}

// wasIneffective reports whether eviction's replacement was measured and did not recover. That includes a replacement that
// thrashed after the outcome Relieved: it is in c.Beneficiaries, or is Spec.Pod of one of ownerEvictions.
func wasIneffective(eviction *v1alpha1.SwapEviction, ownerEvictions []*v1alpha1.SwapEviction, c *strategy.Candidate) bool {
	switch eviction.Status.Outcome {
	case v1alpha1.NotRelieved, v1alpha1.LandedOnPressuredNode, v1alpha1.ReplacementPending:
		return true
	case v1alpha1.Relieved, v1alpha1.PartiallyRelieved:
		replacement := eviction.Status.Replacement
		return replacement == nil || c.HasBeneficiary(replacement.Pod.UID) ||
			slices.ContainsFunc(ownerEvictions, func(later *v1alpha1.SwapEviction) bool { return later.Spec.Pod.UID == replacement.Pod.UID })
	default:
		return false
	}
}

// findLastCompleted returns the number of evictions that have a Status.EndTime and satisfy matches, and the one with the latest EndTime.
func findLastCompleted(
	evictions []*v1alpha1.SwapEviction, matches func(*v1alpha1.SwapEviction) bool,
) (count int, last *v1alpha1.SwapEviction) {
	for _, eviction := range evictions {
		if eviction.Status.EndTime == nil || !matches(eviction) {
			continue
		}
		count++
		if last == nil || eviction.Status.EndTime.After(last.Status.EndTime.Time) {
			last = eviction
		}
	}
	return count, last
}
