package simulator

import (
	"context"
	"fmt"
	"sync"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/client-go/kubernetes"
	"k8s.io/kubernetes/pkg/api/legacyscheme"
	corepod "k8s.io/kubernetes/pkg/api/pod"
	"k8s.io/kubernetes/pkg/apis/core"
	_ "k8s.io/kubernetes/pkg/apis/core/install" // It registers the conversions between core and corev1.
	"k8s.io/kubernetes/pkg/apis/core/validation"
	"k8s.io/kubernetes/plugin/pkg/admission/limitranger"
	podsecurity "k8s.io/pod-security-admission/api"
	"k8s.io/pod-security-admission/policy"

	"github.com/swapsched/swapsched/internal/workload"
	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
	"github.com/swapsched/swapsched/pkg/descheduler/skip"
)

const refusalPrefix = "the API server would refuse the replacement: "

// AdmissionPolicies holds the objects by which the API server's built-in admission plugins
// validate a new pod. A dry-run create would cover more, but needs the permission to create pods.
type AdmissionPolicies struct {
	namespace   *corev1.Namespace
	limitRanges []corev1.LimitRange
	quotas      []corev1.ResourceQuota
	// missingReference is the NotFound error of the pod's ServiceAccount, PriorityClass or RuntimeClass.
	missingReference error
}

// GetAdmissionPolicies reads the policies for pod. It sends its requests concurrently, since the API server may be slow.
func GetAdmissionPolicies(ctx context.Context, kube kubernetes.Interface, pod *corev1.Pod) (*AdmissionPolicies, error) {
	policies := &AdmissionPolicies{}
	client := kube.CoreV1()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		policies.namespace, err = client.Namespaces().Get(ctx, pod.Namespace, metav1.GetOptions{})
		return err
	})
	group.Go(func() error {
		list, err := client.LimitRanges(pod.Namespace).List(ctx, metav1.ListOptions{})
		if err == nil {
			policies.limitRanges = list.Items
		}
		return err
	})
	group.Go(func() error {
		list, err := client.ResourceQuotas(pod.Namespace).List(ctx, metav1.ListOptions{})
		if err == nil {
			policies.quotas = list.Items
		}
		return err
	})
	group.Go(func() error {
		err := getReferences(ctx, kube, pod)
		if apierrors.IsNotFound(err) {
			policies.missingReference = err
			return nil
		}
		return err
	})
	return policies, group.Wait()
}

// getReferences gets pod's ServiceAccount, PriorityClass and RuntimeClass, which admission requires, and returns the first error.
func getReferences(ctx context.Context, kube kubernetes.Interface, pod *corev1.Pod) (err error) {
	if name := pod.Spec.ServiceAccountName; name != "" {
		_, err = kube.CoreV1().ServiceAccounts(pod.Namespace).Get(ctx, name, metav1.GetOptions{})
	}
	if name := pod.Spec.PriorityClassName; err == nil && name != "" {
		_, err = kube.SchedulingV1().PriorityClasses().Get(ctx, name, metav1.GetOptions{})
	}
	if name := pod.Spec.RuntimeClassName; err == nil && name != nil {
		_, err = kube.NodeV1().RuntimeClasses().Get(ctx, *name, metav1.GetOptions{})
	}
	return err
}

// admitPod returns the replacement of pod with the LimitRanges' defaults, or the reason why admission would refuse it.
func (a *AdmissionPolicies) admitPod(replacement, pod *corev1.Pod, kind *workload.Kind) (*corev1.Pod, *skip.Reason) {
	admitted, err := a.validatePod(replacement)
	if err != nil {
		return nil, skip.Newf(v1alpha1.ReasonReplacementRefused, refusalPrefix+"%v", err)
	}
	for i := range a.quotas {
		if reason := checkQuota(&a.quotas[i], admitted, pod, kind); reason != nil {
			return nil, reason
		}
	}
	return admitted, nil
}

func (a *AdmissionPolicies) validatePod(replacement *corev1.Pod) (*corev1.Pod, error) {
	if a.namespace.DeletionTimestamp != nil {
		return nil, fmt.Errorf("namespace %s is terminating", a.namespace.Name)
	}
	if a.missingReference != nil {
		return nil, a.missingReference
	}
	if err := validatePodSecurity(replacement, a.namespace); err != nil {
		return nil, err
	}
	return applyLimitRanges(replacement, a.limitRanges)
}

var getPodSecurityEvaluator = sync.OnceValues(func() (policy.Evaluator, error) {
	return policy.NewEvaluator(policy.DefaultChecks(), nil)
})

// validatePodSecurity applies the level in the namespace's labels. The API server's
// own default level and exemptions are in its config file, which cannot be read.
func validatePodSecurity(pod *corev1.Pod, namespace *corev1.Namespace) error {
	evaluator, err := getPodSecurityEvaluator()
	if err != nil {
		return err
	}
	defaults := podsecurity.Policy{Enforce: podsecurity.LevelVersion{Level: podsecurity.LevelPrivileged, Version: podsecurity.LatestVersion()}}
	// An invalid label yields the restricted level, as it does in admission.
	levels, _ := podsecurity.PolicyToEvaluate(namespace.Labels, defaults)
	result := policy.AggregateCheckResults(evaluator.EvaluatePod(levels.Enforce, &pod.ObjectMeta, &pod.Spec))
	if !result.Allowed {
		return fmt.Errorf("it violates PodSecurity %q of namespace %s: %s", levels.Enforce, namespace.Name, result.ForbiddenReason())
	}
	return nil
}

// applyLimitRanges returns a copy of pod with the defaults of limitRanges, or the first violation.
func applyLimitRanges(pod *corev1.Pod, limitRanges []corev1.LimitRange) (*corev1.Pod, error) {
	if len(limitRanges) == 0 {
		return pod, nil
	}
	internal := &core.Pod{}
	if err := legacyscheme.Scheme.Convert(pod.DeepCopy(), internal, nil); err != nil {
		return nil, err
	}
	for i := range limitRanges {
		if err := limitranger.PodMutateLimitFunc(&limitRanges[i], internal); err != nil {
			return nil, err
		}
	}
	for i := range limitRanges {
		if err := limitranger.PodValidateLimitFunc(&limitRanges[i], internal); err != nil {
			return nil, fmt.Errorf("it violates LimitRange %s: %w", limitRanges[i].Name, err)
		}
	}
	// A default limit can be lower than the template's request.
	options := corepod.GetValidationOptionsFromPodSpecAndMeta(&internal.Spec, &internal.Spec, &internal.ObjectMeta, &internal.ObjectMeta)
	for container := range corepod.ContainerIter(&internal.Spec, corepod.InitContainers|corepod.Containers) {
		path := field.NewPath("containers").Key(container.Name).Child("resources")
		if errs := validation.ValidateContainerResourceRequirements(&container.Resources, nil, path, options); len(errs) > 0 {
			return nil, fmt.Errorf("it is invalid with the defaults of LimitRange %s: %w", limitRanges[0].Name, errs[0])
		}
	}
	defaulted := &corev1.Pod{}
	return defaulted, legacyscheme.Scheme.Convert(internal, defaulted, nil)
}
