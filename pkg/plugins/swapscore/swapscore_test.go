package swapscore

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/apis/config/latest"

	"github.com/swapsched/swapsched/internal/scoring"
	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
	"github.com/swapsched/swapsched/test/framework/objects"
)

func TestScore_Ranks(t *testing.T) {
	f := newFixture(t, "")
	setMissingAgentPod := func(r *v1alpha1.Report) { r.AgentPod = "a/b" }
	disablePodSwap := func(r *v1alpha1.Report) { r.Reason = v1alpha1.ReasonPodsCannotSwap }
	f.addNode("empty", objects.NewIdleReport())
	f.addNode("high swap usage", objects.NewCalmReport(0, 48<<10))
	f.addNode("no agent", v1alpha1.Report{})
	f.addNode("unknown", v1alpha1.Report{State: v1alpha1.Unknown})
	f.addNode("agent down since Calm", modifyReport(objects.NewIdleReport(), setMissingAgentPod))
	f.addNode("recreated", objects.NewPressuredReport(900, 30)).Node().UID = "other"
	f.addNode("no swap, free RAM", modifyReport(objects.NewIdleReport(), removeSwap))
	f.addNode("no swap, RAM full", modifyReport(objects.NewCalmReport(50, 0), removeSwap))
	f.addNode("RAM and swap full", objects.NewCalmReport(50, 64<<10))
	f.addNode("full with unusable swap", modifyReport(objects.NewCalmReport(50, 0), disablePodSwap))
	f.addNode("few refaults", objects.NewPressuredReport(200, 5))
	f.addNode("many refaults", objects.NewPressuredReport(10_000, 5))
	f.addNode("stalled", objects.NewPressuredReport(70, 95))
	f.addNode("agent down since Pressured", modifyReport(objects.NewPressuredReport(200, 5), setMissingAgentPod))
	f.setReport(f.addNode("unknown since Pressured", objects.NewPressuredReport(200, 5)), v1alpha1.Report{State: v1alpha1.Unknown})
	f.expectRankScores(smallPod, map[string]int64{
		"empty":                      100,
		"high swap usage":            100,
		"no agent":                   100,
		"unknown":                    100,
		"agent down since Calm":      100,
		"recreated":                  100,
		"no swap, free RAM":          100,
		"no swap, RAM full":          50,
		"RAM and swap full":          50,
		"full with unusable swap":    50,
		"few refaults":               10,
		"many refaults":              4,
		"stalled":                    0,
		"agent down since Pressured": 10,
		"unknown since Pressured":    12,
	})
}

func TestScore_RankGapsExceedDefaultScorers(t *testing.T) {
	defaults, err := latest.Default()
	if err != nil {
		t.Fatal(err)
	}
	// VolumeBinding scores too, and has weight 1 although the config gives it none.
	maxAdvantage := fwk.MaxScore
	for _, plugin := range defaults.Profiles[0].Plugins.MultiPoint.Enabled {
		maxAdvantage += int64(plugin.Weight) * fwk.MaxScore
	}
	f := newFixture(t, "")
	f.addNode("fits", objects.NewCalmReport(0, 48<<10))
	f.addNode("no memory", objects.NewCalmReport(0, 64<<10))
	f.addNode("pressured", objects.NewPressuredReport(0, 0))
	scores := f.scoreNodes(smallPod)
	for i := range scores[1:] {
		if gap := (scores[i].Scores[0].Score - scores[i+1].Scores[0].Score) * scoring.Weight; gap <= maxAdvantage {
			t.Errorf("the score of %q exceeds that of %q by %d, expected more than %d", scores[i].Name, scores[i+1].Name, gap, maxAdvantage)
		}
	}
}

func TestPreScore_SkipsOtherQOSClasses(t *testing.T) {
	const otherClassesArgs = `{"qosClasses": ["BestEffort", "Guaranteed"]}`
	guaranteedPod := objects.NewPod("guaranteed", "1Mi", objects.WithGuaranteedQOS)
	bestEffortPod := objects.NewPod("best-effort", "0", objects.WithBestEffortQOS)
	scores := map[string]int64{"node": 100}
	for _, tc := range []struct {
		name     string
		args     string
		pod      *corev1.Pod
		expected map[string]int64
	}{
		{name: "BurstableWithDefaults", pod: smallPod, expected: scores},
		{name: "GuaranteedWithDefaults", pod: guaranteedPod, expected: noScores},
		{name: "BestEffortWithDefaults", pod: bestEffortPod, expected: noScores},
		{name: "BurstableNotConfigured", args: otherClassesArgs, pod: smallPod, expected: noScores},
		{name: "GuaranteedConfigured", args: otherClassesArgs, pod: guaranteedPod, expected: scores},
		{name: "BestEffortConfigured", args: otherClassesArgs, pod: bestEffortPod, expected: scores},
	} {
		t.Run(tc.name, func(t *testing.T) {
			f := newFixture(t, tc.args)
			f.addNode("node", objects.NewIdleReport())
			f.expectRankScores(tc.pod, tc.expected)
		})
	}
}

func TestScore_ExpiredReports(t *testing.T) {
	f := newFixture(t, "")
	f.addNode("calm", objects.NewIdleReport())
	f.addNode("valid for 30 s", modifyReport(objects.NewIdleReport(), func(r *v1alpha1.Report) { r.ValidForSeconds = 30 }))
	f.addNode("pressured", objects.NewPressuredReport(1000, 100))
	f.expectTieBreaks(smallPod, map[string]int64{"calm": 39, "valid for 30 s": 39, "pressured": 0})
	f.now = f.now.Add(time.Minute)
	f.expectTieBreaks(smallPod, map[string]int64{"calm": 39, "valid for 30 s": 0, "pressured": 0})
	f.expectRankScores(smallPod, map[string]int64{"calm": 100, "valid for 30 s": 100, "pressured": 0})
	f.now = f.now.Add(10 * time.Minute)
	f.expectRankScores(smallPod, noScores)
	f.expectTieBreaks(smallPod, map[string]int64{"calm": 0, "valid for 30 s": 0, "pressured": 0})
}

func TestScore_AssumesRequestOfUnmeasuredPods(t *testing.T) {
	f := newFixture(t, "")
	withReadyDuration := func(d time.Duration) objects.PodOption { return objects.WithReadyTime(f.now.Add(-d)) }
	setUnready := func(pod *corev1.Pod) { pod.Status.Conditions = nil }
	reportWithoutSwap := modifyReport(objects.NewCalmReport(8<<10, 0), removeSwap)
	for name, options := range map[string][]objects.PodOption{
		"bound":               nil,
		"another scheduler's": {objects.WithDefaultScheduler},
		"small request":       {objects.WithMemoryRequest("4Gi")},
		"warming up":          {withReadyDuration(30 * time.Second)},
		"starting slowly":     {withReadyDuration(5 * time.Minute), setUnready},
		"warmed up":           {withReadyDuration(2 * time.Minute)},
		"never Ready":         {withReadyDuration(time.Hour), setUnready},
	} {
		f.addNode(name, reportWithoutSwap, objects.NewPod(name, "8Gi", options...))
	}
	// Only a pod that has not started can lower the rank.
	f.expectRankScores(smallPod, map[string]int64{
		"bound":               50,
		"another scheduler's": 50,
		"small request":       100,
		"warming up":          100,
		"starting slowly":     100,
		"warmed up":           100,
		"never Ready":         100,
	})
	expected := map[string]int64{
		"bound":               0,
		"another scheduler's": 0,
		"small request":       37,
		"warming up":          35,
		"starting slowly":     35,
		"warmed up":           38,
		"never Ready":         38,
	}
	f.expectTieBreaks(smallPod, expected)

	// The agent would have published again if the pod had grown.
	f.now = f.now.Add(45 * time.Second)
	expected["warming up"] = 38
	f.expectTieBreaks(smallPod, expected)
}

func TestScore_FailedBindingReleasesAssumedMemory(t *testing.T) {
	f := newFixture(t, "")
	node := f.addNode("node", modifyReport(objects.NewCalmReport(8<<10, 0), removeSwap))
	pod := objects.NewPod("pod", "8Gi", func(pod *corev1.Pod) { pod.UID = "pod" })
	node.AddPod(pod)
	f.expectRankScores(smallPod, map[string]int64{"node": 50})
	if err := node.RemovePod(klog.Background(), pod); err != nil {
		t.Fatal(err)
	}
	f.expectRankScores(smallPod, map[string]int64{"node": 100})
}

func TestScore_ReplacementAvoidsSourceNodeAndNodesWithoutRAM(t *testing.T) {
	f := newFixture(t, "")
	f.addNode("source", objects.NewIdleReport())
	f.addNode("8 GiB free", objects.NewCalmReport(8<<10, 0))
	f.addNode("15 GiB free", objects.NewCalmReport(15<<10, 0))
	f.addNode("no agent", v1alpha1.Report{})
	eviction := newEviction()
	f.setEviction(eviction)
	replacement := objects.NewPod("replacement", "1Mi", withController("web"))
	ordinaryScores := map[string]int64{"source": 100, "8 GiB free": 100, "15 GiB free": 100, "no agent": 100}
	replacementScores := map[string]int64{"source": 0, "8 GiB free": 59, "15 GiB free": 97, "no agent": 59}
	f.expectRankScores(replacement, replacementScores)

	// An overlapping leader creates a second SwapEviction for the same pod, which then fails.
	duplicate := newEviction()
	duplicate.Name = "duplicate"
	duplicate.UID = "duplicate"
	f.setEviction(duplicate)
	duplicate.Status.Outcome = v1alpha1.Failed
	f.setEviction(duplicate)
	f.expectRankScores(replacement, replacementScores)
	f.expectRankScores(smallPod, ordinaryScores)
	if signature := f.framework.SignPod(t.Context(), replacement); signature != nil {
		t.Errorf("the signature of a replacement is %q, expected nil", signature)
	}
	if f.framework.SignPod(t.Context(), smallPod) == nil {
		t.Error("the signature of another pod is nil, expected a signature")
	}

	eviction.Status.Outcome = v1alpha1.Relieved
	f.setEviction(eviction)
	f.expectRankScores(replacement, ordinaryScores)
}
