package integration

import (
	"fmt"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
	"github.com/swapsched/swapsched/test/framework"
	"github.com/swapsched/swapsched/test/framework/objects"
	"github.com/swapsched/swapsched/test/framework/sim"
)

// addDestinationPod returns a setUpFunc that runs a pod with options on the destination node.
func addDestinationPod(options ...objects.PodOption) setUpFunc {
	return func(c *cluster, victim *corev1.Pod, destinationNode string) {
		pod := objects.NewPod("existing", "10Mi",
			objects.WithNamespace(victim.Namespace), objects.WithNodeName(destinationNode), combineOptions(options...))
		c.Create(pod)
		c.WaitUntil("a pod to run on "+destinationNode, func() error {
			return framework.ErrorUnless(c.sim.IsPodRunning(pod), "pod %s is not Running", pod.Name)
		})
	}
}

// setDestinationReport returns a setUpFunc that publishes report for the destination node.
func setDestinationReport(report v1alpha1.Report) setUpFunc {
	return func(c *cluster, _ *corev1.Pod, destinationNode string) { c.setReport(destinationNode, report) }
}

func TestProtection_NoDestination(t *testing.T) {
	withHostPort := func(pod *corev1.Pod) {
		pod.Spec.Containers[0].Ports = []corev1.ContainerPort{{ContainerPort: 80, HostPort: 80}}
	}
	withVictimAppLabel := func(pod *corev1.Pod) { pod.Labels["app"] = "web" }
	createSourceNodeVolume := func(c *cluster, pod *corev1.Pod, _ string) {
		c.createVolume(pod.Namespace, "zonal", getSourceNodeName(pod.Namespace))
	}
	startCluster(t).runEvictionCases(t, []evictionCase{
		{
			name:            "DestinationPressured",
			setUp:           setDestinationReport(objects.NewPressuredReport(300, 10)),
			expectedReason:  v1alpha1.ReasonNoDestination,
			expectedMessage: "no node is Calm",
		},
		{
			name:           "DestinationLacksFreeRAM",
			setUp:          setDestinationReport(objects.NewCalmReport(900, 0)),
			expectedReason: v1alpha1.ReasonNoDestination,
		},
		{
			name:            "InsufficientCPU",
			podOption:       objects.WithCPURequest("5"),
			setUp:           addDestinationPod(objects.WithCPURequest("12")),
			expectedReason:  v1alpha1.ReasonNoDestination,
			expectedMessage: "NodeResourcesFit",
		},
		{
			name:              "UntoleratedTaint",
			destinationOption: withTaint("gpu", corev1.TaintEffectNoSchedule),
			expectedReason:    v1alpha1.ReasonNoDestination,
			expectedMessage:   "TaintToleration",
		},
		{
			name:            "NodeSelectorMismatch",
			podOption:       func(pod *corev1.Pod) { pod.Spec.NodeSelector["zone"] = "a" },
			expectedReason:  v1alpha1.ReasonNoDestination,
			expectedMessage: "NodeAffinity",
		},
		{
			name:            "AntiAffinityWithDestinationPod",
			podOption:       combineOptions(withEvictionOptIn, objects.WithRequiredAntiAffinity("zone")),
			createPods:      createReplicas(1),
			setUp:           addDestinationPod(withVictimAppLabel),
			expectedReason:  v1alpha1.ReasonNoDestination,
			expectedMessage: "InterPodAffinity",
		},
		{
			name:            "AntiAffinityWithVictim",
			podOption:       combineOptions(withEvictionOptIn, objects.WithRequiredAntiAffinity("pool")),
			createPods:      createReplicas(1),
			expectedReason:  v1alpha1.ReasonNoDestination,
			expectedMessage: "InterPodAffinity",
		},
		{
			name:            "TopologySpreadViolation",
			podOption:       combineOptions(withEvictionOptIn, objects.WithTopologySpread("zone", corev1.DoNotSchedule)),
			createPods:      createReplicas(1),
			setUp:           addDestinationPod(withVictimAppLabel),
			expectedReason:  v1alpha1.ReasonNoDestination,
			expectedMessage: "PodTopologySpread",
		},
		{
			name:            "HostPortConflict",
			podOption:       combineOptions(withEvictionOptIn, withHostPort),
			createPods:      createReplicas(1),
			setUp:           addDestinationPod(withHostPort),
			expectedReason:  v1alpha1.ReasonNoDestination,
			expectedMessage: "NodePorts",
		},
		{
			name:            "VolumeBoundToSourceNode",
			podOption:       objects.WithClaim("zonal"),
			createPods:      createReplicasAfter(createSourceNodeVolume),
			expectedReason:  v1alpha1.ReasonNoDestination,
			expectedMessage: "VolumeBinding",
		},
		{
			name:           "ExhaustedQuota",
			setUp:          addExhaustedQuota,
			expectedReason: v1alpha1.ReasonQuotaFull,
		},
		{
			name:           "SatisfiableConstraints",
			podOption:      combineOptions(withEvictionOptIn, withHostPort, objects.WithRequiredAntiAffinity("zone")),
			createPods:     createReplicas(1),
			expectedReason: v1alpha1.ReasonEvicted,
		},
	})
}

func TestProtection_Replaceability(t *testing.T) {
	createJobWithOneRetry := createJob(1, batchv1.JobSpec{BackoffLimit: new(int32(1))})
	createBarePod := createWorkload(1, func(pod *corev1.Pod) framework.Object { return pod })
	createStatefulSet := createWorkload(2, func(pod *corev1.Pod) framework.Object { return objects.NewStatefulSet(pod, 2) })
	createDaemonSet := createWorkload(1, func(pod *corev1.Pod) framework.Object {
		return &appsv1.DaemonSet{
			ObjectMeta: objects.NewObjectMeta(pod),
			Spec:       appsv1.DaemonSetSpec{Selector: objects.NewAppSelector(pod), Template: objects.NewPodTemplate(pod)},
		}
	})
	withEmptyDir := objects.WithVolume(corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}})
	withHostPath := objects.WithVolume(corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: "/data"}})
	withSourceNodeName := func(pod *corev1.Pod) { pod.Spec.NodeName = getSourceNodeName(pod.Namespace) }
	withSandboxOwner := func(pod *corev1.Pod) {
		pod.OwnerReferences = []metav1.OwnerReference{
			{APIVersion: "agents.x-k8s.io/v1alpha1", Kind: "Sandbox", Name: "box", UID: "box", Controller: new(true)},
		}
	}
	startStalledRollout := func(c *cluster, victim *corev1.Pod, _ string) {
		patch := fmt.Sprintf(`--patch={"spec": {"template": {"metadata": {"annotations": {%q: "true"}}}}}`, sim.UnreadyAnnotation)
		c.RunKubectl("patch", "--namespace", victim.Namespace, "deployment/web", patch)
		c.WaitForPodsScheduled(victim, 3)
	}
	startCluster(t).runEvictionCases(t, []evictionCase{
		{
			name:           "SingleReplica",
			createPods:     createReplicas(1),
			expectedReason: v1alpha1.ReasonSingleReplica,
		},
		{
			name:           "OneOfThreeReplicasUnready",
			createPods:     createReplicas(3),
			setUp:          func(c *cluster, victim *corev1.Pod, _ string) { c.markUnready(c.ListAppPods(victim)[2]) },
			expectedReason: v1alpha1.ReasonReplicasNotReady,
		},
		{
			name:           "RolloutInProgress",
			setUp:          startStalledRollout,
			expectedReason: v1alpha1.ReasonRollout,
		},
		{
			name:            "JobWithoutOptIn",
			createPods:      createJobWithOneRetry,
			expectedReason:  v1alpha1.ReasonNotReplaceable,
			expectedMessage: "Job web",
		},
		{
			name:            "JobWithoutRetries",
			podOption:       withEvictionOptIn,
			createPods:      createJob(1, batchv1.JobSpec{BackoffLimit: new(int32(0))}),
			expectedReason:  v1alpha1.ReasonNotReplaceable,
			expectedMessage: "could fail",
		},
		{
			name:            "JobWithNodeName",
			podOption:       combineOptions(withEvictionOptIn, withSourceNodeName),
			createPods:      createJobWithOneRetry,
			expectedReason:  v1alpha1.ReasonNotReplaceable,
			expectedMessage: "nodeName",
		},
		{
			name:            "DaemonSet",
			podOption:       withEvictionOptIn,
			createPods:      createDaemonSet,
			expectedReason:  v1alpha1.ReasonNotReplaceable,
			expectedMessage: "DaemonSet web",
		},
		{
			name:           "BarePod",
			podOption:      withEvictionOptIn,
			createPods:     createBarePod,
			expectedReason: v1alpha1.ReasonNotReplaceable,
		},
		{
			name:           "StaticPod",
			podOption:      combineOptions(withEvictionOptIn, objects.WithAnnotation(corev1.MirrorPodAnnotationKey, "hash"), withSourceNodeName),
			createPods:     createBarePod,
			expectedReason: v1alpha1.ReasonCritical,
		},
		{
			name:            "SandboxOwner",
			podOption:       combineOptions(withEvictionOptIn, withSandboxOwner),
			createPods:      createBarePod,
			expectedReason:  v1alpha1.ReasonNotReplaceable,
			expectedMessage: "Sandbox box",
		},
		{
			name:           "EmptyDirVolume",
			podOption:      withEmptyDir,
			expectedReason: v1alpha1.ReasonLocalData,
		},
		{
			name:           "HostPathVolume",
			podOption:      combineOptions(withEvictionOptIn, withHostPath),
			expectedReason: v1alpha1.ReasonLocalData,
		},
		{
			name:           "StatefulSetWithoutPDB",
			createPods:     createStatefulSet,
			expectedReason: v1alpha1.ReasonNeedsPDB,
		},
		{
			name:           "StatefulSetWithPDBAndExhaustedQuota",
			createPods:     createStatefulSet,
			setUp:          runSteps(addPDBs(1, "pdb"), addExhaustedQuota),
			expectedReason: v1alpha1.ReasonEvicted,
		},
		{
			name:           "ReplicaSetWithoutDeployment",
			createPods:     createReplicaSet,
			expectedReason: v1alpha1.ReasonEvicted,
		},
		{
			name:           "OptedInJobWithEmptyDir",
			podOption:      combineOptions(withEvictionOptIn, withEmptyDir),
			createPods:     createJobWithOneRetry,
			expectedReason: v1alpha1.ReasonEvicted,
		},
	})
}

func TestProtection_AnnotationsAndPDBs(t *testing.T) {
	const (
		preferNoEvictionKey = "descheduler.alpha.kubernetes.io/prefer-no-eviction"
		deschedulerEvictKey = "descheduler.alpha.kubernetes.io/evict"
		safeToEvictKey      = "cluster-autoscaler.kubernetes.io/safe-to-evict"
		doNotDisruptKey     = "karpenter.sh/do-not-disrupt"
	)
	startCluster(t).runEvictionCases(t, []evictionCase{
		{
			name:            "EvictAnnotationFalse",
			podOption:       objects.WithAnnotation(v1alpha1.EvictAnnotation, "false"),
			expectedReason:  v1alpha1.ReasonOptedOut,
			expectedMessage: v1alpha1.EvictAnnotation,
		},
		{
			name:            "EvictAnnotationInvalid",
			podOption:       objects.WithAnnotation(v1alpha1.EvictAnnotation, "no"),
			expectedReason:  v1alpha1.ReasonUnreadableAnnotation,
			expectedMessage: v1alpha1.EvictAnnotation,
		},
		{
			name:            "DeschedulerPreferNoEviction",
			podOption:       objects.WithAnnotation(preferNoEvictionKey, ""),
			expectedReason:  v1alpha1.ReasonOptedOut,
			expectedMessage: preferNoEvictionKey,
		},
		{
			name:            "DeschedulerEvictFalse",
			podOption:       objects.WithAnnotation(deschedulerEvictKey, "false"),
			expectedReason:  v1alpha1.ReasonOptedOut,
			expectedMessage: deschedulerEvictKey,
		},
		{
			name:            "AutoscalerSafeToEvictFalse",
			podOption:       objects.WithAnnotation(safeToEvictKey, "false"),
			expectedReason:  v1alpha1.ReasonOptedOut,
			expectedMessage: safeToEvictKey,
		},
		{
			name:            "KarpenterDoNotDisrupt",
			podOption:       objects.WithAnnotation(doNotDisruptKey, "true"),
			expectedReason:  v1alpha1.ReasonOptedOut,
			expectedMessage: doNotDisruptKey,
		},
		{
			name:            "PDBAllowsNoDisruption",
			podOption:       withEvictionOptIn,
			setUp:           addPDBs(0, "strict"),
			expectedReason:  v1alpha1.ReasonBlockedByPDB,
			expectedMessage: "strict",
		},
		{
			name:            "OverlappingPDBs",
			setUp:           addPDBs(1, "one", "two"),
			expectedReason:  v1alpha1.ReasonBlockedByPDB,
			expectedMessage: "one and two",
		},
		{
			name: "AnnotationsAllowEviction",
			podOption: combineOptions(
				objects.WithAnnotation(deschedulerEvictKey, "true"),
				objects.WithAnnotation(safeToEvictKey, "true"),
				objects.WithAnnotation(doNotDisruptKey, "false"),
			),
			expectedReason: v1alpha1.ReasonEvicted,
		},
	})
}

func TestProtection_UnreadyReplicas(t *testing.T) {
	markAllUnready := func(c *cluster, victim *corev1.Pod, _ string) {
		for _, pod := range c.ListAppPods(victim) {
			c.markUnready(pod)
		}
	}
	// createStatefulSet selects the pod with ordinal as the victim, under a PDB that allows the eviction of unready pods.
	createStatefulSet := func(policy appsv1.PodManagementPolicyType, ordinal int) createPodsFunc {
		return func(c *cluster, template *corev1.Pod) *corev1.Pod {
			statefulSet := objects.NewStatefulSet(template, 2)
			statefulSet.Spec.PodManagementPolicy = policy
			c.Create(statefulSet)
			pods := c.WaitForPodsReady(template, 2)
			addPDBs(1, "pdb")(c, template, "")
			runKubectl("patch", "pdb/pdb", `--patch={"spec": {"unhealthyPodEvictionPolicy": "AlwaysAllow"}}`)(c, template, "")
			return pods[ordinal]
		}
	}
	startCluster(t).runEvictionCases(t, []evictionCase{
		{
			name:           "Deployment",
			createPods:     createReplicas(3),
			setUp:          markAllUnready,
			expectedReason: v1alpha1.ReasonEvicted,
		},
		{
			name:            "DefaultPDB",
			setUp:           runSteps(addPDBs(1, "pdb"), markAllUnready, runKubectl("wait", "pdb/pdb", "--for=jsonpath={.status.currentHealthy}=0")),
			expectedReason:  v1alpha1.ReasonBlockedByPDB,
			expectedMessage: "AlwaysAllow",
		},
		{
			name:           "ParallelStatefulSet",
			createPods:     createStatefulSet(appsv1.ParallelPodManagement, 1),
			setUp:          markAllUnready,
			expectedReason: v1alpha1.ReasonEvicted,
		},
		{
			name:           "OrderedStatefulSetFirstOrdinal",
			createPods:     createStatefulSet(appsv1.OrderedReadyPodManagement, 0),
			setUp:          markAllUnready,
			expectedReason: v1alpha1.ReasonEvicted,
		},
		{
			name:           "OrderedStatefulSetLaterOrdinal",
			createPods:     createStatefulSet(appsv1.OrderedReadyPodManagement, 1),
			setUp:          markAllUnready,
			expectedReason: v1alpha1.ReasonReplicasNotReady,
		},
	})
}
