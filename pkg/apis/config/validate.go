package config

import (
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"k8s.io/apimachinery/pkg/api/validate/content"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
)

const day = 24 * time.Hour

func (a Agent) validate() field.ErrorList {
	return slices.Concat(
		validateKind(a.TypeMeta, DefaultAgent().TypeMeta),
		validateRange("refaultsPerSecond", a.RefaultsPerSecond, 1, v1alpha1.MaxRefaultsPerSecond),
		validateRange("stallPercent", a.StallPercent, 1, 100),
		validateRange("minRefaultsPerSecond", a.MinRefaultsPerSecond, 1, max(1, a.RefaultsPerSecond)),
		a.Window.validateRange("window", 10*time.Second, 10*time.Minute),
		a.Cooldown.validateRange("cooldown", time.Second, 10*time.Minute),
		a.Heartbeat.validateRange("heartbeat", 5*time.Second, 30*time.Minute),
	)
}

func (a SwapScoreArgs) validate() field.ErrorList {
	errs := slices.Concat(validateKind(a.TypeMeta, DefaultSwapScoreArgs().TypeMeta), a.WarmUp.validateRange("warmUp", 0, time.Hour))
	if len(a.QOSClasses) == 0 {
		errs = append(errs, field.Required(field.NewPath("qosClasses"), "name at least one class, or disable the plugin"))
	}
	for i, class := range a.QOSClasses {
		errs = append(errs, validateEnum(fmt.Sprintf("qosClasses[%d]", i), class, Burstable, BestEffort, Guaranteed)...)
	}
	return errs
}

func (d Descheduler) validate() field.ErrorList {
	var strict validation.LabelSelectorValidationOptions
	return slices.Concat(
		validateKind(d.TypeMeta, DefaultDescheduler().TypeMeta),
		validateEnum("mode", d.Mode, Evict, DryRun, Disabled),
		d.Interval.validateRange("interval", 100*time.Millisecond, time.Minute),
		validation.ValidateLabelSelector(&d.NamespaceSelector, strict, field.NewPath("namespaceSelector")),
		validation.ValidateLabelSelector(&d.PodSelector, strict, field.NewPath("podSelector")),
		validateEnum("neighbors", d.Neighbors, SameNamespace, AnyNamespace, NoNeighbors),
		validateEnum("emptyDir", d.EmptyDir, Protected, Disposable),
		validateControllerKinds(d.ControllerKinds),
		d.MinPodAge.validateRange("minPodAge", 0, day),
		d.Settle.validateRange("settle", time.Second, time.Hour),
		d.Observe.validateRange("observe", time.Second, time.Hour),
		d.ReplacementTimeout.validateRange("replacementTimeout", time.Second, day),
		// With a shorter retention, a SwapEviction would expire while the budgets still have to include it.
		d.Retention.validateRange("retention", max(d.Budgets.Period.Duration, d.Settle.Duration), 30*day),
		d.Budgets.Period.validateRange("budgets.period", time.Second, day),
		validateRange("budgets.node", d.Budgets.Node, 1, 1000),
		validateRange("budgets.owner", d.Budgets.Owner, 1, 1000),
		validateRange("budgets.cluster", d.Budgets.Cluster, 1, 10_000),
		validateRange("budgets.inFlight", d.Budgets.InFlight, 1, 100),
		d.BackOff.Initial.validateRange("backOff.initial", time.Second, day),
		validateRange("backOff.giveUpAfter", d.BackOff.GiveUpAfter, 1, 10),
		validateRange("breakerPercent", d.BreakerPercent, 1, 100),
	)
}

// validateControllerKinds rejects the built-in API groups, whose controllers are either supported or
// known not to recreate a pod on another node.
func validateControllerKinds(kinds []ControllerKind) (errs field.ErrorList) {
	for i, kind := range kinds {
		path := field.NewPath("controllerKinds").Index(i)
		if !strings.Contains(kind.Group, ".") || len(content.IsDNS1123Subdomain(kind.Group)) > 0 {
			errs = append(errs, field.Invalid(path.Child("group"), kind.Group,
				"must be the API group of a custom resource, without a version, such as apps.kruise.io"))
		}
		if kind.Kind == "" || !unicode.IsUpper(rune(kind.Kind[0])) {
			errs = append(errs, field.Invalid(path.Child("kind"), kind.Kind, "must be a kind as in an owner reference, such as CloneSet"))
		}
	}
	return errs
}

func validateKind(actual, expected metav1.TypeMeta) field.ErrorList {
	return slices.Concat(validateEnum("apiVersion", actual.APIVersion, expected.APIVersion), validateEnum("kind", actual.Kind, expected.Kind))
}

func validateEnum[T ~string](path string, value T, allowed ...T) field.ErrorList {
	if slices.Contains(allowed, value) {
		return nil
	}
	return field.ErrorList{field.NotSupported(field.NewPath(path), string(value), allowed)}
}

func validateRange[T ~int64](path string, value, minimum, maximum T) field.ErrorList {
	if minimum <= value && value <= maximum {
		return nil
	}
	return field.ErrorList{field.Invalid(field.NewPath(path), fmt.Sprint(value), fmt.Sprintf("must be between %v and %v", minimum, maximum))}
}

func (d Duration) validateRange(path string, minimum, maximum time.Duration) field.ErrorList {
	return validateRange(path, d.Duration, minimum, maximum)
}
