package descheduler

import (
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
	"github.com/swapsched/swapsched/test/framework/objects"
)

func TestPlan_Trigger(t *testing.T) {
	runDecisionCases(t, []decisionCase{
		{name: "ThrashingPod", modify: func(*scenario) {}, expected: evictedToCalm},
		{name: "Report24SecondsOld", modify: func(s *scenario) { s.setReportAge("pressured", 24*time.Second) }, expected: evictedToCalm},
		{name: "Report26SecondsOld", modify: func(s *scenario) { s.setReportAge("pressured", 26*time.Second) }, expected: "StaleSample"},
		{
			name:     "ReportWithFutureTimestamp",
			modify:   func(s *scenario) { s.setReportAge("pressured", -time.Minute) },
			expected: "StaleSample",
		},
		{
			name:     "AgentPodDeleted",
			modify:   func(s *scenario) { s.reports["pressured"].Status.AgentPod = "deleted/pod" },
			expected: "StaleSample",
		},
		{
			name:     "ReportRestoredFromBackup",
			modify:   func(s *scenario) { s.reports["pressured"].ManagedFields[0].Manager = "kubectl" },
			expected: "StaleSample",
		},
		{name: "NodeIsCalm", modify: func(s *scenario) { s.reports["pressured"].Status.State = v1alpha1.Calm }, expected: "Implausible"},
		{name: "ResidentExceedsNodeRAM", modify: func(s *scenario) { s.podReport.ResidentMiB = 1 << 20 }, expected: "Implausible"},
		{name: "NoSwapUsage", modify: func(s *scenario) { s.podReport.SwappedMiB = 0 }, expected: "Implausible"},
		{
			name:     "SwapsWithRequestEqualToLimit",
			modify:   func(s *scenario) { objects.WithMemoryLimit("256Mi")(s.pod) },
			expected: evictedToCalm,
		},
		{name: "SwapsWithGuaranteedQOS", modify: func(s *scenario) { objects.WithGuaranteedQOS(s.pod) }, expected: evictedToCalm},
		{
			name: "BoundByContainerLimit",
			modify: func(s *scenario) {
				objects.WithMemoryLimit("300Mi")(s.pod)
				resources := corev1.ResourceRequirements{Limits: objects.NewMemoryList("50Mi")}
				s.pod.Spec.InitContainers = []corev1.Container{{Name: "sidecar", Resources: resources}}
				s.pod.Status.InitContainerStatuses = []corev1.ContainerStatus{{Name: "sidecar", ContainerID: "containerd://abc"}}
				s.podReport.Verdict = v1alpha1.LimitBound
				s.podReport.Limit = "abc"
			},
			expected:        "LimitBound",
			expectedMessage: "raise resources.limits.memory of container sidecar, now 50Mi",
		},
		{
			name: "BoundByPodLevelLimit",
			modify: func(s *scenario) {
				s.pod.Spec.Resources = &corev1.ResourceRequirements{Limits: objects.NewMemoryList("1Gi")}
				s.podReport.Verdict = v1alpha1.LimitBound
				s.podReport.Limit = v1alpha1.PodLimit
			},
			expected:        "LimitBound",
			expectedMessage: "spec.resources.limits.memory, now 1Gi",
		},
	})
}

func TestPlan_ScopeAndAnnotations(t *testing.T) {
	runDecisionCases(t, []decisionCase{
		{name: "OtherScheduler", modify: func(s *scenario) { objects.WithDefaultScheduler(s.pod) }, expected: "OtherScheduler"},
		{
			name:            "NamespaceSelectorDoesNotMatch",
			modify:          func(s *scenario) { s.Config.NamespaceSelector.MatchLabels = map[string]string{"a": "b"} },
			expected:        "OutOfScope",
			expectedMessage: "namespaceSelector",
		},
		{
			name:            "PodSelectorDoesNotMatch",
			modify:          func(s *scenario) { s.Config.PodSelector.MatchLabels = map[string]string{"app": "db"} },
			expected:        "OutOfScope",
			expectedMessage: "podSelector",
		},
		{
			name:     "PodSelectorMatches",
			modify:   func(s *scenario) { s.Config.PodSelector.MatchLabels = map[string]string{"app": "web"} },
			expected: evictedToCalm,
		},
		{name: "OptOut", modify: func(s *scenario) { s.annotatePod(v1alpha1.EvictAnnotation, "False") }, expected: "OptedOut"},
		{
			name: "OptOutOverridesOptIn",
			modify: func(s *scenario) {
				s.addOptInAnnotation()
				s.annotatePod("karpenter.sh/do-not-disrupt", "true")
			},
			expected: "OptedOut",
		},
		{
			name:            "AnnotationIsNotBoolean",
			modify:          func(s *scenario) { s.annotatePod(v1alpha1.EvictAnnotation, "yes") },
			expected:        "UnreadableAnnotation",
			expectedMessage: `"yes"`,
		},
		{
			name: "CriticalPriorityWithOptIn",
			modify: func(s *scenario) {
				s.addOptInAnnotation()
				s.pod.Spec.Priority = new(int32(2_000_000_000))
			},
			expected: "Critical",
		},
		{
			name:     "Created59SecondsAgo",
			modify:   func(s *scenario) { objects.WithReadyTime(s.now.Add(-59 * time.Second))(s.pod) },
			expected: "TooNew",
		},
		{
			name: "OldPodScheduledNow",
			modify: func(s *scenario) {
				scheduled := corev1.PodCondition{Type: corev1.PodScheduled, LastTransitionTime: metav1.NewTime(s.now)}
				s.pod.Status.Conditions = append(s.pod.Status.Conditions, scheduled)
			},
			expected: "TooNew",
		},
		{
			name: "ResourceClaimWithOptIn",
			modify: func(s *scenario) {
				s.addOptInAnnotation()
				s.pod.Spec.ResourceClaims = []corev1.PodResourceClaim{{Name: "gpu"}}
			},
			expected: "ResourceClaim",
		},
	})
}

func TestPlan_Volumes(t *testing.T) {
	runDecisionCases(t, []decisionCase{
		{name: "EmptyDir", modify: func(s *scenario) { s.addEmptyDir() }, expected: "LocalData", expectedMessage: v1alpha1.EmptyDirAnnotation},
		{
			name: "EmptyDirWithOptIn",
			modify: func(s *scenario) {
				s.addEmptyDir()
				s.addOptInAnnotation()
			},
			expected: evictedToCalm,
		},
		{
			name: "HostPathWithOptIn",
			modify: func(s *scenario) {
				objects.WithVolume(corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{}})(s.pod)
				s.addOptInAnnotation()
			},
			expected: "LocalData",
		},
		{
			name: "EphemeralVolumeWithOptIn",
			modify: func(s *scenario) {
				objects.WithVolume(corev1.VolumeSource{Ephemeral: &corev1.EphemeralVolumeSource{}})(s.pod)
				s.addOptInAnnotation()
			},
			expected: "LocalData",
		},
		{
			name: "HostPathClaim",
			modify: func(s *scenario) {
				s.addClaim(corev1.PersistentVolumeSource{HostPath: &corev1.HostPathVolumeSource{}}, corev1.ReadWriteOnce)
			},
			expected:        "LocalData",
			expectedMessage: "stored on the node",
		},
		{name: "NFSClaim", modify: func(s *scenario) { s.addClaim(nfsSource, corev1.ReadWriteOnce) }, expected: evictedToCalm},
		{
			name: "ReadWriteOnceClaimSharedOnNode",
			modify: func(s *scenario) {
				s.addClaim(nfsSource, corev1.ReadWriteOnce)
				s.addDeployment(objects.NewPod("backup", "1Mi", objects.WithClaim("data")), "pressured")
			},
			expected:        "LocalData",
			expectedMessage: "one node at a time",
		},
		{
			name:            "ReadWriteOncePodClaimOfReplicaSet",
			modify:          func(s *scenario) { s.addClaim(nfsSource, corev1.ReadWriteOncePod) },
			expected:        "NoDestination",
			expectedMessage: "VolumeRestrictions",
		},
		{
			name: "ReadWriteOncePodClaimOfStatefulSet",
			modify: func(s *scenario) {
				s.addClaim(nfsSource, corev1.ReadWriteOncePod)
				s.addStatefulSet()
				s.addPDB("pdb", s.pod, 1)
			},
			expected: evictedToCalm,
		},
	})
}

func TestPlan_Workload(t *testing.T) {
	runDecisionCases(t, []decisionCase{
		{
			name: "NoControllerWithOptIn",
			modify: func(s *scenario) {
				s.addOptInAnnotation()
				s.pod.OwnerReferences = nil
			},
			expected: "NotReplaceable",
		},
		{
			name: "ReplicaSetOfOtherAPIGroupWithOptIn",
			modify: func(s *scenario) {
				s.addOptInAnnotation()
				s.pod.OwnerReferences[0].APIVersion = "example.com/v1"
			},
			expected: "NotReplaceable",
		},
		{name: "ControllerRecreated", modify: func(s *scenario) { s.replicaSet.UID = "new" }, expected: "NotReplaceable"},
		{
			name:     "ControllerTerminating",
			modify:   func(s *scenario) { s.replicaSet.DeletionTimestamp = &metav1.Time{} },
			expected: "NotReplaceable",
		},
		{
			name:            "TemplateWithNodeName",
			modify:          func(s *scenario) { s.replicaSet.Spec.Template.Spec.NodeName = "pressured" },
			expected:        "NotReplaceable",
			expectedMessage: "nodeName",
		},
		{
			name:            "Job",
			modify:          func(s *scenario) { s.setController("batch/v1", "Job") },
			expected:        "NotReplaceable",
			expectedMessage: v1alpha1.EvictAnnotation,
		},
		{
			name: "JobWithOptIn",
			modify: func(s *scenario) {
				s.setController("batch/v1", "Job")
				s.addOptInAnnotation()
			},
			expected: evictedToCalm,
		},
		{name: "ReplicationController", modify: func(s *scenario) { s.addReplicationController() }, expected: evictedToCalm},
		{
			name: "StatefulSetWithoutPDBWithOptIn",
			modify: func(s *scenario) {
				s.addStatefulSet()
				s.addOptInAnnotation()
			},
			expected: "NeedsPDB",
		},
		{
			name: "StatefulSetWithPDB",
			modify: func(s *scenario) {
				s.addStatefulSet()
				s.addPDB("pdb", s.pod, 1)
			},
			expected: evictedToCalm,
		},
		{
			name: "StatefulSetWithOutdatedPods",
			modify: func(s *scenario) {
				s.addStatefulSet().Status = appsv1.StatefulSetStatus{Replicas: 2, UpdatedReplicas: 1}
			},
			expected: "Rollout",
		},
		{
			name:            "SecondActiveReplicaSet",
			modify:          func(s *scenario) { s.addReplicaSet("web-new", s.pod, 1) },
			expected:        "Rollout",
			expectedMessage: "Deployment web",
		},
		{name: "StandaloneReplicaSet", modify: func(s *scenario) { s.replicaSet.OwnerReferences = nil }, expected: evictedToCalm},
		{
			name: "StandaloneReplicaSetWithLargerTemplateRequest",
			modify: func(s *scenario) {
				s.replicaSet.OwnerReferences = nil
				s.replicaSet.Spec.Template = objects.NewPodTemplate(objects.NewPod("web", "20Gi"))
			},
			expected: "Rollout",
		},
		{
			name: "StandaloneReplicaSetWithOtherTemplateScheduler",
			modify: func(s *scenario) {
				s.replicaSet.OwnerReferences = nil
				s.replicaSet.Spec.Template.Spec.SchedulerName = corev1.DefaultSchedulerName
			},
			expected: "Rollout",
		},
		{name: "OldReplicaSetScaledToZero", modify: func(s *scenario) { s.addReplicaSet("web-old", s.pod, 0) }, expected: evictedToCalm},
		{name: "SingleReplica", modify: func(s *scenario) { s.scaleToOneReplica() }, expected: "SingleReplica"},
		{
			name: "SingleReplicaWithOptIn",
			modify: func(s *scenario) {
				s.scaleToOneReplica()
				s.addOptInAnnotation()
			},
			expected: evictedToCalm,
		},
	})
}

func TestPlan_Availability(t *testing.T) {
	runDecisionCases(t, []decisionCase{
		{
			name: "UnreadySiblingWithOptIn",
			modify: func(s *scenario) {
				s.sibling.Status.Conditions = nil
				s.addOptInAnnotation()
			},
			expected: "ReplicasNotReady",
		},
		{name: "SiblingCreatedNow", modify: func(s *scenario) { objects.WithReadyTime(s.now)(s.sibling) }, expected: "ReplicasNotReady"},
		{
			name:     "TerminatingSibling",
			modify:   func(s *scenario) { s.sibling.DeletionTimestamp = &metav1.Time{} },
			expected: "ReplicasNotReady",
		},
		{name: "UnreadyVictim", modify: func(s *scenario) { s.pod.Status.Conditions = nil }, expected: evictedToCalm},
		{
			name: "UnreadyVictimAndSibling",
			modify: func(s *scenario) {
				s.pod.Status.Conditions = nil
				s.sibling.Status.Conditions = nil
			},
			expected: evictedToCalm,
		},
		{
			name: "UnreadyFirstOrdinalDuringScaleUp",
			modify: func(s *scenario) {
				s.addStatefulSet().Spec.Replicas = new(int32(5))
				s.addPDB("pdb", s.pod, 1)
				s.pod.Status.Conditions = nil
			},
			expected: evictedToCalm,
		},
		{
			name: "UnreadyOrdinalBelowOrdinalsStart",
			modify: func(s *scenario) {
				s.addStatefulSet().Spec.Ordinals = &appsv1.StatefulSetOrdinals{Start: 1}
				s.addPDB("pdb", s.pod, 1)
				s.pod.Status.Conditions = nil
			},
			expected: "ReplicasNotReady",
		},
		{
			name: "NoDisruptionAllowedWithOptIn",
			modify: func(s *scenario) {
				s.addPDB("pdb", s.pod, 0)
				s.addOptInAnnotation()
			},
			expected:        "BlockedByPDB",
			expectedMessage: "pdb",
		},
		{
			name: "OverlappingPDBs",
			modify: func(s *scenario) {
				s.addPDB("b", s.pod, 1)
				s.addPDB("a", s.pod, 1)
			},
			expected:        "BlockedByPDB",
			expectedMessage: "a and b overlap",
		},
	})
}
