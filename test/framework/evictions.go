package framework

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
)

// ListEvictions returns the SwapEvictions in namespace, or in all namespaces if it is empty, sorted by creation time.
func (f Framework) ListEvictions(namespace string) []v1alpha1.SwapEviction {
	f.Helper()
	list, err := f.Admin.Swap.SwapEvictions(namespace).List(f.Context(), metav1.ListOptions{})
	f.Must(err)
	slices.SortStableFunc(list.Items, func(a, b v1alpha1.SwapEviction) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	return list.Items
}

// WaitForEvictionOutcomes waits until namespace has exactly count SwapEvictions and none is in flight, and returns them.
func (f Framework) WaitForEvictionOutcomes(namespace string, count int) (evictions []v1alpha1.SwapEviction) {
	f.Helper()
	f.WaitUntil(fmt.Sprintf("%d SwapEvictions with an outcome", count), func() error {
		evictions = f.ListEvictions(namespace)
		anyInFlight := slices.ContainsFunc(evictions, func(eviction v1alpha1.SwapEviction) bool { return eviction.IsInFlight() })
		return ErrorUnless(len(evictions) == count && !anyInFlight, "the SwapEvictions are %+v", evictions)
	})
	return evictions
}
