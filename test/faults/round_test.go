package faults

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
	"github.com/swapsched/swapsched/test/framework/objects"
)

var (
	faultCount = flag.Int("faults", 20, "the minimum number of faults to inject")
	seed       = flag.Uint64("seed", 1, "the random seed that selects the faults and their delays")
)

const (
	// clusterCount is the number of clusters that run rounds in parallel. A round is idle most of the time.
	clusterCount = 2
	// timedFaultsPerRound is the number of timedFaults in a round, which also has one of evictionFaults.
	timedFaultsPerRound = 4
)

// roundState is the state of the current round, in which two pods thrash on each of statefulSetNode and deploymentNode.
type roundState struct {
	mu sync.Mutex
	// thrashingPods holds, by node name, the only pods that may be evicted.
	thrashingPods map[string][]*corev1.Pod
	healthyPods   []*corev1.Pod
	// deletedUIDs holds the pods that a fault has deleted, which do not count as evicted.
	deletedUIDs []types.UID
	// pendingHook is nil once it has injected its fault.
	pendingHook evictionHook
	// unexpectedEvictions holds the pod names of the eviction requests that matched no UID in thrashingPods.
	unexpectedEvictions []string
}

// evictionHook is called, with roundState.mu held, for a pod that is being evicted. A non-nil denial rejects the request.
type evictionHook func(ctx context.Context, pod *corev1.Pod) (isInjected bool, denial *metav1.Status)

func (r *roundState) setEvictionHook(hook evictionHook) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.pendingHook = hook
}

// reviewEviction is the admission webhook for evictions, and ignores dry runs. It calls pendingHook
// for a pod in thrashingPods, and adds any other pod to unexpectedEvictions.
func (r *roundState) reviewEviction(ctx context.Context, eviction *policyv1.Eviction) *metav1.Status {
	options := eviction.DeleteOptions
	if len(options.DryRun) > 0 {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	pods := slices.Concat(r.thrashingPods[statefulSetNode], r.thrashingPods[deploymentNode])
	index := slices.IndexFunc(pods, func(pod *corev1.Pod) bool {
		return options.Preconditions != nil && pod.UID == *options.Preconditions.UID
	})
	if index < 0 {
		r.unexpectedEvictions = append(r.unexpectedEvictions, eviction.Name)
		return nil
	}
	if r.pendingHook == nil {
		return nil
	}
	isInjected, denial := r.pendingHook(ctx, pods[index])
	if isInjected {
		r.pendingHook = nil
	}
	return denial
}

func TestFaults_RecoveryWithoutUnexpectedEvictions(t *testing.T) {
	roundCount := (*faultCount + timedFaultsPerRound) / (timedFaultsPerRound + 1)
	rng := rand.New(rand.NewPCG(*seed, 0))
	evictionSequence := sampleFaults(rng, evictionFaults, roundCount)
	timedSequence := sampleFaults(rng, timedFaults, roundCount*timedFaultsPerRound)
	t.Logf("%d faults in %d rounds, with seed %d", len(evictionSequence)+len(timedSequence), roundCount, *seed)
	for clusterIndex := range min(clusterCount, roundCount) {
		t.Run(fmt.Sprint("Cluster", clusterIndex), func(t *testing.T) {
			t.Parallel()
			h := newHarness(t, rand.New(rand.NewPCG(*seed, uint64(clusterIndex)+1)))
			for i := clusterIndex; i < roundCount && !t.Failed(); i += clusterCount {
				h.runRound(i, append([]fault{evictionSequence[i]}, timedSequence[i*timedFaultsPerRound:(i+1)*timedFaultsPerRound]...))
			}
		})
	}
}

// sampleFaults returns count faults from consecutive random permutations, so that each fault occurs before any repeats.
func sampleFaults(rng *rand.Rand, faults []fault, count int) []fault {
	var sequence []fault
	for len(sequence) < count {
		for _, i := range rng.Perm(len(faults)) {
			sequence = append(sequence, faults[i])
		}
	}
	return sequence[:count]
}

// runRound makes pods thrash, injects faults in order with a new canary pod after each, and verifies the recovery.
func (h *harness) runRound(roundIndex int, faults []fault) {
	startTime := time.Now()
	canary := objects.NewPod(fmt.Sprint("canary-", roundIndex), "1Mi")
	h.setUpRound(roundIndex)
	for i, f := range faults {
		if i > 0 {
			injectDelay(h.pickRandomDuration(7 * time.Second)) // Together the delays span the agent's window and the eviction.
		}
		h.Logf("round %d at %2.0f s: %s", roundIndex, time.Since(startTime).Seconds(), f.name)
		f.inject(h)
		h.CreatePodCopies(canary, 1)
	}
	h.WaitForPodsReady(canary, len(faults))
	h.waitForRecovery()
	h.verifyRound()
	h.Logf("round %d at %2.0f s: recovered", roundIndex, time.Since(startTime).Seconds())
	h.DeleteAppPods(canary)
	h.RunKubectl("delete", "deployments,statefulsets,poddisruptionbudgets", "--all", "--wait=false")
}

// setUpRound creates the round's thrashingPods and healthyPods, all of which are evictable, and starts the thrashing.
func (h *harness) setUpRound(roundIndex int) {
	newTemplate := func(name, nodeName string) *corev1.Pod {
		return objects.NewPod(fmt.Sprint(name, "-", roundIndex), "10Mi",
			objects.WithNodeOrDestinationAffinity(nodeName), objects.WithAnnotation(v1alpha1.EvictAnnotation, "true"))
	}
	statefulPod := newTemplate("set", statefulSetNode)
	firstPod := newTemplate("first", deploymentNode)
	secondPod := newTemplate("second", deploymentNode)
	healthyPodA := newTemplate("healthy-a", statefulSetNode)
	healthyPodB := newTemplate("healthy-b", deploymentNode)
	h.RunKubectl("label", "node", destinationNode, objects.DestinationLabel+"-")
	h.Create(objects.NewStatefulSet(statefulPod, 2), objects.NewPDB(statefulPod.Name, statefulPod, 1))
	for _, template := range []*corev1.Pod{firstPod, secondPod, healthyPodA, healthyPodB} {
		h.Create(objects.NewDeployment(template, 1))
	}
	thrashingPods := map[string][]*corev1.Pod{
		statefulSetNode: h.WaitForPodsReady(statefulPod, 2),
		deploymentNode:  append(h.WaitForPodsReady(firstPod, 1), h.WaitForPodsReady(secondPod, 1)...),
	}
	healthyPods := append(h.WaitForPodsReady(healthyPodA, 1), h.WaitForPodsReady(healthyPodB, 1)...)
	h.RunKubectl("label", "node", destinationNode, objects.DestinationLabel+"=")
	h.round.mu.Lock()
	defer h.round.mu.Unlock()
	h.round.thrashingPods = thrashingPods
	h.round.healthyPods = healthyPods
	h.round.deletedUIDs = nil
	for nodeName, pods := range thrashingPods {
		h.Must(h.kernels[nodeName].setThrashingPods(pods))
	}
}

// waitForRecovery waits until a thrashing pod is removed from each source node, every node is Calm
// with no decisions, no SwapEviction is in flight, and all replicas are Ready.
func (h *harness) waitForRecovery() {
	for nodeName, pods := range h.round.thrashingPods {
		h.WaitForReport(nodeName, "the removal of a thrashing pod from "+nodeName, func(*v1alpha1.NodeSwapPressure) bool {
			return !h.IsPodActive(pods[0]) || !h.IsPodActive(pods[1])
		})
	}
	for _, nodeName := range nodeNames {
		node, err := h.sim.Kube.CoreV1().Nodes().Get(h.Context(), nodeName, metav1.GetOptions{})
		h.Must(err)
		h.WaitForReport(nodeName, nodeName+" to be Calm", func(report *v1alpha1.NodeSwapPressure) bool {
			return report.Status.State == v1alpha1.Calm && report.Status.AgentPod != "" &&
				len(report.Decisions) == 0 && report.OwnerReferences[0].UID == node.UID
		})
	}
	h.WaitUntil("every SwapEviction to have an outcome", func() error {
		for _, eviction := range h.ListEvictions("") {
			if eviction.IsInFlight() {
				return fmt.Errorf("SwapEviction %s is in flight", eviction.Name)
			}
		}
		return nil
	})
	h.WaitForPodsReady(h.round.thrashingPods[statefulSetNode][0], 2)
	for _, pod := range h.round.thrashingPods[deploymentNode] {
		h.WaitForPodsReady(pod, 1)
	}
}

// verifyRound checks that the eviction fault took effect, that no healthy pod was evicted, and that no node lost both pods to evictions.
func (h *harness) verifyRound() {
	h.round.mu.Lock()
	defer h.round.mu.Unlock()
	_, err := os.Stat(h.getTriggerPath())
	triggerExists := err == nil
	if triggerExists || h.round.pendingHook != nil {
		h.Errorf("the eviction fault did not take effect: trigger file exists=%t, hook pending=%t, expected both false",
			triggerExists, h.round.pendingHook != nil)
	}
	if len(h.round.unexpectedEvictions) > 0 {
		h.Errorf("evictions were requested for the healthy pods %v, expected none", h.round.unexpectedEvictions)
	}
	for _, pod := range h.round.healthyPods {
		if !h.IsPodActive(pod) {
			h.Errorf("healthy pod %s is terminating or deleted, expected it to be active", pod.Name)
		}
	}
	wasNotEvicted := func(pod *corev1.Pod) bool { return h.IsPodActive(pod) || slices.Contains(h.round.deletedUIDs, pod.UID) }
	for nodeName, pods := range h.round.thrashingPods {
		if !slices.ContainsFunc(pods, wasNotEvicted) {
			h.Errorf("both thrashing pods on node %s were evicted, expected at most 1", nodeName)
		}
	}
}
