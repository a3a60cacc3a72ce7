package descheduler

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/swapsched/swapsched/pkg/apis/config"
	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
)

type modifier = func(*scenario)

func combineModifiers(modifiers ...modifier) modifier {
	return func(s *scenario) {
		for _, modify := range modifiers {
			modify(s)
		}
	}
}

// withMountedVolume adds the volume, and a container of that name that mounts it.
func withMountedVolume(containerName string, mount corev1.VolumeMount, source corev1.VolumeSource) modifier {
	return func(s *scenario) {
		spec := &s.pod.Spec
		spec.Volumes = append(spec.Volumes, corev1.Volume{Name: mount.Name, VolumeSource: source})
		spec.Containers = append(spec.Containers, corev1.Container{Name: containerName, VolumeMounts: []corev1.VolumeMount{mount}})
	}
}

func withEmptyDir(containerName, volumeName, mountPath string) modifier {
	mount := corev1.VolumeMount{Name: volumeName, MountPath: mountPath}
	return withMountedVolume(containerName, mount, corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}})
}

func withHostPath(pathType corev1.HostPathType, isReadOnly bool) modifier {
	mount := corev1.VolumeMount{Name: "host", MountPath: "/var/run/monitor", ReadOnly: isReadOnly}
	return withMountedVolume("app", mount, corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Type: &pathType}})
}

func withPodAnnotation(key, value string) modifier {
	return func(s *scenario) { s.annotatePod(key, value) }
}

func withNamespacePolicy(value string) modifier {
	return func(s *scenario) {
		s.addNamespace(metav1.NamespaceDefault).Annotations = map[string]string{v1alpha1.EmptyDirAnnotation: value}
	}
}

func newCase(name, expected string, modifiers ...modifier) decisionCase {
	return decisionCase{name: name, modify: combineModifiers(modifiers...), expected: expected}
}

func enableStrictProtection(s *scenario) { s.Config.StrictProtection = true }

func TestPlan_LocalVolumes(t *testing.T) {
	const (
		localData   = "LocalData"
		safeToEvict = "cluster-autoscaler.kubernetes.io/safe-to-evict"
	)
	tmpDir := withEmptyDir("app", "tmp", "/tmp")
	istioDir := withEmptyDir("istio-proxy", "istio-envoy", "/etc/istio/proxy")
	writablePath := withHostPath(corev1.HostPathDirectory, false)
	readOnlyPath := withHostPath(corev1.HostPathDirectory, true)
	disposable := withPodAnnotation(v1alpha1.EmptyDirAnnotation, "Disposable")
	configureDisposable := func(s *scenario) { s.Config.EmptyDir = config.Disposable }
	optIn := (*scenario).addOptInAnnotation
	runDecisionCases(t, []decisionCase{
		newCase("Istio", evictedToCalm, istioDir),
		newCase("Linkerd", evictedToCalm, withEmptyDir("linkerd-init", "linkerd-proxy-init-xtables-lock", "/lock")),
		newCase("MeshNameInApplication", localData, withEmptyDir("app", "workload-certs", "/certs")),
		newCase("IstioAndTmp", localData, istioDir, tmpDir),
		newCase("Run", evictedToCalm, withEmptyDir("app", "sockets", "/run")),
		newCase("VarRun", evictedToCalm, withEmptyDir("app", "sockets", "/var/run/app/")),
		newCase("RunPrefix", localData, withEmptyDir("app", "state", "/runtime")),
		newCase("RunParent", localData, withEmptyDir("app", "state", "/run/../data")),
		newCase("RunAndElsewhere", localData, withEmptyDir("app", "state", "/run/app"), withEmptyDir("sidecar", "state", "/data")),
		{name: "Tmp", modify: tmpDir, expected: localData, expectedMessage: "annotate the pod template with swapsched.io/empty-dir: Disposable"},
		newCase("DisposableOnPod", evictedToCalm, tmpDir, disposable),
		newCase("DisposableOnNamespace", evictedToCalm, tmpDir, withNamespacePolicy("Disposable")),
		newCase("DisposableInConfig", evictedToCalm, tmpDir, configureDisposable),
		newCase("NamespaceOverridesConfig", localData, tmpDir, configureDisposable, withNamespacePolicy("Protected")),
		newCase("PodOverridesAll", localData, istioDir, optIn, configureDisposable, withPodAnnotation(v1alpha1.EmptyDirAnnotation, "Protected")),
		newCase("DisposableKeepsSingleReplica", "SingleReplica", tmpDir, disposable, (*scenario).scaleToOneReplica),
		newCase("DisposableKeepsHostPath", localData, writablePath, disposable),
		newCase("DisposableKeepsOptOut", "OptedOut", tmpDir, configureDisposable, withPodAnnotation(v1alpha1.EvictAnnotation, "false")),
		newCase("SafeToEvict", evictedToCalm, tmpDir, writablePath, withPodAnnotation(safeToEvict, "true")),
		newCase("SafeToEvictKeepsSingleReplica", "SingleReplica", withPodAnnotation(safeToEvict, "true"), (*scenario).scaleToOneReplica),
		newCase("AllVolumesListed", evictedToCalm, tmpDir, writablePath, withPodAnnotation(safeToEvict+"-local-volumes", "host,tmp")),
		newCase("OneVolumeListed", localData, tmpDir, writablePath, withPodAnnotation(safeToEvict+"-local-volumes", "tmp")),
		newCase("DeschedulerEvict", evictedToCalm, tmpDir, withPodAnnotation("descheduler.alpha.kubernetes.io/evict", "")),
		newCase("ReadOnlyHostPath", localData, readOnlyPath),
		newCase("ReadOnlyHostPathOptedIn", evictedToCalm, readOnlyPath, optIn),
		newCase("SocketOptedIn", evictedToCalm, withHostPath(corev1.HostPathSocket, false), optIn),
		newCase("WritableHostPathOptedIn", localData, writablePath, optIn),
		newCase("StrictIstio", localData, istioDir, enableStrictProtection),
		newCase("StrictSafeToEvict", localData, tmpDir, withPodAnnotation(safeToEvict, "true"), enableStrictProtection),
		newCase("StrictReadOnlyHostPath", localData, readOnlyPath, optIn, enableStrictProtection),
	})
}

// The pod started an hour ago.
func TestPlan_AnnotationsOfOtherTools(t *testing.T) {
	const doNotDisrupt = "karpenter.sh/do-not-disrupt"
	runDecisionCases(t, []decisionCase{
		newCase("DurationNotElapsed", "OptedOut", withPodAnnotation(doNotDisrupt, "61m")),
		newCase("DurationElapsed", evictedToCalm, withPodAnnotation(doNotDisrupt, "30m")),
		newCase("DurationElapsedWithStrictProtection", "OptedOut", withPodAnnotation(doNotDisrupt, "30m"), enableStrictProtection),
		newCase("NegativeDuration", "UnreadableAnnotation", withPodAnnotation(doNotDisrupt, "-5m")),
		newCase("PreferNoEvictionFalse", "OptedOut", withPodAnnotation("descheduler.alpha.kubernetes.io/prefer-no-eviction", "false")),
	})
}

func TestPlan_CustomControllerKinds(t *testing.T) {
	setCloneSetController := func(s *scenario) { s.setController("apps.kruise.io/v1alpha1", "CloneSet") }
	configureGroup := func(group string) modifier {
		return func(s *scenario) {
			s.Config.ControllerKinds = []config.ControllerKind{{Group: group, Kind: "CloneSet"}}
		}
	}
	configured := combineModifiers(setCloneSetController, configureGroup("apps.kruise.io"))
	runDecisionCases(t, []decisionCase{
		newCase("NotConfigured", "NotReplaceable", setCloneSetController),
		newCase("OtherGroup", "NotReplaceable", setCloneSetController, configureGroup("example.com")),
		newCase("Configured", evictedToCalm, configured),
		newCase("SingleReplica", "SingleReplica", configured, (*scenario).scaleToOneReplica),
		newCase("UnreadySibling", "ReplicasNotReady", configured, func(s *scenario) { s.sibling.Status.Conditions = nil }),
		newCase("MixedRevisions", "Rollout", configured, func(s *scenario) { s.sibling.Labels[appsv1.ControllerRevisionHashLabelKey] = "new" }),
	})
}
