package swapscore

import (
	"sync"
	"testing"
	"testing/synctest"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
	"github.com/swapsched/swapsched/test/framework/objects"
)

func TestScore_NewReportInvalidatesCache(t *testing.T) {
	f := newFixture(t, "")
	reported := f.addNode("reported", objects.NewIdleReport())
	unreported := f.addNode("unreported", v1alpha1.Report{})
	f.expectRankScores(smallPod, map[string]int64{"reported": 100, "unreported": 100})
	f.setReport(reported, objects.NewPressuredReport(900, 100))
	f.setReport(unreported, objects.NewPressuredReport(900, 100))
	f.expectRankScores(smallPod, map[string]int64{"reported": 0, "unreported": 0})
}

// interceptedNode calls onGetPods while the plugin builds the node's cache entry.
type interceptedNode struct {
	*framework.NodeInfo
	onGetPods func()
}

func (n interceptedNode) GetPods() []fwk.PodInfo {
	n.onGetPods()
	return n.NodeInfo.GetPods()
}

func TestScore_ReportChangesWhileEntryIsBuilt(t *testing.T) {
	f := newFixture(t, "")
	node := f.addNode("node", objects.NewIdleReport())
	reportPressured := sync.OnceFunc(func() { f.setReport(node, objects.NewPressuredReport(900, 100)) })
	f.nodes[0] = interceptedNode{NodeInfo: node, onGetPods: reportPressured}
	f.expectRankScores(smallPod, map[string]int64{"node": 100})
	f.expectRankScores(smallPod, map[string]int64{"node": 0})
}

func TestScore_InformerEventsInvalidateCache(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, "")
		node := f.addNode("node", v1alpha1.Report{}).Node()
		f.cache.Start(t.Context())
		synctest.Wait()
		f.expectRankScores(smallPod, noScores)

		reports := f.swapClient.NodeSwapPressures()
		_, err := reports.Create(t.Context(), objects.NewNodeSwapPressure(node, objects.NewIdleReport(), f.now), metav1.CreateOptions{})
		f.requireNoError(err)
		synctest.Wait()
		f.expectRankScores(smallPod, map[string]int64{"node": 100})

		pressured := objects.NewNodeSwapPressure(node, objects.NewPressuredReport(900, 100), f.now)
		_, err = reports.Update(t.Context(), pressured, metav1.UpdateOptions{})
		f.requireNoError(err)
		synctest.Wait()
		f.expectRankScores(smallPod, map[string]int64{"node": 0})
	})
}
