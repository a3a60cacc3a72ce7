package descheduler

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/swapsched/swapsched/test/framework/objects"
)

func TestPlan_Destination(t *testing.T) {
	runDecisionCases(t, []decisionCase{
		{
			name: "NoCalmNode",
			modify: func(s *scenario) {
				delete(s.reports, "calm")
				delete(s.reports, "full")
			},
			expected:        "NoDestination",
			expectedMessage: "no node is Calm",
		},
		{
			name:            "FreeRAMFitsRequestButNotWorkingSet",
			modify:          func(s *scenario) { s.reports["calm"].Status.Memory.FreeMiB = 1500 },
			expected:        "NoDestination",
			expectedMessage: "has RAM",
		},
		{
			name: "FreeRAMAssumedForNewPod",
			modify: func(s *scenario) {
				_, pods := s.addDeployment(objects.NewPod("new", "11Gi"), "calm")
				pods[0].Status = corev1.PodStatus{}
			},
			expected:        "NoDestination",
			expectedMessage: "has RAM",
		},
		{
			name: "FreeRAMReservedForEvictionInFlight",
			modify: func(s *scenario) {
				eviction := s.addEviction("db", "other", time.Second, inFlight)
				eviction.Spec.Destination = "calm"
				eviction.Spec.Before.Pod.ResidentMiB = 11 << 10
			},
			expected:        "NoDestination",
			expectedMessage: "has RAM",
		},
		{
			name: "BoundReplacementIsCountedOnce",
			modify: func(s *scenario) {
				replicaSet, pods := s.addDeployment(objects.NewPod("db", "1Mi"), "calm")
				objects.WithReadyTime(s.now)(pods[0])
				eviction := s.addEviction("db", "other", time.Second, inFlight)
				eviction.Spec.Controller.UID = replicaSet.UID
				eviction.Spec.Destination = "calm"
				eviction.Spec.Before.Pod.ResidentMiB = 6 << 10
			},
			expected: evictedToCalm,
		},
		{
			name: "BoundReplacementHasAssumedMemory",
			modify: func(s *scenario) {
				replicaSet, pods := s.addDeployment(objects.NewPod("db", "1Mi"), "calm")
				objects.WithReadyTime(s.now)(pods[0])
				eviction := s.addEviction("db", "other", time.Second, inFlight)
				eviction.Spec.Controller.UID = replicaSet.UID
				eviction.Spec.Destination = "calm"
				eviction.Spec.Before.Pod.ResidentMiB = 11 << 10
			},
			expected:        "NoDestination",
			expectedMessage: "has RAM",
		},
		{name: "DestinationReportExpired", modify: func(s *scenario) { s.setReportAge("calm", time.Hour) }, expected: "NoDestination"},
		{
			name:            "DestinationCordoned",
			modify:          func(s *scenario) { s.calmNode.Spec.Unschedulable = true },
			expected:        "NoDestination",
			expectedMessage: "NodeUnschedulable",
		},
		{
			name: "AntiAffinityCountsTerminatingVictim",
			modify: func(s *scenario) {
				s.setCommonZone()
				objects.WithRequiredAntiAffinity("zone")(s.pod)
			},
			expected:        "NoDestination",
			expectedMessage: "InterPodAffinity",
		},
		{
			name: "AntiAffinityIgnoresVictimOfStatefulSet",
			modify: func(s *scenario) {
				s.setCommonZone()
				objects.WithRequiredAntiAffinity("zone")(s.pod)
				s.addStatefulSet()
				s.addPDB("pdb", s.pod, 1)
			},
			expected: evictedToCalm,
		},
		{
			name: "TopologySpreadIgnoresTerminatingVictim",
			modify: func(s *scenario) {
				s.setCommonZone()
				s.addNode("without-pods", objects.NewCalmReport(0, 0), objects.WithNodeLabel("zone", "b"))
				objects.WithTopologySpread("zone", corev1.DoNotSchedule)(s.pod)
			},
			expected: evictedToCalm,
		},
	})
}
