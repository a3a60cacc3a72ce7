package integration

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/swapsched/swapsched/internal/agent/trace"
	"github.com/swapsched/swapsched/test/framework"
	"github.com/swapsched/swapsched/test/framework/controlplane"
	"github.com/swapsched/swapsched/test/traces"
)

const (
	// shortTimingsConfig shortens the descheduler's interval, minPodAge, settle and observe.
	shortTimingsConfig = "interval: 200ms\nminPodAge: 0s\nsettle: 1s\nobserve: 2s\n"
	// longObserveConfig sets observe to 1h, so that a SwapEviction remains in flight until the test causes an outcome.
	longObserveConfig = "interval: 200ms\nminPodAge: 0s\nsettle: 1s\nobserve: 1h\nbreakerPercent: 100\n"
	// noLeaderElectionFlag lets a restarted scheduler run without waiting for the previous process's Lease to expire.
	noLeaderElectionFlag = "--leader-elect=false"
)

// expectNoDataRace fails the test if schedulerLog contains a report of the race detector.
func expectNoDataRace(tb testing.TB, schedulerLog string) {
	tb.Helper()
	if index := strings.Index(schedulerLog, "WARNING: DATA RACE"); index >= 0 {
		tb.Errorf("the scheduler logged a data race, expected none:\n%.10000s", schedulerLog[index:])
	}
}

// startSchedulerProcess starts the scheduler binary with exactly args, logging to logName.log.
// At cleanup it fails the test if the log reports a data race.
func (c *cluster) startSchedulerProcess(logName string, args ...string) *controlplane.Process {
	c.Helper()
	process, err := c.sim.StartProcess(logName, getSchedulerPath(), args...)
	c.Must(err)
	c.Cleanup(func() {
		expectNoDataRace(c.TB, process.ReadLog())
		if c.Failed() {
			c.Log("Scheduler log tail:\n" + process.ReadLogTail())
		}
	})
	return process
}

// startSchedulerWithoutRBACCheck starts swap-scheduler under the shipped ServiceAccount and config.
// deschedulerConfig holds additional YAML lines for the DeschedulerConfiguration.
func (c *cluster) startSchedulerWithoutRBACCheck(deschedulerConfig string, extraFlags ...string) *controlplane.Process {
	c.Helper()
	flags, err := c.sim.PrepareSchedulerFlags(c.Context(), deschedulerConfig)
	c.Must(err)
	return c.startSchedulerProcess("scheduler", append(flags, extraFlags...)...)
}

// startScheduler calls startSchedulerWithoutRBACCheck, and at cleanup fails the test if the log reports a forbidden request.
func (c *cluster) startScheduler(deschedulerConfig string, extraFlags ...string) *controlplane.Process {
	c.Helper()
	process := c.startSchedulerWithoutRBACCheck(deschedulerConfig, extraFlags...)
	c.Cleanup(func() {
		for line := range strings.Lines(process.ReadLog()) {
			if strings.Contains(strings.ToLower(line), "forbidden") {
				c.Errorf("the scheduler logged a forbidden request, expected none: %s", line)
				return
			}
		}
	})
	return process
}

// waitForLogText waits until the log of process contains expected.
func (c *cluster) waitForLogText(process *controlplane.Process, expected string) {
	c.Helper()
	c.WaitUntil(fmt.Sprintf("%q in the log", expected), func() error {
		return framework.ErrorUnless(strings.Contains(process.ReadLog(), expected), "log tail:\n%s", process.ReadLogTail())
	})
}

// startAgent starts the agent binary with the token of the DaemonSet's pod on nodeName.
func (c *cluster) startAgent(nodeName string, extraFlags ...string) {
	c.Helper()
	flags, err := c.sim.PrepareAgentFlags(c.Context(), nodeName)
	c.Must(err)
	_, err = c.sim.StartProcess("agent-"+nodeName, controlplane.GetBinaryPath("agent"), append(flags, extraFlags...)...)
	c.Must(err)
}

// prepareTraceFlag saves the frames of traceName from startOffset on, and returns the agent flag that replays them.
func (c *cluster) prepareTraceFlag(traceName string, startOffset time.Duration) string {
	c.Helper()
	path := filepath.Join(c.TempDir(), "trace.gz")
	frames := traces.EditFrames(traces.ReadFrames(traceName), func(frame *trace.Frame) *trace.Frame {
		if frame.At < startOffset {
			return nil
		}
		return frame
	})
	c.Must(traces.Save(path, frames))
	return "--trace=" + path
}
