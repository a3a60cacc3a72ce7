package eviction

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
	"github.com/swapsched/swapsched/test/framework/objects"
)

// The sibling is the eviction's beneficiary. Before the eviction, the deficit of its node was 1,000 MiB.
func TestTracker_OutcomeAtSource(t *testing.T) {
	reportSibling := func(verdict v1alpha1.Verdict, swappedMiB v1alpha1.Mebibytes) func(*fixture) {
		return func(f *fixture) {
			podReport := objects.NewPodReport(f.sibling, verdict)
			podReport.SwappedMiB = swappedMiB
			f.reports["pressured"] = objects.NewPressuredReport(900, 30, podReport)
		}
	}
	deleteReport := func(f *fixture) { delete(f.reports, "pressured") }
	terminateSibling := func(f *fixture) { f.sibling.DeletionTimestamp = new(metav1.NewTime(f.now)) }
	evictSibling := func(f *fixture) {
		terminateSibling(f)
		later := f.eviction.DeepCopy()
		later.Name = "later"
		later.CreationTimestamp = metav1.NewTime(f.now)
		f.requireNoError(f.reconciler.Cache.EvictionInformer.GetStore().Add(later))
	}
	const observe = 90 * time.Second
	for _, tc := range []struct {
		name       string
		isNeighbor bool
		last       step
		expected   v1alpha1.Outcome
	}{
		{name: "Recovered", last: step{delay: observe}, expected: v1alpha1.Relieved},
		{
			name:     "StillThrashing",
			last:     step{delay: observe, modify: reportSibling(v1alpha1.Thrashing, 1000)},
			expected: v1alpha1.PartiallyRelieved,
		},
		{name: "ReadingBack", last: step{delay: observe, modify: reportSibling(v1alpha1.Refaulting, 100)}},
		{
			name:     "StillRefaulting",
			last:     step{delay: 2 * observe, modify: reportSibling(v1alpha1.Refaulting, 100)},
			expected: v1alpha1.PartiallyRelieved,
		},
		{name: "NeededAnotherEviction", last: step{delay: observe, modify: evictSibling}, expected: v1alpha1.PartiallyRelieved},
		{name: "NoReportYet", last: step{delay: observe, modify: deleteReport}},
		{name: "NoReport", last: step{delay: time.Hour, modify: deleteReport}, expected: v1alpha1.Inconclusive},
		{name: "NeighborWasTheCause", isNeighbor: true, last: step{delay: observe}, expected: v1alpha1.Relieved},
		{
			name: "NeighborWasTooSmall", isNeighbor: true,
			last: step{delay: observe, modify: reportSibling(v1alpha1.Thrashing, 500)}, expected: v1alpha1.PartiallyRelieved,
		},
		{
			name: "NeighborWasNotTheCause", isNeighbor: true,
			last: step{delay: observe, modify: reportSibling(v1alpha1.Thrashing, 950)}, expected: v1alpha1.NotRelieved,
		},
		{name: "TriggerEnded", isNeighbor: true, last: step{delay: observe, modify: terminateSibling}, expected: v1alpha1.Inconclusive},
	} {
		t.Run(tc.name, func(t *testing.T) {
			f := newFixture(t)
			f.sibling.Spec = corev1.PodSpec{NodeName: "pressured"}
			f.eviction.Spec.Beneficiaries = []types.UID{f.sibling.UID}
			f.eviction.Spec.Before.Shortage = &v1alpha1.Shortage{DeficitMiB: 1000}
			if tc.isNeighbor {
				f.eviction.Spec.Trigger = &v1alpha1.Trigger{}
			}
			status := f.trackEviction(step{delay: time.Second, modify: func(f *fixture) { f.replacePod("calm") }}, tc.last)
			if status.Outcome != tc.expected {
				t.Errorf("the outcome is %q (%s), expected %q", status.Outcome, status.Message, tc.expected)
			}
		})
	}
}
