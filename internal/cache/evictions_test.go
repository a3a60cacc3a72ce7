package cache

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
)

func TestListEvictions_Indexes(t *testing.T) {
	runWithFixture(t, func(f *fixture) {
		f.startInformers()
		finished := v1alpha1.SwapEvictionStatus{Outcome: v1alpha1.Relieved, GoneTime: new(metav1.Now())}
		f.createEviction(newEviction("in-flight", "web", v1alpha1.SwapEvictionStatus{}))
		f.createEviction(newEviction("other-controller", "db", v1alpha1.SwapEvictionStatus{GoneTime: new(metav1.Now())}))
		f.createEviction(newEviction("pod-exists", "web", v1alpha1.SwapEvictionStatus{Outcome: v1alpha1.Relieved}))
		f.createEviction(newEviction("failed", "web", v1alpha1.SwapEvictionStatus{Outcome: v1alpha1.Failed}))
		f.createEviction(newEviction("finished", "web", finished))
		expectNames(f, "ListEvictions", f.cache.ListEvictions(), "in-flight", "other-controller", "pod-exists", "failed", "finished")
		expectNames(f, "ListInFlightEvictions", f.cache.ListInFlightEvictions("web"), "in-flight")
		expectNames(f, "ListUnfinishedEvictions", f.cache.ListUnfinishedEvictions(), "in-flight", "other-controller", "pod-exists")

		f.updateEviction(newEviction("in-flight", "web", finished))
		expectNames(f, "ListInFlightEvictions after the outcome", f.cache.ListInFlightEvictions("web"))
		expectNames(f, "ListUnfinishedEvictions after the outcome", f.cache.ListUnfinishedEvictions(), "other-controller", "pod-exists")
	})
}

func TestHasEviction_ComparesUID(t *testing.T) {
	runWithFixture(t, func(f *fixture) {
		f.startInformers()
		eviction := newEviction("a", "web", v1alpha1.SwapEvictionStatus{})
		if f.cache.HasEviction(eviction) {
			f.Error("HasEviction is true before the creation, expected false")
		}
		f.createEviction(eviction)
		if !f.cache.HasEviction(eviction) {
			f.Error("HasEviction is false after the creation, expected true")
		}
		eviction.UID = "other"
		if f.cache.HasEviction(eviction) {
			f.Error("HasEviction is true for another UID, expected false")
		}
	})
}

// recordEvictionDeletions adds a handler that records the UID of each deleted SwapEviction.
func (f *fixture) recordEvictionDeletions() {
	f.requireNoError(f.cache.AddEvictionDeleteHandler(func(deleted *v1alpha1.SwapEviction) { f.recordHandlerCall(string(deleted.UID)) }))
}

func TestEvictionDeleteHandler_IgnoresCreateAndUpdate(t *testing.T) {
	runWithFixture(t, func(f *fixture) {
		f.recordEvictionDeletions()
		f.startInformers()
		f.createEviction(newEviction("a", "web", v1alpha1.SwapEvictionStatus{}))
		f.updateEviction(newEviction("a", "web", v1alpha1.SwapEvictionStatus{Outcome: v1alpha1.Failed}))
		f.expectHandlerCalls()
		f.deleteEviction("a")
		f.expectHandlerCalls("a")
	})
}

func TestEvictionDeleteHandler_Relist(t *testing.T) {
	runWithFixture(t, func(f *fixture) {
		f.recordEvictionDeletions()
		relist := f.dropWatchEvents("swapevictions")
		eviction := newEviction("a", "web", v1alpha1.SwapEvictionStatus{})
		f.createEviction(eviction)
		f.startInformers()

		f.deleteEviction("a")
		eviction.UID = "recreated"
		f.createEviction(eviction)
		relist()
		f.expectHandlerCalls("a")

		f.deleteEviction("a")
		relist()
		f.expectHandlerCalls("recreated")
	})
}
