package e2e

import (
	"flag"
	"os"
	"sync"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
	"github.com/swapsched/swapsched/test/framework/lab"
	"github.com/swapsched/swapsched/test/framework/objects"
)

var saveTraces = flag.Bool("record", false, "save a trace of each incident of BenchmarkReaction; recording slows the guest")

// reportTimes holds the times at which a watch first delivered certain reports of sourceNode.
type reportTimes struct {
	mu sync.Mutex
	// pressuredTime is the arrival time of the first Pressured report.
	pressuredTime time.Time
	// thrashingTime is the arrival time of the first report with a Thrashing pod.
	thrashingTime time.Time
}

// watchReportTimes returns a reportTimes that a watch of sourceNode's report updates until the test ends.
func (c cluster) watchReportTimes() *reportTimes {
	watcher, err := c.Admin.Swap.NodeSwapPressures().Watch(c.Context(), metav1.ListOptions{FieldSelector: "metadata.name=" + sourceNode})
	c.Must(err)
	times := &reportTimes{}
	go func() {
		for event := range watcher.ResultChan() {
			if report, ok := event.Object.(*v1alpha1.NodeSwapPressure); ok {
				times.observeReport(&report.Status)
			}
		}
	}()
	return times
}

// observeReport sets pressuredTime and thrashingTime to the current time, each if report is the first to qualify.
func (t *reportTimes) observeReport(report *v1alpha1.Report) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.pressuredTime.IsZero() && report.State == v1alpha1.Pressured {
		t.pressuredTime = time.Now()
	}
	// Pods is sorted by verdict, Thrashing first.
	if t.thrashingTime.IsZero() && len(report.Pods) > 0 && report.Pods[0].Verdict == v1alpha1.Thrashing {
		t.thrashingTime = time.Now()
	}
}

// startRecording records a trace of sourceNode for duration. saveTrace waits for the recording to end, and writes it to out/test-lab.
func (c cluster) startRecording(duration time.Duration) (saveTrace func()) {
	agentPod := c.getAgentPod(sourceNode)
	var traceData string
	var err error
	var recorder sync.WaitGroup
	recorder.Go(func() { traceData, err = c.recordTrace(agentPod, duration) })
	return func() {
		recorder.Wait()
		c.Must(err)
		c.Must(os.WriteFile(getLabOutputPath(c.Name()+".trace.gz"), []byte(traceData), 0o644))
	}
}

// BenchmarkReaction measures the seconds from the first slow requests to the Pressured state, the Thrashing verdict and the eviction.
// steer-s ends when a pod that was created after the node became Pressured is bound to the other node.
func BenchmarkReaction(b *testing.B) {
	for name, node := range map[string]lab.Node{
		"mglru":     {Name: sourceNode},
		"classic":   {Name: sourceNode, ClassicLRU: true},
		"slow-disk": {Name: sourceNode, ReadIOPS: 150},
		"zram":      {Name: sourceNode, ZramMiB: 6144},
	} {
		b.Run(name, func(b *testing.B) { measureReaction(b, node) })
	}
}

// measureReaction runs one incident on node, and reports the metrics of BenchmarkReaction.
func measureReaction(b *testing.B, node lab.Node) {
	c := startLab(b, node, destinationLabNode)
	recordingStartTime := time.Now()
	if *saveTraces {
		saveTrace := c.startRecording(2 * time.Minute)
		defer saveTrace()
	}
	incident := c.startIncident()
	times := c.watchReportTimes()
	c.WaitForNodeState(sourceNode, v1alpha1.Pressured)
	podsPerNode := c.SchedulePodCopies(objects.NewPod("probe", "10Mi"), 1)
	if podsPerNode[destinationNode] != 1 {
		b.Fatalf("probe pods per node are %v, expected 1 on %s", podsPerNode, destinationNode)
	}
	probeScheduledTime := time.Now()
	c.waitForEviction(incident.victim)
	evictionTime := time.Now()
	onsetTime := c.waitForLatencyOnset(incident.requestLog, incident.startTime)
	if *saveTraces {
		b.Logf("the onset is %.1f s after the start of the recording", onsetTime.Sub(recordingStartTime).Seconds())
	}
	times.mu.Lock()
	defer times.mu.Unlock()
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(times.pressuredTime.Sub(onsetTime).Seconds(), "pressured-s")
	b.ReportMetric(probeScheduledTime.Sub(onsetTime).Seconds(), "steer-s")
	b.ReportMetric(times.thrashingTime.Sub(onsetTime).Seconds(), "verdict-s")
	b.ReportMetric(evictionTime.Sub(onsetTime).Seconds(), "evict-s")
}
