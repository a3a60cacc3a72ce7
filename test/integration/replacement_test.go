package integration

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
	"github.com/swapsched/swapsched/test/framework"
	"github.com/swapsched/swapsched/test/framework/objects"
)

// addLimitRange returns a setUpFunc that creates the LimitRange "limits", which applies item to containers.
func addLimitRange(item corev1.LimitRangeItem) setUpFunc {
	return func(c *cluster, victim *corev1.Pod, _ string) {
		item.Type = corev1.LimitTypeContainer
		c.Create(&corev1.LimitRange{
			ObjectMeta: metav1.ObjectMeta{Namespace: victim.Namespace, Name: "limits"},
			Spec:       corev1.LimitRangeSpec{Limits: []corev1.LimitRangeItem{item}},
		})
	}
}

// addDefaultMemoryLimit returns a setUpFunc that creates a LimitRange with a default memory limit of quantity.
func addDefaultMemoryLimit(quantity string) setUpFunc {
	return addLimitRange(corev1.LimitRangeItem{Default: objects.NewMemoryList(quantity)})
}

// addDefaultCPURequest returns a setUpFunc that creates a LimitRange with a default CPU request of quantity.
func addDefaultCPURequest(quantity string) setUpFunc {
	return addLimitRange(corev1.LimitRangeItem{DefaultRequest: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(quantity)}})
}

// enforcePodSecurity returns a setUpFunc that enforces the Pod Security level in the victim's namespace.
func enforcePodSecurity(level string) setUpFunc {
	return runKubectl("label", "namespace", "NAMESPACE", "pod-security.kubernetes.io/enforce="+level)
}

// resizeContainer returns a setUpFunc that patches the resources of one of the victim's containers in place.
func resizeContainer(containerName, resourcesJSON string) setUpFunc {
	patch := fmt.Sprintf(`--patch={"spec": {"containers": [{"name": %q, "resources": %s}]}}`, containerName, resourcesJSON)
	return runKubectl("patch", "pod", "POD", "--subresource=resize", patch)
}

func TestReplacement_Admission(t *testing.T) {
	addCPUQuota := runSteps(
		runKubectl("create", "quota", "compute", "--hard=requests.cpu=100"),
		runKubectl("wait", "resourcequota/compute", "--for=jsonpath={.status.used.requests\\.cpu}"))
	addPriorityClass := func(c *cluster, _ *corev1.Pod, _ string) {
		c.Create(&schedulingv1.PriorityClass{ObjectMeta: metav1.ObjectMeta{Name: "batch"}})
	}
	addRuntimeClass := func(c *cluster, _ *corev1.Pod, _ string) {
		c.Create(&nodev1.RuntimeClass{ObjectMeta: metav1.ObjectMeta{Name: "sandbox"}, Handler: "runsc"})
	}
	startCluster(t).runEvictionCases(t, []evictionCase{
		{
			name:            "StricterPodSecurity",
			podOption:       withEvictionOptIn,
			createPods:      createReplicas(1),
			setUp:           enforcePodSecurity("restricted"),
			expectedReason:  v1alpha1.ReasonReplacementRefused,
			expectedMessage: `PodSecurity "restricted:latest"`,
		},
		{
			name:           "SatisfiedPodSecurity",
			setUp:          enforcePodSecurity("baseline"),
			expectedReason: v1alpha1.ReasonEvicted,
		},
		{
			name:            "LimitRangeMinimum",
			setUp:           addLimitRange(corev1.LimitRangeItem{Min: objects.NewMemoryList("64Mi")}),
			expectedReason:  v1alpha1.ReasonReplacementRefused,
			expectedMessage: "LimitRange limits: minimum memory",
		},
		{
			name:            "DefaultLimitBelowRequest",
			setUp:           addDefaultMemoryLimit("5Mi"),
			expectedReason:  v1alpha1.ReasonReplacementRefused,
			expectedMessage: "less than or equal to memory limit",
		},
		{
			name:            "DefaultLimitBelowUsage",
			setUp:           addDefaultMemoryLimit("512Mi"),
			expectedReason:  v1alpha1.ReasonResized,
			expectedMessage: "limit of 512Mi",
		},
		{
			name:            "DefaultRequestFitsNoNode",
			setUp:           addDefaultCPURequest("17"),
			expectedReason:  v1alpha1.ReasonNoDestination,
			expectedMessage: "NodeResourcesFit",
		},
		{
			name:            "QuotaRequiresMissingRequest",
			setUp:           addCPUQuota,
			expectedReason:  v1alpha1.ReasonReplacementRefused,
			expectedMessage: "ResourceQuota compute: must specify requests.cpu",
		},
		{
			name:           "QuotaSatisfiedByDefault",
			setUp:          runSteps(addCPUQuota, addDefaultCPURequest("100m")),
			expectedReason: v1alpha1.ReasonEvicted,
		},
		{
			name:            "QuotaNeedsDeletedDefault",
			createPods:      createReplicasAfter(addDefaultCPURequest("100m")),
			setUp:           runSteps(addCPUQuota, runKubectl("delete", "limitrange", "limits")),
			expectedReason:  v1alpha1.ReasonReplacementRefused,
			expectedMessage: "requests.cpu",
		},
		{
			name:            "DeletedServiceAccount",
			podOption:       func(pod *corev1.Pod) { pod.Spec.ServiceAccountName = "web" },
			createPods:      createReplicasAfter(runKubectl("create", "serviceaccount", "web")),
			setUp:           runKubectl("delete", "serviceaccount", "web"),
			expectedReason:  v1alpha1.ReasonReplacementRefused,
			expectedMessage: `serviceaccounts "web" not found`,
		},
		{
			name:            "DeletedPriorityClass",
			podOption:       func(pod *corev1.Pod) { pod.Spec.PriorityClassName = "batch" },
			createPods:      createReplicasAfter(addPriorityClass),
			setUp:           runKubectl("delete", "priorityclass", "batch"),
			expectedReason:  v1alpha1.ReasonReplacementRefused,
			expectedMessage: `"batch" not found`,
		},
		{
			name:            "DeletedRuntimeClass",
			podOption:       func(pod *corev1.Pod) { pod.Spec.RuntimeClassName = new("sandbox") },
			createPods:      createReplicasAfter(addRuntimeClass),
			setUp:           runKubectl("delete", "runtimeclass", "sandbox"),
			expectedReason:  v1alpha1.ReasonReplacementRefused,
			expectedMessage: `"sandbox" not found`,
		},
		{
			name:       "ReplicaFailure",
			createPods: createReplicaSet,
			setUp: runSteps(
				addExhaustedQuota,
				runKubectl("scale", "replicaset/web", "--replicas=3"),
				runKubectl("wait", "replicaset/web", "--for=condition=ReplicaFailure"),
			),
			expectedReason:  v1alpha1.ReasonReplacementRefused,
			expectedMessage: "ReplicaFailure",
		},
	})
}

func TestReplacement_EditedPod(t *testing.T) {
	const addTolerationOperation = `{"op": "add", "path": "/spec/tolerations/-", "value": {"key": "dedicated", "operator": "Exists"}}`
	withDedicatedTaint := withTaint("dedicated", corev1.TaintEffectNoSchedule)
	// injectorLabel makes the webhook below add a sidecar and a toleration, and raise the main container's request and limit.
	const injectorLabel = "example.com/inject"
	withInjectorLabel := func(pod *corev1.Pod) { pod.Labels[injectorLabel] = "true" }
	// creationTimestamp has a resolution of one second, and the pods must be newer than the LimitRange.
	waitForNextSecond := func(c *cluster, _ *corev1.Pod, _ string) { c.waitForTime(time.Now().Add(time.Second)) }
	c := startCluster(t)
	c.AddWebhook("pods", func(_ context.Context, request *admissionv1.AdmissionRequest) framework.Review {
		if !strings.Contains(string(request.Object.Raw), injectorLabel) {
			return framework.Review{}
		}
		return framework.Review{JSONPatch: `[
			{"op": "add", "path": "/spec/containers/-", "value": {"name": "proxy", "image": "proxy",
				"resources": {"requests": {"cpu": "5", "memory": "10Mi"}, "limits": {"memory": "64Mi"}}}},
			{"op": "replace", "path": "/spec/containers/0/resources/requests/memory", "value": "20Mi"},
			{"op": "add", "path": "/spec/containers/0/resources/limits", "value": {"memory": "4Gi"}},
			` + addTolerationOperation + `]`}
	})
	c.runEvictionCases(t, []evictionCase{
		{
			name:            "LoweredCPURequest",
			podOption:       objects.WithCPURequest("2"),
			setUp:           resizeContainer("main", `{"requests": {"cpu": "200m"}}`),
			expectedReason:  v1alpha1.ReasonResized,
			expectedMessage: "container main",
		},
		{
			name:            "RaisedMemoryLimit",
			podOption:       objects.WithMemoryLimit("2Gi"),
			setUp:           resizeContainer("main", `{"limits": {"memory": "4Gi"}}`),
			expectedReason:  v1alpha1.ReasonResized,
			expectedMessage: "template of Deployment web",
		},
		{
			name:           "RaisedDefaultLimit",
			createPods:     createReplicasAfter(addDefaultMemoryLimit("2Gi")),
			setUp:          resizeContainer("main", `{"limits": {"memory": "4Gi"}}`),
			expectedReason: v1alpha1.ReasonResized,
		},
		{
			name:      "RevertedResize",
			podOption: objects.WithCPURequest("2"),
			setUp: runSteps(
				resizeContainer("main", `{"requests": {"cpu": "1"}}`),
				resizeContainer("main", `{"requests": {"cpu": "2"}}`),
			),
			expectedReason: v1alpha1.ReasonEvicted,
		},
		{
			name:            "ResizedSidecar",
			podOption:       withInjectorLabel,
			setUp:           resizeContainer("proxy", `{"requests": {"cpu": "1"}}`),
			expectedReason:  v1alpha1.ReasonResized,
			expectedMessage: "container proxy",
		},
		{
			name:              "AddedToleration",
			destinationOption: withDedicatedTaint,
			setUp:             runKubectl("patch", "pod", "POD", "--type=json", "--patch=["+addTolerationOperation+"]"),
			expectedReason:    v1alpha1.ReasonNoDestination,
			expectedMessage:   "TaintToleration",
		},
		{
			name:           "InjectedLimitOverridesDefault",
			podOption:      withInjectorLabel,
			createPods:     createReplicasAfter(runSteps(addDefaultMemoryLimit("512Mi"), waitForNextSecond)),
			expectedReason: v1alpha1.ReasonEvicted,
		},
		{
			name:              "InjectedToleration",
			podOption:         withInjectorLabel,
			destinationOption: withDedicatedTaint,
			expectedReason:    v1alpha1.ReasonEvicted,
		},
		{
			name:              "InjectedSidecarFitsNoNode",
			podOption:         withInjectorLabel,
			destinationOption: func(node *corev1.Node) { node.Status.Allocatable[corev1.ResourceCPU] = resource.MustParse("4") },
			expectedReason:    v1alpha1.ReasonNoDestination,
			expectedMessage:   "NodeResourcesFit",
		},
	})
}

func TestReplacement_Job(t *testing.T) {
	createIndexedJob := func(backoffLimit, backoffLimitPerIndex int32) createPodsFunc {
		return createJob(1, batchv1.JobSpec{
			CompletionMode:       new(batchv1.IndexedCompletion),
			Completions:          new(int32(1)),
			BackoffLimit:         &backoffLimit,
			BackoffLimitPerIndex: &backoffLimitPerIndex,
		})
	}
	completeSecondPod := func(c *cluster, victim *corev1.Pod, _ string) {
		c.setPodPhase(c.ListAppPods(victim)[1], corev1.PodSucceeded)
	}
	startCluster(t).runEvictionCases(t, []evictionCase{
		{
			name:            "NoRetryForJob",
			podOption:       withEvictionOptIn,
			createPods:      createIndexedJob(0, 2),
			expectedReason:  v1alpha1.ReasonNotReplaceable,
			expectedMessage: "could fail",
		},
		{
			name:            "NoRetryForIndex",
			podOption:       withEvictionOptIn,
			createPods:      createIndexedJob(2, 0),
			expectedReason:  v1alpha1.ReasonNotReplaceable,
			expectedMessage: "could fail",
		},
		{
			name:            "WorkQueueAfterFirstSuccess",
			podOption:       withEvictionOptIn,
			createPods:      createJob(2, batchv1.JobSpec{Parallelism: new(int32(2))}),
			setUp:           runSteps(completeSecondPod, runKubectl("wait", "job/web", "--for=jsonpath={.status.succeeded}=1")),
			expectedReason:  v1alpha1.ReasonNotReplaceable,
			expectedMessage: "creates no more pods",
		},
		{
			name:           "RetryForJobAndIndex",
			podOption:      withEvictionOptIn,
			createPods:     createIndexedJob(1, 1),
			expectedReason: v1alpha1.ReasonEvicted,
		},
	})
}
