package objects

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
)

// DestinationLabel is the label of the nodes that WithNodeOrDestinationAffinity allows in addition to its node.
const DestinationLabel = "spare"

// WithNodeOrDestinationAffinity sets a required node affinity that matches node and every node with DestinationLabel.
func WithNodeOrDestinationAffinity(node string) PodOption {
	return func(pod *corev1.Pod) {
		hasHostname := corev1.NodeSelectorRequirement{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: []string{node}}
		isDestination := corev1.NodeSelectorRequirement{Key: DestinationLabel, Operator: corev1.NodeSelectorOpExists}
		selector := &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{
			{MatchExpressions: []corev1.NodeSelectorRequirement{hasHostname}},
			{MatchExpressions: []corev1.NodeSelectorRequirement{isDestination}},
		}}
		pod.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: selector}}
	}
}

// WithTopologySpread sets a topology spread constraint with MaxSkew 1 over topologyKey, for the pods with the same app label.
func WithTopologySpread(topologyKey string, whenUnsatisfiable corev1.UnsatisfiableConstraintAction) PodOption {
	return func(pod *corev1.Pod) {
		pod.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{
			MaxSkew:           1,
			TopologyKey:       topologyKey,
			WhenUnsatisfiable: whenUnsatisfiable,
			LabelSelector:     NewAppSelector(pod),
		}}
	}
}

// WithRequiredAntiAffinity sets a required anti-affinity over topologyKey to the pods with the same app label.
func WithRequiredAntiAffinity(topologyKey string) PodOption {
	return func(pod *corev1.Pod) {
		term := corev1.PodAffinityTerm{TopologyKey: topologyKey, LabelSelector: NewAppSelector(pod)}
		pod.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{term},
		}}
	}
}

// WithPreferredAntiAffinity sets a preferred anti-affinity over topologyKey to the pods with the same app label.
func WithPreferredAntiAffinity(topologyKey string) PodOption {
	return func(pod *corev1.Pod) {
		term := corev1.WeightedPodAffinityTerm{
			Weight:          100,
			PodAffinityTerm: corev1.PodAffinityTerm{TopologyKey: topologyKey, LabelSelector: NewAppSelector(pod)},
		}
		pod.Spec.Affinity = cmp.Or(pod.Spec.Affinity, &corev1.Affinity{})
		pod.Spec.Affinity.PodAntiAffinity = &corev1.PodAntiAffinity{
			PreferredDuringSchedulingIgnoredDuringExecution: []corev1.WeightedPodAffinityTerm{term},
		}
	}
}

// WithPreferredNodeAffinity sets a preferred affinity to the nodes with the label key=value.
func WithPreferredNodeAffinity(key, value string) PodOption {
	return func(pod *corev1.Pod) {
		requirement := corev1.NodeSelectorRequirement{Key: key, Operator: corev1.NodeSelectorOpIn, Values: []string{value}}
		term := corev1.PreferredSchedulingTerm{
			Weight:     100,
			Preference: corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{requirement}},
		}
		pod.Spec.Affinity = cmp.Or(pod.Spec.Affinity, &corev1.Affinity{})
		pod.Spec.Affinity.NodeAffinity = &corev1.NodeAffinity{
			PreferredDuringSchedulingIgnoredDuringExecution: []corev1.PreferredSchedulingTerm{term},
		}
	}
}
