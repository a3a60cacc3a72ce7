package eviction

import (
	"context"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
	"github.com/swapsched/swapsched/pkg/descheduler/skip"
	"github.com/swapsched/swapsched/pkg/descheduler/strategy"
)

// LiveObjects holds the inputs of a decision, read from the API server instead of the caches.
type LiveObjects struct {
	Victim *corev1.Pod
	Report *v1alpha1.NodeSwapPressure
	// ControllerPods includes Victim. It is nil for a workload without a Selector.
	ControllerPods []*corev1.Pod
}

// revalidatePlan repeats the checks on c with its LiveObjects. It ignores the SwapEviction whose UID is ownEviction.
func (e *Executor) revalidatePlan(
	ctx context.Context, c *strategy.Candidate, ownEviction types.UID,
) (*v1alpha1.SwapEviction, *skip.Reason) {
	live, err := e.getLiveObjects(ctx, c)
	if err != nil {
		return nil, skip.FromError(v1alpha1.ReasonRefused, "the plan cannot be revalidated", err)
	}
	eviction, reason := e.Planner.Revalidate(ctx, c, live, ownEviction)
	if reason != nil {
		// The caches were stale, and will be current within seconds.
		return nil, &skip.Reason{Code: reason.Code, Message: reason.Message, IsTransient: true}
	}
	return eviction, nil
}

// getLiveObjects sends its requests concurrently, since the API server may be slow.
func (e *Executor) getLiveObjects(ctx context.Context, c *strategy.Candidate) (*LiveObjects, error) {
	live := &LiveObjects{}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		live.Victim, err = e.Kube.CoreV1().Pods(c.Victim.Namespace).Get(ctx, c.Victim.Name, metav1.GetOptions{})
		return err
	})
	group.Go(func() (err error) {
		live.Report, err = e.Client.NodeSwapPressures().Get(ctx, c.NodeName(), metav1.GetOptions{})
		return err
	})
	if c.Workload.Selector != nil {
		group.Go(func() (err error) {
			live.ControllerPods, err = e.listControllerPods(ctx, c)
			return err
		})
	}
	return live, group.Wait()
}

func (e *Executor) listControllerPods(ctx context.Context, c *strategy.Candidate) ([]*corev1.Pod, error) {
	options := metav1.ListOptions{LabelSelector: metav1.FormatLabelSelector(c.Workload.Selector)}
	list, err := e.Kube.CoreV1().Pods(c.Victim.Namespace).List(ctx, options)
	if err != nil {
		return nil, err
	}
	pods := []*corev1.Pod{}
	for i := range list.Items {
		if ref := metav1.GetControllerOfNoCopy(&list.Items[i]); ref != nil && ref.UID == c.Workload.Controller.UID {
			pods = append(pods, &list.Items[i])
		}
	}
	return pods, nil
}
