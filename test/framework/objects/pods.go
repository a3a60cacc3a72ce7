// Package objects builds Kubernetes objects for tests and benchmarks.
package objects

import (
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
)

// WorkloadImage is the name of the container image of test/workload.
const WorkloadImage = "workload:dev"

// PodOption modifies a pod.
type PodOption = func(*corev1.Pod)

// NewPod returns a Burstable pod for swap-scheduler in the default namespace, with the label app=name and options applied.
func NewPod(name, memoryRequest string, options ...PodOption) *corev1.Pod {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: name, Labels: map[string]string{"app": name}},
		Spec: corev1.PodSpec{
			SchedulerName: v1alpha1.SchedulerName,
			Containers: []corev1.Container{{
				Name:      "main",
				Image:     WorkloadImage,
				Resources: corev1.ResourceRequirements{Requests: NewMemoryList(memoryRequest)},
			}},
		},
	}
	for _, option := range options {
		option(pod)
	}
	return pod
}

// NewMemoryList returns a ResourceList whose only entry is memory=quantity.
func NewMemoryList(quantity string) corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceMemory: resource.MustParse(quantity)}
}

// WithDefaultScheduler sets Spec.SchedulerName to default-scheduler.
func WithDefaultScheduler(pod *corev1.Pod) { pod.Spec.SchedulerName = corev1.DefaultSchedulerName }

// WithBestEffortQOS removes the first container's requests and limits.
func WithBestEffortQOS(pod *corev1.Pod) {
	pod.Spec.Containers[0].Resources = corev1.ResourceRequirements{}
}

// WithGuaranteedQOS sets the first container's CPU request to 100m, and its limits to its requests.
func WithGuaranteedQOS(pod *corev1.Pod) {
	WithCPURequest("100m")(pod)
	resources := &pod.Spec.Containers[0].Resources
	resources.Limits = maps.Clone(resources.Requests)
}

// WithMemoryRequest replaces the first container's requests with memory=quantity.
func WithMemoryRequest(quantity string) PodOption {
	return func(pod *corev1.Pod) { pod.Spec.Containers[0].Resources.Requests = NewMemoryList(quantity) }
}

// WithMemoryLimit replaces the first container's limits with memory=quantity.
func WithMemoryLimit(quantity string) PodOption {
	return func(pod *corev1.Pod) { pod.Spec.Containers[0].Resources.Limits = NewMemoryList(quantity) }
}

// WithCPURequest sets the first container's CPU request to quantity.
func WithCPURequest(quantity string) PodOption {
	return func(pod *corev1.Pod) {
		pod.Spec.Containers[0].Resources.Requests[corev1.ResourceCPU] = resource.MustParse(quantity)
	}
}

// WithNodeName sets Spec.NodeName to node.
func WithNodeName(node string) PodOption { return func(pod *corev1.Pod) { pod.Spec.NodeName = node } }

// WithNamespace sets the pod's namespace.
func WithNamespace(namespace string) PodOption {
	return func(pod *corev1.Pod) { pod.Namespace = namespace }
}

// WithArgs sets the first container's Args.
func WithArgs(args ...string) PodOption {
	return func(pod *corev1.Pod) { pod.Spec.Containers[0].Args = args }
}

// WithAnnotation sets the annotation key to value.
func WithAnnotation(key, value string) PodOption {
	return func(pod *corev1.Pod) { metav1.SetMetaDataAnnotation(&pod.ObjectMeta, key, value) }
}

// WithVolume adds a volume named "data" with the given source.
func WithVolume(source corev1.VolumeSource) PodOption {
	return func(pod *corev1.Pod) {
		pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: "data", VolumeSource: source})
	}
}

// WithClaim adds a volume for the PersistentVolumeClaim claimName.
func WithClaim(claimName string) PodOption {
	return WithVolume(corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claimName}})
}

// WithReadyTime makes the pod Running and Ready, and sets its creation, start and Ready transition times to readyTime.
func WithReadyTime(readyTime time.Time) PodOption {
	return func(pod *corev1.Pod) {
		timestamp := metav1.NewTime(readyTime)
		pod.CreationTimestamp = timestamp
		pod.Status = corev1.PodStatus{
			Phase:      corev1.PodRunning,
			StartTime:  &timestamp,
			Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: timestamp}},
		}
	}
}
