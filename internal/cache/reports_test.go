package cache

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
	"github.com/swapsched/swapsched/test/framework/objects"
)

// recordReportChanges adds a ReportHandler that records "old -> current", each as "uid state" or "nil".
func (f *fixture) recordReportChanges() {
	formatReport := func(report *v1alpha1.NodeSwapPressure) string {
		if report == nil {
			return "nil"
		}
		return fmt.Sprint(report.UID, " ", report.Status.State)
	}
	f.requireNoError(f.cache.AddReportHandler(func(old, current *v1alpha1.NodeSwapPressure) {
		f.recordHandlerCall(formatReport(old) + " -> " + formatReport(current))
	}))
}

func (f *fixture) expectState(expected v1alpha1.State) {
	f.Helper()
	if state := f.cache.GetReport("node").GetState(time.Now()); state != expected {
		f.Errorf("the state from GetReport is %s, expected %s", state, expected)
	}
	if state := f.cache.ListReports()["node"].GetState(time.Now()); state != expected {
		f.Errorf("the state from ListReports is %s, expected %s", state, expected)
	}
}

func TestReportHandler_CreateUpdateDelete(t *testing.T) {
	runWithFixture(t, func(f *fixture) {
		f.recordReportChanges()
		f.startInformers()
		f.createReport(newReport("a", objects.NewIdleReport()))
		f.expectState(v1alpha1.Calm)
		f.updateReport(newReport("a", objects.NewPressuredReport(900, 30)))
		f.expectState(v1alpha1.Pressured)
		f.deleteReport("node")
		f.expectState(v1alpha1.Unknown)
		f.expectHandlerCalls("nil -> a Calm", "a Calm -> a Pressured", "a Pressured -> nil")
	})
}

func TestReportHandler_Relist(t *testing.T) {
	runWithFixture(t, func(f *fixture) {
		f.recordReportChanges()
		relist := f.dropWatchEvents("nodeswappressures")
		f.createReport(newReport("a", objects.NewPressuredReport(900, 30)))
		f.startInformers()
		f.expectHandlerCalls("nil -> a Pressured")

		// The informer delivers a recreated object as an update with another UID.
		f.deleteReport("node")
		f.createReport(newReport("b", objects.NewIdleReport()))
		f.expectHandlerCalls()
		relist()
		f.expectHandlerCalls("a Pressured -> nil", "nil -> b Calm")

		// The informer delivers a missed deletion as a tombstone.
		f.deleteReport("node")
		relist()
		f.expectHandlerCalls("b Calm -> nil")
	})
}

func TestGetReport_AgentPodReadiness(t *testing.T) {
	for _, tc := range []struct {
		name   string
		modify func(*fixture, *corev1.Pod)
	}{
		{
			name: "Unready",
			modify: func(f *fixture, agent *corev1.Pod) {
				agent.Status.Conditions = nil
				f.updatePod(agent)
			},
		},
		{
			name: "Terminating",
			modify: func(f *fixture, agent *corev1.Pod) {
				agent.DeletionTimestamp = new(metav1.Now())
				f.updatePod(agent)
			},
		},
		{name: "Deleted", modify: (*fixture).deletePod},
	} {
		t.Run(tc.name, func(t *testing.T) {
			runWithFixture(t, func(f *fixture) {
				f.recordReportChanges()
				f.startInformers()
				report := newReport("a", objects.NewIdleReport())
				report.Status.AgentPod = "default/agent"
				f.createReport(report)
				f.createPod(objects.NewPod("other", "1Mi", objects.WithNodeName("node"), objects.WithReadyTime(time.Now())))
				f.expectState(v1alpha1.Unknown)
				f.expectHandlerCalls("nil -> a Calm")

				agent := objects.NewPod("agent", "1Mi", objects.WithNodeName("node"), objects.WithReadyTime(time.Now()))
				f.createPod(agent)
				f.expectState(v1alpha1.Calm)
				f.expectHandlerCalls("a Calm -> a Calm")

				tc.modify(f, agent)
				f.expectState(v1alpha1.Unknown)
				f.expectHandlerCalls("a Calm -> a Calm")
			})
		})
	}
}

func TestGetReport_AgentPodOnOtherNode(t *testing.T) {
	runWithFixture(t, func(f *fixture) {
		f.startInformers()
		f.createPod(objects.NewPod("agent", "1Mi", objects.WithNodeName("other"), objects.WithReadyTime(time.Now())))
		report := newReport("a", objects.NewIdleReport())
		report.Status.AgentPod = "default/agent"
		f.createReport(report)
		f.expectState(v1alpha1.Unknown)
	})
}

func TestGetReport_OmitsUnusedFields(t *testing.T) {
	runWithFixture(t, func(f *fixture) {
		f.startInformers()
		report := newReport("a", objects.NewIdleReport())
		report.Status.PodSwapUsages = []v1alpha1.PodSwapUsage{{}}
		report.ManagedFields[0].FieldsV1 = &metav1.FieldsV1{}
		f.createReport(report)
		f.expectState(v1alpha1.Calm)
		cached := f.cache.GetReport("node")
		if cached.Status.PodSwapUsages != nil || cached.ManagedFields[0].FieldsV1 != nil {
			f.Errorf("PodSwapUsages is %v and FieldsV1 is %v, expected nil", cached.Status.PodSwapUsages, cached.ManagedFields[0].FieldsV1)
		}
	})
}

func TestHasActiveReport(t *testing.T) {
	for _, tc := range []struct {
		name      string
		state     v1alpha1.State
		pods      []v1alpha1.PodReport
		decisions []v1alpha1.Decision
		expected  bool
	}{
		{name: "Calm", state: v1alpha1.Calm, expected: false},
		{name: "Pressured", state: v1alpha1.Pressured, expected: true},
		{name: "CalmWithRefaultingPod", state: v1alpha1.Calm, pods: []v1alpha1.PodReport{{Verdict: v1alpha1.Refaulting}}, expected: false},
		{name: "CalmWithLimitBoundPod", state: v1alpha1.Calm, pods: []v1alpha1.PodReport{{Verdict: v1alpha1.LimitBound}}, expected: true},
		{name: "CalmWithDecision", state: v1alpha1.Calm, decisions: []v1alpha1.Decision{{Name: "web-0"}}, expected: true},
	} {
		t.Run(tc.name, func(t *testing.T) {
			runWithFixture(t, func(f *fixture) {
				f.startInformers()
				report := newReport("a", v1alpha1.Report{State: tc.state, Pods: tc.pods})
				report.Decisions = tc.decisions
				f.createReport(report)
				if actual := f.cache.HasActiveReport(); actual != tc.expected {
					f.Errorf("HasActiveReport is %t, expected %t", actual, tc.expected)
				}
				f.updateReport(newReport("a", objects.NewIdleReport()))
				if f.cache.HasActiveReport() {
					f.Error("HasActiveReport is true after an idle report, expected false")
				}
			})
		})
	}
}
