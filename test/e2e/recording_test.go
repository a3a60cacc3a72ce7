package e2e

import (
	"encoding/json"
	"math"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/swapsched/swapsched/internal/agent"
	"github.com/swapsched/swapsched/internal/agent/trace"
	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
	"github.com/swapsched/swapsched/test/framework/lab"
	"github.com/swapsched/swapsched/test/framework/objects"
	"github.com/swapsched/swapsched/test/traces"
)

const (
	// baselineSeconds is the time from the start of a recording to the creation of the antagonist pod.
	baselineSeconds  = 20
	recordingSeconds = 140
)

// recordingScenario is an incident that the shipped agent records in its pod, and that the test then replays.
type recordingScenario struct {
	name string
	// traceName is the base name of the trace and of its expectation in out/test-lab.
	traceName   string
	description string
	node        lab.Node
	podOptions  []objects.PodOption
	// pressuredDeadlineSeconds is the time after the first slow requests by which the node must be Pressured.
	pressuredDeadlineSeconds float64
	// thrashingDeadlineSeconds is the time after the first slow requests by which the pod must be Thrashing.
	thrashingDeadlineSeconds float64
}

// The expectation of each scenario is derived from the workload's latency, so it is independent of the agent's output.
func TestAgent_RecordedScenarios(t *testing.T) {
	withLogSidecar := func(pod *corev1.Pod) {
		sidecar := objects.NewPod("", "10Mi", objects.WithMemoryLimit("20Mi"), objects.WithArgs("-log=/logs/out")).Spec.Containers[0]
		sidecar.Name = "logs"
		sidecar.VolumeMounts = []corev1.VolumeMount{{Name: "data", MountPath: "/logs"}}
		objects.WithVolume(corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}})(pod)
		pod.Spec.Containers = append(pod.Spec.Containers, sidecar)
	}
	scenarios := []recordingScenario{
		{
			name:        "ZramWithClassicLRU",
			traceName:   "zram-thrash",
			description: "An antagonist displaces an active pod into zram, on the classic LRU, while the kubelet reports no MemoryPressure.",
			node:        lab.Node{ZramMiB: 6144, ClassicLRU: true},

			pressuredDeadlineSeconds: 10,
			thrashingDeadlineSeconds: 25,
		},
		{
			name:        "SidecarAtLimitWithoutPSI",
			traceName:   "sidecar-no-psi",
			description: "With PSI disabled, an antagonist displaces an active pod whose log sidecar repeatedly reaches its memory limit.",
			node:        lab.Node{NoPSI: true},
			podOptions:  []objects.PodOption{withLogSidecar},

			// While the antagonist allocates, the pod stalls in reclaim with few refaults, which only PSI would show.
			pressuredDeadlineSeconds: 25,
			thrashingDeadlineSeconds: 25,
		},
		{
			name:        "SequentialAccessLoop",
			traceName:   "loop-in-order",
			description: "An antagonist displaces a pod that repeatedly reads its memory in sequential order.",
			podOptions:  []objects.PodOption{objects.WithArgs("-hold=400", "-hot=400", "-in-order")},

			pressuredDeadlineSeconds: 10,
			thrashingDeadlineSeconds: 90,
		},
	}
	for _, scenario := range scenarios {
		t.Run(scenario.name, func(t *testing.T) { testRecordingScenario(t, scenario) })
	}
}

// testRecordingScenario records scenario, saves the trace and its expectation, and checks the replay against that expectation.
func testRecordingScenario(t *testing.T, scenario recordingScenario) {
	scenario.node.Name = sourceNode
	c := startLabWithoutSwapsched(t, scenario.node)
	// InstallManifests omits the scheduler, which would compete for the guest's only CPU. The workload needs most of it to refault.
	c.Must(c.Admin.InstallManifests(t.Context()))
	c.Must(c.Admin.WaitForRollout(t.Context()))
	pod := c.newActivePod(append(scenario.podOptions, objects.WithNodeName(sourceNode))...)
	c.Create(pod)
	requestLog := c.FollowRequestLog(c.WaitForPodsReady(pod, 1)[0])
	c.measureMedianLatency(requestLog)
	antagonist := c.newAntagonistPod()

	agentPod := c.getAgentPod(sourceNode)
	recordedTrace := make(chan string)
	startTime := time.Now()
	go func() {
		output, err := c.recordTrace(agentPod, recordingSeconds*time.Second)
		if err != nil {
			t.Error(err)
		}
		recordedTrace <- output
	}()
	pollForDuration(baselineSeconds*time.Second, func() { c.WaitForNodeState(sourceNode, v1alpha1.Calm) })
	c.Create(antagonist)
	traceData := <-recordedTrace
	c.expectNoMemoryPressure(sourceNode)

	onsetTime := c.waitForLatencyOnset(requestLog, startTime.Add(baselineSeconds*time.Second))
	onsetSeconds := math.Round(onsetTime.Sub(startTime).Seconds())
	lines, err := traces.EvaluateFrames(trace.Read(strings.NewReader(traceData)))
	c.Must(err)
	expectation := traces.Expectation{
		Story:     scenario.description,
		Pods:      map[string]types.UID{"hot": pod.UID},
		Thrashing: map[string]float64{"hot": onsetSeconds + scenario.thrashingDeadlineSeconds},
		NotBefore: onsetSeconds + 5,
		Calm:      []float64{baselineSeconds / 2},
		Pressured: []float64{
			c.findNextFrameSeconds(lines, onsetSeconds+scenario.pressuredDeadlineSeconds),
			c.findNextFrameSeconds(lines, recordingSeconds-10),
		},
	}
	basePath := getLabOutputPath(scenario.traceName)
	c.Must(os.WriteFile(basePath+".trace.gz", []byte(traceData), 0o644))
	expectationJSON, err := json.Marshal(expectation)
	c.Must(err)
	c.Must(os.WriteFile(basePath+".json", expectationJSON, 0o644))
	c.Must(expectation.Check(lines))
	hasStallPercent := lines[len(lines)-1].Paging.StallPercent != nil
	if hasStallPercent == scenario.node.NoPSI {
		t.Errorf("stallPercent is set=%t in the last frame, expected %t", hasStallPercent, !scenario.node.NoPSI)
	}
}

// findNextFrameSeconds returns the rounded time of the first frame at or after minSeconds, which must be within 10 s.
// A trace has gaps, because reclaim can occupy a guest's only CPU for seconds.
func (c cluster) findNextFrameSeconds(lines []agent.ReplayLine, minSeconds float64) float64 {
	c.Helper()
	index := slices.IndexFunc(lines, func(line agent.ReplayLine) bool { return line.Seconds >= minSeconds })
	if index < 0 || lines[index].Seconds >= minSeconds+10 {
		c.Fatalf("the trace has no frame from %v s to %v s, expected at least one", minSeconds, minSeconds+10)
	}
	return math.Round(lines[index].Seconds)
}
