package cache

import (
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/informers"
	kubefake "k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"

	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
	swapfake "github.com/swapsched/swapsched/pkg/client/fake"
	"github.com/swapsched/swapsched/test/framework/objects"
)

// maxRelistDelay exceeds the maximum back-off of a reflector.
const maxRelistDelay = 2 * time.Minute

// fixture is a Cache with fake clients. It runs in a synctest bubble, and each
// method that writes an object returns once the informers and handlers are idle.
type fixture struct {
	*testing.T
	cache      *Cache
	kubeClient *kubefake.Clientset
	swapClient *swapfake.Client
	informers  informers.SharedInformerFactory

	mu           sync.Mutex
	handlerCalls []string
}

// runWithFixture calls test with a fixture whose informers are not started.
func runWithFixture(t *testing.T, test func(*fixture)) {
	synctest.Test(t, func(t *testing.T) {
		f := &fixture{T: t, kubeClient: kubefake.NewClientset(), swapClient: swapfake.NewClient()}
		f.informers = informers.NewSharedInformerFactory(f.kubeClient, 0)
		var err error
		f.cache, err = New(f.swapClient, objects.NoJobs{}, f.informers, time.Now)
		f.requireNoError(err)
		test(f)
	})
}

func (f *fixture) requireNoError(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) startInformers() {
	f.cache.Start(f.Context())
	f.informers.Start(f.Context().Done())
	synctest.Wait()
}

// completeWrite takes the results of a client's write, and waits until the informers and handlers are idle.
func (f *fixture) completeWrite(_ any, err error) {
	f.Helper()
	f.requireNoError(err)
	synctest.Wait()
}

func (f *fixture) createReport(report *v1alpha1.NodeSwapPressure) {
	f.completeWrite(f.swapClient.NodeSwapPressures().Create(f.Context(), report, metav1.CreateOptions{}))
}

func (f *fixture) updateReport(report *v1alpha1.NodeSwapPressure) {
	f.completeWrite(f.swapClient.NodeSwapPressures().Update(f.Context(), report, metav1.UpdateOptions{}))
}

func (f *fixture) deleteReport(name string) {
	f.completeWrite(nil, f.swapClient.NodeSwapPressures().Delete(f.Context(), name, metav1.DeleteOptions{}))
}

func (f *fixture) createEviction(eviction *v1alpha1.SwapEviction) {
	f.completeWrite(f.swapClient.SwapEvictions(eviction.Namespace).Create(f.Context(), eviction, metav1.CreateOptions{}))
}

func (f *fixture) updateEviction(eviction *v1alpha1.SwapEviction) {
	f.completeWrite(f.swapClient.SwapEvictions(eviction.Namespace).Update(f.Context(), eviction, metav1.UpdateOptions{}))
}

func (f *fixture) deleteEviction(name string) {
	f.completeWrite(nil, f.swapClient.SwapEvictions(metav1.NamespaceDefault).Delete(f.Context(), name, metav1.DeleteOptions{}))
}

func (f *fixture) createPod(pod *corev1.Pod) { f.completeWrite(nil, f.kubeClient.Tracker().Add(pod)) }

func (f *fixture) updatePod(pod *corev1.Pod) {
	f.completeWrite(f.kubeClient.CoreV1().Pods(pod.Namespace).Update(f.Context(), pod, metav1.UpdateOptions{}))
}

func (f *fixture) deletePod(pod *corev1.Pod) {
	f.completeWrite(nil, f.kubeClient.CoreV1().Pods(pod.Namespace).Delete(f.Context(), pod.Name, metav1.DeleteOptions{}))
}

// dropWatchEvents must be called before startInformers. The resource's changes then reach the cache only with a call of relist.
func (f *fixture) dropWatchEvents(resource string) (relist func()) {
	watchers := make(chan *watch.RaceFreeFakeWatcher, 1)
	f.swapClient.PrependWatchReactor(resource, func(clienttesting.Action) (bool, watch.Interface, error) {
		watcher := watch.NewRaceFreeFake()
		watchers <- watcher
		return true, watcher, nil
	})
	return func() {
		(<-watchers).Error(&apierrors.NewResourceExpired("the resourceVersion is too old").ErrStatus)
		time.Sleep(maxRelistDelay)
		synctest.Wait()
	}
}

func (f *fixture) recordHandlerCall(call string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.handlerCalls = append(f.handlerCalls, call)
}

// expectHandlerCalls compares the calls since it was last called.
func (f *fixture) expectHandlerCalls(expected ...string) {
	f.Helper()
	f.mu.Lock()
	defer f.mu.Unlock()
	if diff := cmp.Diff(expected, f.handlerCalls); diff != "" {
		f.Errorf("handler calls (-expected +actual):\n%s", diff)
	}
	f.handlerCalls = nil
}

// expectNames compares the names of actual in any order.
func expectNames[T metav1.Object](f *fixture, description string, actual []T, expected ...string) {
	f.Helper()
	var names []string
	for _, object := range actual {
		names = append(names, object.GetName())
	}
	if diff := cmp.Diff(expected, names, cmpopts.SortSlices(func(a, b string) bool { return a < b })); diff != "" {
		f.Errorf("%s (-expected +actual):\n%s", description, diff)
	}
}

// newReport returns a NodeSwapPressure of node "node" that was written now.
func newReport(uid types.UID, status v1alpha1.Report) *v1alpha1.NodeSwapPressure {
	report := objects.NewNodeSwapPressure(objects.NewNode("node", "16Gi"), status, time.Now())
	report.UID = uid
	return report
}

// newEviction returns a SwapEviction whose UID is name.
func newEviction(name string, controller types.UID, status v1alpha1.SwapEvictionStatus) *v1alpha1.SwapEviction {
	return &v1alpha1.SwapEviction{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: name, UID: types.UID(name)},
		Spec:       v1alpha1.SwapEvictionSpec{Controller: v1alpha1.Reference{UID: controller}},
		Status:     status,
	}
}
