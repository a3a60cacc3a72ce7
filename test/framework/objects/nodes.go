package objects

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// NewNode returns a Ready node with the given memory capacity, and a swap capacity of four times that.
// Its UID is name, until the API server replaces it.
func NewNode(name, memory string, options ...func(*corev1.Node)) *corev1.Node {
	resources := NewMemoryList(memory)
	resources[corev1.ResourceCPU] = resource.MustParse("16")
	resources[corev1.ResourcePods] = resource.MustParse("250")
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{
			Name:   name,
			UID:    types.UID(name),
			Labels: map[string]string{corev1.LabelHostname: name, corev1.LabelOSStable: "linux"},
		},
		Status: corev1.NodeStatus{
			Capacity:    resources,
			Allocatable: resources,
			Conditions:  []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
			NodeInfo:    corev1.NodeSystemInfo{Swap: &corev1.NodeSwapStatus{Capacity: new(4 * resources.Memory().Value())}},
		},
	}
	for _, option := range options {
		option(node)
	}
	return node
}

// WithNodeLabel sets the node's label key to value.
func WithNodeLabel(key, value string) func(*corev1.Node) {
	return func(node *corev1.Node) { node.Labels[key] = value }
}
