package descheduler

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
	"github.com/swapsched/swapsched/test/framework/objects"
)

// BenchmarkPlan lists the reports and plans. In the worst case, "blocked", the filters reject every Calm node for every candidate.
func BenchmarkPlan(b *testing.B) {
	setUnmatchedSelector := func(pod *corev1.Pod) { pod.Spec.NodeSelector = map[string]string{"a": "b"} }
	for _, tc := range []struct {
		name           string
		nodeCount      int
		candidateCount int
		options        []objects.PodOption
		// expected is the reason of the last decision.
		expected v1alpha1.Reason
	}{
		{name: "calm", nodeCount: 5000},
		{name: "movable", nodeCount: 4, candidateCount: 1, expected: v1alpha1.ReasonEvicted},
		{name: "movable", nodeCount: 5000, candidateCount: 100, expected: v1alpha1.ReasonClusterBudget},
		{
			name:           "blocked",
			nodeCount:      5000,
			candidateCount: 100,
			options:        []objects.PodOption{setUnmatchedSelector},
			expected:       v1alpha1.ReasonNoDestination,
		},
		{
			name:           "blocked-by-affinity",
			nodeCount:      5000,
			candidateCount: 100,
			options:        []objects.PodOption{objects.WithRequiredAntiAffinity(corev1.LabelOSStable)},
			expected:       v1alpha1.ReasonNoDestination,
		},
	} {
		b.Run(fmt.Sprintf("%s/%d-nodes/%d-candidates", tc.name, tc.nodeCount, tc.candidateCount), func(b *testing.B) {
			f := newFixture(b)
			f.populateCluster(tc.nodeCount, tc.candidateCount, tc.options)
			f.loadCaches()
			var decisions []decision
			for b.Loop() {
				decisions = f.planFromCaches(b.Context())
			}
			if len(decisions) != tc.candidateCount {
				b.Fatalf("the plan has %d decisions, expected %d", len(decisions), tc.candidateCount)
			}
			if tc.candidateCount > 0 && convertDecisions(decisions[tc.candidateCount-1:])[0].Reason != tc.expected {
				b.Fatalf("the decisions are %q, expected the last to be %s", formatDecisions(decisions), tc.expected)
			}
		})
	}
}

// BenchmarkPlanWithHistory plans for 100 candidates with a varying number of completed SwapEvictions.
func BenchmarkPlanWithHistory(b *testing.B) {
	for _, evictionCount := range []int{0, 1000, 10_000} {
		b.Run(fmt.Sprint(evictionCount, "-records"), func(b *testing.B) {
			f := newFixture(b)
			f.populateCluster(1000, 100, nil)
			for i := range evictionCount {
				f.addEviction(fmt.Sprint("app-", i%1000), fmt.Sprint("node-", i%1000), 2*time.Hour, v1alpha1.Relieved)
			}
			f.loadCaches()
			for b.Loop() {
				f.planFromCaches(b.Context())
			}
		})
	}
}

// populateCluster adds nodeCount nodes and as many Deployments of 30 pods.
// The first candidateCount Deployments have candidateOptions, and one Thrashing pod.
func (f *fixture) populateCluster(nodeCount, candidateCount int, candidateOptions []objects.PodOption) {
	getNodeName := func(i int) string { return fmt.Sprint("node-", i%nodeCount) }
	for i := range nodeCount {
		f.addNode(getNodeName(i), objects.NewCalmReport(v1alpha1.Mebibytes(4000+i), 0))
	}
	for i := range nodeCount {
		var nodeNames []string
		for j := range 30 {
			nodeNames = append(nodeNames, getNodeName(i+j*101))
		}
		name := fmt.Sprint("app-", i)
		if i >= candidateCount {
			f.addDeployment(objects.NewPod(name, "256Mi"), nodeNames...)
			continue
		}
		_, pods := f.addDeployment(objects.NewPod(name, "256Mi", candidateOptions...), nodeNames...)
		f.reports[getNodeName(i)].Status = objects.NewPressuredReport(900, 30, objects.NewPodReport(pods[0], v1alpha1.Thrashing))
	}
}
