package descheduler

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/swapsched/swapsched/pkg/apis/config"
	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
	"github.com/swapsched/swapsched/pkg/descheduler/skip"
	"github.com/swapsched/swapsched/pkg/descheduler/strategy"
	"github.com/swapsched/swapsched/test/framework/objects"
)

// addSecondVictim disables the circuit breaker, and adds the Thrashing pod worker-0. It adds the node if that does not exist.
func (s *scenario) addSecondVictim(nodeName string, options ...objects.PodOption) (*corev1.Pod, *v1alpha1.PodReport) {
	s.Config.BreakerPercent = 100
	if s.reports[nodeName] == nil {
		s.addPressuredNode(nodeName)
	}
	_, pods := s.addDeployment(objects.NewPod("worker", "256Mi", options...), nodeName, "full")
	return pods[0], s.reportThrashing(pods[0])
}

func setHostPort(pod *corev1.Pod) {
	pod.Spec.Containers[0].Ports = []corev1.ContainerPort{{HostPort: 80}}
}

func TestPlan_Candidates(t *testing.T) {
	f := newFixture(t)
	for _, tc := range []struct {
		name     string
		modify   func(*scenario)
		expected []string
	}{
		{
			name: "LargerResidentMemoryFirst",
			modify: func(s *scenario) {
				_, podReport := s.addSecondVictim("pressured")
				podReport.ResidentMiB++
			},
			expected: []string{"worker-0 to calm", "web-0 NodeSettling"},
		},
		{
			name: "LowerPriorityBeforeResidentMemory",
			modify: func(s *scenario) {
				pod, podReport := s.addSecondVictim("pressured")
				pod.Spec.Priority = new(int32(-1))
				podReport.ResidentMiB = 300
			},
			expected: []string{"worker-0 to calm", "web-0 NodeSettling"},
		},
		{
			name: "NextVictimIfFirstIsBlocked",
			modify: func(s *scenario) {
				s.addSecondVictim("pressured")
				s.addPDB("pdb", s.pod, 0)
			},
			expected: []string{"web-0 BlockedByPDB", "worker-0 to calm"},
		},
		{
			name: "RefusedVictimLast",
			modify: func(s *scenario) {
				s.addSecondVictim("pressured-2")
				s.Config.Budgets.InFlight = 1
				s.refusals.Add(&strategy.Candidate{Victim: s.pod}, skip.Newf(v1alpha1.ReasonRefused, "denied"), s.now.Add(-time.Hour))
			},
			expected: []string{"worker-0 to calm", "web-0 ClusterBudget"},
		},
		{
			name: "PlannedEvictionReservesRAM",
			modify: func(s *scenario) {
				s.addSecondVictim("pressured-2")
				s.reports["calm"].Status.Memory.FreeMiB = 2500
			},
			expected: []string{"web-0 to calm", "worker-0 NoDestination"},
		},
		{
			name: "PlannedEvictionReservesHostPort",
			modify: func(s *scenario) {
				s.addSecondVictim("pressured-2", setHostPort)
				setHostPort(s.pod)
			},
			expected: []string{"web-0 to calm", "worker-0 NoDestination"},
		},
		{
			name: "PlannedEvictionCountsAgainstSharedPDB",
			modify: func(s *scenario) {
				s.addSecondVictim("pressured-2")
				s.addPDB("all", s.pod, 1).Spec.Selector = &metav1.LabelSelector{}
			},
			expected: []string{"web-0 to calm", "worker-0 BlockedByPDB"},
		},
		{
			name:     "EvictionsFromTwoNodes",
			modify:   func(s *scenario) { s.addSecondVictim("pressured-2") },
			expected: []string{"web-0 to calm", "worker-0 to calm"},
		},
		{
			name: "PlannedEvictionIsNotInFlightInDryRun",
			modify: func(s *scenario) {
				s.addSecondVictim("pressured-2")
				s.Config.Budgets.InFlight = 1
				s.Config.Mode = config.DryRun
			},
			expected: []string{"web-0 to calm", "worker-0 to calm"},
		},
		{name: "ReportNamesPodOfOtherNode", modify: func(s *scenario) { s.podReport.UID = s.sibling.UID }, expected: nil},
		{name: "NodeRecreated", modify: func(s *scenario) { s.sourceNode.UID = "new" }, expected: nil},
		{name: "VerdictIsNotPersistent", modify: func(s *scenario) { s.podReport.Verdict = v1alpha1.Refaulting }, expected: nil},
	} {
		t.Run(tc.name, func(t *testing.T) {
			tc.modify(newScenario(t, f))
			f.loadCaches()
			if diff := cmp.Diff(tc.expected, formatDecisions(f.planFromCaches(t.Context()))); diff != "" {
				t.Errorf("decisions (-expected +actual):\n%s", diff)
			}
		})
	}
}

// limitedContext expires after remainingCalls calls of Err, as if each destination search took a fixed time.
type limitedContext struct {
	context.Context
	remainingCalls int
}

func (c *limitedContext) Err() error {
	c.remainingCalls--
	if c.remainingCalls < 0 {
		return context.DeadlineExceeded
	}
	return nil
}

func TestPlan_ResumesAfterTimeout(t *testing.T) {
	const (
		blockedCount   = 200
		searchesPerRun = 30
	)
	s := newScenario(t, newFixture(t))
	s.pod.Spec.Priority = new(int32(1))
	for i := range blockedCount {
		template := objects.NewPod(fmt.Sprint("blocked-", i), "1Mi", objects.WithRequiredAntiAffinity(corev1.LabelOSStable))
		_, pods := s.addDeployment(template, "pressured", "full")
		s.reportThrashing(pods[0])
	}
	s.loadCaches()
	var results []string
	for range blockedCount/searchesPerRun + 1 {
		decisions := s.planFromCaches(&limitedContext{Context: t.Context(), remainingCalls: searchesPerRun})
		results = append(results, formatDecisions(decisions)[blockedCount])
	}
	if results[0] != "web-0 NoDestination" || results[len(results)-1] != "web-0 to calm" {
		t.Errorf("the runs decided %q on the last candidate, expected a timeout first and an eviction last", results)
	}
	if len(s.failedSearches) != 0 {
		t.Errorf("%d failed searches are kept after a complete run, expected none", len(s.failedSearches))
	}
}
