package descheduler

import (
	"testing"
	"time"

	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
	"github.com/swapsched/swapsched/pkg/descheduler/skip"
	"github.com/swapsched/swapsched/pkg/descheduler/strategy"
	"github.com/swapsched/swapsched/test/framework/objects"
)

func TestPlan_Pause(t *testing.T) {
	runDecisionCases(t, []decisionCase{
		{name: "SystemNamespacePaused", modify: func(s *scenario) { s.setPausedAnnotation(v1alpha1.Namespace, "true") }, expected: "Paused"},
		{name: "PodNamespaceValueIsNotBoolean", modify: func(s *scenario) { s.setPausedAnnotation("default", "on") }, expected: "Paused"},
		{name: "PodNamespaceValueIsFalse", modify: func(s *scenario) { s.setPausedAnnotation("default", "false") }, expected: evictedToCalm},
	})
}

func TestPlan_CircuitBreaker(t *testing.T) {
	runDecisionCases(t, []decisionCase{
		{name: "HalfOfNodesPressured", modify: func(s *scenario) { s.addPressuredNode("pressured-2") }, expected: "BreakerOpen"},
		{
			name: "SecondNodePressuredFor3Seconds",
			modify: func(s *scenario) {
				s.addPressuredNode("pressured-2")
				s.reports["pressured-2"].Status.StateSeconds = 3
			},
			expected: evictedToCalm,
		},
		{
			name: "ReportAgeAddsToStateSeconds",
			modify: func(s *scenario) {
				s.addPressuredNode("pressured-2")
				s.reports["pressured-2"].Status.StateSeconds = 16
				s.setReportAge("pressured-2", 8*time.Second)
			},
			expected: "BreakerOpen",
		},
		{
			name: "VerdictAfterWindowOf10Seconds",
			modify: func(s *scenario) {
				s.addPressuredNode("pressured-2")
				s.reports["pressured"].Status.StateSeconds = 10
				s.reports["pressured-2"].Status.StateSeconds = 8
			},
			expected: "BreakerOpen",
		},
		{name: "OneOfTwoNodesPressured", modify: func(s *scenario) { delete(s.reports, "full") }, expected: evictedToCalm},
	})
}

func TestPlan_Settling(t *testing.T) {
	runDecisionCases(t, []decisionCase{
		{
			name:     "NodeHasEvictionInFlight",
			modify:   func(s *scenario) { s.addEviction("db", "pressured", time.Second, inFlight) },
			expected: "NodeSettling",
		},
		{
			name: "Report29SecondsAfterEviction",
			modify: func(s *scenario) {
				s.addEviction("db", "pressured", 40*time.Second, v1alpha1.Relieved)
				s.setReportAge("pressured", 11*time.Second)
			},
			expected: "NodeSettling",
		},
		{
			name:     "Report40SecondsAfterEviction",
			modify:   func(s *scenario) { s.addEviction("db", "pressured", 40*time.Second, v1alpha1.Relieved) },
			expected: evictedToCalm,
		},
		{
			name:            "OtherReportedPodTerminatingFor119Seconds",
			modify:          func(s *scenario) { s.addTerminatingPod(119 * time.Second) },
			expected:        "NodeSettling",
			expectedMessage: "is terminating",
		},
		{
			name:     "OtherReportedPodTerminatingFor121Seconds",
			modify:   func(s *scenario) { s.addTerminatingPod(121 * time.Second) },
			expected: evictedToCalm,
		},
		{
			name:            "OtherReportedPodDeleted",
			modify:          func(s *scenario) { s.reportThrashing(objects.NewPod("db", "1Mi", objects.WithNodeName("pressured"))) },
			expected:        "NodeSettling",
			expectedMessage: "is terminating",
		},
		{
			name:     "OwnerHasEvictionInFlight",
			modify:   func(s *scenario) { s.addEviction("web", "other", time.Minute, inFlight) },
			expected: "OwnerSettling",
		},
		{
			name:            "FirstFailedAttemptOnOtherPod29SecondsAgo",
			modify:          func(s *scenario) { s.addEviction("web", "pressured", 29*time.Second, v1alpha1.Failed) },
			expected:        "NodeSettling",
			expectedMessage: "attempt",
		},
		{
			name: "RepeatedFailedAttemptOnOtherPod",
			modify: func(s *scenario) {
				first := s.addEviction("web", "pressured", 30*time.Second, v1alpha1.Failed)
				s.addEviction("web", "pressured", 0, v1alpha1.Failed).Spec.Pod = first.Spec.Pod
			},
			expected: evictedToCalm,
		},
	})
}

func TestPlan_Budgets(t *testing.T) {
	runDecisionCases(t, []decisionCase{
		{
			name:     "FourEvictionsFromNode59MinutesAgo",
			modify:   func(s *scenario) { s.addEvictions(4, "db", "pressured", 59*time.Minute, v1alpha1.Relieved) },
			expected: "NodeBudget",
		},
		{
			name:     "FourEvictionsFromNode61MinutesAgo",
			modify:   func(s *scenario) { s.addEvictions(4, "db", "pressured", 61*time.Minute, v1alpha1.Relieved) },
			expected: evictedToCalm,
		},
		{
			name:     "SixEvictionsOfOwner",
			modify:   func(s *scenario) { s.addEvictions(6, "web", "other", time.Minute, v1alpha1.Relieved) },
			expected: "OwnerBudget",
		},
		{
			name:            "SixtyEvictionsInCluster",
			modify:          func(s *scenario) { s.addEvictions(60, "db", "other", time.Minute, v1alpha1.Relieved) },
			expected:        "ClusterBudget",
			expectedMessage: "60 evictions",
		},
		{
			name:            "FiveEvictionsInFlight",
			modify:          func(s *scenario) { s.addEvictions(5, "db", "other", time.Minute, inFlight) },
			expected:        "ClusterBudget",
			expectedMessage: "in flight",
		},
	})
}

func TestPlan_BackOff(t *testing.T) {
	runDecisionCases(t, []decisionCase{
		{
			name:     "IneffectiveEviction4MinutesAgo",
			modify:   func(s *scenario) { s.addEviction("web", "other", 4*time.Minute, v1alpha1.NotRelieved) },
			expected: "BackOff",
		},
		{
			name:     "IneffectiveEviction6MinutesAgo",
			modify:   func(s *scenario) { s.addEviction("web", "other", 6*time.Minute, v1alpha1.ReplacementPending) },
			expected: evictedToCalm,
		},
		{
			name:     "TwoIneffectiveEvictions9MinutesAgo",
			modify:   func(s *scenario) { s.addEvictions(2, "web", "other", 9*time.Minute, v1alpha1.LandedOnPressuredNode) },
			expected: "BackOff",
		},
		{
			name:            "ThreeIneffectiveEvictions9HoursAgo",
			modify:          func(s *scenario) { s.addEvictions(3, "web", "other", 9*time.Hour, v1alpha1.NotRelieved) },
			expected:        "GaveUp",
			expectedMessage: "Deployment web",
		},
		{
			name: "VictimIsReplacementOfRelievedEviction",
			modify: func(s *scenario) {
				s.addEviction("web", "other", 4*time.Minute, v1alpha1.Relieved).Status.Replacement.Pod.UID = s.pod.UID
			},
			expected: "BackOff",
		},
		{
			name:     "ThreeInconclusiveEvictions",
			modify:   func(s *scenario) { s.addEvictions(3, "web", "other", time.Minute, v1alpha1.Inconclusive) },
			expected: evictedToCalm,
		},
		{
			name:     "ThreeExpiredIneffectiveEvictions",
			modify:   func(s *scenario) { s.addEvictions(3, "web", "other", 25*time.Hour, v1alpha1.NotRelieved) },
			expected: evictedToCalm,
		},
	})
}

func TestPlan_RetryDelay(t *testing.T) {
	runDecisionCases(t, []decisionCase{
		{
			name:            "FailedAttempt1SecondAgo",
			modify:          func(s *scenario) { s.addFailedAttempts(1, time.Second) },
			expected:        "BackOff",
			expectedMessage: "denied by a webhook",
		},
		{name: "FailedAttempt2SecondsAgo", modify: func(s *scenario) { s.addFailedAttempts(1, 2*time.Second) }, expected: evictedToCalm},
		{name: "FourFailedAttempts15SecondsAgo", modify: func(s *scenario) { s.addFailedAttempts(4, 15*time.Second) }, expected: "BackOff"},
		{
			name:     "HundredFailedAttempts4MinutesAgo",
			modify:   func(s *scenario) { s.addFailedAttempts(100, 4*time.Minute) },
			expected: "BackOff",
		},
		{
			name:     "HundredFailedAttempts5MinutesAgo",
			modify:   func(s *scenario) { s.addFailedAttempts(100, 5*time.Minute) },
			expected: evictedToCalm,
		},
		{
			name: "RecentRefusal",
			modify: func(s *scenario) {
				s.refusals.Add(&strategy.Candidate{Victim: s.pod}, skip.Newf(v1alpha1.ReasonRefused, "denied"), s.now)
			},
			expected: "Refused",
		},
	})
}
