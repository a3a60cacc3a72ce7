// Package eviction executes planned evictions, and reconciles their SwapEvictions until each has an outcome.
package eviction

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/klog/v2"

	"github.com/swapsched/swapsched/pkg/apis/config"
	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
	"github.com/swapsched/swapsched/pkg/descheduler/limits"
	"github.com/swapsched/swapsched/pkg/descheduler/skip"
	"github.com/swapsched/swapsched/pkg/descheduler/strategy"
)

// evictionTimeout bounds the checks before a SwapEviction is created, and separately
// the requests from its creation to the eviction.
const evictionTimeout = 25 * time.Second

// Planner repeats parts of a plan with inputs that the Executor has read from the API server.
type Planner interface {
	// CheckDestination returns a skip reason if no node is a feasible destination for c.Replacement.
	CheckDestination(ctx context.Context, c *strategy.Candidate) *skip.Reason
	// Revalidate repeats the checks on c with the objects in live. It ignores the SwapEviction whose UID is ownEviction.
	Revalidate(ctx context.Context, c *strategy.Candidate, live *LiveObjects, ownEviction types.UID) (*v1alpha1.SwapEviction, *skip.Reason)
}

// EvictFunc sends one request to the Eviction API.
type EvictFunc func(ctx context.Context, pod *corev1.Pod, dryRun []string) error

// Executor evicts pods. It must run on the same goroutine as its Reconciler.
type Executor struct {
	*Reconciler
	Planner Planner
	Evict   EvictFunc
	// IsClusterWide allows the eviction of pods that the routing policy assigned to swap-scheduler.
	IsClusterWide bool
	// dryRunExpiries maps a victim's UID to the expiry time of its successful preflight checks in mode DryRun.
	dryRunExpiries map[types.UID]time.Time
}

// Result is the result of Execute.
type Result struct {
	// Eviction is set if the pod was evicted or, in mode DryRun, would be.
	Eviction *v1alpha1.SwapEviction
	// Skip is set unless the pod was evicted.
	Skip *skip.Reason
	// IsRefused is true if the attempt failed before a SwapEviction was stored, so the caller must delay the retry.
	IsRefused bool
}

// Execute evicts c.Victim. planned is the SwapEviction that the planner built for c.
func (e *Executor) Execute(ctx context.Context, c *strategy.Candidate, planned *v1alpha1.SwapEviction) Result {
	if e.Config.Mode == config.DryRun {
		return e.executeDryRun(ctx, c, planned)
	}
	validated, reason := e.validateCandidate(ctx, c)
	if reason != nil {
		return Result{Skip: reason, IsRefused: true}
	}
	ctx, cancel := context.WithTimeout(ctx, evictionTimeout)
	defer cancel()
	stored, err := e.Client.SwapEvictions(c.Victim.Namespace).Create(ctx, validated, metav1.CreateOptions{})
	if err != nil {
		return Result{Skip: skip.FromError(v1alpha1.ReasonRefused, "the SwapEviction could not be written", err), IsRefused: true}
	}
	result := e.attemptEviction(ctx, c, stored)
	// The deadline of ctx may have passed.
	e.recordAttempt(context.WithoutCancel(ctx), stored, result)
	if result.err != nil {
		klog.FromContext(ctx).Error(result.err, "Eviction failed", "pod", klog.KObj(c.Victim))
		return Result{Skip: skip.Newf(v1alpha1.ReasonRefused, "%v", result.err)}
	}
	validated.Spec.Destination = result.destination
	e.emitEviction(ctx, c.Victim, validated)
	return Result{Eviction: validated}
}

// executeDryRun runs the preflight checks at most once per limits.RecheckInterval for each victim.
func (e *Executor) executeDryRun(ctx context.Context, c *strategy.Candidate, planned *v1alpha1.SwapEviction) Result {
	now := e.Cache.Now()
	maps.DeleteFunc(e.dryRunExpiries, func(_ types.UID, expiresAt time.Time) bool { return !now.Before(expiresAt) })
	if _, isChecked := e.dryRunExpiries[c.Victim.UID]; !isChecked {
		ctx, cancel := context.WithTimeout(ctx, evictionTimeout)
		defer cancel()
		if reason := e.runPreflightChecks(ctx, c); reason != nil {
			return Result{Skip: reason, IsRefused: true}
		}
		if e.dryRunExpiries == nil {
			e.dryRunExpiries = map[types.UID]time.Time{}
		}
		e.dryRunExpiries[c.Victim.UID] = e.Cache.Now().Add(limits.RecheckInterval)
	}
	return Result{Eviction: planned, Skip: skip.Newf(v1alpha1.ReasonDryRun, "the pod would be evicted, but the descheduler's mode is DryRun")}
}

// validateCandidate runs the preflight checks and the first revalidation.
func (e *Executor) validateCandidate(ctx context.Context, c *strategy.Candidate) (*v1alpha1.SwapEviction, *skip.Reason) {
	ctx, cancel := context.WithTimeout(ctx, evictionTimeout)
	defer cancel()
	if reason := e.runPreflightChecks(ctx, c); reason != nil {
		return nil, reason
	}
	return e.revalidatePlan(ctx, c, "")
}

// attempt is the result of trying to evict the pod of one SwapEviction.
type attempt struct {
	endTime time.Time
	// err is nil if the Eviction API accepted the request.
	err error
	// isDeclined is true if err proves that the pod was not evicted.
	isDeclined bool
	// destination is the node that the last revalidation selected.
	destination string
}

func (e *Executor) attemptEviction(ctx context.Context, c *strategy.Candidate, stored *v1alpha1.SwapEviction) attempt {
	newDeclinedAttempt := func(err error) attempt {
		return attempt{endTime: e.Cache.Now(), err: err, isDeclined: true, destination: stored.Spec.Destination}
	}
	// The plugin's cache must contain the SwapEviction before the replacement is scheduled. A watch is ordered, so the
	// cache then contains every earlier SwapEviction too, including those of an overlapping leader.
	err := wait.PollUntilContextCancel(ctx, 10*time.Millisecond, true, func(context.Context) (bool, error) {
		return e.Cache.HasEviction(stored), nil
	})
	if err != nil {
		return newDeclinedAttempt(fmt.Errorf("the SwapEviction did not reach the scheduler's cache: %w", err))
	}
	revalidated, reason := e.revalidatePlan(ctx, c, stored.UID)
	if reason != nil {
		return newDeclinedAttempt(fmt.Errorf("revalidation failed with %s: %s", reason.Code, reason.Message))
	}
	err = e.Evict(ctx, c.Victim, nil)
	return attempt{endTime: e.Cache.Now(), err: err, isDeclined: isClientError(err), destination: revalidated.Spec.Destination}
}

func isClientError(err error) bool {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	return ok && status.Status().Code < http.StatusInternalServerError
}

// NewEvictFunc returns an EvictFunc that sends one request: client-go would retry a 429 ten times, for about 100
// s. dryRun is also a query parameter, since admission reads the query and not the body.
func NewEvictFunc(kube kubernetes.Interface) EvictFunc {
	return func(ctx context.Context, pod *corev1.Pod, dryRun []string) error {
		return kube.CoreV1().RESTClient().Post().
			Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("eviction").
			VersionedParams(&metav1.CreateOptions{DryRun: dryRun}, scheme.ParameterCodec).
			MaxRetries(0).
			Body(&policyv1.Eviction{
				ObjectMeta:    metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name},
				DeleteOptions: &metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(string(pod.UID)), DryRun: dryRun},
			}).Do(ctx).Error()
	}
}
