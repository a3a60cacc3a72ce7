package scale

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/swapsched/swapsched/internal/agent"
	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
	"github.com/swapsched/swapsched/test/framework"
	"github.com/swapsched/swapsched/test/framework/controlplane"
	"github.com/swapsched/swapsched/test/framework/objects"
)

// The two probe nodes have probeNodeKey as a label and a taint, so only the pods of measureReportToBinding are scheduled to them.
const (
	probeNodeKey  = "probe"
	preferredNode = "preferred"
	fallbackNode  = "fallback"
)

func (c *cluster) addProbeNodes() {
	for _, name := range []string{preferredNode, fallbackNode} {
		node := objects.NewNode(name, "16Gi", objects.WithNodeLabel(probeNodeKey, ""))
		node.Spec.Taints = []corev1.Taint{{Key: probeNodeKey, Effect: corev1.TaintEffectNoSchedule}}
		c.Create(node)
	}
}

// measureReportToBinding returns the time from publishing a Pressured report for preferredNode until a pod is bound to fallbackNode.
func (c *cluster) measureReportToBinding(scheduler *controlplane.Process) time.Duration {
	probeCount := 0
	waitForBinding := func(node string) {
		c.WaitUntil("a probe pod to be bound to node "+node, func() error {
			probeCount++
			probe := objects.NewPod(fmt.Sprint("probe-", probeCount), "1Mi")
			probe.Spec.NodeSelector = map[string]string{probeNodeKey: ""}
			probe.Spec.Tolerations = []corev1.Toleration{{Key: probeNodeKey}}
			podCountByNode := c.schedulePods(scheduler, probe, 1)
			return framework.ErrorUnless(podCountByNode[node] == 1, "the pod count by node is %v, expected 1 on %s", podCountByNode, node)
		})
	}
	c.publishReport(fallbackNode, objects.NewCalmReport(10, 20<<10))
	c.publishReport(preferredNode, objects.NewIdleReport())
	waitForBinding(preferredNode)
	startTime := time.Now()
	c.publishReport(preferredNode, objects.NewPressuredReport(900, 30))
	waitForBinding(fallbackNode)
	return time.Since(startTime)
}

func (c *cluster) publishReport(node string, report v1alpha1.Report) {
	publisher, err := agent.NewPublisher(c.controlPlane.Config, node)
	c.Must(err)
	c.Must(publisher.Publish(c.Context(), report))
}
