package fallback

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"

	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
)

// createBackoff retries for one minute. The pod's name is in use until the garbage collector has orphaned its dependents.
var createBackoff = wait.Backoff{Duration: 200 * time.Millisecond, Steps: 300}

// recreatePod deletes pod and creates a copy for the default scheduler.
// It writes the copy to a backup file before the deletion, and keeps that file on failure.
func (r *runner) recreatePod(ctx context.Context, pod *corev1.Pod) error {
	if hasGeneratedClaims(pod) {
		return errors.New("it has an ephemeral volume or a resource claim template, whose claim a copy cannot reuse; recreate it manually")
	}
	replacement := buildReplacementPod(pod)
	podClient := r.cluster.Kube.CoreV1().Pods(pod.Namespace)
	// The API server checks for a name conflict last, so AlreadyExists means that admission and validation passed.
	_, err := podClient.Create(ctx, replacement, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	if !apierrors.IsAlreadyExists(err) {
		return fmt.Errorf("cannot replace it with a copy: %w", cmp.Or(err, errors.New("the pod no longer exists")))
	}
	if r.dryRun {
		return nil
	}
	backupPath, err := writeBackup(replacement)
	if err != nil {
		return err
	}
	err = r.deletePod(ctx, pod, metav1.DeletePropagationOrphan)
	if err == nil {
		// Every error is retried, since a ResourceQuota can still count the deleted pod.
		err = retry.OnError(createBackoff, func(error) bool { return true }, func() error {
			_, err := podClient.Create(ctx, replacement, metav1.CreateOptions{})
			return err
		})
	}
	if err != nil {
		return fmt.Errorf("%w; once the pod is deleted, run kubectl create -f %s", err, backupPath)
	}
	return os.Remove(backupPath)
}

// hasGeneratedClaims reports whether a PersistentVolumeClaim or a ResourceClaim is created from a template for pod.
func hasGeneratedClaims(pod *corev1.Pod) bool {
	isEphemeral := func(volume corev1.Volume) bool { return volume.Ephemeral != nil }
	hasTemplate := func(claim corev1.PodResourceClaim) bool { return claim.ResourceClaimTemplateName != nil }
	return slices.ContainsFunc(pod.Spec.Volumes, isEphemeral) || slices.ContainsFunc(pod.Spec.ResourceClaims, hasTemplate)
}

// writeBackup writes pod as JSON to a new temporary file.
func writeBackup(pod *corev1.Pod) (path string, err error) {
	file, err := os.CreateTemp("", "swapsched-pod-*.json")
	if err != nil {
		return "", err
	}
	encodeErr := json.NewEncoder(file).Encode(pod)
	return file.Name(), errors.Join(encodeErr, file.Close())
}

// buildReplacementPod returns a copy of pod for the default scheduler, without RoutedAnnotation, the status and server-set metadata.
func buildReplacementPod(pod *corev1.Pod) *corev1.Pod {
	pod = pod.DeepCopy()
	pod.Spec.SchedulerName = corev1.DefaultSchedulerName
	delete(pod.Annotations, v1alpha1.RoutedAnnotation)
	clearLabelKeys(&pod.Spec)
	return &corev1.Pod{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"},
		ObjectMeta: metav1.ObjectMeta{
			Namespace:       pod.Namespace,
			Name:            pod.Name,
			Labels:          pod.Labels,
			Annotations:     pod.Annotations,
			OwnerReferences: pod.OwnerReferences,
		},
		Spec: pod.Spec,
	}
}

// clearLabelKeys clears every matchLabelKeys and mismatchLabelKeys. The API server has
// merged these keys into the label selectors, and rejects a pod that has a key in both.
func clearLabelKeys(spec *corev1.PodSpec) {
	for i := range spec.TopologySpreadConstraints {
		spec.TopologySpreadConstraints[i].MatchLabelKeys = nil
	}
	if spec.Affinity == nil {
		return
	}
	if terms := spec.Affinity.PodAffinity; terms != nil {
		clearAffinityLabelKeys(terms.RequiredDuringSchedulingIgnoredDuringExecution, terms.PreferredDuringSchedulingIgnoredDuringExecution)
	}
	if terms := spec.Affinity.PodAntiAffinity; terms != nil {
		clearAffinityLabelKeys(terms.RequiredDuringSchedulingIgnoredDuringExecution, terms.PreferredDuringSchedulingIgnoredDuringExecution)
	}
}

func clearAffinityLabelKeys(required []corev1.PodAffinityTerm, preferred []corev1.WeightedPodAffinityTerm) {
	for i := range required {
		required[i].MatchLabelKeys = nil
		required[i].MismatchLabelKeys = nil
	}
	for i := range preferred {
		preferred[i].PodAffinityTerm.MatchLabelKeys = nil
		preferred[i].PodAffinityTerm.MismatchLabelKeys = nil
	}
}
