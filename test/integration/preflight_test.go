package integration

import (
	"context"
	"net/http"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
	"github.com/swapsched/swapsched/test/framework/objects"
	"github.com/swapsched/swapsched/test/framework/sim"
)

func TestExecutor_RefusalsDelayNoOtherEviction(t *testing.T) {
	c := startCluster(t)
	c.startScheduler(shortTimingsConfig + "breakerPercent: 100\n")
	pdbBlockedPod := c.addSourceNode("pdb-blocked", 1)[0]
	throttledPod := c.addSourceNode("throttled", 1)[0]
	serverErrorPod := c.addSourceNode("server-error", 1)[0]
	sharedNodePods := c.addSourceNode("shared", 2)
	refusedAfterDryRunPod := sharedNodePods[0]
	evictablePod := sharedNodePods[1]
	c.addNode("calm", objects.NewIdleReport(), withDestinationLabel)

	// The plan does not apply the PDB to an unready pod, so the Eviction API is called and responds with 429.
	c.AnnotatePod(pdbBlockedPod, sim.UnreadyAnnotation, "true")
	c.Create(objects.NewPDB("strict", pdbBlockedPod, 0))
	c.RunKubectl("wait", "pdb/strict", "--for=jsonpath={.status.expectedPods}=1")
	c.RunKubectl("wait", "pdb/strict", "--for=jsonpath={.status.currentHealthy}=0")
	var mu sync.Mutex
	requestCounts := map[string]int{}
	c.AddEvictionWebhook(func(_ context.Context, eviction *policyv1.Eviction) *metav1.Status {
		isDryRun := len(eviction.DeleteOptions.DryRun) > 0
		mu.Lock()
		defer mu.Unlock()
		requestCounts[eviction.Name]++
		switch {
		case eviction.Name == throttledPod.Name || (eviction.Name == refusedAfterDryRunPod.Name && !isDryRun):
			details := &metav1.StatusDetails{RetryAfterSeconds: 1}
			return &metav1.Status{Code: http.StatusTooManyRequests, Message: "injected throttling", Details: details}
		case eviction.Name == serverErrorPod.Name:
			return &metav1.Status{Code: http.StatusInternalServerError, Message: "injected error"}
		}
		return nil
	})
	c.markThrashing(pdbBlockedPod, throttledPod, serverErrorPod, refusedAfterDryRunPod)
	message := c.WaitForSkipReason(pdbBlockedPod, v1alpha1.ReasonBlockedByPDB)
	c.expectContains("the decision message", message, "disruption budget strict")
	c.WaitForSkipReason(throttledPod, v1alpha1.ReasonRefused)
	c.WaitForSkipReason(serverErrorPod, v1alpha1.ReasonRefused)
	c.WaitForSkipReason(refusedAfterDryRunPod, v1alpha1.ReasonBackOff)
	c.AnnotatePod(refusedAfterDryRunPod, verdictAnnotation, "")
	c.WaitForNodeState("shared", v1alpha1.Calm)

	c.markThrashing(evictablePod)
	c.waitForEviction(evictablePod, v1alpha1.Relieved)
	outcomes := map[string]v1alpha1.Outcome{}
	evictions := c.ListEvictions("")
	for _, eviction := range evictions {
		outcomes[eviction.Spec.Pod.Name] = eviction.Status.Outcome
	}
	expectedOutcomes := map[string]v1alpha1.Outcome{refusedAfterDryRunPod.Name: v1alpha1.Failed, evictablePod.Name: v1alpha1.Relieved}
	if diff := cmp.Diff(expectedOutcomes, outcomes); diff != "" {
		t.Errorf("outcomes by pod (-expected +actual):\n%s", diff)
	}
	// Each attempt creates one SwapEviction, and sends one dry-run request and one real request.
	failedCount := len(evictions) - 1
	expectedCounts := map[string]int{
		pdbBlockedPod.Name:         1,
		throttledPod.Name:          1,
		serverErrorPod.Name:        1,
		refusedAfterDryRunPod.Name: 2 * failedCount,
		evictablePod.Name:          2,
	}
	mu.Lock()
	defer mu.Unlock()
	if diff := cmp.Diff(expectedCounts, requestCounts); diff != "" {
		t.Errorf("eviction requests by pod (-expected +actual):\n%s", diff)
	}
}

func TestExecutor_PodOptsOutBeforeRevalidation(t *testing.T) {
	c := startCluster(t)
	c.startScheduler(shortTimingsConfig)
	pod := c.addSourceNode("hot", 1)[0]
	c.addNode("calm", objects.NewIdleReport(), withDestinationLabel)
	// The webhook opts the pod out during the dry-run eviction, which follows planning and precedes revalidation.
	c.AddEvictionWebhook(func(context.Context, *policyv1.Eviction) *metav1.Status {
		if _, err := c.sim.RunKubectl(c.Context(), "annotate", "--overwrite", "pod", pod.Name, v1alpha1.EvictAnnotation+"=false"); err != nil {
			c.Error(err)
		}
		return nil
	})
	c.markThrashing(pod)
	c.WaitForSkipReason(pod, v1alpha1.ReasonOptedOut)
	c.expectNoEvictions("")
}
