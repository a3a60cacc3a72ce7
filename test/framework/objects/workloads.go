package objects

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// NewAppSelector returns a selector for the pods with pod's app label.
func NewAppSelector(pod *corev1.Pod) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{"app": pod.Labels["app"]}}
}

// NewObjectMeta returns an ObjectMeta with pod's namespace and name.
func NewObjectMeta(pod *corev1.Pod) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name}
}

// NewPodTemplate returns a template with pod's labels, annotations and spec.
func NewPodTemplate(pod *corev1.Pod) corev1.PodTemplateSpec {
	return corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: pod.Labels, Annotations: pod.Annotations}, Spec: pod.Spec}
}

// NewDeployment returns a Deployment with pod as its template, and with pod's namespace and name.
func NewDeployment(pod *corev1.Pod, replicas int32) *appsv1.Deployment {
	return &appsv1.Deployment{
		ObjectMeta: NewObjectMeta(pod),
		Spec:       appsv1.DeploymentSpec{Replicas: &replicas, Selector: NewAppSelector(pod), Template: NewPodTemplate(pod)},
	}
}

// NewReplicaSet returns a ReplicaSet with pod as its template, and with pod's namespace and name.
func NewReplicaSet(pod *corev1.Pod, replicas int32) *appsv1.ReplicaSet {
	return &appsv1.ReplicaSet{
		ObjectMeta: NewObjectMeta(pod),
		Spec:       appsv1.ReplicaSetSpec{Replicas: &replicas, Selector: NewAppSelector(pod), Template: NewPodTemplate(pod)},
	}
}

// NewStatefulSet returns a StatefulSet with pod as its template, and with pod's namespace and name.
func NewStatefulSet(pod *corev1.Pod, replicas int32) *appsv1.StatefulSet {
	return &appsv1.StatefulSet{
		ObjectMeta: NewObjectMeta(pod),
		Spec:       appsv1.StatefulSetSpec{Replicas: &replicas, Selector: NewAppSelector(pod), Template: NewPodTemplate(pod)},
	}
}

// NewPDB returns a PodDisruptionBudget for the pods with pod's app label.
func NewPDB(name string, pod *corev1.Pod, maxUnavailable int32) *policyv1.PodDisruptionBudget {
	return &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: name},
		Spec:       policyv1.PodDisruptionBudgetSpec{Selector: NewAppSelector(pod), MaxUnavailable: new(intstr.FromInt32(maxUnavailable))},
	}
}
