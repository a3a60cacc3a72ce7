package swapscore

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/swapsched/swapsched/internal/scoring"
	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
	"github.com/swapsched/swapsched/test/framework/objects"
)

func TestTieBreak_Terms(t *testing.T) {
	f := newFixture(t, "")
	f.addNode("empty", objects.NewCalmReport(16<<10, 0))
	f.addNode("half of RAM free", objects.NewCalmReport(8<<10, 0))
	f.addNode("some refaults", modifyReport(objects.NewCalmReport(16<<10, 0), func(r *v1alpha1.Report) { r.Paging.RefaultsPerSecond = 150 }))
	f.addNode("swap usage of half of RAM", objects.NewCalmReport(16<<10, 8<<10))
	f.addNode("half of a small swap", modifyReport(objects.NewCalmReport(16<<10, 256), func(r *v1alpha1.Report) {
		r.Memory.SwapTotalMiB = 512
		r.Memory.SwapFreeMiB = 256
	}))
	f.addNode("high swap usage", objects.NewCalmReport(0, 48<<10))
	f.addNode("no agent", v1alpha1.Report{})
	f.addNode("no agent and no swap", v1alpha1.Report{}).Node().Status.NodeInfo.Swap = nil
	f.addNode("unknown", v1alpha1.Report{State: v1alpha1.Unknown})
	f.addNode("pressured", objects.NewPressuredReport(200, 5))
	f.expectTieBreaks(smallPod, map[string]int64{
		"empty":                     41,
		"half of RAM free":          38,
		"some refaults":             38,
		"swap usage of half of RAM": 30,
		"half of a small swap":      30,
		"high swap usage":           9,
		"no agent":                  23,
		"no agent and no swap":      36,
		"unknown":                   0,
		"pressured":                 0,
	})
}

func TestTieBreak_NearlyEqualNodesTie(t *testing.T) {
	for swapMiB := v1alpha1.Mebibytes(0); swapMiB < 4<<10; swapMiB += 50 {
		f := newFixture(t, "")
		f.addNode("a", objects.NewCalmReport(8<<10, swapMiB))
		f.addNode("b", objects.NewCalmReport(8<<10, swapMiB+300))
		if scores := f.scoreNodes(smallPod); scores[0].TotalScore != scores[1].TotalScore {
			t.Errorf("with %d MiB in swap the scores are %+v, expected a tie", swapMiB, scores)
		}
	}
}

func TestTieBreak_NodesWithoutAgentTieAtAnyAge(t *testing.T) {
	f := newFixture(t, "")
	f.addNode("old", v1alpha1.Report{})
	f.addNode("new", v1alpha1.Report{}).Node().CreationTimestamp = metav1.NewTime(f.now)
	f.addNode("in another pool", objects.NewIdleReport())
	f.nodes = f.nodes[:2]
	if scores := f.scoreNodes(smallPod); scores[0].TotalScore != scores[1].TotalScore || scores[0].TotalScore == 0 {
		t.Errorf("the scores are %+v, expected a tie above 0", scores)
	}
}

func TestTieBreak_RecoveringNodeLosesTies(t *testing.T) {
	f := newFixture(t, "")
	resetStateSeconds := func(r *v1alpha1.Report) { r.StateSeconds = 0 }
	f.addNode("high swap usage", objects.NewCalmReport(0, 48<<10))
	recovering := f.addNode("was Pressured", objects.NewPressuredReport(900, 30))
	f.setReport(recovering, modifyReport(objects.NewCalmReport(16<<10, 0), resetStateSeconds))
	f.addNode("first report, full", modifyReport(objects.NewCalmReport(0, 0), resetStateSeconds))
	f.addNode("first report, empty", modifyReport(objects.NewCalmReport(16<<10, 0), resetStateSeconds))
	f.expectTieBreaks(smallPod, map[string]int64{
		"high swap usage":     9,
		"was Pressured":       0,
		"first report, full":  0,
		"first report, empty": 41,
	})
	f.now = f.now.Add(scoring.RecoveryPeriod)
	f.expectTieBreaks(smallPod, map[string]int64{
		"high swap usage":     9,
		"was Pressured":       41,
		"first report, full":  35,
		"first report, empty": 41,
	})
}

func TestTieBreak_SiblingsCapNodeScore(t *testing.T) {
	f := newFixture(t, "")
	newReplica := func() *corev1.Pod {
		return objects.NewPod("web", "1Mi", withController("web"), objects.WithReadyTime(f.now.Add(-time.Hour)))
	}
	empty := f.addNode("empty", objects.NewCalmReport(16<<10, 0), newReplica())
	f.addNode("medium", objects.NewCalmReport(16<<10, 8<<10))
	f.addNode("high swap usage", objects.NewCalmReport(0, 48<<10))
	otherPod := objects.NewPod("other", "1Mi", withController("other"))
	f.expectTieBreaks(otherPod, map[string]int64{"empty": 41, "medium": 30, "high swap usage": 9})
	f.expectTieBreaks(newReplica(), map[string]int64{"empty": 30, "medium": 30, "high swap usage": 9})
	for range 4 {
		empty.AddPod(newReplica())
	}
	f.expectTieBreaks(newReplica(), map[string]int64{"empty": 10, "medium": 10, "high swap usage": 6})
}

func TestTieBreak_IgnoresSiblingsOnSourceNode(t *testing.T) {
	f := newFixture(t, "")
	eviction := newEviction()
	eviction.CreationTimestamp = metav1.NewTime(f.now)
	f.setEviction(eviction)
	sibling := objects.NewPod("web", "1Mi", withController("web"), objects.WithReadyTime(f.now.Add(-time.Hour)))
	f.addNode("source", objects.NewPressuredReport(900, 30), sibling, sibling, sibling)
	f.addNode("pressured", objects.NewPressuredReport(900, 30))
	replacement := objects.NewPod("web", "1Mi", withController("web"), objects.WithReadyTime(f.now))
	f.expectTieBreaks(replacement, map[string]int64{"source": 5, "pressured": 28})
}
