package eviction

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/events"
	"k8s.io/klog/v2"

	"github.com/swapsched/swapsched/internal/cache"
	"github.com/swapsched/swapsched/internal/workload"
	"github.com/swapsched/swapsched/pkg/apis/config"
	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
	"github.com/swapsched/swapsched/pkg/client"
)

const (
	// requestTimeout is the timeout of one call of Reconcile, and of each write outside Reconcile.
	requestTimeout = 10 * time.Second
	// rejectedRetryInterval is the time between writes of an outcome that the CRD rejects.
	rejectedRetryInterval = 10 * time.Second
)

// Options holds the dependencies of a Reconciler.
type Options struct {
	Config    *config.Descheduler
	Kube      kubernetes.Interface
	Client    client.Interface
	Events    events.EventRecorder
	Cache     *cache.Cache
	Workloads *workload.Lister
}

// Reconciler updates the status of SwapEvictions. Only RunExpiry may run concurrently with its other methods.
type Reconciler struct {
	Options
	// attempts and rejectedStatuses are keyed by a SwapEviction's UID.
	attempts         map[types.UID]attempt
	rejectedStatuses map[types.UID]rejectedStatus
}

// rejectedStatus is a status whose outcome is not in the enum of an older CRD. The planner uses it
// instead of the stored status until the CRD is upgraded.
type rejectedStatus struct {
	status  v1alpha1.SwapEvictionStatus
	retryAt time.Time
}

// NewReconciler returns a Reconciler with no recorded attempts.
func NewReconciler(options Options) *Reconciler {
	return &Reconciler{Options: options, attempts: map[types.UID]attempt{}, rejectedStatuses: map[types.UID]rejectedStatus{}}
}

// ListEvictions returns the cached SwapEvictions, with each rejected status applied.
func (r *Reconciler) ListEvictions() []*v1alpha1.SwapEviction {
	evictions := r.Cache.ListEvictions()
	for i, eviction := range evictions {
		evictions[i] = r.applyRejectedStatus(eviction)
	}
	return evictions
}

// applyRejectedStatus returns eviction, or a copy with its rejected status.
func (r *Reconciler) applyRejectedStatus(eviction *v1alpha1.SwapEviction) *v1alpha1.SwapEviction {
	rejected, ok := r.rejectedStatuses[eviction.UID]
	if !ok || !eviction.IsInFlight() {
		return eviction
	}
	eviction = eviction.DeepCopy()
	eviction.Status = rejected.status
	return eviction
}

// Reconcile updates the SwapEvictions that have no outcome, or whose evicted pod still exists.
func (r *Reconciler) Reconcile(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	inFlight := sets.New[types.UID]()
	var errs []error
	for _, eviction := range r.Cache.ListUnfinishedEvictions() {
		if eviction.IsInFlight() {
			inFlight.Insert(eviction.UID)
		}
		if ctx.Err() == nil {
			errs = append(errs, r.reconcileEviction(ctx, eviction))
		}
	}
	now := r.Cache.Now()
	maps.DeleteFunc(r.rejectedStatuses, func(uid types.UID, _ rejectedStatus) bool { return !inFlight.Has(uid) })
	maps.DeleteFunc(r.attempts, func(uid types.UID, result attempt) bool {
		// The cache may not have a new SwapEviction yet.
		return !inFlight.Has(uid) && now.Sub(result.endTime) > abandonAfter
	})
	return errors.Join(errs...)
}

// recordAttempt stores result, and writes it to the SwapEviction. If that write fails, Reconcile repeats it.
func (r *Reconciler) recordAttempt(ctx context.Context, stored *v1alpha1.SwapEviction, result attempt) {
	r.attempts[stored.UID] = result
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if err := r.reconcileEviction(ctx, stored); err != nil {
		klog.FromContext(ctx).Error(err, "Cannot record the result of an eviction", "swapEviction", klog.KObj(stored))
	}
}

// newTracker returns a tracker for a copy of eviction.
func (r *Reconciler) newTracker(eviction *v1alpha1.SwapEviction) *tracker {
	t := &tracker{SwapEviction: eviction.DeepCopy(), config: r.Config, cache: r.Cache, workloads: r.Workloads, now: r.Cache.Now()}
	if result, ok := r.attempts[eviction.UID]; ok {
		t.attempt = &result
	}
	return t
}

func (r *Reconciler) reconcileEviction(ctx context.Context, stored *v1alpha1.SwapEviction) error {
	t := r.newTracker(r.applyRejectedStatus(stored))
	t.updateStatus()
	if rejected, ok := r.rejectedStatuses[stored.UID]; ok && t.now.Before(rejected.retryAt) {
		r.rejectedStatuses[stored.UID] = rejectedStatus{status: t.Status, retryAt: rejected.retryAt}
		return nil
	}
	if stored.IsInFlight() && t.Status.Outcome == v1alpha1.Failed && !r.attempts[stored.UID].isDeclined {
		// The pod cache may be stale, and the outcome Failed allows the next eviction from the node.
		pod, err := r.getPod(ctx, t.Namespace, t.Spec.Pod)
		if pod == nil {
			return err
		}
	}
	if stored.IsInFlight() && t.Status.Outcome == v1alpha1.Inconclusive {
		if err := r.setOutcomeIfReplacementFailed(ctx, t); err != nil {
			return err
		}
	}
	workloadErr := r.setOutcomeIfWorkloadInactive(ctx, t)
	return errors.Join(workloadErr, r.updateEviction(ctx, stored, t.SwapEviction))
}

// getPod reads the pod that ref identifies from the API server. It returns nil if the pod is deleted or terminating.
func (r *Reconciler) getPod(ctx context.Context, namespace string, ref v1alpha1.Reference) (*corev1.Pod, error) {
	pod, err := r.Kube.CoreV1().Pods(namespace).Get(ctx, ref.Name, metav1.GetOptions{})
	if err != nil || pod.UID != ref.UID || pod.DeletionTimestamp != nil {
		return nil, ignoreNotFound(err)
	}
	return pod, nil
}

// setOutcomeIfReplacementFailed sets NotRelieved if the API server has the replacement in phase Failed. The scheduler's
// informer drops such pods, so the cache cannot distinguish a kubelet eviction from a deletion.
func (r *Reconciler) setOutcomeIfReplacementFailed(ctx context.Context, t *tracker) error {
	replacement := t.Status.Replacement
	if replacement == nil {
		return nil
	}
	pod, err := r.getPod(ctx, t.Namespace, replacement.Pod)
	if pod != nil && pod.Status.Phase == corev1.PodFailed {
		t.setOutcome(v1alpha1.NotRelieved, "the replacement failed on node %s: %s",
			replacement.Node, cmp.Or(pod.Status.Reason, "a container exited"))
	}
	return err
}

// setOutcomeIfWorkloadInactive sets Inconclusive if Spec.Controller is deleted or creates no more pods, and has not
// created a replacement. It applies only to the kinds for which the scheduler has no informer.
func (r *Reconciler) setOutcomeIfWorkloadInactive(ctx context.Context, t *tracker) error {
	controller := t.Spec.Controller
	kind := workload.FindKindByName(controller.Kind)
	if kind == nil || kind.Fetch == nil || !t.IsInFlight() || !t.isEvicted() || t.hasReplacementCandidate() {
		return nil
	}
	state, err := kind.Fetch(ctx, r.Kube, t.Namespace, controller)
	if apierrors.IsNotFound(err) || (err == nil && !state.CreatesPods) {
		t.setOutcome(v1alpha1.Inconclusive, "%s %s was deleted, suspended or finished before a replacement ran", controller.Kind, controller.Name)
	}
	return ignoreNotFound(err)
}

func (r *Reconciler) updateEviction(ctx context.Context, stored, desired *v1alpha1.SwapEviction) error {
	if equality.Semantic.DeepEqual(stored.Status, desired.Status) && stored.Spec.Destination == desired.Spec.Destination {
		return nil
	}
	desired.ManagedFields = nil // The cached ones are trimmed. Omitting them keeps the server's.
	updated, err := r.Client.SwapEvictions(desired.Namespace).Update(ctx, desired, metav1.UpdateOptions{})
	switch {
	case apierrors.IsInvalid(err) && !desired.IsInFlight():
		r.rejectedStatuses[desired.UID] = rejectedStatus{status: desired.Status, retryAt: r.Cache.Now().Add(rejectedRetryInterval)}
		return fmt.Errorf("the SwapEviction CRD rejects outcome %s; apply the CRDs of this release: %w", desired.Status.Outcome, err)
	case apierrors.IsConflict(err):
		return nil // The cache is stale, and the next run has the newer object.
	case err != nil:
		return ignoreNotFound(err)
	case stored.IsInFlight() && !updated.IsInFlight():
		r.emitOutcome(ctx, updated)
	}
	return nil
}

func ignoreNotFound(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
