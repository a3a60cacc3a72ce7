package eviction

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	clienttesting "k8s.io/client-go/testing"

	"github.com/swapsched/swapsched/pkg/apis/config"
	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
	"github.com/swapsched/swapsched/pkg/descheduler/limits"
	"github.com/swapsched/swapsched/pkg/descheduler/skip"
	"github.com/swapsched/swapsched/pkg/descheduler/strategy"
)

// The entries of executorFixture.calls.
const (
	callDryRun           = "evict with dryRun"
	callRevalidate       = "revalidate"
	callCreate           = "create SwapEviction"
	callRevalidateStored = "revalidate without own SwapEviction"
	callEvict            = "evict"
)

// successfulCalls is the sequence of calls of an eviction.
var successfulCalls = []string{callDryRun, callRevalidate, callCreate, callRevalidateStored, callEvict}

// executorFixture is an Executor with a fake Planner and a fake Eviction API.
type executorFixture struct {
	*fixture
	executor *Executor
	calls    []string
	// callErrors holds the error that a call returns. With context.DeadlineExceeded, an eviction first blocks until its deadline.
	callErrors map[string]error
	// isWatchStalled keeps a created SwapEviction from reaching the cache.
	isWatchStalled bool
}

func newExecutorFixture(t *testing.T) *executorFixture {
	f := &executorFixture{fixture: newFixture(t), callErrors: map[string]error{}}
	f.executor = &Executor{Reconciler: f.reconciler, Planner: f, Evict: f.evictPod}
	for _, object := range []runtime.Object{f.pod, f.sibling, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: f.pod.Namespace}}} {
		f.requireNoError(f.kubeClient.Tracker().Add(object))
	}
	_, err := f.swapClient.NodeSwapPressures().Create(t.Context(), f.newNodeSwapPressure("pressured"), metav1.CreateOptions{})
	f.requireNoError(err)
	f.swapClient.PrependReactor("create", "swapevictions", f.handleCreate)
	return f
}

// recordCall appends call to calls, and returns its entry in callErrors.
func (f *executorFixture) recordCall(call string) error {
	f.calls = append(f.calls, call)
	return f.callErrors[call]
}

func (f *executorFixture) handleCreate(action clienttesting.Action) (isHandled bool, _ runtime.Object, err error) {
	err = f.recordCall(callCreate)
	if err == nil && !f.isWatchStalled {
		err = f.reconciler.Cache.EvictionInformer.GetStore().Add(action.(clienttesting.CreateAction).GetObject().DeepCopyObject())
	}
	return err != nil, nil, err
}

func (f *executorFixture) evictPod(ctx context.Context, _ *corev1.Pod, dryRun []string) error {
	call := callEvict
	if len(dryRun) > 0 {
		call = callDryRun
	}
	err := f.recordCall(call)
	if errors.Is(err, context.DeadlineExceeded) {
		<-ctx.Done()
	}
	return err
}

// CheckDestination implements Planner.
func (*executorFixture) CheckDestination(context.Context, *strategy.Candidate) *skip.Reason {
	return nil
}

// Revalidate implements Planner. The destination changes to "calm-2" once the SwapEviction is stored.
func (f *executorFixture) Revalidate(
	_ context.Context, _ *strategy.Candidate, _ *LiveObjects, ownEviction types.UID,
) (*v1alpha1.SwapEviction, *skip.Reason) {
	call := callRevalidate
	eviction := f.eviction.DeepCopy()
	if ownEviction == eviction.UID {
		call = callRevalidateStored
		eviction.Spec.Destination = "calm-2"
	}
	if err := f.recordCall(call); err != nil {
		return nil, skip.Newf(v1alpha1.ReasonNodeSettling, "%v", err)
	}
	return eviction, nil
}

// executeEviction calls Execute for web-0.
func (f *executorFixture) executeEviction() Result {
	report := f.reconciler.Cache.GetReport("pressured")
	candidate := strategy.FindCandidates(f.reconciler.Config, report, []*corev1.Pod{f.pod})[0]
	candidate.Workload = f.reconciler.Workloads.FindByEviction(f.eviction)
	candidate.Replacement = f.pod.DeepCopy()
	return f.executor.Execute(f.Context(), candidate, f.eviction)
}

// executionEffects holds the effects of Execute, apart from its Result.
type executionEffects struct {
	Calls []string
	// Statuses holds the result of formatStatus for each stored SwapEviction.
	Statuses     []string
	EventReasons []string
}

func formatStatus(status v1alpha1.SwapEvictionStatus) string {
	switch {
	case status.AcceptedTime != nil:
		return "accepted"
	case status.Outcome == "":
		return "in flight: " + status.Message
	default:
		return fmt.Sprintf("%s: %s", status.Outcome, status.Message)
	}
}

func (f *executorFixture) expectEffects(expected executionEffects) {
	f.Helper()
	actual := executionEffects{Calls: f.calls, EventReasons: f.drainEventReasons()}
	for _, eviction := range f.listStoredEvictions() {
		actual.Statuses = append(actual.Statuses, formatStatus(eviction.Status))
	}
	if diff := cmp.Diff(expected, actual); diff != "" {
		f.Errorf("effects (-expected +actual):\n%s", diff)
	}
}

func newPDBError() error {
	err := apierrors.NewTooManyRequests("the eviction would violate a PodDisruptionBudget", 0)
	err.ErrStatus.Details.Causes = []metav1.StatusCause{{Type: policyv1.DisruptionBudgetCause, Message: "budget web needs 2 healthy pods"}}
	return err
}

func TestExecute_Success(t *testing.T) {
	f := newExecutorFixture(t)
	result := f.executeEviction()
	if result.Eviction == nil || result.Skip != nil || result.IsRefused {
		t.Fatalf("the result is %+v with the reason %+v, expected only an Eviction", result, result.Skip)
	}
	f.expectEffects(executionEffects{Calls: successfulCalls, Statuses: []string{"accepted"}, EventReasons: []string{"SwapEvicted"}})
	returned := result.Eviction.Spec.Destination
	stored := f.listStoredEvictions()[0].Spec.Destination
	if returned != "calm-2" || stored != "calm-2" {
		t.Errorf("the returned destination is %q and the stored one %q, expected calm-2 from the last revalidation", returned, stored)
	}
}

func TestExecute_FailureBeforeSwapEvictionIsStored(t *testing.T) {
	for _, tc := range []struct {
		name          string
		mode          config.Mode
		failingCall   string
		err           error
		expected      skip.Reason
		expectedCalls []string
	}{
		{
			name:          "DryRunRequestBlockedByPDB",
			mode:          config.Evict,
			failingCall:   callDryRun,
			err:           newPDBError(),
			expected:      skip.Reason{Code: v1alpha1.ReasonBlockedByPDB, Message: "budget web needs 2 healthy pods"},
			expectedCalls: successfulCalls[:1],
		},
		{
			name:          "DryRunRequestBlockedByPDBInModeDryRun",
			mode:          config.DryRun,
			failingCall:   callDryRun,
			err:           newPDBError(),
			expected:      skip.Reason{Code: v1alpha1.ReasonBlockedByPDB, Message: "budget web needs 2 healthy pods"},
			expectedCalls: successfulCalls[:1],
		},
		{
			name:          "DryRunRequestDenied",
			mode:          config.Evict,
			failingCall:   callDryRun,
			err:           apierrors.NewBadRequest("denied"),
			expected:      skip.Reason{Code: v1alpha1.ReasonRefused, Message: "the API server refuses the eviction: denied"},
			expectedCalls: successfulCalls[:1],
		},
		{
			name:        "DryRunRequestTimesOut",
			mode:        config.Evict,
			failingCall: callDryRun,
			err:         context.DeadlineExceeded,
			expected: skip.Reason{
				Code:        v1alpha1.ReasonRefused,
				Message:     "the API server refuses the eviction: context deadline exceeded",
				IsTransient: true,
			},
			expectedCalls: successfulCalls[:1],
		},
		{
			name:          "RevalidationFails",
			mode:          config.Evict,
			failingCall:   callRevalidate,
			err:           errors.New("another eviction"),
			expected:      skip.Reason{Code: v1alpha1.ReasonNodeSettling, Message: "another eviction", IsTransient: true},
			expectedCalls: successfulCalls[:2],
		},
		{
			name:          "CreateIsRejected",
			mode:          config.Evict,
			failingCall:   callCreate,
			err:           apierrors.NewBadRequest("denied"),
			expected:      skip.Reason{Code: v1alpha1.ReasonRefused, Message: "the SwapEviction could not be written: denied"},
			expectedCalls: successfulCalls[:3],
		},
		{
			name:          "CreateFindsServerUnavailable",
			mode:          config.Evict,
			failingCall:   callCreate,
			err:           apierrors.NewServiceUnavailable("stopping"),
			expected:      skip.Reason{Code: v1alpha1.ReasonRefused, Message: "the SwapEviction could not be written: stopping", IsTransient: true},
			expectedCalls: successfulCalls[:3],
		},
	} {
		t.Run(tc.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := newExecutorFixture(t)
				f.reconciler.Config.Mode = tc.mode
				f.callErrors[tc.failingCall] = tc.err
				if diff := cmp.Diff(Result{Skip: &tc.expected, IsRefused: true}, f.executeEviction()); diff != "" {
					t.Errorf("result (-expected +actual):\n%s", diff)
				}
				f.expectEffects(executionEffects{Calls: tc.expectedCalls})
			})
		})
	}
}

func TestExecute_FailureAfterSwapEvictionIsStored(t *testing.T) {
	for _, tc := range []struct {
		name           string
		callErrors     map[string]error
		isWatchStalled bool
		expected       executionEffects
	}{
		{
			name:           "SwapEvictionDoesNotReachCache",
			isWatchStalled: true,
			expected: executionEffects{
				Calls:        successfulCalls[:3],
				Statuses:     []string{"Failed: the SwapEviction did not reach the scheduler's cache: context deadline exceeded"},
				EventReasons: []string{"Failed"},
			},
		},
		{
			name:       "RevalidationFails",
			callErrors: map[string]error{callRevalidateStored: errors.New("another eviction")},
			expected: executionEffects{
				Calls:        successfulCalls[:4],
				Statuses:     []string{"Failed: revalidation failed with NodeSettling: another eviction"},
				EventReasons: []string{"Failed"},
			},
		},
		{
			name:       "Status429",
			callErrors: map[string]error{callEvict: newPDBError()},
			expected: executionEffects{
				Calls:        successfulCalls,
				Statuses:     []string{"Failed: the eviction would violate a PodDisruptionBudget"},
				EventReasons: []string{"Failed"},
			},
		},
		{
			name:       "Status404",
			callErrors: map[string]error{callEvict: apierrors.NewNotFound(corev1.Resource("pods"), "web-0")},
			expected: executionEffects{
				Calls:        successfulCalls,
				Statuses:     []string{`Failed: pods "web-0" not found`},
				EventReasons: []string{"Failed"},
			},
		},
		// After a server error or a timeout the pod may have been evicted, so there is no outcome yet.
		{
			name:       "Status503",
			callErrors: map[string]error{callEvict: apierrors.NewServiceUnavailable("stopping")},
			expected:   executionEffects{Calls: successfulCalls, Statuses: []string{"in flight: the eviction request failed: stopping"}},
		},
		{
			name:       "Timeout",
			callErrors: map[string]error{callEvict: context.DeadlineExceeded},
			expected: executionEffects{
				Calls:    successfulCalls,
				Statuses: []string{"in flight: the eviction request failed: context deadline exceeded"},
			},
		},
	} {
		t.Run(tc.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := newExecutorFixture(t)
				f.callErrors = tc.callErrors
				f.isWatchStalled = tc.isWatchStalled
				result := f.executeEviction()
				if result.Eviction != nil || result.IsRefused || result.Skip == nil || result.Skip.Code != v1alpha1.ReasonRefused {
					t.Fatalf("the result is %+v with the reason %+v, expected only a Skip with the code Refused", result, result.Skip)
				}
				if status := tc.expected.Statuses[0]; !strings.HasSuffix(status, ": "+result.Skip.Message) {
					t.Errorf("the message is %q, expected the cause in %q", result.Skip.Message, status)
				}
				f.expectEffects(tc.expected)
			})
		})
	}
}

func TestExecute_ReconcileRepeatsFailedStatusUpdate(t *testing.T) {
	f := newExecutorFixture(t)
	isUnavailable := true
	f.swapClient.PrependReactor("update", "swapevictions", func(clienttesting.Action) (bool, runtime.Object, error) {
		return isUnavailable, nil, apierrors.NewServiceUnavailable("stopping")
	})
	f.executeEviction()
	f.expectEffects(executionEffects{Calls: successfulCalls, Statuses: []string{"in flight: "}, EventReasons: []string{"SwapEvicted"}})
	isUnavailable = false
	f.requireNoError(f.reconciler.Reconcile(t.Context()))
	f.expectEffects(executionEffects{Calls: successfulCalls, Statuses: []string{"accepted"}})
}

func TestExecute_ModeDryRunRepeatsPreflightChecksAfterRecheckInterval(t *testing.T) {
	f := newExecutorFixture(t)
	f.reconciler.Config.Mode = config.DryRun
	result := f.executeEviction()
	if result.Eviction != f.eviction || result.IsRefused || result.Skip == nil || result.Skip.Code != v1alpha1.ReasonDryRun {
		t.Fatalf("the result is %+v with the reason %+v, expected the planned Eviction and the code DryRun", result, result.Skip)
	}
	f.now = f.now.Add(limits.RecheckInterval - time.Second)
	f.executeEviction()
	f.expectEffects(executionEffects{Calls: []string{callDryRun}})
	f.now = f.now.Add(time.Second)
	f.executeEviction()
	f.expectEffects(executionEffects{Calls: []string{callDryRun, callDryRun}})
}
