package simulator

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/interpodaffinity"
)

// indexedAffinity is InterPodAffinity, whose PreFilter would compare each candidate's terms with every pod of the cluster.
type indexedAffinity struct {
	*interpodaffinity.InterPodAffinity
	nodes *nodeView
}

// PreFilter calls InterPodAffinity.PreFilter with only the nodes that can have a pod that matches
// pod's affinity terms. That plugin uses nodes only to count such pods.
func (a indexedAffinity) PreFilter(
	ctx context.Context, state fwk.CycleState, pod *corev1.Pod, nodes []fwk.NodeInfo,
) (*fwk.PreFilterResult, *fwk.Status) {
	matching := sets.New[fwk.NodeInfo]()
	for _, term := range slices.Concat(fwk.GetPodAffinityTerms(pod.Spec.Affinity), fwk.GetPodAntiAffinityTerms(pod.Spec.Affinity)) {
		key, values := findRequiredLabel(term.LabelSelector)
		if key == "" {
			return a.InterPodAffinity.PreFilter(ctx, state, pod, nodes)
		}
		for _, value := range values {
			matching.Insert(a.nodes.listNodesWithLabel(key, value)...)
		}
	}
	return a.InterPodAffinity.PreFilter(ctx, state, pod, matching.UnsortedList())
}

// findRequiredLabel returns a label key for which every matching pod has one of values, or "" if there is none.
func findRequiredLabel(selector *metav1.LabelSelector) (key string, values []string) {
	if selector == nil {
		return "", nil
	}
	// Select the lexicographically smallest key, so that candidates share an index.
	for labelKey, value := range selector.MatchLabels {
		if key == "" || labelKey < key {
			key = labelKey
			values = []string{value}
		}
	}
	for _, requirement := range selector.MatchExpressions {
		if key == "" && requirement.Operator == metav1.LabelSelectorOpIn {
			return requirement.Key, requirement.Values
		}
	}
	return key, values
}
