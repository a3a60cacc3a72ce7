package scale

import (
	"fmt"
	"log"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
	"github.com/swapsched/swapsched/test/framework"
	"github.com/swapsched/swapsched/test/framework/controlplane"
	"github.com/swapsched/swapsched/test/framework/objects"
	"github.com/swapsched/swapsched/test/peers"
)

const (
	// podsPerNode gives the largest cluster 150,000 pods, the maximum that Kubernetes supports.
	podsPerNode = 30
	// One of every pressuredNodeStride nodes is Pressured.
	pressuredNodeStride = 20
	// existingPodsNamespace is the namespace of the pods that addExistingPods creates.
	existingPodsNamespace = "filled"
)

// cluster is a control plane without kube-controller-manager and kube-scheduler, which would compete with the contenders for CPU.
type cluster struct {
	framework.Framework
	controlPlane *controlplane.ControlPlane
	etcd         *clientv3.Client
	measurements measurements

	nodeCount  int
	fakeAgents *fakeAgents
	peerRunner *peers.Runner
	// schedulerURL is the HTTPS endpoint of the running contender.
	schedulerURL string
}

func newCluster(b *testing.B, m measurements) *cluster {
	options := controlplane.Options{Dir: b.TempDir(), APIServerFlags: []string{"--disable-admission-plugins=TaintNodesByCondition"}}
	controlPlane, err := controlplane.Start(b.Context(), options)
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(controlPlane.Stop)
	b.ReportMetric(0, "ns/op")
	c := &cluster{
		Framework:    framework.Framework{TB: b, Admin: controlPlane.Admin, Timeout: 3 * time.Minute},
		controlPlane: controlPlane,
		measurements: m,
	}
	c.CreateNamespace(existingPodsNamespace)
	controlPlane.ControllerManager.Kill()
	controlPlane.KubeScheduler.Kill()
	c.etcd, err = clientv3.NewFromURL(controlPlane.EtcdURL)
	c.Must(err)
	c.Must(controlPlane.InstallManifests(b.Context()))
	b.Cleanup(func() { c.etcd.Close() })
	return c
}

func formatNodeName(nodeIndex int) string { return fmt.Sprint("node-", nodeIndex) }

func isPressuredNode(nodeIndex int) bool {
	return nodeIndex%pressuredNodeStride == pressuredNodeStride-1
}

// addNodes creates count nodes with fake agents, and the two probe nodes.
func (c *cluster) addNodes(count int) {
	log.Printf("adding %d nodes", count)
	c.nodeCount = count
	c.RunInParallel(count, func(i int) error {
		_, err := c.controlPlane.Kube.CoreV1().Nodes().Create(c.Context(), objects.NewNode(formatNodeName(i), "16Gi"), metav1.CreateOptions{})
		return err
	})
	c.addProbeNodes()
	c.startFakeAgents()
}

// formatPodUID returns the UID of a pod of addExistingPods. A Pressured node reports the pod with its own index as Thrashing.
func formatPodUID(podIndex int) types.UID {
	return types.UID(fmt.Sprintf("00000000-0000-4000-8000-%012d", podIndex))
}

// addExistingPods creates podsPerNode Running pods on each node, which request about 75% of its RAM.
// One pod on each Pressured node is evictable, so that the descheduler has candidates.
func (c *cluster) addExistingPods() {
	log.Printf("adding %d pods to the nodes", c.nodeCount*podsPerNode)
	victimOwners := map[int]*appsv1.ReplicaSet{}
	for nodeIndex := range c.nodeCount {
		if isPressuredNode(nodeIndex) {
			pod := objects.NewPod(formatNodeName(nodeIndex), "400Mi", objects.WithNamespace(existingPodsNamespace))
			victimOwners[nodeIndex] = objects.NewReplicaSet(pod, 1)
			c.Create(victimOwners[nodeIndex])
		}
	}
	workloads := c.addProfiledWorkloads()
	setReady := objects.WithReadyTime(time.Now().Add(-time.Hour))
	templatePod := objects.NewPod("resident", "400Mi", objects.WithNamespace(existingPodsNamespace), objects.WithCPURequest("100m"))
	c.putPods(templatePod, c.nodeCount*podsPerNode, func(i int, pod *corev1.Pod) {
		setReady(pod)
		pod.Spec.NodeName = formatNodeName(i % c.nodeCount)
		pod.UID = formatPodUID(i)
		pod.OwnerReferences = []metav1.OwnerReference{workloads[i/podsPerWorkload]}
		if owner := victimOwners[i]; owner != nil {
			pod.Labels = owner.Spec.Template.Labels
			pod.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(owner, appsv1.SchemeGroupVersion.WithKind("ReplicaSet"))}
			objects.WithAnnotation(v1alpha1.EvictAnnotation, "true")(pod)
		}
	})
	c.waitForWatchCache()
	c.publishUsage()
}
