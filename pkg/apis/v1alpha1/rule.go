package v1alpha1

// Rule names the detector rule that gave a pod its persistent verdict, or that
// keeps it at Refaulting. The set is open: a newer agent may report other values.
// +kubebuilder:validation:MaxLength=64
type Rule string

// Rules that give a Thrashing or LimitBound verdict.
const (
	RuleDisplacement    Rule = "Displacement"
	RuleRecurringPasses Rule = "RecurringPasses"
	RuleReadVolume      Rule = "ReadVolume"
	RuleSustainedPaging Rule = "SustainedPaging"
)

// Rules that keep a pod at Refaulting.
const (
	RuleWindow        Rule = "Window"
	RuleFreeMemory    Rule = "FreeMemory"
	RuleColdMemory    Rule = "ColdMemory"
	RuleDecay         Rule = "Decay"
	RuleSinglePass    Rule = "SinglePass"
	RuleOwnLimit      Rule = "OwnLimit"
	RuleKubeletSource Rule = "KubeletSource"
)

var ruleDescriptions = map[Rule]string{
	RuleDisplacement:    "the pod lost a large part of its memory to swap, and refaults it at a rate that does not decay",
	RuleRecurringPasses: "the pod has read its swapped memory back at least three times within 5 minutes",
	RuleReadVolume:      "the pod has read several times its own size from swap without a pause",
	RuleSustainedPaging: "the pod's paging has exceeded the thresholds for minutes",
	RuleWindow:          "the pod's paging has not exceeded the thresholds for a whole window",
	RuleFreeMemory:      "the node has free RAM for the memory that the pod reads back",
	RuleColdMemory:      "the kernel is swapping out idle memory of other pods, and enough of it remains to end the shortage",
	RuleDecay:           "the pod's refault rate is decaying, so its working set may fit in the RAM that it has",
	RuleSinglePass:      "the pod may be reading its swapped memory once, as in a wake-up, a snapshot or a garbage collection",
	RuleOwnLimit:        "the pod has begun to refault against its own memory limit, which an eviction would not change",
	RuleKubeletSource:   "the agent reads the kubelet's metrics, which are too coarse for a persistent verdict",
}

// Description returns the rule's meaning as one sentence in lower case and without a full stop. It returns "" for an unrecognized rule.
func (r Rule) Description() string { return ruleDescriptions[r] }
