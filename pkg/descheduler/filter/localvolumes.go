package filter

import (
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	"k8s.io/utils/ptr"

	"github.com/swapsched/swapsched/pkg/apis/config"
	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
	"github.com/swapsched/swapsched/pkg/descheduler/skip"
)

var (
	// meshVolumes are the emptyDir volumes that Istio and Linkerd inject, and meshContainers the containers that they inject.
	meshVolumes = []string{
		"istio-envoy", "istio-data", "workload-socket", "credential-socket", "workload-certs",
		"linkerd-identity-end-entity", "linkerd-proxy-init-xtables-lock",
	}
	meshContainers = []string{"istio-proxy", "istio-init", "istio-validation", "linkerd-proxy", "linkerd-init"}
	// runtimeDirs are the directories that are cleared at boot, according to the Filesystem Hierarchy Standard.
	runtimeDirs = []string{"/run/", "/var/run/"}
)

// checkEmptyDir gives precedence to EmptyDirAnnotation on pod. Any value other than Disposable protects pod.
func (f *Filter) checkEmptyDir(pod *corev1.Pod, volume *corev1.Volume) *skip.Reason {
	if value, ok := pod.Annotations[v1alpha1.EmptyDirAnnotation]; ok {
		if value == string(config.Disposable) {
			return nil
		}
		return skip.Newf(v1alpha1.ReasonLocalData, "volume %s would be lost, and the pod's annotation %s is %.40q, not %q",
			volume.Name, v1alpha1.EmptyDirAnnotation, value, config.Disposable)
	}
	if hasOptedIn(pod) || f.getEmptyDirPolicy(pod.Namespace) == config.Disposable ||
		f.isScratchVolume(pod, volume) || f.isReleasedByOtherTool(pod, volume) {
		return nil
	}
	return skip.Newf(v1alpha1.ReasonLocalData, "volume %s would be lost; if that is acceptable, annotate the pod template with %s: %s",
		volume.Name, v1alpha1.EmptyDirAnnotation, config.Disposable)
}

func (f *Filter) getEmptyDirPolicy(namespaceName string) config.EmptyDirPolicy {
	namespace, err := f.Namespaces.Get(namespaceName)
	if err != nil {
		return config.Protected
	}
	if value, ok := namespace.Annotations[v1alpha1.EmptyDirAnnotation]; ok {
		return config.EmptyDirPolicy(value)
	}
	return f.Config.EmptyDir
}

// isScratchVolume reports whether an emptyDir is mounted, and each mount is a service mesh's or is below runtimeDirs.
func (f *Filter) isScratchVolume(pod *corev1.Pod, volume *corev1.Volume) bool {
	return !f.Config.StrictProtection && areAllMounts(pod, volume, func(container *corev1.Container, mount *corev1.VolumeMount) bool {
		mountDir := path.Join("/", mount.MountPath) + "/"
		isRuntimeData := slices.ContainsFunc(runtimeDirs, func(dir string) bool { return strings.HasPrefix(mountDir, dir) })
		return isRuntimeData || (slices.Contains(meshVolumes, volume.Name) && slices.Contains(meshContainers, container.Name))
	})
}

func (f *Filter) checkHostPath(pod *corev1.Pod, volume *corev1.Volume) *skip.Reason {
	isSocket := ptr.Deref(volume.HostPath.Type, "") == corev1.HostPathSocket
	isReadOnly := areAllMounts(pod, volume, func(_ *corev1.Container, mount *corev1.VolumeMount) bool { return mount.ReadOnly })
	switch {
	case f.isReleasedByOtherTool(pod, volume):
		return nil
	case f.Config.StrictProtection || (!isSocket && !isReadOnly):
		return skip.Newf(v1alpha1.ReasonLocalData, "volume %s is a hostPath", volume.Name)
	case !hasOptedIn(pod):
		return skip.Newf(v1alpha1.ReasonLocalData, "volume %s is a hostPath%s", volume.Name, optInHint)
	}
	return nil
}

// isReleasedByOtherTool reports whether an annotation lets the cluster autoscaler or the Kubernetes descheduler discard the volume.
func (f *Filter) isReleasedByOtherTool(pod *corev1.Pod, volume *corev1.Volume) bool {
	// CheckAnnotations has excluded the values that protect.
	_, isEvictable := pod.Annotations[deschedulerEvict]
	isListed := slices.Contains(strings.Split(pod.Annotations[autoscalerSafeVolumes], ","), volume.Name)
	return !f.Config.StrictProtection && (isEvictable || isListed || pod.Annotations[autoscalerSafeToEvict] == "true")
}

// areAllMounts reports whether the volume has at least one mount, and all of its mounts match.
func areAllMounts(pod *corev1.Pod, volume *corev1.Volume, matches func(*corev1.Container, *corev1.VolumeMount) bool) (isMounted bool) {
	for container := range podutil.ContainerIter(&pod.Spec, podutil.InitContainers|podutil.Containers) {
		for i, mount := range container.VolumeMounts {
			if mount.Name != volume.Name {
				continue
			}
			if !matches(container, &container.VolumeMounts[i]) {
				return false
			}
			isMounted = true
		}
	}
	return isMounted
}
