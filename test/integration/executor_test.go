package integration

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
	"github.com/swapsched/swapsched/test/framework"
	"github.com/swapsched/swapsched/test/framework/objects"
	"github.com/swapsched/swapsched/test/framework/sim"
)

func TestDryRun_EightVictims(t *testing.T) {
	const podCount = 8
	c := startCluster(t)
	c.startScheduler(shortTimingsConfig + "mode: DryRun\nbreakerPercent: 100\n")
	var pods []*corev1.Pod
	for i := range podCount {
		pods = append(pods, c.addSourceNode(fmt.Sprint("hot-", i), 1)...)
	}
	c.addNode("calm", objects.NewIdleReport(), withDestinationLabel)
	var dryRunCount, realCount atomic.Int32
	c.AddWebhook("pods/eviction", func(_ context.Context, request *admissionv1.AdmissionRequest) framework.Review {
		if *request.DryRun {
			dryRunCount.Add(1)
		} else {
			realCount.Add(1)
		}
		return framework.Review{}
	})
	c.markThrashing(pods...)
	t.Run("AllHaveDecisions", func(t *testing.T) { c.withSubtest(t).waitForDecisions(podCount, matchReason(v1alpha1.ReasonDryRun)) })
	t.Run("WebhookReceivesOneDryRunEach", func(t *testing.T) {
		c.withSubtest(t).waitForRuns(3)
		if realCount.Load() != 0 || dryRunCount.Load() != podCount {
			t.Errorf("the webhook received %d real evictions and %d dry runs, expected 0 and %d", realCount.Load(), dryRunCount.Load(), podCount)
		}
	})
	c.expectNoEvictions("")
}

func TestTrigger_VerdictStartsRunBeforeInterval(t *testing.T) {
	c := startCluster(t)
	c.startScheduler("interval: 1m\nminPodAge: 0s\nbreakerPercent: 100\n")
	// Without the trigger each eviction would wait for the next interval, and four intervals exceed c.Timeout.
	var pods []*corev1.Pod
	for i := range 4 {
		pods = append(pods, c.addSourceNode(fmt.Sprint("hot-", i), 1)...)
	}
	c.addNode("calm", objects.NewIdleReport(), withDestinationLabel)
	c.WaitUntil("four evictions in sequence", func() error {
		index := slices.IndexFunc(pods, c.IsPodActive)
		if index >= 0 {
			c.markThrashing(pods[index])
		}
		return framework.ErrorUnless(index < 0, "pod %d is still active", index)
	})
}

func TestExecutor_DeferredDeletion(t *testing.T) {
	c := startCluster(t)
	scheduler := c.startScheduler(shortTimingsConfig, noLeaderElectionFlag)
	pods := c.addSourceNode("hot", 2)
	c.addNode("calm", objects.NewIdleReport(), withDestinationLabel)
	c.AddWebhook("pods/eviction", func(context.Context, *admissionv1.AdmissionRequest) framework.Review {
		return framework.Review{JSONPatch: `[{"op": "add", "path": "/deleteOptions/dryRun", "value": ["All"]}]`}
	})
	c.markThrashing(pods[0])
	creationTime := c.waitForEviction(pods[0], "").CreationTimestamp
	c.markThrashing(pods[1])
	c.WaitForSkipReason(pods[1], v1alpha1.ReasonNodeSettling)

	// A new leader has only the stored SwapEviction, and sets the outcome Failed if it has no AcceptedTime after 30 s.
	scheduler.Kill()
	c.startScheduler(shortTimingsConfig, noLeaderElectionFlag)
	c.waitForTime(creationTime.Add(35 * time.Second))
	c.waitForRuns(1)
	if evictions := c.ListEvictions(""); len(evictions) != 1 || !evictions[0].IsInFlight() || evictions[0].Status.AcceptedTime == nil {
		t.Fatalf("the SwapEvictions are %+v, expected one that is accepted and in flight", evictions)
	}
	c.AnnotatePod(pods[1], verdictAnnotation, "")
	c.RunKubectl("delete", "pod", pods[0].Name)
	eviction := c.WaitForEvictionOutcomes("", 1)[0]
	if eviction.Status.Outcome != v1alpha1.Relieved {
		t.Errorf("the status is %+v, expected Relieved", eviction.Status)
	}
}

func TestExecutor_DestinationFillsBeforeRevalidation(t *testing.T) {
	c := startCluster(t)
	c.startScheduler(shortTimingsConfig)
	pod := c.addSourceNode("hot", 1)[0]
	c.addNode("first", objects.NewIdleReport(), withDestinationLabel)
	c.addNode("second", objects.NewCalmReport(6<<10, 0), withDestinationLabel)
	destinationFull := make(chan struct{})
	var isWebhookCalled atomic.Bool
	c.AddEvictionWebhook(func(ctx context.Context, _ *policyv1.Eviction) *metav1.Status {
		isFirstCall := isWebhookCalled.CompareAndSwap(false, true)
		if isFirstCall {
			select {
			case <-destinationFull:
			case <-ctx.Done():
			}
		}
		return nil
	})
	c.markThrashing(pod)
	c.WaitUntil("the dry-run eviction", func() error {
		return framework.ErrorUnless(isWebhookCalled.Load(), "the webhook was not called")
	})
	c.setReport("first", objects.NewCalmReport(100, 0))
	c.waitForPreferredNode("second", objects.WithNodeOrDestinationAffinity("none"))
	close(destinationFull)
	eviction := c.WaitForEvictionOutcomes("", 1)[0]
	if eviction.Spec.Destination != "second" {
		t.Errorf("spec.destination is %q, expected second", eviction.Spec.Destination)
	}
}

func TestExecutor_FailedAttempts(t *testing.T) {
	c := startCluster(t)
	// backOff.initial keeps its default of 5 minutes, which is longer than c.Timeout.
	scheduler := c.startScheduler(shortTimingsConfig + "breakerPercent: 100\nbudgets: {node: 1}\n")
	timeoutPod := c.addSourceNode("timeout", 1)[0]
	sharedNodePods := c.addSourceNode("shared", 2)
	c.addNode("calm", objects.NewIdleReport(), withDestinationLabel)
	var attemptCount atomic.Int32
	c.AddEvictionWebhook(func(_ context.Context, eviction *policyv1.Eviction) *metav1.Status {
		switch {
		case len(eviction.DeleteOptions.DryRun) > 0:
			return nil
		case eviction.Name == sharedNodePods[0].Name:
			return &metav1.Status{Code: http.StatusTooManyRequests, Message: "injected throttling"}
		case eviction.Name == timeoutPod.Name:
			attempt := attemptCount.Add(1)
			if attempt <= 2 {
				return &metav1.Status{Code: http.StatusGatewayTimeout, Reason: metav1.StatusReasonTimeout, Message: "injected timeout"}
			}
		}
		return nil
	})
	c.markThrashing(timeoutPod, sharedNodePods[0])
	t.Run("RecordedLoggedAndRetried", func(t *testing.T) {
		failed := c.withSubtest(t).waitForEviction(timeoutPod, v1alpha1.Failed)
		if !strings.Contains(failed.Status.Message, "injected timeout") || !strings.Contains(scheduler.ReadLog(), "injected timeout") {
			t.Errorf(`status.message is %q, expected "injected timeout" in it and in the scheduler's log`, failed.Status.Message)
		}
		c.withSubtest(t).waitForEviction(timeoutPod, v1alpha1.Relieved)
	})
	t.Run("ConsumeNoBudget", func(t *testing.T) {
		c := c.withSubtest(t)
		c.waitForEviction(sharedNodePods[0], v1alpha1.Failed)
		c.markThrashing(sharedNodePods[1])
		// The first pod still thrashes.
		c.waitForEviction(sharedNodePods[1], v1alpha1.PartiallyRelieved)
	})
}

func TestExecutor_LongGracePeriod(t *testing.T) {
	c := startCluster(t)
	c.startScheduler(shortTimingsConfig + "replacementTimeout: 10s\n")
	pods := c.addSourceNode("hot", 2, objects.WithAnnotation(sim.StayTerminatingAnnotation, "true"), func(pod *corev1.Pod) {
		pod.Spec.TerminationGracePeriodSeconds = new(int64(3600))
	})
	c.addNode("calm", objects.NewIdleReport(), withDestinationLabel)
	c.markThrashing(pods...)
	evictions := c.WaitForEvictionOutcomes("", 2)
	if delay := evictions[1].CreationTimestamp.Sub(evictions[0].CreationTimestamp.Time); delay < 10*time.Second {
		t.Errorf("the second eviction was created %v after the first, expected at least replacementTimeout", delay)
	}
}

func TestExecutor_ManySwapEvictions(t *testing.T) {
	const (
		retainedCount = 200
		expiredCount  = 1000
	)
	c := startCluster(t)
	c.RunInParallel(retainedCount+expiredCount, func(i int) error {
		endTime := metav1.Now()
		if i < expiredCount {
			endTime = metav1.NewTime(time.Now().Add(-48 * time.Hour))
		}
		preEvictionState := v1alpha1.PreEvictionState{
			Pod:  v1alpha1.PodReport{Verdict: v1alpha1.Thrashing},
			Node: v1alpha1.NodePagingState{State: v1alpha1.Unknown},
		}
		_, err := c.sim.Swap.SwapEvictions(v1alpha1.Namespace).Create(c.Context(), &v1alpha1.SwapEviction{
			ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("eviction-", i)},
			Spec:       v1alpha1.SwapEvictionSpec{Before: preEvictionState},
			Status:     v1alpha1.SwapEvictionStatus{Outcome: v1alpha1.Relieved, GoneTime: &endTime, EndTime: &endTime},
		}, metav1.CreateOptions{})
		return err
	})
	scheduler := c.startScheduler(shortTimingsConfig + "budgets: {cluster: 10000}\n")
	pod := c.addSourceNode("hot", 1)[0]
	c.addNode("calm", objects.NewIdleReport(), withDestinationLabel)

	// The test's LIST requests between the two samples are namespaced, so scope="cluster" counts only the scheduler's.
	listMetric := regexp.MustCompile(`apiserver_request_total\{.*resource="swapevictions",scope="cluster".*verb="LIST".*`)
	getListCounts := func() string { return fmt.Sprint(listMetric.FindAllString(c.RunKubectl("get", "--raw=/metrics"), -1)) }
	c.ListEvictions("")
	before := getListCounts()
	c.markThrashing(pod)
	c.waitForEviction(pod, v1alpha1.Relieved)
	after := getListCounts()
	if after != before || before == "[]" {
		t.Errorf("the LIST requests went from %s to %s, expected no change", before, after)
	}
	c.WaitUntil("the deletion of the expired SwapEvictions", func() error {
		count := len(c.ListEvictions(v1alpha1.Namespace))
		return framework.ErrorUnless(count == retainedCount, "%d SwapEvictions remain, expected %d", count, retainedCount)
	})
	if log := scheduler.ReadLog(); strings.Contains(log, "deadline") {
		t.Errorf(`the scheduler's log of %d lines contains "deadline", expected no timeout`, strings.Count(log, "\n"))
	}
}

func TestLease_SurvivesStalledAPIServer(t *testing.T) {
	c := startCluster(t)
	c.addNode("node", objects.NewIdleReport())
	// After SIGCONT the API server may deny requests until its caches are synced.
	scheduler := c.startSchedulerWithoutRBACCheck("")
	c.waitForPreferredNode("node")
	c.sim.APIServer.Signal(syscall.SIGSTOP)
	c.waitForTime(time.Now().Add(18 * time.Second))
	c.sim.APIServer.Signal(syscall.SIGCONT)
	c.waitForPreferredNode("node")
	if scheduler.HasExited() {
		t.Error("the scheduler exited, expected it to keep its Lease through the 18 s outage")
	}
}
