package placement

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/informers"
	kubefake "k8s.io/client-go/kubernetes/fake"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	schedulerconfig "k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/apis/config/latest"
	schedulercache "k8s.io/kubernetes/pkg/scheduler/backend/cache"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"
	frameworkruntime "k8s.io/kubernetes/pkg/scheduler/framework/runtime"
	"k8s.io/kubernetes/pkg/scheduler/metrics"

	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
)

// cluster holds the nodes, and the scheduler's framework and caches. Objects are added directly to the informers' indexers.
type cluster struct {
	t           *testing.T
	rng         *rand.Rand
	nodes       []*nodeModel
	nodesByName map[string]*nodeModel
	podCount    int

	informers informers.SharedInformerFactory
	cache     schedulercache.Cache
	snapshot  *schedulercache.Snapshot
	framework framework.Framework
	observe   func(at time.Duration)
}

func checkError(t *testing.T, err error) {
	if err != nil {
		t.Helper()
		t.Fatal(err)
	}
}

func newMemoryList(mebibytes float64) corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceMemory: *resource.NewQuantity(int64(mebibytes)*v1alpha1.MiB, resource.BinarySI)}
}

func newCluster(t *testing.T, s *scenario, configure contender) *cluster {
	metrics.Register()
	kube := kubefake.NewClientset()
	c := &cluster{
		t:           t,
		rng:         rand.New(rand.NewPCG(s.seed, 1)),
		nodesByName: map[string]*nodeModel{},
		informers:   informers.NewSharedInformerFactory(kube, 0),
		cache:       schedulercache.New(t.Context(), nil, false, false),
		snapshot:    schedulercache.NewEmptySnapshot(),
	}
	for i := range s.nodeCount {
		c.addNode(fmt.Sprintf("node-%d", i))
	}
	defaults, err := latest.Default()
	checkError(t, err)
	profile := &defaults.Profiles[0]
	profile.Plugins.MultiPoint.Enabled = slices.DeleteFunc(profile.Plugins.MultiPoint.Enabled, isUnusedPlugin)
	registry := plugins.NewInTreeRegistry()
	c.observe = configure(t, c, registry, profile.Plugins)
	// Cancel the framework's goroutine, which only flushes metrics. It would run in each virtual second, and dominate the run time.
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	c.framework, err = frameworkruntime.NewFramework(ctx, registry, profile,
		frameworkruntime.WithParallelism(1),
		frameworkruntime.WithClientSet(kube),
		frameworkruntime.WithInformerFactory(c.informers),
		frameworkruntime.WithSnapshotSharedLister(c.snapshot))
	checkError(t, err)
	return c
}

// isUnusedPlugin reports whether a plugin has no effect on pods that have only a memory request.
func isUnusedPlugin(plugin schedulerconfig.Plugin) bool {
	used := []string{
		names.PrioritySort, names.NodeResourcesFit, names.NodeResourcesBalancedAllocation, names.PodTopologySpread, names.DefaultBinder,
	}
	return !slices.Contains(used, plugin.Name)
}

func (c *cluster) addNode(name string) {
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, UID: types.UID(name), Labels: map[string]string{corev1.LabelHostname: name}},
		Status:     corev1.NodeStatus{Capacity: newMemoryList(nodeRAMMiB), Allocatable: newMemoryList(capacityMiB)},
	}
	node.Status.Allocatable[corev1.ResourcePods] = resource.MustParse("110")
	c.cache.AddNode(klog.Background(), node)
	checkError(c.t, c.informers.Core().V1().Nodes().Informer().GetIndexer().Add(node))
	c.nodesByName[name] = &nodeModel{object: node}
	c.nodes = append(c.nodes, c.nodesByName[name])
}

// newPod returns a Pending pod of w at revision, and adds its ReplicaSet to c.informers.
func (c *cluster) newPod(w *workloadModel, revision int) *podModel {
	newOwner := func(kind, name string) []metav1.OwnerReference {
		return []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: kind, Name: name, UID: types.UID(name), Controller: new(true)}}
	}
	setName := fmt.Sprintf("%s-%d", w.name, revision)
	labels := map[string]string{appsv1.DefaultDeploymentUniqueLabelKey: setName}
	checkError(c.t, c.informers.Apps().V1().ReplicaSets().Informer().GetIndexer().Add(&appsv1.ReplicaSet{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: "default", Name: setName, UID: types.UID(setName), OwnerReferences: newOwner("Deployment", w.name),
		},
		Spec: appsv1.ReplicaSetSpec{Selector: metav1.SetAsLabelSelector(labels)},
	}))
	c.podCount++
	name := fmt.Sprintf("%s-%d", setName, c.podCount)
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: "default", Name: name, UID: types.UID(name), Labels: labels,
			CreationTimestamp: metav1.Now(), OwnerReferences: newOwner("ReplicaSet", setName),
		},
		Spec:   corev1.PodSpec{Containers: []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: newMemoryList(w.requestMiB)}}}},
		Status: corev1.PodStatus{QOSClass: corev1.PodQOSBurstable},
	}
	return &podModel{object: pod, workload: w, revision: revision, sizeFactor: 1 + podSizeSpread*(2*c.rng.Float64()-1)}
}

// selectNode runs one scheduling cycle for pod over c.nodes, and returns the node with the highest score, or nil if none is feasible.
func (c *cluster) selectNode(pod *corev1.Pod) *nodeModel {
	ctx := c.t.Context()
	checkError(c.t, c.cache.UpdateSnapshot(klog.Background(), c.snapshot))
	state := framework.NewCycleState()
	_, status, _ := c.framework.RunPreFilterPlugins(ctx, state, pod)
	checkError(c.t, status.AsError())
	var feasible []fwk.NodeInfo
	for _, node := range c.nodes {
		info, err := c.snapshot.Get(node.object.Name)
		checkError(c.t, err)
		if c.framework.RunFilterPlugins(ctx, state, pod, info).IsSuccess() {
			feasible = append(feasible, info)
		}
	}
	if len(feasible) == 0 {
		return nil
	}
	checkError(c.t, c.framework.RunPreScorePlugins(ctx, state, pod, feasible).AsError())
	scores, status := c.framework.RunScorePlugins(ctx, state, pod, feasible)
	checkError(c.t, status.AsError())
	c.rng.Shuffle(len(scores), func(i, j int) { scores[i], scores[j] = scores[j], scores[i] })
	best := slices.MaxFunc(scores, func(a, b fwk.NodePluginScores) int { return int(a.TotalScore - b.TotalScore) })
	return c.nodesByName[best.Name]
}

// schedulePod binds pod to the result of selectNode, and makes it Running and Ready with
// startedAt=at. pod.node remains nil if no node is feasible.
func (c *cluster) schedulePod(pod *podModel, at time.Duration) {
	pod.node = c.selectNode(pod.object)
	if pod.node == nil {
		return
	}
	pod.startedAt = at
	pod.node.pods = append(pod.node.pods, pod)
	pod.object.Spec.NodeName = pod.node.object.Name
	pod.object.Status.Phase = corev1.PodRunning
	pod.object.Status.StartTime = new(metav1.Now())
	pod.object.Status.Conditions = []corev1.PodCondition{
		{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: metav1.Now()},
	}
	checkError(c.t, c.cache.AddPod(klog.Background(), pod.object))
	checkError(c.t, c.informers.Core().V1().Pods().Informer().GetIndexer().Add(pod.object))
}

func (c *cluster) deletePod(pod *podModel) {
	if pod.node == nil {
		return
	}
	pod.node.pods = slices.DeleteFunc(pod.node.pods, func(other *podModel) bool { return other == pod })
	checkError(c.t, c.cache.RemovePod(klog.Background(), pod.object))
	checkError(c.t, c.informers.Core().V1().Pods().Informer().GetIndexer().Delete(pod.object))
}
