// Package fallback disables cluster-wide mode. Since spec.schedulerName is
// immutable, it replaces each routed pod that is still unscheduled.
package fallback

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/swapsched/swapsched/internal/cli/cluster"
	"github.com/swapsched/swapsched/internal/cli/text"
	"github.com/swapsched/swapsched/internal/workload"
	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
)

// policyPropagationDelay is how long an API server may still route pods after the
// binding is deleted. API servers reload their admission policies every second.
const policyPropagationDelay = 3 * time.Second

// runner holds the arguments of Run.
type runner struct {
	cluster *cluster.Cluster
	dryRun  bool
	out     io.Writer
}

// Run deletes the routing policy's binding, and replaces the unscheduled routed pods. It prints each action to out, and is idempotent.
func Run(ctx context.Context, c *cluster.Cluster, dryRun bool, out io.Writer) error {
	r := &runner{cluster: c, dryRun: dryRun, out: out}
	err := r.disableRouting(ctx)
	if err != nil {
		return err
	}
	return r.replaceRoutedPods(ctx)
}

func (r *runner) printLine(format string, args ...any) {
	line := text.Sanitize(fmt.Sprintf(format, args...))
	if r.dryRun {
		line += " (dry run)"
	}
	fmt.Fprintln(r.out, line)
}

// disableRouting deletes the routing policy's binding, and waits for policyPropagationDelay if it existed.
func (r *runner) disableRouting(ctx context.Context) error {
	var options metav1.DeleteOptions
	if r.dryRun {
		options.DryRun = []string{metav1.DryRunAll}
	}
	err := r.cluster.Kube.AdmissionregistrationV1().MutatingAdmissionPolicyBindings().Delete(ctx, v1alpha1.RoutingPolicy, options)
	if apierrors.IsNotFound(err) {
		r.printLine("routing is already disabled")
		return nil
	}
	if err != nil {
		return err
	}
	r.printLine("routing disabled")
	if !r.dryRun {
		select {
		case <-ctx.Done():
		case <-time.After(policyPropagationDelay):
		}
	}
	return ctx.Err()
}

// replaceRoutedPods continues after a pod fails, and returns an error that names the failed pods.
func (r *runner) replaceRoutedPods(ctx context.Context) error {
	pods, err := r.cluster.ListUnscheduledPods(ctx)
	if err != nil {
		return err
	}
	var failedNames []string
	for _, pod := range pods {
		if ctx.Err() != nil {
			break
		}
		if pod.Spec.SchedulerName != v1alpha1.SchedulerName {
			continue
		}
		name := pod.Namespace + "/" + pod.Name
		if !workload.IsRouted(&pod) {
			r.printLine("pod %s skipped: it sets schedulerName %s explicitly", name, v1alpha1.SchedulerName)
			continue
		}
		// Cancellation between the deletion and the creation would lose the pod.
		action, err := r.replacePod(context.WithoutCancel(ctx), &pod)
		if err != nil {
			r.printLine("pod %s failed: %v", name, err)
			failedNames = append(failedNames, name)
			continue
		}
		r.printLine("pod %s %s", name, action)
	}
	if len(failedNames) > 0 {
		return errors.New("failed to replace pods: " + text.SummarizeNames(failedNames))
	}
	return ctx.Err()
}

// replacePod deletes a pod whose controller will replace it, and recreates any other pod. It returns a description of the action.
func (r *runner) replacePod(ctx context.Context, pod *corev1.Pod) (action string, err error) {
	if slices.ContainsFunc(pod.Finalizers, func(finalizer string) bool { return finalizer != batchv1.JobTrackingFinalizer }) {
		return "", fmt.Errorf("it has the finalizers %v; delete it manually", pod.Finalizers)
	}
	controller := metav1.GetControllerOfNoCopy(pod)
	if controller == nil || workload.FindKind(controller) == nil {
		return "recreated", r.recreatePod(ctx, pod)
	}
	if !r.dryRun {
		err = r.deletePod(ctx, pod, metav1.DeletePropagationBackground)
	}
	return "deleted, for its " + controller.Kind + " to replace", err
}

// deletePod removes the finalizers of pod and deletes it. It fails if the
// resourceVersion has changed, since the pod may have been scheduled.
func (r *runner) deletePod(ctx context.Context, pod *corev1.Pod, propagation metav1.DeletionPropagation) (err error) {
	podClient := r.cluster.Kube.CoreV1().Pods(pod.Namespace)
	if len(pod.Finalizers) > 0 {
		// The Job controller counts a deleted pod with its tracking finalizer as failed, which could fail the Job.
		patch := fmt.Appendf(nil, `{"metadata":{"finalizers":null,"resourceVersion":%q}}`, pod.ResourceVersion)
		pod, err = podClient.Patch(ctx, pod.Name, types.MergePatchType, patch, metav1.PatchOptions{})
		if err != nil {
			return err
		}
	}
	return podClient.Delete(ctx, pod.Name, metav1.DeleteOptions{
		PropagationPolicy: &propagation,
		Preconditions:     &metav1.Preconditions{UID: &pod.UID, ResourceVersion: &pod.ResourceVersion},
	})
}
