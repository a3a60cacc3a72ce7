package faults

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/swapsched/swapsched/internal/agent"
	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
	"github.com/swapsched/swapsched/test/framework"
	"github.com/swapsched/swapsched/test/framework/controlplane"
	"github.com/swapsched/swapsched/test/framework/objects"
)

// fault is a named failure that inject causes in a harness.
type fault struct {
	name   string
	inject func(*harness)
}

// timedFaults take effect when they are injected, which is after a random delay.
var timedFaults = []fault{
	{name: "KillLeader", inject: func(h *harness) { h.waitForLeader().Kill() }},
	{name: "KillBothSchedulers", inject: (*harness).killSchedulers},
	{name: "SuspendLeaderUntilLeaseExpires", inject: (*harness).suspendLeader},
	{name: "KillAgent", inject: func(h *harness) { h.restartRandomAgent(controlplane.GetBinaryPath("agent")) }},
	{name: "SkewAgentClockForward", inject: func(h *harness) { h.restartRandomAgent(os.Args[0], agentSubcommand, "--skew=10m") }},
	{name: "SkewAgentClockBackward", inject: func(h *harness) { h.restartRandomAgent(os.Args[0], agentSubcommand, "--skew=-10m") }},
	{name: "KillAPIServer", inject: (*harness).restartAPIServer},
	{name: "RecreateNodeSwapPressureCRD", inject: func(h *harness) { h.recreateCRD("nodeswappressures") }},
	{name: "RecreateSwapEvictionCRD", inject: func(h *harness) { h.recreateCRD("swapevictions") }},
	{name: "RecreateProfileCRD", inject: func(h *harness) { h.recreateCRD("workloadmemoryprofiles") }},
	{name: "DeleteProfiles", inject: func(h *harness) { h.RunKubectl("delete", "workloadmemoryprofiles", "--all") }},
	{name: "PublishReportWithoutUsage", inject: func(h *harness) { h.publishReport(destinationNode, objects.NewIdleReport()) }},
	{name: "PublishOversizedUsage", inject: (*harness).publishOversizedUsage},
	{name: "RecreateNode", inject: (*harness).recreateRandomNode},
	{name: "PublishInvalidReport", inject: (*harness).publishInvalidReport},
}

// evictionFaults are injected at the start of a round, and take effect while an eviction is planned or executed.
var evictionFaults = []fault{
	{
		name: "KillSchedulersBetweenSwapEvictionAndEvictionRequest",
		inject: func(h *harness) {
			h.round.setEvictionHook(func(context.Context, *corev1.Pod) (bool, *metav1.Status) {
				h.killSchedulers()
				return true, injectedDenial
			})
		},
	},
	{
		name: "KillSchedulersBeforeEvictionResponse",
		inject: func(h *harness) {
			h.round.setEvictionHook(func(_ context.Context, pod *corev1.Pod) (bool, *metav1.Status) {
				h.tryDeletePod(pod)
				h.killSchedulers()
				return true, injectedDenial
			})
		},
	},
	{
		name: "HangEvictionRequest",
		inject: func(h *harness) {
			h.round.setEvictionHook(func(ctx context.Context, _ *corev1.Pod) (bool, *metav1.Status) {
				<-ctx.Done()
				return true, injectedDenial
			})
		},
	},
	{name: "RecreateStatefulSetPodDuringEviction", inject: func(h *harness) { h.round.setEvictionHook(h.recreateStatefulSetPod) }},
	{name: "PanicInDeschedulerFilter", inject: func(h *harness) { h.Must(os.WriteFile(h.getTriggerPath(), []byte("panic"), 0o600)) }},
	{name: "HangDeschedulerFilter", inject: func(h *harness) { h.Must(os.WriteFile(h.getTriggerPath(), []byte("hang"), 0o600)) }},
}

// injectedDenial is the webhook response that simulates a lost eviction request.
var injectedDenial = &metav1.Status{Code: http.StatusInternalServerError, Message: "injected request loss"}

func (h *harness) pickRandomNode() string { return nodeNames[h.rng.IntN(len(nodeNames))] }

// pickRandomDuration returns a duration in [0, limit).
func (h *harness) pickRandomDuration(limit time.Duration) time.Duration {
	return time.Duration(h.rng.Int64N(int64(limit)))
}

// injectDelay blocks for duration. Use it as part of a fault, not to wait for a result.
func injectDelay(duration time.Duration) { <-time.After(duration) }

func (h *harness) killSchedulers() {
	for _, replica := range h.schedulers {
		replica.killProcess()
	}
}

// suspendLeader stops the leader with SIGSTOP for leaseDuration plus up to 4 s, and then resumes it.
func (h *harness) suspendLeader() {
	leader := h.waitForLeader()
	leader.Signal(syscall.SIGSTOP)
	injectDelay(leaseDuration + h.pickRandomDuration(4*time.Second))
	leader.Signal(syscall.SIGCONT)
}

// restartRandomAgent kills the agent of a random node. Its supervisor restarts it with command.
func (h *harness) restartRandomAgent(command ...string) {
	h.agents[h.pickRandomNode()].killProcess(command...)
}

func (h *harness) restartAPIServer() {
	h.sim.APIServer.Kill()
	h.Must(h.sim.StartAPIServer(h.Context()))
}

// recreateCRD deletes the CRD of pluralName, creates it again within 2 s, and waits until it is Established.
func (h *harness) recreateCRD(pluralName string) {
	filenameFlag := "--filename=manifests/api/swapsched.io_" + pluralName + ".yaml"
	h.RunKubectl("delete", filenameFlag)
	injectDelay(h.pickRandomDuration(2 * time.Second))
	h.RunKubectl("create", filenameFlag)
	h.RunKubectl("wait", filenameFlag, "--for=condition=Established")
}

// recreateRandomNode replaces a random Node with one that has the same name and labels, and a new UID.
func (h *harness) recreateRandomNode() {
	nodeClient := h.sim.Kube.CoreV1().Nodes()
	oldNode, err := nodeClient.Get(h.Context(), h.pickRandomNode(), metav1.GetOptions{})
	h.Must(err)
	h.Must(nodeClient.Delete(h.Context(), oldNode.Name, metav1.DeleteOptions{}))
	h.Create(objects.NewNode(oldNode.Name, "16Gi", func(node *corev1.Node) { node.Labels = oldNode.Labels }))
}

// tryDeletePod deletes pod, and reports whether that succeeded. It fails while another fault
// makes the API server unavailable, and the pod is then evicted later.
func (h *harness) tryDeletePod(pod *corev1.Pod) bool {
	return h.sim.Kube.CoreV1().Pods(pod.Namespace).Delete(h.Context(), pod.Name, metav1.DeleteOptions{}) == nil
}

// recreateStatefulSetPod is an evictionHook. It deletes a pod of the StatefulSet, and
// allows the eviction request once a pod with the same name and a new UID exists.
func (h *harness) recreateStatefulSetPod(ctx context.Context, pod *corev1.Pod) (bool, *metav1.Status) {
	if pod.Spec.NodeName != statefulSetNode {
		return false, nil
	}
	isDeleted := h.tryDeletePod(pod)
	if isDeleted {
		h.round.deletedUIDs = append(h.round.deletedUIDs, pod.UID)
	}
	// The error is ignored, because after a timeout the API server has abandoned the eviction request.
	_ = controlplane.WaitUntil(ctx, "the replacement of "+pod.Name, h.Timeout, func(context.Context) error {
		replacement, err := h.sim.Pods.Pods(pod.Namespace).Get(pod.Name)
		return framework.ErrorUnless(err == nil && replacement.UID != pod.UID, "no pod of that name has a new UID")
	})
	return true, nil
}

// publishInvalidReport uses an agent's credentials to report a healthy pod as Thrashing,
// either with inconsistent values or from a node on which the pod does not run.
func (h *harness) publishInvalidReport() {
	healthyPod := h.round.healthyPods[h.rng.IntN(len(h.round.healthyPods))]
	nodeName := healthyPod.Spec.NodeName
	report := objects.NewPressuredReport(900, 30, objects.NewPodReport(healthyPod, v1alpha1.Thrashing))
	podReport := &report.Pods[0]
	variant := h.rng.IntN(6)
	switch variant {
	case 0:
		podReport.RefaultsPerSecond = 1 << 62
	case 1:
		podReport.ResidentMiB = 1 << 30
	case 2:
		podReport.SwappedMiB = 0
	case 3:
		report.Memory.TotalMiB = 1
		report.Memory.FreeMiB = 0
		report.Memory.SwapTotalMiB = 0
		report.Memory.SwapFreeMiB = 0
	case 4:
		report.State = v1alpha1.Calm
		report.Memory.TotalMiB = 1 << 30
		report.Memory.FreeMiB = 1 << 30
		report.SampleTime = new(metav1.NewTime(time.Unix(1<<37, 0)))
	case 5:
		nodeName = destinationNode
	}
	h.publishReport(nodeName, report)
}

// publishOversizedUsage reports 1 PiB for one of healthyPods, and checks that its profile's WorkingSetMiB is clamped to the node's RAM.
func (h *harness) publishOversizedUsage() {
	pod := h.round.healthyPods[h.rng.IntN(len(h.round.healthyPods))]
	report := objects.WithUsage(objects.NewIdleReport(), objects.NewPodUsage(pod, objects.NewHotUsage(v1alpha1.MaxMebibytes)))
	report.Memory.TotalMiB = v1alpha1.MaxMebibytes
	report.Usage.CapacityMiB = v1alpha1.MaxMebibytes
	h.WaitUntil("a profile of at most the node's RAM", func() error {
		// Publish on every poll, because the real agent overwrites the report, and another fault may have stopped the leader.
		h.publishReport(pod.Spec.NodeName, report)
		profile, err := h.sim.Swap.WorkloadMemoryProfiles(pod.Namespace).Get(h.Context(), "deployment-"+pod.Labels["app"], metav1.GetOptions{})
		if err != nil {
			return err
		}
		return framework.ErrorUnless(profile.Status.Estimate.WorkingSetMiB == 16<<10, "the status is %+v", profile.Status)
	})
}

// publishReport writes report with the credentials of the agent on nodeName. An older agent and the kubelet source report no Usage.
func (h *harness) publishReport(nodeName string, report v1alpha1.Report) {
	restConfig, err := clientcmd.BuildConfigFromFlags("", h.sim.GetPath(nodeName+".kubeconfig"))
	h.Must(err)
	publisher, err := agent.NewPublisher(restConfig, nodeName)
	h.Must(err)
	h.WaitUntil("the report to be accepted or rejected as Invalid", func() error {
		err := publisher.Publish(h.Context(), report)
		if err != nil && !apierrors.IsInvalid(err) {
			return fmt.Errorf("publishing the report of node %s: %w", nodeName, err)
		}
		return nil
	})
}
