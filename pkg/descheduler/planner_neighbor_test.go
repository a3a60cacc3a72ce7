package descheduler

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/swapsched/swapsched/pkg/apis/config"
	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
	"github.com/swapsched/swapsched/test/framework/objects"
)

// reportUsage adds pod to the usage of its node's report.
func (f *fixture) reportUsage(pod *corev1.Pod, usage v1alpha1.MemoryUsage) {
	status := &f.reports[pod.Spec.NodeName].Status
	if status.Usage == nil {
		*status = objects.WithUsage(*status)
	}
	status.Usage.Pods = append(status.Usage.Pods, objects.NewPodUsage(pod, usage))
}

// addNeighbor adds a Deployment that requests 256 MiB, and whose pod on node "pressured" holds residentMiB.
func (s *scenario) addNeighbor(name string, residentMiB v1alpha1.Mebibytes, options ...objects.PodOption) *corev1.Pod {
	_, pods := s.addDeployment(objects.NewPod(name, "256Mi", options...), "pressured", "full")
	s.reportUsage(pods[0], objects.NewHotUsage(residentMiB))
	return pods[0]
}

func withPriority(priority int32) objects.PodOption {
	return func(pod *corev1.Pod) { pod.Spec.Priority = &priority }
}

// The deficit is 246 MiB: web-0 has 256 MiB in swap, and its node has 10 MiB free.
func TestPlan_Neighbors(t *testing.T) {
	const evicted = "worker-0 to calm"
	inOtherNamespace := objects.WithNamespace("other")
	addWorker := func(options ...objects.PodOption) func(*scenario) {
		return func(s *scenario) { s.addNeighbor("worker", 2000, options...) }
	}
	addWorkerAnd := func(modify func(*scenario), options ...objects.PodOption) func(*scenario) {
		return func(s *scenario) {
			s.addNeighbor("worker", 2000, options...)
			modify(s)
		}
	}
	allowAnyNamespace := func(s *scenario) { s.Config.Neighbors = config.AnyNamespace }
	f := newFixture(t)
	for _, tc := range []struct {
		name   string
		modify func(*scenario)
		// expected holds the decisions after that of web-0, which is a single replica.
		expected []string
	}{
		{name: "FarOverRequest", modify: addWorker(), expected: []string{evicted}},
		{name: "OverByHalfTheDeficit", modify: func(s *scenario) { s.addNeighbor("worker", 256+123) }, expected: []string{evicted}},
		{name: "OverByLess", modify: func(s *scenario) { s.addNeighbor("worker", 256+122) }},
		{name: "OverOnlyInSwap", modify: addWorkerAnd(func(s *scenario) { s.reports["pressured"].Status.Usage.Pods[0].SwappedMiB = 1700 })},
		{name: "ReportWithoutUsage", modify: addWorkerAnd(func(s *scenario) { s.reports["pressured"].Status.Usage = nil })},
		{name: "Disabled", modify: addWorkerAnd(func(s *scenario) { s.Config.Neighbors = config.NoNeighbors })},
		{name: "TriggerIsLimitBound", modify: addWorkerAnd(func(s *scenario) { s.podReport.Verdict = v1alpha1.LimitBound })},
		{name: "HigherPriority", modify: addWorker(withPriority(1)), expected: []string{"worker-0 IneligibleNeighbor"}},
		{name: "BestEffort", modify: addWorker(objects.WithBestEffortQOS), expected: []string{"worker-0 IneligibleNeighbor"}},
		{name: "OtherScheduler", modify: addWorker(objects.WithDefaultScheduler), expected: []string{"worker-0 OtherScheduler"}},
		{name: "OptedOut", modify: addWorker(objects.WithAnnotation(v1alpha1.EvictAnnotation, "false")), expected: []string{"worker-0 OptedOut"}},
		{name: "OtherNamespace", modify: addWorker(inOtherNamespace), expected: []string{"worker-0 IneligibleNeighbor"}},
		{
			name:     "OtherNamespaceOptedIn",
			modify:   addWorker(inOtherNamespace, objects.WithAnnotation(v1alpha1.EvictAnnotation, "true")),
			expected: []string{evicted},
		},
		{name: "AnyNamespace", modify: addWorkerAnd(allowAnyNamespace, inOtherNamespace), expected: []string{evicted}},
		{
			name: "TriggerNamespacePaused",
			modify: addWorkerAnd(func(s *scenario) {
				allowAnyNamespace(s)
				s.setPausedAnnotation(metav1.NamespaceDefault, "true")
			}, inOtherNamespace),
			expected: []string{"worker-0 Paused"},
		},
		{
			name:     "SelectorExcludesTrigger",
			modify:   addWorkerAnd(func(s *scenario) { s.Config.PodSelector.MatchLabels = map[string]string{"app": "worker"} }),
			expected: []string{"worker-0 OutOfScope"},
		},
		{
			name:     "TriggerOfOtherScheduler",
			modify:   addWorkerAnd(func(s *scenario) { objects.WithDefaultScheduler(s.pod) }),
			expected: []string{evicted},
		},
		{
			name:     "BackOffOfTriggerOwner",
			modify:   addWorkerAnd(func(s *scenario) { s.addEviction("web", "full", time.Minute, v1alpha1.NotRelieved) }),
			expected: []string{"worker-0 BackOff"},
		},
		{
			name: "BackOffAfterOtherNeighbor",
			modify: addWorkerAnd(func(s *scenario) {
				eviction := s.addEviction("batch", "pressured", time.Minute, v1alpha1.NotRelieved)
				eviction.Spec.Trigger = &v1alpha1.Trigger{Owner: v1alpha1.Reference{UID: "Deployment/web"}}
			}),
			expected: []string{"worker-0 BackOff"},
		},
		{
			name:     "NoBackOffAfterPartialRelief",
			modify:   addWorkerAnd(func(s *scenario) { s.addEviction("worker", "pressured", time.Minute, v1alpha1.PartiallyRelieved) }),
			expected: []string{evicted},
		},
		{
			name:     "LargePodIsTerminating",
			modify:   addWorkerAnd(func(s *scenario) { s.addNeighbor("batch", 1000).DeletionTimestamp = new(metav1.NewTime(s.now)) }),
			expected: []string{"worker-0 NodeSettling"},
		},
		{
			name: "LargePodIsGone",
			modify: addWorkerAnd(func(s *scenario) {
				deleted := s.addNeighbor("deleted", 1000)
				deleted.Spec.NodeName = "full"
				s.podDeletions.ObserveDeletion(deleted.UID)
			}),
			expected: []string{"worker-0 NodeSettling"},
		},
		{
			name:     "LargeCgroupWithoutPod",
			modify:   addWorkerAnd(func(s *scenario) { s.addNeighbor("leaked", 1000).Spec.NodeName = "full" }),
			expected: []string{evicted},
		},
		{
			name: "EarlierEvictionHasNoOutcome",
			modify: addWorkerAnd(func(s *scenario) {
				s.addEviction("batch", "pressured", time.Minute, inFlight).Status.GoneTime = new(metav1.NewTime(s.now.Add(-time.Minute)))
			}),
			expected: []string{"worker-0 NodeSettling"},
		},
		{
			name: "BackOffAfterEvictionForOtherTrigger",
			modify: addWorkerAnd(func(s *scenario) {
				eviction := s.addEviction("batch", "pressured", time.Minute, v1alpha1.NotRelieved)
				eviction.Spec.Trigger = &v1alpha1.Trigger{Owner: v1alpha1.Reference{UID: "Deployment/other"}}
				eviction.Spec.Beneficiaries = append(eviction.Spec.Beneficiaries, s.pod.UID)
			}),
			expected: []string{"worker-0 BackOff"},
		},
		{
			name: "ThrashingPodIsOnlyTooNew",
			modify: addWorkerAnd(func(s *scenario) {
				s.addOptInAnnotation()
				objects.WithReadyTime(s.now)(s.pod)
			}),
		},
		{name: "FurthestOverFirst", modify: addWorkerAnd(func(s *scenario) { s.addNeighbor("batch", 1000) }), expected: []string{evicted}},
		{
			name:     "NextNeighborIfFirstIsProtected",
			modify:   addWorkerAnd(func(s *scenario) { s.addNeighbor("batch", 3000, withPriority(0), objects.WithDefaultScheduler) }),
			expected: []string{"batch-0 OtherScheduler", evicted},
		},
	} {
		t.Run(tc.name, func(t *testing.T) {
			s := newScenario(t, f)
			s.addNamespace("other")
			s.scaleToOneReplica()
			tc.modify(s)
			f.loadCaches()
			actual := formatDecisions(f.planFromCaches(t.Context()))
			if diff := cmp.Diff(append(actual[:1:1], tc.expected...), actual); diff != "" {
				t.Errorf("decisions (-expected +actual):\n%s", diff)
			}
		})
	}
}

func TestPlan_ThrashingPodIsEvictedBeforeNeighbor(t *testing.T) {
	s := newScenario(t, newFixture(t))
	worker := s.addNeighbor("worker", 2000, withPriority(-1))
	s.loadCaches()
	decisions := s.planFromCaches(t.Context())
	if diff := cmp.Diff([]string{"web-0 to calm"}, formatDecisions(decisions)); diff != "" {
		t.Fatalf("decisions (-expected +actual):\n%s", diff)
	}
	expected := &v1alpha1.Shortage{
		DeficitMiB: 246,
		Causes:     []v1alpha1.Cause{{Namespace: worker.Namespace, Name: worker.Name, UID: worker.UID, RequestMiB: 256, WorkingSetMiB: 2000}},
	}
	if diff := cmp.Diff(expected, decisions[0].eviction.Spec.Before.Shortage); diff != "" {
		t.Errorf("shortage (-expected +actual):\n%s", diff)
	}
}

func TestPlan_VictimOrder(t *testing.T) {
	type thrashingPod struct {
		request                 string
		priority                int32
		residentMiB, swappedMiB v1alpha1.Mebibytes
	}
	f := newFixture(t)
	for _, tc := range []struct {
		name          string
		first, second thrashingPod
	}{
		{
			name:   "CoversDeficit",
			first:  thrashingPod{request: "4Gi", priority: 1, residentMiB: 1000, swappedMiB: 1000},
			second: thrashingPod{request: "1Mi", residentMiB: 500, swappedMiB: 100},
		},
		{
			name:   "OverRequest",
			first:  thrashingPod{request: "1Gi", priority: 1, residentMiB: 1000, swappedMiB: 100},
			second: thrashingPod{request: "4Gi", residentMiB: 3000, swappedMiB: 100},
		},
		{
			name:   "LowerPriority",
			first:  thrashingPod{request: "1Gi", residentMiB: 1000, swappedMiB: 100},
			second: thrashingPod{request: "1Gi", priority: 1, residentMiB: 3000, swappedMiB: 100},
		},
		{
			name:   "FurthestOver",
			first:  thrashingPod{request: "1Mi", residentMiB: 2000, swappedMiB: 100},
			second: thrashingPod{request: "2Gi", residentMiB: 3000, swappedMiB: 100},
		},
		{
			name:   "MoreInSwap",
			first:  thrashingPod{request: "1Gi", residentMiB: 1500, swappedMiB: 500},
			second: thrashingPod{request: "1Gi", residentMiB: 1900, swappedMiB: 100},
		},
	} {
		t.Run(tc.name, func(t *testing.T) {
			s := newScenario(t, f)
			s.reports["pressured"].Status.Pods = nil
			for name, spec := range map[string]thrashingPod{"z-first": tc.first, "a-second": tc.second} {
				_, pods := s.addDeployment(objects.NewPod(name, spec.request, withPriority(spec.priority)), "pressured", "full")
				podReport := s.reportThrashing(pods[0])
				podReport.ResidentMiB = spec.residentMiB
				podReport.SwappedMiB = spec.swappedMiB
			}
			f.loadCaches()
			expected := []string{"z-first-0 to calm", "a-second-0 NodeSettling"}
			if diff := cmp.Diff(expected, formatDecisions(f.planFromCaches(t.Context()))); diff != "" {
				t.Errorf("decisions (-expected +actual):\n%s", diff)
			}
		})
	}
}

func TestPlan_DestinationByWorkingSet(t *testing.T) {
	fillCalmNode := func(usage v1alpha1.MemoryUsage) func(*scenario) {
		return func(s *scenario) {
			s.reports["calm"].Status = objects.NewCalmReport(100, 0)
			_, pods := s.addDeployment(objects.NewPod("resident", "8Gi"), "calm")
			s.reportUsage(pods[0], usage)
		}
	}
	runDecisionCases(t, []decisionCase{
		{name: "DenseNode", modify: fillCalmNode(objects.NewColdUsage(32<<10, 16<<10)), expected: evictedToCalm},
		{name: "FullOfActiveMemory", modify: fillCalmNode(objects.NewHotUsage(16 << 10)), expected: "NoDestination"},
		{name: "HardlyCold", modify: fillCalmNode(objects.NewColdUsage(17<<10, 16<<10)), expected: "NoDestination"},
		{
			name: "DenseNodeWithoutFreeSwap",
			modify: func(s *scenario) {
				fillCalmNode(objects.NewColdUsage(32<<10, 16<<10))(s)
				s.reports["calm"].Status.Memory.SwapFreeMiB = 500
			},
			expected: "NoDestination",
		},
	})
}
