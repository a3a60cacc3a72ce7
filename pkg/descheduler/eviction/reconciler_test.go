package eviction

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
)

func TestReconcile_AbandonedEvictionFailsOnlyIfLivePodExists(t *testing.T) {
	for _, tc := range []struct {
		name       string
		hasLivePod bool
		expected   v1alpha1.Outcome
	}{
		{name: "PodCacheIsStale", hasLivePod: false, expected: ""},
		{name: "PodCacheIsCurrent", hasLivePod: true, expected: v1alpha1.Failed},
	} {
		t.Run(tc.name, func(t *testing.T) {
			f := newFixture(t)
			stored, err := f.swapClient.SwapEvictions(f.eviction.Namespace).Create(t.Context(), f.eviction, metav1.CreateOptions{})
			f.requireNoError(err)
			f.requireNoError(f.reconciler.Cache.EvictionInformer.GetStore().Add(stored))
			if tc.hasLivePod {
				f.requireNoError(f.kubeClient.Tracker().Add(f.pod))
			}
			if outcome := f.trackEviction(step{delay: time.Minute}).Outcome; outcome != v1alpha1.Failed {
				t.Fatalf("the outcome from the cache alone is %q, expected Failed", outcome)
			}
			f.requireNoError(f.reconciler.Reconcile(t.Context()))
			if outcome := f.listStoredEvictions()[0].Status.Outcome; outcome != tc.expected {
				t.Errorf("the stored outcome is %q, expected %q", outcome, tc.expected)
			}
		})
	}
}
