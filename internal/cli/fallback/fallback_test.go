package fallback

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"
	"k8s.io/utils/ptr"

	"github.com/swapsched/swapsched/internal/cli/cluster"
	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
	"github.com/swapsched/swapsched/test/framework/objects"
)

// The requests for the pod "web", as formatRequest formats them.
const (
	deleteBinding      = "delete mutatingadmissionpolicybindings"
	dryRunCreatePod    = "create pods dryRun=[All]"
	createPod          = "create pods dryRun=[]"
	deletePodOrphan    = "delete pods Orphan uid=web-uid resourceVersion=7"
	deletePodCascading = "delete pods Background uid=web-uid resourceVersion=7"
)

var errInjected = errors.New("injected error")

type fixture struct {
	*testing.T
	kube      *fake.Clientset
	backupDir string
	// output, err and elapsed are the results of the last runFallBack.
	output  string
	err     error
	elapsed time.Duration
}

// newFixture returns a fixture whose fake clientset has the routing policy's binding and pods.
func newFixture(t *testing.T, pods ...runtime.Object) *fixture {
	binding := &admissionv1.MutatingAdmissionPolicyBinding{ObjectMeta: metav1.ObjectMeta{Name: v1alpha1.RoutingPolicy}}
	f := &fixture{T: t, kube: fake.NewSimpleClientset(append(pods, binding)...), backupDir: t.TempDir()}
	t.Setenv("TMPDIR", f.backupDir)
	return f
}

func newRoutedPod(name string, options ...objects.PodOption) *corev1.Pod {
	pod := objects.NewPod(name, "10Mi", objects.WithAnnotation(v1alpha1.RoutedAnnotation, "true"), objects.WithAnnotation("other", "value"))
	pod.UID = types.UID(name + "-uid")
	pod.ResourceVersion = "7"
	pod.Status.Phase = corev1.PodPending
	for _, option := range options {
		option(pod)
	}
	return pod
}

func withController(apiVersion, kind string) objects.PodOption {
	return func(pod *corev1.Pod) {
		pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: apiVersion, Kind: kind, Name: "owner", Controller: new(true)}}
	}
}

func withFinalizer(finalizer string) objects.PodOption {
	return func(pod *corev1.Pod) { pod.Finalizers = append(pod.Finalizers, finalizer) }
}

// runFallBack calls Run with a fake clock.
func (f *fixture) runFallBack(dryRun bool) {
	var output strings.Builder
	synctest.Test(f.T, func(t *testing.T) {
		start := time.Now()
		f.err = Run(t.Context(), &cluster.Cluster{Kube: f.kube}, dryRun, &output)
		f.elapsed = time.Since(start)
	})
	f.output = output.String()
}

// injectError fails each request with that verb and resource for which shouldFail returns true.
func (f *fixture) injectError(verb, resource string, shouldFail func(request string) bool) {
	f.kube.PrependReactor(verb, resource, func(action clienttesting.Action) (bool, runtime.Object, error) {
		return shouldFail(formatRequest(action)), nil, errInjected
	})
}

func matchAnyRequest(string) bool { return true }

func formatRequest(action clienttesting.Action) string {
	request := action.GetVerb() + " " + action.GetResource().Resource
	switch action := action.(type) {
	case clienttesting.CreateActionImpl:
		request += fmt.Sprint(" dryRun=", action.CreateOptions.DryRun)
	case clienttesting.PatchActionImpl:
		request += " " + string(action.Patch)
	case clienttesting.DeleteActionImpl:
		options := action.DeleteOptions
		if options.Preconditions != nil {
			request += fmt.Sprintf(" %s uid=%s resourceVersion=%s", ptr.Deref(options.PropagationPolicy, ""),
				ptr.Deref(options.Preconditions.UID, ""), ptr.Deref(options.Preconditions.ResourceVersion, ""))
		}
		if options.DryRun != nil {
			request += fmt.Sprint(" dryRun=", options.DryRun)
		}
	}
	return request
}

// expectWrites compares all requests except lists with expected.
func (f *fixture) expectWrites(expected ...string) {
	f.Helper()
	var actual []string
	for _, action := range f.kube.Actions() {
		if action.GetVerb() != "list" {
			actual = append(actual, formatRequest(action))
		}
	}
	if diff := cmp.Diff(expected, actual); diff != "" {
		f.Errorf("requests (-expected +actual):\n%s", diff)
	}
}

// expectResult checks that Run's output contains expectedOutput, and that it returned expectedError, or nil for "".
func (f *fixture) expectResult(expectedOutput, expectedError string) {
	f.Helper()
	if !strings.Contains(f.output, expectedOutput) {
		f.Errorf("the output is %q, expected it to contain %q", f.output, expectedOutput)
	}
	actualError := ""
	if f.err != nil {
		actualError = f.err.Error()
	}
	if actualError != expectedError {
		f.Errorf("the error is %q, expected %q", actualError, expectedError)
	}
}

// expectBackupCount checks the number of backup files, and returns their paths.
func (f *fixture) expectBackupCount(expected int) []string {
	f.Helper()
	paths, err := filepath.Glob(filepath.Join(f.backupDir, "*"))
	if err != nil || len(paths) != expected {
		f.Fatalf("the backup files are %v with error %v, expected %d files", paths, err, expected)
	}
	return paths
}

func TestRun_ActionPerPod(t *testing.T) {
	const webFailed = "failed to replace pods: default/web"
	recreateWrites := []string{dryRunCreatePod, deletePodOrphan, createPod}
	cases := []struct {
		name           string
		pod            *corev1.Pod
		expectedWrites []string
		expectedOutput string
		expectedError  string
	}{
		{
			name:           "DeletesReplicaSetPod",
			pod:            newRoutedPod("web", withController("apps/v1", "ReplicaSet")),
			expectedWrites: []string{deletePodCascading},
			expectedOutput: "pod default/web deleted, for its ReplicaSet to replace\n",
		},
		{
			name:           "RemovesJobFinalizerBeforeDeletion",
			pod:            newRoutedPod("web", withController("batch/v1", "Job"), withFinalizer(batchv1.JobTrackingFinalizer)),
			expectedWrites: []string{`patch pods {"metadata":{"finalizers":null,"resourceVersion":"7"}}`, deletePodCascading},
			expectedOutput: "pod default/web deleted, for its Job to replace\n",
		},
		{
			name:           "RecreatesPodWithoutController",
			pod:            newRoutedPod("web"),
			expectedWrites: recreateWrites,
			expectedOutput: "pod default/web recreated\n",
		},
		{
			name:           "RecreatesPodOfStatefulSetFromOtherAPIGroup",
			pod:            newRoutedPod("web", withController("example.com/v1", "StatefulSet")),
			expectedWrites: recreateWrites,
			expectedOutput: "pod default/web recreated\n",
		},
		{
			name:           "SkipsPodWithExplicitSchedulerName",
			pod:            objects.NewPod("web", "10Mi"),
			expectedOutput: "pod default/web skipped: it sets schedulerName swap-scheduler explicitly\n",
		},
		{name: "IgnoresPodOfOtherScheduler", pod: newRoutedPod("web", objects.WithDefaultScheduler)},
		{name: "IgnoresTerminatingPod", pod: newRoutedPod("web", func(pod *corev1.Pod) { pod.DeletionTimestamp = new(metav1.Now()) })},
		{
			name:           "FailsForUnknownFinalizer",
			pod:            newRoutedPod("web", withController("apps/v1", "ReplicaSet"), withFinalizer("example.com/finalizer")),
			expectedOutput: "failed: it has the finalizers [example.com/finalizer]",
			expectedError:  webFailed,
		},
		{
			name:           "FailsForEphemeralVolume",
			pod:            newRoutedPod("web", objects.WithVolume(corev1.VolumeSource{Ephemeral: &corev1.EphemeralVolumeSource{}})),
			expectedOutput: "recreate it manually",
			expectedError:  webFailed,
		},
		{
			name: "FailsForResourceClaimTemplate",
			pod: newRoutedPod("web", func(pod *corev1.Pod) {
				pod.Spec.ResourceClaims = []corev1.PodResourceClaim{{Name: "gpu", ResourceClaimTemplateName: new("gpu")}}
			}),
			expectedOutput: "recreate it manually",
			expectedError:  webFailed,
		},
	}
	for _, tc := range cases {
		t.Run(tc.name, func(t *testing.T) {
			f := newFixture(t, tc.pod)
			f.runFallBack(false)
			f.expectResult("routing disabled\n", tc.expectedError)
			f.expectResult(tc.expectedOutput, tc.expectedError)
			f.expectWrites(append([]string{deleteBinding}, tc.expectedWrites...)...)
			f.expectBackupCount(0)
		})
	}
}

func TestRun_DryRunSendsOnlyDryRunRequests(t *testing.T) {
	jobPod := newRoutedPod("job", withController("batch/v1", "Job"), withFinalizer(batchv1.JobTrackingFinalizer))
	f := newFixture(t, newRoutedPod("bare"), jobPod)
	f.runFallBack(true)
	f.expectResult("routing disabled (dry run)\npod default/bare recreated (dry run)\n"+
		"pod default/job deleted, for its Job to replace (dry run)\n", "")
	f.expectWrites(deleteBinding+" dryRun=[All]", dryRunCreatePod)
	if f.elapsed != 0 {
		t.Errorf("Run took %v, expected no delay", f.elapsed)
	}
}

func TestRun_WaitsForPolicyPropagationOnlyOnce(t *testing.T) {
	f := newFixture(t, newRoutedPod("web"))
	f.runFallBack(false)
	if f.elapsed != policyPropagationDelay {
		t.Errorf("the first run took %v, expected %v", f.elapsed, policyPropagationDelay)
	}
	f.kube.ClearActions()
	f.runFallBack(false)
	f.expectResult("routing is already disabled\n", "")
	f.expectWrites(deleteBinding)
	if f.elapsed != 0 {
		t.Errorf("the second run took %v, expected no delay", f.elapsed)
	}
}

func TestRun_KeepsPodsIfBindingDeletionFails(t *testing.T) {
	f := newFixture(t, newRoutedPod("web"))
	f.injectError("delete", "mutatingadmissionpolicybindings", matchAnyRequest)
	f.runFallBack(false)
	f.expectResult("", errInjected.Error())
	f.expectWrites(deleteBinding)
}

func TestRun_KeepsRejectedPodAndContinues(t *testing.T) {
	f := newFixture(t, newRoutedPod("bare"), newRoutedPod("web", withController("apps/v1", "ReplicaSet")))
	f.injectError("create", "pods", matchAnyRequest)
	f.runFallBack(false)
	f.expectResult("pod default/bare failed: cannot replace it with a copy: injected error\npod default/web deleted",
		"failed to replace pods: default/bare")
	f.expectWrites(deleteBinding, dryRunCreatePod, deletePodCascading)
}

func TestRun_CreatesNoCopyIfDeletionFails(t *testing.T) {
	f := newFixture(t, newRoutedPod("web"))
	f.injectError("delete", "pods", matchAnyRequest)
	f.runFallBack(false)
	f.expectResult("pod default/web failed: injected error", "failed to replace pods: default/web")
	f.expectWrites(deleteBinding, dryRunCreatePod, deletePodOrphan)
}

func TestRun_RetriesCreation(t *testing.T) {
	f := newFixture(t, newRoutedPod("web"))
	attemptCount := 0
	f.injectError("create", "pods", func(request string) bool {
		if request != createPod {
			return false
		}
		attemptCount++
		return attemptCount <= 2
	})
	f.runFallBack(false)
	f.expectResult("pod default/web recreated\n", "")
	f.expectWrites(deleteBinding, dryRunCreatePod, deletePodOrphan, createPod, createPod, createPod)
	f.expectBackupCount(0)
}

func TestRun_KeepsBackupIfCreationFails(t *testing.T) {
	f := newFixture(t, newRoutedPod("web"))
	f.injectError("create", "pods", func(request string) bool { return request == createPod })
	f.runFallBack(false)
	backupPath := f.expectBackupCount(1)[0]
	f.expectResult("run kubectl create -f "+backupPath+"\n", "failed to replace pods: default/web")
	data, err := os.ReadFile(backupPath)
	if err != nil {
		t.Fatal(err)
	}
	var actual corev1.Pod
	err = json.Unmarshal(data, &actual)
	if err != nil {
		t.Fatal(err)
	}
	expected := objects.NewPod("web", "10Mi", objects.WithDefaultScheduler, objects.WithAnnotation("other", "value"))
	expected.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"}
	if diff := cmp.Diff(expected, &actual); diff != "" {
		t.Errorf("backup (-expected +actual):\n%s", diff)
	}
}

func TestRun_CancellationStopsAfterCurrentPod(t *testing.T) {
	f := newFixture(t, newRoutedPod("web"), newRoutedPod("worker"))
	var output strings.Builder
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		f.kube.PrependReactor("delete", "pods", func(clienttesting.Action) (bool, runtime.Object, error) {
			cancel()
			return false, nil, nil
		})
		f.err = Run(ctx, &cluster.Cluster{Kube: f.kube}, false, &output)
	})
	f.output = output.String()
	f.expectResult("pod default/web recreated\n", context.Canceled.Error())
	f.expectWrites(deleteBinding, dryRunCreatePod, deletePodOrphan, createPod)
}

func TestBuildReplacementPod_ClearsLabelKeysAndKeepsOwners(t *testing.T) {
	newPod := func(labelKeys []string) *corev1.Pod {
		term := corev1.PodAffinityTerm{TopologyKey: "zone", MatchLabelKeys: labelKeys, MismatchLabelKeys: labelKeys}
		pod := newRoutedPod("web", withController("example.com/v1", "Sandbox"), objects.WithDefaultScheduler)
		pod.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{TopologyKey: "zone", MatchLabelKeys: labelKeys}}
		pod.Spec.Affinity = &corev1.Affinity{
			PodAffinity: &corev1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{term}},
			PodAntiAffinity: &corev1.PodAntiAffinity{
				PreferredDuringSchedulingIgnoredDuringExecution: []corev1.WeightedPodAffinityTerm{{Weight: 1, PodAffinityTerm: term}},
			},
		}
		return pod
	}
	pod := newPod([]string{"shard"})
	replacement := buildReplacementPod(pod)
	if diff := cmp.Diff(newPod(nil).Spec, replacement.Spec); diff != "" {
		t.Errorf("spec (-expected +actual):\n%s", diff)
	}
	if diff := cmp.Diff(pod.OwnerReferences, replacement.OwnerReferences); diff != "" {
		t.Errorf("ownerReferences (-expected +actual):\n%s", diff)
	}
	if diff := cmp.Diff(newPod([]string{"shard"}), pod); diff != "" {
		t.Errorf("the argument was modified (-expected +actual):\n%s", diff)
	}
}
