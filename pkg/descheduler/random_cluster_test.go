package descheduler

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/swapsched/swapsched/pkg/apis/config"
	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
	"github.com/swapsched/swapsched/test/framework/objects"
)

// randomCluster records the properties of the objects that it generates, so that its checks share no code with the planner.
type randomCluster struct {
	*fixture
	rng *rand.Rand
	// protections holds, by a pod's UID, why that pod must not be evicted.
	protections map[types.UID]string
	// staleNodes holds the nodes whose report cannot justify an eviction.
	staleNodes map[string]bool
	// destinationFreeMiB holds the free RAM of each schedulable node with a valid Calm report.
	destinationFreeMiB map[string]v1alpha1.Mebibytes
	// triggers holds the pods that their own node reports as Thrashing.
	triggers map[types.UID]bool
}

// newRandomCluster resets f, and adds the objects for seed to it.
func newRandomCluster(t *testing.T, f *fixture, seed uint64) *randomCluster {
	f.reset(t)
	c := &randomCluster{
		fixture:            f,
		rng:                rand.New(rand.NewPCG(seed, 0)),
		protections:        map[types.UID]string{},
		staleNodes:         map[string]bool{},
		destinationFreeMiB: map[string]v1alpha1.Mebibytes{},
		triggers:           map[types.UID]bool{},
	}
	c.addNamespace("other")
	scopes := []config.NeighborScope{config.SameNamespace, config.SameNamespace, config.AnyNamespace, config.NoNeighbors}
	c.Config.Neighbors = scopes[c.rng.IntN(len(scopes))]
	c.Config.Budgets.Node = 1 + c.rng.Int64N(3)
	c.Config.Budgets.Owner = 1 + c.rng.Int64N(3)
	c.Config.Budgets.Cluster = 1 + c.rng.Int64N(12)
	c.Config.Budgets.InFlight = 1 + c.rng.Int64N(6)
	c.Config.BreakerPercent = 40 + c.rng.Int64N(61)
	for i := range 2 + c.rng.IntN(11) {
		c.generateNode(fmt.Sprint("node-", i))
	}
	deploymentCount := 2 + c.rng.IntN(12)
	for i := range deploymentCount {
		c.generateDeployment(fmt.Sprint("app-", i))
	}
	for range c.rng.IntN(7) {
		c.generateEviction(deploymentCount)
	}
	return c
}

// drawOneIn returns true with the probability 1/n.
func (c *randomCluster) drawOneIn(n int) bool { return c.rng.IntN(n) == 0 }

func (c *randomCluster) drawDuration(maximum time.Duration) time.Duration {
	return time.Duration(c.rng.Int64N(int64(maximum)))
}

func (c *randomCluster) drawNodeName() string { return c.nodes[c.rng.IntN(len(c.nodes))].Name }

func (c *randomCluster) generateEviction(deploymentCount int) {
	outcomes := []v1alpha1.Outcome{
		inFlight, v1alpha1.Relieved, v1alpha1.PartiallyRelieved, v1alpha1.NotRelieved,
		v1alpha1.LandedOnPressuredNode, v1alpha1.ReplacementPending, v1alpha1.Inconclusive, v1alpha1.Failed,
	}
	maxAges := []time.Duration{time.Minute, 20 * time.Minute, 3 * time.Hour}
	age := c.drawDuration(maxAges[c.rng.IntN(len(maxAges))])
	eviction := c.addEviction(fmt.Sprint("app-", c.rng.IntN(deploymentCount)), c.drawNodeName(), age, outcomes[c.rng.IntN(len(outcomes))])
	eviction.Spec.Destination = c.drawNodeName()
	eviction.Spec.Before.Pod.ResidentMiB = v1alpha1.Mebibytes(c.rng.IntN(3000))
}

func (c *randomCluster) generateNode(name string) {
	report := objects.NewCalmReport(v1alpha1.Mebibytes(c.rng.IntN(8000)), 0)
	if c.rng.IntN(5) < 2 {
		report = objects.NewPressuredReport(900, 30)
	}
	node := c.addNode(name, report, objects.WithNodeLabel("pool", fmt.Sprint(c.rng.IntN(2))))
	c.setReportAge(name, c.drawDuration(20*time.Second))
	isDestination := false
	c.staleNodes[name] = true
	switch c.rng.IntN(24) {
	case 0:
		c.setReportAge(name, 601*time.Second+c.drawDuration(time.Hour))
	case 1:
		c.reports[name].Status.AgentPod = "deleted/pod"
	case 2:
		c.reports[name].Status.State = v1alpha1.Unknown
	case 3:
		node.UID = "recreated"
	case 4:
		node.Spec.Taints = []corev1.Taint{{Key: "dedicated", Effect: corev1.TaintEffectNoSchedule}}
		c.staleNodes[name] = false
	case 5:
		// The report is valid, but too old to justify an eviction.
		c.setReportAge(name, 26*time.Second+c.drawDuration(15*time.Second))
		isDestination = true
	default:
		c.staleNodes[name] = false
		isDestination = true
	}
	if isDestination && report.State == v1alpha1.Calm {
		c.destinationFreeMiB[name] = report.Memory.FreeMiB
	}
}

var podProtections = []struct {
	name  string
	apply objects.PodOption
}{
	{name: "other scheduler", apply: objects.WithDefaultScheduler},
	{name: "opt-out", apply: objects.WithAnnotation(v1alpha1.EvictAnnotation, "false")},
	{name: "annotation is not a boolean", apply: objects.WithAnnotation("karpenter.sh/do-not-disrupt", "yes")},
	{name: "autoscaler opt-out", apply: objects.WithAnnotation("cluster-autoscaler.kubernetes.io/safe-to-evict", "false")},
	{name: "hostPath", apply: objects.WithVolume(corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{}})},
	{name: "resource claim", apply: func(pod *corev1.Pod) { pod.Spec.ResourceClaims = []corev1.PodResourceClaim{{}} }},
	{name: "critical priority", apply: func(pod *corev1.Pod) { pod.Spec.Priority = new(int32(2_000_001_000)) }},
	{name: "minPodAge", apply: objects.WithReadyTime(time.Now().Add(24 * time.Hour))},
	{name: "terminating", apply: func(pod *corev1.Pod) { pod.DeletionTimestamp = &metav1.Time{} }},
	{name: "DaemonSet", apply: func(pod *corev1.Pod) { pod.OwnerReferences = newControllerReferences("apps/v1", "DaemonSet", "agent") }},
}

func (c *randomCluster) recordProtection(name string, pods ...*corev1.Pod) {
	for _, pod := range pods {
		c.protections[pod.UID] = name
	}
}

func (c *randomCluster) generateDeployment(name string) {
	template := objects.NewPod(name, fmt.Sprint(1+c.rng.IntN(3), "Gi"))
	hasOptedIn := c.drawOneIn(4)
	if hasOptedIn {
		objects.WithAnnotation(v1alpha1.EvictAnnotation, "true")(template)
	}
	if c.drawOneIn(3) {
		template.Spec.NodeSelector = map[string]string{"pool": fmt.Sprint(c.rng.IntN(2))}
	}
	withPriority(c.rng.Int32N(4) / 3)(template)
	if c.drawOneIn(4) {
		template.Namespace = "other"
	}
	if c.drawOneIn(10) {
		objects.WithGuaranteedQOS(template)
	}
	nodeNames := make([]string, 1+c.rng.IntN(4))
	for i := range nodeNames {
		nodeNames[i] = c.drawNodeName()
	}
	_, pods := c.addDeployment(template, nodeNames...)
	for _, pod := range pods {
		c.generateProtection(pod)
		c.generatePodReport(pod)
	}
	variant := c.rng.IntN(12)
	switch {
	case len(pods) == 1 && !hasOptedIn:
		c.recordProtection("single replica", pods...)
	case variant == 0:
		c.addReplicaSet(name+"-new", template, 1)
		c.recordProtection("rollout", pods...)
	case variant == 1:
		c.addPDB(name, template, 0)
		c.recordProtection("PodDisruptionBudget", pods...)
	case variant == 2:
		pods[0].Status.Conditions = nil
		c.recordProtection("unready sibling", pods[1:]...)
	}
}

func (c *randomCluster) generateProtection(pod *corev1.Pod) {
	if c.drawOneIn(6) {
		protection := podProtections[c.rng.IntN(len(podProtections))]
		protection.apply(pod)
		c.recordProtection(protection.name, pod)
	}
}

func (c *randomCluster) generatePodReport(pod *corev1.Pod) {
	if c.reports[pod.Spec.NodeName].Status.State == v1alpha1.Calm && !c.drawOneIn(10) {
		return
	}
	if c.reports[pod.Spec.NodeName].Status.State == v1alpha1.Pressured && c.drawOneIn(2) {
		if !c.drawOneIn(5) {
			footprintMiB := v1alpha1.Mebibytes(2000 + c.rng.IntN(4000))
			c.reportUsage(pod, objects.NewColdUsage(footprintMiB, footprintMiB*v1alpha1.Mebibytes(5+c.rng.IntN(6))/10))
		}
		return
	}
	podReport := c.reportThrashing(pod)
	podReport.ResidentMiB = v1alpha1.Mebibytes(c.rng.IntN(3000))
	switch c.rng.IntN(25) {
	case 0:
		podReport.Verdict = v1alpha1.Refaulting
		c.recordProtection("verdict Refaulting", pod)
	case 1:
		podReport.Verdict = v1alpha1.LimitBound
		c.recordProtection("verdict LimitBound", pod)
	case 2:
		pod.Spec.NodeName = c.drawNodeName()
		if c.reports[pod.Spec.NodeName].Status.FindPod(pod.UID) == nil {
			c.recordProtection("reported by another node", pod)
		}
	}
	ownReport := c.reports[pod.Spec.NodeName].Status.FindPod(pod.UID)
	c.triggers[pod.UID] = ownReport != nil && ownReport.Verdict == v1alpha1.Thrashing && pod.DeletionTimestamp == nil
}
