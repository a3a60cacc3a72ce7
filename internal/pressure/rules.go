package pressure

import "github.com/swapsched/swapsched/pkg/apis/v1alpha1"

// decision is a pod's verdict and the rule behind it. The zero value is no verdict.
type decision struct {
	verdict v1alpha1.Verdict
	rule    v1alpha1.Rule
}

// rule is a named predicate over evidence.
type rule struct {
	name    v1alpha1.Rule
	matches func(*evidence, *Parameters) bool
}

// persistenceRules match if a pod's paging is not transient.
var persistenceRules = []rule{
	{name: v1alpha1.RuleDisplacement, matches: isDisplacement},
	{name: v1alpha1.RuleRecurringPasses, matches: hasRecurringPasses},
	{name: v1alpha1.RuleReadVolume, matches: exceedsReadVolume},
	{name: v1alpha1.RuleSustainedPaging, matches: isSustainedPaging},
}

// vetoRules match if a shortage of node memory is not the cause of the paging, or is about to end.
var vetoRules = []rule{
	{name: v1alpha1.RuleOwnLimit, matches: isAtOwnLimit},
	{name: v1alpha1.RuleFreeMemory, matches: hasFreeMemory},
	{name: v1alpha1.RuleColdMemory, matches: hasColdMemory},
}

// decideVerdict returns a pod's verdict. Thrashing needs a persistence rule and no veto rule.
func decideVerdict(e *evidence, params *Parameters) decision {
	if isVerdictRetained(e, params) {
		return e.previous
	}
	if !e.exceedsThresholds {
		return decision{}
	}
	persistence := findMatchingRule(persistenceRules, e, params)
	persistent := persistence != "" && e.isOverThresholds && hasLastedWindow(e, params)
	if persistent && e.limited {
		return decision{verdict: v1alpha1.LimitBound, rule: persistence}
	}
	if persistent && findMatchingRule(vetoRules, e, params) == "" {
		return decision{verdict: v1alpha1.Thrashing, rule: persistence}
	}
	return decision{verdict: v1alpha1.Refaulting, rule: explainRefaulting(e, params)}
}

// explainRefaulting returns the most informative reason why a verdict is not persistent.
func explainRefaulting(e *evidence, params *Parameters) v1alpha1.Rule {
	if !hasLastedWindow(e, params) {
		return v1alpha1.RuleWindow
	}
	veto := findMatchingRule(vetoRules, e, params)
	switch {
	case veto != "" && !e.limited:
		return veto
	case !e.displaced || e.firstSequentialPass:
		return v1alpha1.RuleSinglePass
	case e.decaying:
		return v1alpha1.RuleDecay
	}
	return v1alpha1.RuleWindow
}

// findMatchingRule returns the name of the first rule that matches, or "".
func findMatchingRule(rules []rule, e *evidence, params *Parameters) v1alpha1.Rule {
	for _, rule := range rules {
		if rule.matches(e, params) {
			return rule.name
		}
	}
	return ""
}

// isVerdictRetained reports whether the persistent verdict in e.previous still applies. Ending a verdict
// requires stronger evidence than vetoing a new verdict, which prevents flapping.
func isVerdictRetained(e *evidence, params *Parameters) bool {
	ongoing := e.inEpisode
	if e.previous.rule == v1alpha1.RuleRecurringPasses {
		ongoing = e.nextPassExpected || e.recurring
	}
	if !ongoing || e.deficitBytes == 0 {
		return false
	}
	switch e.previous.verdict {
	case v1alpha1.LimitBound:
		return e.limited || !e.exceedsThresholds
	case v1alpha1.Thrashing:
		recovering := e.draining && (e.freeBytes >= e.deficitBytes || hasColdMemory(e, params))
		return e.memoryConstrained && !recovering && !e.recentlyLimited
	}
	return false
}

// hasLastedWindow reports whether the episode, or the recurring passes together, lasted Window.
func hasLastedWindow(e *evidence, params *Parameters) bool {
	return e.duration >= params.Window.Duration || e.recurring
}

func isDisplacement(e *evidence, _ *Parameters) bool {
	return e.displaced && !e.decaying && !e.firstSequentialPass
}

func hasRecurringPasses(e *evidence, _ *Parameters) bool { return e.recurring }

func exceedsReadVolume(e *evidence, params *Parameters) bool {
	return e.readFootprints >= params.MaxPassFootprints
}

func isSustainedPaging(e *evidence, params *Parameters) bool {
	return e.duration >= params.ActivePeriod && !e.decaying && !e.firstSequentialPass && !e.wakeUp
}

func isAtOwnLimit(e *evidence, _ *Parameters) bool { return e.recentlyLimited }

// hasFreeMemory reports whether the node is unconstrained or freeBytes covers deficitBytes. freeBytes includes
// page cache that may be in use, so it must also have been lower recently, or the pod's swap must be shrinking.
func hasFreeMemory(e *evidence, _ *Parameters) bool {
	if !e.memoryConstrained {
		return true
	}
	return e.freeBytes >= e.deficitBytes && (e.minFreeBytes < e.deficitBytes || e.recentlyDraining)
}

func hasColdMemory(e *evidence, params *Parameters) bool {
	return e.duration < params.ColdMemoryTimeout && e.coldBytes >= params.ColdMemoryCoverage*e.deficitBytes
}
