package eviction

import (
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/informers"
	kubefake "k8s.io/client-go/kubernetes/fake"
	"k8s.io/client-go/tools/events"

	"github.com/swapsched/swapsched/internal/cache"
	"github.com/swapsched/swapsched/internal/workload"
	"github.com/swapsched/swapsched/pkg/apis/config"
	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
	swapfake "github.com/swapsched/swapsched/pkg/client/fake"
	"github.com/swapsched/swapsched/test/framework/objects"
)

// fixture is a cluster in which web-0 thrashes on node "pressured", its sibling web-1 runs on
// node "full", and node "calm" has free RAM. Its informers are not started, and its clients are empty.
type fixture struct {
	*testing.T
	reconciler *Reconciler
	now        time.Time
	kubeClient *kubefake.Clientset
	swapClient *swapfake.Client
	recorder   *events.FakeRecorder
	informers  informers.SharedInformerFactory

	// pod is web-0 until replacePod, and nil after deletePod.
	pod     *corev1.Pod
	sibling *corev1.Pod
	reports map[string]v1alpha1.Report
	// eviction is the planned eviction of web-0 to node "calm".
	eviction *v1alpha1.SwapEviction
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{
		T:          t,
		now:        time.Now().Truncate(time.Second),
		kubeClient: kubefake.NewClientset(),
		swapClient: swapfake.NewClient(),
		recorder:   events.NewFakeRecorder(100),
	}
	f.informers = informers.NewSharedInformerFactory(f.kubeClient, 0)
	swapCache, err := cache.New(f.swapClient, objects.NoJobs{}, f.informers, func() time.Time { return f.now })
	f.requireNoError(err)
	workloads, err := workload.NewLister(f.informers)
	f.requireNoError(err)
	f.reconciler = NewReconciler(Options{
		Config:    new(config.DefaultDescheduler()),
		Kube:      f.kubeClient,
		Client:    f.swapClient,
		Events:    f.recorder,
		Cache:     swapCache,
		Workloads: workloads,
	})

	replicaSet := objects.NewReplicaSet(objects.NewPod("web", "256Mi"), 2)
	replicaSet.UID = "ReplicaSet/web"
	replicaSet.Generation = 1
	f.requireNoError(f.informers.Apps().V1().ReplicaSets().Informer().GetStore().Add(replicaSet))
	f.pod = f.newReplica(replicaSet, "web-0", "pressured")
	f.sibling = f.newReplica(replicaSet, "web-1", "full")
	podReport := objects.NewPodReport(f.pod, v1alpha1.Thrashing)
	f.reports = map[string]v1alpha1.Report{
		"pressured": objects.NewPressuredReport(900, 30, podReport),
		"full":      objects.NewCalmReport(100, 0),
		"calm":      objects.NewIdleReport(),
	}
	controller := v1alpha1.Reference{Kind: "ReplicaSet", Name: replicaSet.Name, UID: replicaSet.UID}
	f.eviction = &v1alpha1.SwapEviction{
		ObjectMeta: metav1.ObjectMeta{Namespace: f.pod.Namespace, Name: "eviction", UID: "eviction", CreationTimestamp: metav1.NewTime(f.now)},
		Spec: v1alpha1.SwapEvictionSpec{
			Pod:         workload.NewPodReference(f.pod),
			Controller:  controller,
			Owner:       controller,
			Node:        "pressured",
			Destination: "calm",
			Before:      v1alpha1.PreEvictionState{Pod: podReport},
		},
	}
	f.loadCaches()
	return f
}

func (f *fixture) requireNoError(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

// newReplica returns a pod of replicaSet that has been Ready for an hour.
func (f *fixture) newReplica(replicaSet *appsv1.ReplicaSet, name, nodeName string) *corev1.Pod {
	pod := objects.NewPod(replicaSet.Name, "256Mi", objects.WithNodeName(nodeName), objects.WithReadyTime(f.now.Add(-time.Hour)))
	pod.Name = name
	pod.UID = types.UID(name)
	pod.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(replicaSet, appsv1.SchemeGroupVersion.WithKind("ReplicaSet"))}
	return pod
}

// loadCaches replaces the cached pods and reports with copies of the fixture's. The reports have the age 0.
func (f *fixture) loadCaches() {
	pods := []any{f.sibling.DeepCopy()}
	if f.pod != nil {
		pods = append(pods, f.pod.DeepCopy())
	}
	f.requireNoError(f.informers.Core().V1().Pods().Informer().GetStore().Replace(pods, ""))
	var reports []any
	for nodeName := range f.reports {
		reports = append(reports, f.newNodeSwapPressure(nodeName))
	}
	f.requireNoError(f.reconciler.Cache.ReportInformer.GetStore().Replace(reports, ""))
}

func (f *fixture) newNodeSwapPressure(nodeName string) *v1alpha1.NodeSwapPressure {
	return objects.NewNodeSwapPressure(objects.NewNode(nodeName, "16Gi"), f.reports[nodeName], f.now)
}

// replacePod replaces web-0 with the new, Ready pod web-2, and makes node "pressured" Calm. nodeName is "" for a pending pod.
func (f *fixture) replacePod(nodeName string) {
	objects.WithReadyTime(f.now)(f.pod)
	f.pod.Name = "web-2"
	f.pod.UID = "web-2"
	f.pod.Spec.NodeName = nodeName
	f.reports["pressured"] = objects.NewIdleReport()
}

func (f *fixture) deletePod() { f.pod = nil }

func (f *fixture) listStoredEvictions() []v1alpha1.SwapEviction {
	list, err := f.swapClient.SwapEvictions("").List(f.Context(), metav1.ListOptions{})
	f.requireNoError(err)
	return list.Items
}

// drainEventReasons returns the reasons of the events since the last call.
func (f *fixture) drainEventReasons() (reasons []string) {
	for len(f.recorder.Events) > 0 {
		// The recorder's format is "type reason message".
		reasons = append(reasons, strings.Fields(<-f.recorder.Events)[1])
	}
	return reasons
}
