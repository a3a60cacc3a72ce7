package profile

import (
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/informers"
	kubefake "k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"

	"github.com/swapsched/swapsched/internal/cache"
	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
	"github.com/swapsched/swapsched/pkg/client/fake"
	"github.com/swapsched/swapsched/test/framework/objects"
)

// deniedNamespace is the namespace in which the fixture's client fails every creation.
const deniedNamespace = "denied"

// fixture runs a controller in virtual time. Its pods and nodes are put directly into the informers' stores.
type fixture struct {
	*testing.T
	client    *fake.Client
	informers informers.SharedInformerFactory
}

func runWithFixture(t *testing.T, test func(*fixture)) {
	synctest.Test(t, func(t *testing.T) {
		f := &fixture{T: t, client: fake.NewClient(), informers: informers.NewSharedInformerFactory(kubefake.NewClientset(), 0)}
		f.client.PrependReactor("create", "*", func(action clienttesting.Action) (bool, runtime.Object, error) {
			action.(clienttesting.CreateAction).GetObject().(metav1.Object).SetCreationTimestamp(metav1.Now())
			return action.GetNamespace() == deniedNamespace, nil, errors.New("denied by a webhook")
		})
		swapCache, err := cache.New(f.client, objects.NoJobs{}, f.informers, time.Now)
		f.requireNoError(err)
		controller, err := New(Options{Client: f.client, Cache: swapCache, Nodes: f.informers.Core().V1().Nodes().Lister()})
		f.requireNoError(err)
		swapCache.Start(t.Context())
		go controller.Run(t.Context())
		time.Sleep(runInterval / 2)
		test(f)
	})
}

func (f *fixture) requireNoError(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) addPod(name, nodeName string, options ...objects.PodOption) *corev1.Pod {
	pod := objects.NewPod(name, "100Mi", append(options, objects.WithNodeName(nodeName), objects.WithReadyTime(time.Now()))...)
	pod.UID = types.UID(name)
	f.requireNoError(f.informers.Core().V1().Pods().Informer().GetStore().Add(pod))
	return pod
}

// addNode adds a node with 16 GiB of RAM, whose report has a Memory.TotalMiB of 1 PiB.
func (f *fixture) addNode(name string, usages ...v1alpha1.PodUsage) {
	node := objects.NewNode(name, "16Gi")
	f.requireNoError(f.informers.Core().V1().Nodes().Informer().GetStore().Add(node))
	report := objects.WithUsage(objects.NewIdleReport(), usages...)
	report.Memory.TotalMiB = v1alpha1.MaxMebibytes
	_, err := f.client.NodeSwapPressures().Create(f.Context(), objects.NewNodeSwapPressure(node, report, time.Now()), metav1.CreateOptions{})
	f.requireNoError(err)
	synctest.Wait()
}

// expectWorkingSets waits for delay, and compares the working set of each profile by its name.
func (f *fixture) expectWorkingSets(delay time.Duration, expected map[string]v1alpha1.Mebibytes) {
	f.Helper()
	time.Sleep(delay)
	list, err := f.client.WorkloadMemoryProfiles("").List(f.Context(), metav1.ListOptions{})
	f.requireNoError(err)
	actual := map[string]v1alpha1.Mebibytes{}
	for _, profile := range list.Items {
		actual[profile.Name] = profile.Status.Estimate.WorkingSetMiB
	}
	if fmt.Sprint(actual) != fmt.Sprint(expected) {
		f.Errorf("the working sets are %v, expected %v", actual, expected)
	}
}

func withController(kind, name string) objects.PodOption {
	return func(pod *corev1.Pod) {
		pod.OwnerReferences = []metav1.OwnerReference{
			{APIVersion: "example.com/v1", Kind: kind, Name: name, UID: types.UID(name), Controller: new(true)},
		}
	}
}

func newUsage(pod *corev1.Pod, footprintMiB v1alpha1.Mebibytes) v1alpha1.PodUsage {
	return objects.NewPodUsage(pod, objects.NewHotUsage(footprintMiB))
}

func TestController_SelectsAndBoundsWorkloads(t *testing.T) {
	runWithFixture(t, func(f *fixture) {
		f.addNode("a",
			newUsage(f.addPod("bare", "a"), 500),
			newUsage(f.addPod("sandbox", "a", withController("Sandbox", "one")), 500),
			newUsage(f.addPod("clone-0", "a", withController("CloneSet", "web")), 500),
			newUsage(f.addPod("clone-1", "a", withController("CloneSet", "web")), 600),
			newUsage(f.addPod("static-0", "a", withController("Node", "a")), 500),
			newUsage(f.addPod("static-1", "a", withController("Node", "a")), 500),
			newUsage(f.addPod("labelled", "a", withController("Sandbox", "two"), objects.WithProfileLabel("Python_3")), 300),
			newUsage(f.addPod("elsewhere", "b", objects.WithProfileLabel("elsewhere")), 500),
			newUsage(f.addPod("outlier", "a", objects.WithProfileLabel("outlier")), v1alpha1.MaxMebibytes),
			newUsage(f.addPod("limited", "a", objects.WithProfileLabel("limited"), objects.WithMemoryLimit("2Gi")), v1alpha1.MaxMebibytes))
		f.expectWorkingSets(runInterval, map[string]v1alpha1.Mebibytes{
			"cloneset-web": 600, "group-outlier": 16 << 10, "group-limited": 2 << 10, "group-e9d827dda4454f76": 300,
		})
	})
}

func TestController_UnreadyPodDoesNotLowerEstimate(t *testing.T) {
	runWithFixture(t, func(f *fixture) {
		healthy := f.addPod("healthy", "a", objects.WithProfileLabel("db"))
		f.addNode("a", newUsage(healthy, 8000))
		f.expectWorkingSets(runInterval, map[string]v1alpha1.Mebibytes{"group-db": 8000})
		f.requireNoError(f.informers.Core().V1().Pods().Informer().GetStore().Delete(healthy))
		crashing := f.addPod("crashing", "b", objects.WithProfileLabel("db"))
		crashing.Status.Conditions = nil
		f.addNode("b", newUsage(crashing, 20))
		f.expectWorkingSets(time.Hour, map[string]v1alpha1.Mebibytes{"group-db": 8000})
	})
}

func TestController_WritesLargestFirstAtBoundedRate(t *testing.T) {
	runWithFixture(t, func(f *fixture) {
		var usages []v1alpha1.PodUsage
		expected := map[string]v1alpha1.Mebibytes{}
		for size := v1alpha1.Mebibytes(100); size < 160; size++ {
			usages = append(usages, newUsage(f.addPod(fmt.Sprint(size), "a", objects.WithProfileLabel(fmt.Sprint(size))), size))
			if size >= 160-maxWritesPerRun/maxWritesPerUpdate {
				expected[fmt.Sprint("group-", size)] = size
			}
		}
		f.addNode("a", usages...)
		f.expectWorkingSets(runInterval, expected)
		for _, usage := range usages {
			expected[fmt.Sprint("group-", usage.FootprintMiB)] = usage.FootprintMiB
		}
		f.expectWorkingSets(5*runInterval, expected)
	})
}

func TestController_FailingWriteDoesNotStarveOthers(t *testing.T) {
	runWithFixture(t, func(f *fixture) {
		usages := []v1alpha1.PodUsage{newUsage(f.addPod("small", "a", objects.WithProfileLabel("small")), 100)}
		for i := range 2 * maxWritesPerRun {
			name := fmt.Sprint(i)
			usages = append(usages, newUsage(f.addPod(name, "a", objects.WithProfileLabel(name), objects.WithNamespace(deniedNamespace)), 1000))
		}
		f.addNode("a", usages...)
		f.expectWorkingSets(3*runInterval, map[string]v1alpha1.Mebibytes{"group-small": 100})
	})
}

func TestController_UnusedGroupExpiresAndOwnedProfileStays(t *testing.T) {
	runWithFixture(t, func(f *fixture) {
		f.addNode("a",
			newUsage(f.addPod("sandbox", "a", objects.WithProfileLabel("sandbox")), 100),
			newUsage(f.addPod("db-0", "a", withController("StatefulSet", "db")), 200))
		f.expectWorkingSets(runInterval, map[string]v1alpha1.Mebibytes{"group-sandbox": 100, "statefulset-db": 200})
		f.requireNoError(f.informers.Core().V1().Pods().Informer().GetStore().Replace(nil, ""))
		// The expiry of unusedRetention is simulated, since one run per second of that period would be slow.
		profiles := f.client.WorkloadMemoryProfiles(metav1.NamespaceDefault)
		for _, name := range []string{"group-sandbox", "statefulset-db"} {
			profile, err := profiles.Get(f.Context(), name, metav1.GetOptions{})
			f.requireNoError(err)
			profile.Status.MeasuredTime = new(metav1.NewTime(time.Now().Add(10*time.Minute - unusedRetention)))
			_, err = profiles.UpdateStatus(f.Context(), profile, metav1.UpdateOptions{})
			f.requireNoError(err)
		}
		f.expectWorkingSets(9*time.Minute, map[string]v1alpha1.Mebibytes{"group-sandbox": 100, "statefulset-db": 200})
		f.expectWorkingSets(5*time.Minute, map[string]v1alpha1.Mebibytes{"statefulset-db": 200})
	})
}
