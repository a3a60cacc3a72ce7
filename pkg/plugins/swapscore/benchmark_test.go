package swapscore

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
	"github.com/swapsched/swapsched/test/framework/objects"
)

// newScoreFunc returns a function that scores the next of nodeCount nodes, each with 110 pods.
func newScoreFunc(tb testing.TB, nodeCount int) func() {
	f := newFixture(tb, "")
	pods := make([]*corev1.Pod, 110)
	for i := range pods {
		pods[i] = objects.NewPod("pod", "100Mi", objects.WithReadyTime(f.now.Add(-time.Duration(i)*time.Minute)))
		pods[i].UID = types.UID(fmt.Sprint(i))
		withController(types.UID(fmt.Sprint("set-", i%40)))(pods[i])
	}
	for i := range nodeCount {
		report := objects.NewCalmReport(v1alpha1.Mebibytes(i*37%12_000), v1alpha1.Mebibytes(i*91%9000))
		report = objects.WithUsage(report, objects.NewPodUsage(pods[0], objects.NewHotUsage(v1alpha1.Mebibytes(i*53%12_000))))
		if i%20 == 0 {
			report = objects.NewPressuredReport(900, 30)
		}
		f.addNode(fmt.Sprintf("gke-cluster-default-pool-5f3a9c1e-%04d", i), report, pods...)
	}
	ctx := tb.Context()
	state := framework.NewCycleState()
	callCount := 0
	f.setGroupProfile("replica", objects.NewHotUsage(100))
	pod := objects.NewPod("replica", "1Mi", withController("set-0"), objects.WithProfileLabel("replica"))
	f.plugin.PreScore(ctx, state, pod, f.nodes)
	scoreNextNode := func() {
		node := f.nodes[callCount%nodeCount]
		rankScore, _ := f.plugin.Score(ctx, state, pod, node)
		tieBreak, _ := TieBreak{}.Score(ctx, state, pod, node)
		if rankScore == 0 || tieBreak == 0 {
			tb.Fatalf("the scores are %d and %d, expected both above 0", rankScore, tieBreak)
		}
		callCount++
	}
	for range nodeCount {
		scoreNextNode()
	}
	return scoreNextNode
}

func TestScore_DoesNotAllocate(t *testing.T) {
	if allocations := testing.AllocsPerRun(200, newScoreFunc(t, 100)); allocations != 0 {
		t.Errorf("scoring a node makes %v allocations, expected 0", allocations)
	}
}

func BenchmarkScore(b *testing.B) {
	for _, nodeCount := range []int{4, 5000, 50_000} {
		b.Run(fmt.Sprint(nodeCount, "-nodes"), func(b *testing.B) {
			scoreNextNode := newScoreFunc(b, nodeCount)
			for b.Loop() {
				scoreNextNode()
			}
		})
	}
}
