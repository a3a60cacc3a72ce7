package integration

import (
	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/swapsched/swapsched/test/framework"
	"github.com/swapsched/swapsched/test/framework/objects"
)

// podsPerNode maps a node name to a pod count.
type podsPerNode = map[string]int

// expectScheduled creates as many copies of pod as expected sums to, compares their nodes with expected, and deletes them.
func (c *cluster) expectScheduled(pod *corev1.Pod, expected podsPerNode) {
	c.Helper()
	podCount := 0
	for _, count := range expected {
		podCount += count
	}
	actual := c.SchedulePodCopies(pod, podCount)
	if diff := cmp.Diff(expected, actual); diff != "" {
		c.Errorf("copies of pod %s per node (-expected +actual):\n%s", pod.Name, diff)
	}
	c.DeleteAppPods(pod)
}

// waitForPreferredNode creates probe pods until one is scheduled to nodeName. The scheduler watches
// reports and pods separately, so it may schedule the first probes before it receives the latest report.
func (c *cluster) waitForPreferredNode(nodeName string, options ...objects.PodOption) {
	c.Helper()
	probe := objects.NewPod("probe", "1Mi", options...)
	c.WaitUntil("a probe pod to be scheduled to "+nodeName, func() error {
		defer c.DeleteAppPods(probe)
		actual := c.SchedulePodCopies(probe, 1)
		return framework.ErrorUnless(actual[nodeName] == 1, "pods per node are %v", actual)
	})
}

// withPoolLabel adds a node to a pool. Pools isolate the subtests that share a cluster.
func withPoolLabel(poolName string) func(*corev1.Node) {
	return objects.WithNodeLabel("pool", poolName)
}

// withPoolSelector restricts a pod to the nodes that have withPoolLabel(poolName).
func withPoolSelector(poolName string) objects.PodOption {
	return func(pod *corev1.Pod) { pod.Spec.NodeSelector = map[string]string{"pool": poolName} }
}

// withTaint replaces a node's taints with one taint.
func withTaint(key string, effect corev1.TaintEffect) func(*corev1.Node) {
	return func(node *corev1.Node) { node.Spec.Taints = []corev1.Taint{{Key: key, Effect: effect}} }
}

// createVolume creates a StorageClass, a PersistentVolume with affinity to nodeName, and an unbound claim, all called name.
func (c *cluster) createVolume(namespace, name, nodeName string) {
	c.Helper()
	objectMeta := metav1.ObjectMeta{Name: name}
	capacity := corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}
	accessModes := []corev1.PersistentVolumeAccessMode{corev1.ReadWriteMany}
	nodeTerm := corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{
		{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: []string{nodeName}},
	}}
	c.Create(&storagev1.StorageClass{
		ObjectMeta:        objectMeta,
		Provisioner:       "kubernetes.io/no-provisioner",
		VolumeBindingMode: new(storagev1.VolumeBindingWaitForFirstConsumer),
	})
	c.Create(&corev1.PersistentVolume{
		ObjectMeta: objectMeta,
		Spec: corev1.PersistentVolumeSpec{
			StorageClassName: name,
			Capacity:         capacity,
			AccessModes:      accessModes,
			PersistentVolumeSource: corev1.PersistentVolumeSource{
				CSI: &corev1.CSIPersistentVolumeSource{Driver: "disk.example.com", VolumeHandle: name},
			},
			NodeAffinity: &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{nodeTerm}}},
		},
	})
	c.Create(&corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Spec: corev1.PersistentVolumeClaimSpec{
			StorageClassName: &name,
			AccessModes:      accessModes,
			Resources:        corev1.VolumeResourceRequirements{Requests: capacity},
		},
	})
}

// addCalmAndThrashingNodes creates the node "calm", which SwapScore prefers, and the node "thrashing", which kube-scheduler prefers.
func (c *cluster) addCalmAndThrashingNodes() {
	c.Helper()
	c.addNode("calm", objects.NewIdleReport())
	c.addNode("thrashing", objects.NewPressuredReport(900, 30))
	c.raiseNodeRequests("calm")
}

// withZone sets the zone label of a node, unless zone is empty.
func withZone(zone string) func(*corev1.Node) {
	return func(node *corev1.Node) {
		if zone != "" {
			node.Labels[corev1.LabelTopologyZone] = zone
		}
	}
}
