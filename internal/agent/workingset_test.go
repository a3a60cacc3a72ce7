package agent_test

import (
	"testing"
	"time"

	"github.com/swapsched/swapsched/internal/agent"
	"github.com/swapsched/swapsched/internal/agent/collector/cgroup"
	"github.com/swapsched/swapsched/internal/pressure"
	"github.com/swapsched/swapsched/pkg/apis/config"
	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
	"github.com/swapsched/swapsched/test/traces"
)

// workingSetStart holds the time from which workingSetMiB applies, for a trace whose requests change.
var workingSetStart = map[string]time.Duration{"applications/postgres-working-set-shift": 31 * time.Second}

// checkWorkingSet returns the kind of bound that applies to actual, or "", and whether actual is within it.
func checkWorkingSet(actual *v1alpha1.PodUsage, sample pressure.Pod, expectedMiB v1alpha1.Mebibytes) (bound string, ok bool) {
	switch {
	case expectedMiB > 0 && actual.FootprintMiB*100 >= expectedMiB*97:
		return "at least 90% of a hot pod's working set", actual.WorkingSetMiB*10 >= expectedMiB*9
	case expectedMiB == 0 && sample.SwappedBytes >= 3*sample.ResidentBytes && sample.SwappedBytes > v1alpha1.MiB:
		return "below a third of an idle pod's footprint", actual.WorkingSetMiB*3 < actual.FootprintMiB
	}
	return "", true
}

// Each frame's estimate is compared with the kernel's counters of that frame, which the agent does not read every time.
func TestMonitor_WorkingSetsOfRecordedTraces(t *testing.T) {
	countByBound := map[string]int{}
	for name, expectation := range loadExpectations(t) {
		if expectation.WorkingSetMiB == nil {
			continue
		}
		monitor := agent.NewMonitor(config.DefaultAgent().Thresholds)
		var reader cgroup.Reader
		for frame, err := range traces.ReadFrames(name) {
			if err != nil {
				t.Fatal(err)
			}
			report := monitor.BuildReport(frame, frame.At)
			if _, err := reader.ReadNode(frame, frame.At); err != nil {
				t.Fatal(err)
			}
			for _, pod := range reader.ReadPods(frame) {
				actual := report.Usage.FindPod(pod.UID)
				if actual == nil || frame.At < workingSetStart[name] {
					continue
				}
				expectedMiB := expectation.WorkingSetMiB[expectation.GetPodName(pod.UID)]
				bound, ok := checkWorkingSet(actual, pod, expectedMiB)
				countByBound[bound]++
				if !ok {
					t.Errorf("%s at %v: got %+v for %d MiB, expected %s", name, frame.At, *actual, expectedMiB, bound)
				}
			}
		}
	}
	delete(countByBound, "")
	if len(countByBound) != 2 {
		t.Errorf("the numbers of comparisons are %v, expected some for both bounds", countByBound)
	}
}
