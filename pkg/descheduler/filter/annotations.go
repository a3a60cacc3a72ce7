package filter

import (
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
	"github.com/swapsched/swapsched/pkg/descheduler/skip"
	"github.com/swapsched/swapsched/pkg/descheduler/strategy"
)

// The annotations of other tools.
const (
	deschedulerEvict      = "descheduler.alpha.kubernetes.io/evict"
	deschedulerNoEviction = "descheduler.alpha.kubernetes.io/prefer-no-eviction"
	autoscalerSafeToEvict = "cluster-autoscaler.kubernetes.io/safe-to-evict"
	autoscalerSafeVolumes = "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes"
	karpenterDoNotDisrupt = "karpenter.sh/do-not-disrupt"
)

// optInHint is the message suffix of a skip reason that EvictAnnotation overrides.
const optInHint = `; annotate the pod template with ` + v1alpha1.EvictAnnotation + `: "true" to allow its eviction`

// OptOut is an annotation that can protect a pod from eviction.
type OptOut struct {
	Key string
	// isProtected reports whether the annotation's value protects pod. It returns an error for an unrecognized value.
	isProtected func(f *Filter, pod *corev1.Pod, value string) (bool, error)
}

// OptOuts lists the annotations that CheckAnnotations reads.
var OptOuts = []OptOut{
	{Key: v1alpha1.EvictAnnotation, isProtected: isFalse},
	{Key: deschedulerEvict, isProtected: isFalseAndNotEmpty},
	{Key: deschedulerNoEviction, isProtected: func(*Filter, *corev1.Pod, string) (bool, error) { return true, nil }},
	{Key: autoscalerSafeToEvict, isProtected: isFalse},
	{Key: karpenterDoNotDisrupt, isProtected: isTrueOrUnexpired},
}

func isFalse(_ *Filter, _ *corev1.Pod, value string) (bool, error) {
	isAllowed, err := strconv.ParseBool(value)
	return !isAllowed, err
}

// isFalseAndNotEmpty returns Config.StrictProtection for an empty value, since the Kubernetes descheduler tests only for the key.
func isFalseAndNotEmpty(f *Filter, pod *corev1.Pod, value string) (bool, error) {
	if value == "" {
		return f.Config.StrictProtection, nil
	}
	return isFalse(f, pod, value)
}

// isTrueOrUnexpired also accepts a positive duration as value, which is measured from pod.Status.StartTime.
func isTrueOrUnexpired(f *Filter, pod *corev1.Pod, value string) (bool, error) {
	duration, err := time.ParseDuration(value)
	switch {
	case value == "":
		return true, nil
	case err == nil && duration > 0:
		return f.Config.StrictProtection || pod.Status.StartTime == nil || f.Now.Sub(pod.Status.StartTime.Time) < duration, nil
	}
	return strconv.ParseBool(value)
}

// CheckAnnotations excludes a pod that one of OptOuts protects, or that has an unknown value for one.
func (f *Filter) CheckAnnotations(c *strategy.Candidate) *skip.Reason {
	for _, optOut := range OptOuts {
		value, ok := c.Victim.Annotations[optOut.Key]
		if !ok {
			continue
		}
		isProtected, err := optOut.isProtected(f, c.Victim, value)
		if err != nil {
			return skip.Newf(v1alpha1.ReasonUnreadableAnnotation,
				`annotation %s is %.40q, neither "true" nor "false", so it protects the pod`, optOut.Key, value)
		}
		if isProtected {
			return skip.Newf(v1alpha1.ReasonOptedOut, "the pod is annotated %s: %.40q", optOut.Key, value)
		}
	}
	return nil
}

func hasOptedIn(pod *corev1.Pod) bool {
	value, err := strconv.ParseBool(pod.Annotations[v1alpha1.EvictAnnotation])
	return err == nil && value
}
