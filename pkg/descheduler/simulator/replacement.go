package simulator

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	corev1defaults "k8s.io/kubernetes/pkg/apis/core/v1"

	"github.com/swapsched/swapsched/internal/workload"
	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
	"github.com/swapsched/swapsched/pkg/descheduler/skip"
	"github.com/swapsched/swapsched/pkg/descheduler/strategy"
)

// limitRangerAnnotation is on a pod that got default resources from a LimitRange.
const limitRangerAnnotation = "kubernetes.io/limit-ranger"

const allContainers = podutil.InitContainers | podutil.Containers

// copyAsUnscheduled returns a copy of pod with another UID, and without its node, ephemeral containers and status.
func copyAsUnscheduled(pod *corev1.Pod) *corev1.Pod {
	unscheduled := pod.DeepCopy()
	unscheduled.UID += "-replacement"
	unscheduled.DeletionTimestamp = nil
	unscheduled.ManagedFields = nil
	unscheduled.Spec.NodeName = ""
	unscheduled.Spec.EphemeralContainers = nil
	unscheduled.Status = corev1.PodStatus{}
	return unscheduled
}

// BuildReplacement returns the pod that the controller will create for c.Victim and that admission
// will accept, or a skip reason. livePod is c.Victim with its managedFields.
func BuildReplacement(c *strategy.Candidate, livePod *corev1.Pod, policies *AdmissionPolicies) (*corev1.Pod, *skip.Reason) {
	edits := getPodEdits(livePod)
	replacement, reason := policies.admitPod(buildReplacementPod(livePod, c.Workload, edits, policies.limitRanges), livePod, c.Workload.Kind)
	if reason != nil {
		return nil, reason
	}
	if reason := checkResources(c, livePod, replacement, edits); reason != nil {
		return nil, reason
	}
	return replacement, nil
}

// buildReplacementPod returns the pod that the controller will create: w.Template plus the fields that admission
// injected into pod. It copies pod, which was created from both, and resets the fields in edits to w.Template. It
// removes the LimitRange defaults if limitRanges may now set different values.
func buildReplacementPod(pod *corev1.Pod, w *workload.Workload, edits *podEdits, limitRanges []corev1.LimitRange) *corev1.Pod {
	template := &corev1.Pod{ObjectMeta: *w.Template.ObjectMeta.DeepCopy(), Spec: *w.Template.Spec.DeepCopy()}
	corev1defaults.SetObjectDefaults_Pod(template)
	replacement := copyAsUnscheduled(pod)
	replacement.Labels = restoreMetadata(replacement.Labels, template.Labels, "labels", edits)
	replacement.Annotations = restoreMetadata(replacement.Annotations, template.Annotations, "annotations", edits)
	restorePodFields(&replacement.Spec, &template.Spec, w.IsTemplateEdited, edits)
	for container := range podutil.ContainerIter(&replacement.Spec, allContainers) {
		original := findContainer(&template.Spec, container.Name)
		if original == nil {
			continue
		}
		if w.IsTemplateEdited {
			container.SecurityContext = original.SecurityContext
		}
		if w.IsTemplateEdited || edits.containsResize(container.Name) {
			container.Resources = original.Resources
		} else if hasOutdatedDefaults(pod, limitRanges) {
			removeDefaults(container.Resources.Requests, original.Resources.Requests)
			removeDefaults(container.Resources.Limits, original.Resources.Limits)
		}
	}
	return replacement
}

// restoreMetadata returns the template's labels or annotations, plus the keys of live that were not edited.
func restoreMetadata(live, template map[string]string, field string, edits *podEdits) map[string]string {
	restored := map[string]string{}
	for key, value := range live {
		if !edits.containsMetadataKey(field, key) {
			restored[key] = value
		}
	}
	maps.Copy(restored, template)
	return restored
}

// restorePodFields resets the pod-level fields that can change after creation. If the template
// was edited, a field that it lacks may have been removed from it instead of injected.
func restorePodFields(spec, template *corev1.PodSpec, isTemplateEdited bool, edits *podEdits) {
	if isTemplateEdited || edits.containsSpecField("tolerations") {
		// The DefaultTolerationSeconds admission plugin adds these two to every pod.
		injected := slices.DeleteFunc(spec.Tolerations, func(toleration corev1.Toleration) bool {
			isDefaultKey := toleration.Key == corev1.TaintNodeNotReady || toleration.Key == corev1.TaintNodeUnreachable
			return !isDefaultKey || toleration.Effect != corev1.TaintEffectNoExecute
		})
		spec.Tolerations = slices.Concat(template.Tolerations, injected)
	}
	if isTemplateEdited {
		spec.SecurityContext = template.SecurityContext
	}
	if isTemplateEdited || edits.containsSpecField("resources") {
		spec.Resources = template.Resources
	}
	if edits.containsSpecField("activeDeadlineSeconds") {
		spec.ActiveDeadlineSeconds = template.ActiveDeadlineSeconds
	}
	// nodeSelector and affinity are mutable only while the pod has a scheduling gate, and can only become
	// stricter. The gate's controller is expected to apply the same changes to the replacement.
}

// hasOutdatedDefaults reports whether pod has defaults from LimitRanges that were since changed or deleted. Otherwise
// pod's resources equal the result of admission, including any webhook that overrides the defaults.
func hasOutdatedDefaults(pod *corev1.Pod, limitRanges []corev1.LimitRange) bool {
	isNotOlder := func(entry metav1.ManagedFieldsEntry) bool { return !entry.Time.Before(&pod.CreationTimestamp) }
	isChanged := func(limitRange corev1.LimitRange) bool {
		return len(limitRange.ManagedFields) == 0 || slices.ContainsFunc(limitRange.ManagedFields, isNotOlder)
	}
	return metav1.HasAnnotation(pod.ObjectMeta, limitRangerAnnotation) &&
		(len(limitRanges) == 0 || slices.ContainsFunc(limitRanges, isChanged))
}

// removeDefaults deletes the resources that are not in the template.
func removeDefaults(resources, template corev1.ResourceList) {
	for _, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourceEphemeralStorage} {
		if _, ok := template[name]; !ok {
			delete(resources, name)
		}
	}
}

func findContainer(spec *corev1.PodSpec, name string) *corev1.Container {
	for container := range podutil.ContainerIter(spec, allContainers) {
		if container.Name == name {
			return container
		}
	}
	return nil
}

// checkResources protects a pod whose eviction would undo an in-place resize, or lower a memory limit.
func checkResources(c *strategy.Candidate, pod, replacement *corev1.Pod, edits *podEdits) *skip.Reason {
	owner := c.Workload.Owner
	const resized = "%s was resized in place, which an eviction would undo; set the same resources in the template of %s %s"
	if edits.containsSpecField("resources") && !equality.Semantic.DeepEqual(pod.Spec.Resources, replacement.Spec.Resources) {
		return skip.Newf(v1alpha1.ReasonResized, resized, "the pod", owner.Kind, owner.Name)
	}
	for container := range podutil.ContainerIter(&pod.Spec, allContainers) {
		next := findContainer(&replacement.Spec, container.Name)
		// The original resources of an injected container are not known.
		isInjected := findContainer(&c.Workload.Template.Spec, container.Name) == nil
		if edits.containsResize(container.Name) && (isInjected || !equality.Semantic.DeepEqual(container.Resources, next.Resources)) {
			return skip.Newf(v1alpha1.ReasonResized, resized, "container "+container.Name, owner.Kind, owner.Name)
		}
		limit := container.Resources.Limits.Memory()
		nextLimit := next.Resources.Limits.Memory()
		if !nextLimit.IsZero() && (limit.IsZero() || nextLimit.Cmp(*limit) < 0) && nextLimit.Value() < c.Usage.FootprintMiB.Bytes() {
			return skip.Newf(v1alpha1.ReasonResized, "container %s of the replacement would get a memory limit of %s, "+
				"less than the pod uses; set its limit in the template of %s %s",
				container.Name, nextLimit, owner.Kind, owner.Name)
		}
	}
	return nil
}
