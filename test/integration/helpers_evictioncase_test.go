package integration

import (
	"fmt"
	"strings"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
	"github.com/swapsched/swapsched/test/framework"
	"github.com/swapsched/swapsched/test/framework/objects"
)

// evictionCase is a table row that marks one pod Thrashing and checks the descheduler's decision. Each case has its own
// namespace, source node and Calm destination node. With no optional field set, the pod is evicted.
type evictionCase struct {
	name string
	// podOption modifies the pod template.
	podOption objects.PodOption
	// createPods defaults to createReplicas(2).
	createPods createPodsFunc
	// destinationOption modifies the destination node, which is created after the pods are Ready.
	destinationOption func(*corev1.Node)
	// setUp runs after the destination node is created, and before the victim is marked Thrashing.
	setUp setUpFunc

	// expectedReason is ReasonEvicted, or the reason for which the victim is skipped.
	expectedReason v1alpha1.Reason
	// expectedMessage is a substring of a skipped victim's decision message.
	expectedMessage string
}

// createPodsFunc creates a workload from template, and returns the pod that is to be marked Thrashing.
type createPodsFunc = func(c *cluster, template *corev1.Pod) *corev1.Pod

// setUpFunc modifies the cluster for an evictionCase.
type setUpFunc = func(c *cluster, victim *corev1.Pod, destinationNode string)

// runEvictionCases starts a scheduler, and runs each case as a subtest of t.
func (c *cluster) runEvictionCases(t *testing.T, cases []evictionCase) {
	c.startScheduler(shortTimingsConfig + "breakerPercent: 100\n")
	for i, tc := range cases {
		t.Run(tc.name, func(t *testing.T) { c.withSubtest(t).runEvictionCase(tc, fmt.Sprint("case-", i)) })
	}
}

// getSourceNodeName returns the name of the source node of the evictionCase that runs in namespace.
func getSourceNodeName(namespace string) string { return namespace + "-hot" }

// runEvictionCase runs tc in a new namespace, and in a node pool of the same name.
func (c *cluster) runEvictionCase(tc evictionCase, namespace string) {
	c.CreateNamespace(namespace)
	c.addNode(getSourceNodeName(namespace), objects.NewIdleReport(), withPoolLabel(namespace), objects.WithNodeLabel("zone", "a"))
	template := objects.NewPod("web", "10Mi", objects.WithNamespace(namespace), withPoolSelector(namespace))
	if tc.podOption != nil {
		tc.podOption(template)
	}
	if tc.createPods == nil {
		tc.createPods = createReplicas(2)
	}
	victim := tc.createPods(c, template)

	destinationNode := namespace + "-calm"
	nodeOptions := []func(*corev1.Node){withPoolLabel(namespace), objects.WithNodeLabel("zone", "b")}
	if tc.destinationOption != nil {
		nodeOptions = append(nodeOptions, tc.destinationOption)
	}
	c.addNode(destinationNode, objects.NewIdleReport(), nodeOptions...)
	if tc.setUp != nil {
		tc.setUp(c, victim, destinationNode)
	}

	c.markThrashing(victim)
	if tc.expectedReason == v1alpha1.ReasonEvicted {
		eviction := c.WaitForEvictionOutcomes(namespace, 1)[0]
		isActive := c.IsPodActive(victim)
		if eviction.Status.Outcome != v1alpha1.Relieved || isActive {
			c.Errorf("the SwapEviction is %+v and victim active=%t, expected Relieved and false", eviction, isActive)
		}
		return
	}
	message := c.WaitForSkipReason(victim, tc.expectedReason)
	if !strings.Contains(message, tc.expectedMessage) {
		c.Errorf("the decision message is %q, expected it to contain %q", message, tc.expectedMessage)
	}
	c.WaitForEvents(namespace, "Swap"+string(tc.expectedReason))
	c.expectNoEvictions(namespace)
	c.AnnotatePod(victim, verdictAnnotation, "")
}

// createReplicas returns a createPodsFunc that creates a Deployment with replicas pods.
func createReplicas(replicas int) createPodsFunc {
	return func(c *cluster, template *corev1.Pod) *corev1.Pod { return c.createDeployment(template, replicas)[0] }
}

// createWorkload returns a createPodsFunc that creates newWorkload(template), and waits for podCount Ready pods.
func createWorkload(podCount int, newWorkload func(template *corev1.Pod) framework.Object) createPodsFunc {
	return func(c *cluster, template *corev1.Pod) *corev1.Pod {
		c.Create(newWorkload(template))
		return c.WaitForPodsReady(template, podCount)[0]
	}
}

// createJob returns a createPodsFunc that creates a Job with spec, and waits for podCount Ready pods.
func createJob(podCount int, spec batchv1.JobSpec) createPodsFunc {
	return createWorkload(podCount, func(template *corev1.Pod) framework.Object { return newJob(template, spec) })
}

// createReplicaSet is a createPodsFunc that creates a ReplicaSet with two replicas and no Deployment.
func createReplicaSet(c *cluster, template *corev1.Pod) *corev1.Pod {
	c.Create(objects.NewReplicaSet(template, 2))
	return c.WaitForPodsReady(template, 2)[0]
}

// createReplicasAfter returns a createPodsFunc that calls setUp, and then creates a Deployment with two replicas.
func createReplicasAfter(setUp setUpFunc) createPodsFunc {
	return func(c *cluster, template *corev1.Pod) *corev1.Pod {
		setUp(c, template, "")
		return c.createDeployment(template, 2)[0]
	}
}

// combineOptions returns a PodOption that applies options in order.
func combineOptions(options ...objects.PodOption) objects.PodOption {
	return func(pod *corev1.Pod) {
		for _, option := range options {
			option(pod)
		}
	}
}

// runSteps returns a setUpFunc that calls steps in order.
func runSteps(steps ...setUpFunc) setUpFunc {
	return func(c *cluster, victim *corev1.Pod, destinationNode string) {
		for _, step := range steps {
			step(c, victim, destinationNode)
		}
	}
}

// runKubectl returns a setUpFunc that runs kubectl in the victim's namespace.
// It replaces POD and NAMESPACE in args with the victim's name and namespace.
func runKubectl(args ...string) setUpFunc {
	return func(c *cluster, victim *corev1.Pod, _ string) {
		replacer := strings.NewReplacer("POD", victim.Name, "NAMESPACE", victim.Namespace)
		expandedArgs := []string{"--namespace", victim.Namespace}
		for _, arg := range args {
			expandedArgs = append(expandedArgs, replacer.Replace(arg))
		}
		c.RunKubectl(expandedArgs...)
	}
}

// addPDBs returns a setUpFunc that creates a PDB for the victim under each of names, and waits for status.expectedPods=2.
func addPDBs(maxUnavailable int32, names ...string) setUpFunc {
	return func(c *cluster, victim *corev1.Pod, _ string) {
		for _, name := range names {
			c.Create(objects.NewPDB(name, victim, maxUnavailable))
			c.RunKubectl("wait", "--namespace", victim.Namespace, "pdb/"+name, "--for=jsonpath={.status.expectedPods}=2")
		}
	}
}

// addExhaustedQuota is a setUpFunc that creates a ResourceQuota of two pods, and waits for status.used.pods=2.
func addExhaustedQuota(c *cluster, victim *corev1.Pod, _ string) {
	quota := &corev1.ResourceQuota{
		ObjectMeta: objects.NewObjectMeta(victim),
		Spec:       corev1.ResourceQuotaSpec{Hard: corev1.ResourceList{corev1.ResourcePods: resource.MustParse("2")}},
	}
	c.Create(quota)
	c.RunKubectl("wait", "--namespace", quota.Namespace, "resourcequota/"+quota.Name, "--for=jsonpath={.status.used.pods}=2")
}
