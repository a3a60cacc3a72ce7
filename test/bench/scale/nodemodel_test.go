package scale

import (
	"math/rand/v2"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
	"github.com/swapsched/swapsched/test/framework/objects"
)

const nodeTotalMiB = 16 << 10

// nodeModel simulates the free RAM of a node. About once per minute a pod with a mean size of 256 MiB
// starts or exits, and each sample has random noise of up to 1% of nodeTotalMiB.
type nodeModel struct {
	index   int
	rng     *rand.Rand
	freeMiB atomic.Int64
	// usage is nil until the node has pods.
	usage atomic.Pointer[v1alpha1.NodeUsage]
}

func newNodeModel(index int) *nodeModel {
	n := &nodeModel{index: index, rng: rand.New(rand.NewPCG(uint64(index), 0))}
	if !isPressuredNode(index) {
		n.freeMiB.Store(n.rng.Int64N(nodeTotalMiB * 3 / 4))
	}
	return n
}

// getUtilization returns the fraction of RAM in use, from 0 to 1.
func (n *nodeModel) getUtilization() float64 { return 1 - float64(n.freeMiB.Load())/nodeTotalMiB }

// generateReport returns a Pressured report if the node is Pressured or forcePressured is true.
// Otherwise it advances the model by one second, and returns a Calm report.
func (n *nodeModel) generateReport(forcePressured bool) v1alpha1.Report {
	report := n.generateState(forcePressured)
	report.Usage = n.usage.Load()
	return report
}

func (n *nodeModel) generateState(forcePressured bool) v1alpha1.Report {
	if isPressuredNode(n.index) || forcePressured {
		victim := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{UID: formatPodUID(n.index)}}
		return objects.NewPressuredReport(900, 30, objects.NewPodReport(victim, v1alpha1.Thrashing))
	}
	if n.rng.IntN(60) == 0 {
		podMiB := int64(256 * n.rng.ExpFloat64())
		sign := 2*n.rng.Int64N(2) - 1
		n.freeMiB.Store(min(nodeTotalMiB*3/4, max(0, n.freeMiB.Load()+sign*podMiB)))
	}
	freeMiB := n.freeMiB.Load() + n.rng.Int64N(nodeTotalMiB/100)
	swapUsedMiB := n.index * 91 % 9000
	return objects.NewCalmReport(v1alpha1.Mebibytes(freeMiB), v1alpha1.Mebibytes(swapUsedMiB))
}
