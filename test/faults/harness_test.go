package faults

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/swapsched/swapsched/test/framework"
	"github.com/swapsched/swapsched/test/framework/controlplane"
	"github.com/swapsched/swapsched/test/framework/objects"
	"github.com/swapsched/swapsched/test/framework/sim"
)

const (
	// statefulSetNode runs the two thrashing pods of a StatefulSet.
	statefulSetNode = "hot-a"
	// deploymentNode runs the thrashing pods of two single-replica Deployments.
	deploymentNode  = "hot-b"
	destinationNode = "destination"

	leaseDuration = 4 * time.Second

	agentConfig = "apiVersion: config.swapsched.io/v1alpha1\nkind: AgentConfiguration\nwindow: 10s\ncooldown: 1s\nheartbeat: 5s\n"
	// deschedulerConfig keeps settle longer than the 5 s over which the agent smooths a rate, as the default does.
	deschedulerConfig = `interval: 200ms
minPodAge: 0s
settle: 8s
observe: 1s
breakerPercent: 100
backOff: {initial: 1s}
budgets: {node: 1000, owner: 1000, cluster: 10000}
`
	schedulerConfig = `apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
leaderElection: {leaseDuration: 4s, renewDeadline: 3s, retryPeriod: 500ms}
profiles: [{plugins: {filter: {enabled: [{name: Faulty}]}}}]
`
)

var nodeNames = []string{statefulSetNode, deploymentNode, destinationNode}

// harness is a cluster with two scheduler replicas, and an agent and a fakeKernel for each node.
type harness struct {
	framework.Framework
	rng             *rand.Rand
	sim             *sim.Cluster
	kernels         map[string]*fakeKernel
	agents          map[string]*supervisor
	schedulers      [2]*supervisor
	round           *roundState
	backgroundLoops sync.WaitGroup
}

// newHarness starts a harness that stops when t ends. Its logs in out/faults are kept only if t fails.
func newHarness(t *testing.T, rng *rand.Rand) *harness {
	dir := filepath.Join(controlplane.GetProjectRoot(), "out", "faults", filepath.Base(t.Name()))
	if err := os.RemoveAll(dir); err != nil {
		t.Fatal(err)
	}
	cluster, err := sim.Start(t.Context(), controlplane.Options{Dir: dir})
	if err != nil {
		t.Fatal(err)
	}
	h := &harness{
		Framework: framework.Framework{TB: t, Admin: cluster.Admin, Timeout: 3 * time.Minute},
		rng:       rng,
		sim:       cluster,
		kernels:   map[string]*fakeKernel{},
		agents:    map[string]*supervisor{},
		round:     &roundState{},
	}
	t.Cleanup(func() {
		h.backgroundLoops.Wait()
		cluster.Stop()
		if t.Failed() {
			t.Log("The logs are in", dir)
			return
		}
		h.Must(os.RemoveAll(dir))
	})
	h.Must(os.WriteFile(cluster.GetPath("agent.yaml"), []byte(agentConfig), 0o600))
	h.Must(os.WriteFile(cluster.GetPath("scheduler.yaml"), []byte(schedulerConfig), 0o600))
	for _, nodeName := range nodeNames {
		h.addNode(nodeName)
	}
	h.startSchedulers()
	h.AddEvictionWebhook(h.round.reviewEviction)
	return h
}

// startLoop calls step every 200 ms until the test ends. An error from step fails the test.
func (h *harness) startLoop(step func() error) {
	h.backgroundLoops.Go(func() {
		wait.UntilWithContext(h.Context(), func(context.Context) {
			if err := step(); err != nil {
				h.Error(err)
			}
		}, 200*time.Millisecond)
	})
}

// addNode creates a Node, and starts its fakeKernel and its agent.
func (h *harness) addNode(nodeName string) {
	h.Create(objects.NewNode(nodeName, "16Gi"))
	flags, err := h.sim.PrepareAgentFlags(h.Context(), nodeName)
	h.Must(err)
	dir := h.sim.GetPath(nodeName)
	h.kernels[nodeName] = &fakeKernel{dir: dir, cluster: h.sim}
	h.agents[nodeName] = &supervisor{
		cluster: h.sim,
		name:    "agent-" + nodeName,
		command: []string{controlplane.GetBinaryPath("agent")},
		flags:   append(flags, "--config="+h.sim.GetPath("agent.yaml"), "--cgroup-dir="+dir+"/cgroup", "--proc-dir="+dir+"/proc"),
	}
	h.startLoop(h.kernels[nodeName].updateFiles)
	h.startLoop(h.agents[nodeName].ensureRunning)
}

// startSchedulers starts both replicas, as the test binary's schedulerSubcommand.
func (h *harness) startSchedulers() {
	flags, err := h.sim.PrepareSchedulerFlags(h.Context(), deschedulerConfig)
	h.Must(err)
	flags = append(flags, "--config="+h.sim.GetPath("scheduler.yaml"))
	for i := range h.schedulers {
		h.schedulers[i] = &supervisor{
			cluster: h.sim,
			name:    fmt.Sprint("scheduler-", i),
			command: []string{os.Args[0], schedulerSubcommand, h.getTriggerPath()},
			flags:   flags,
		}
		h.startLoop(h.schedulers[i].ensureRunning)
	}
}

// getTriggerPath returns the triggerPath of the schedulers' faultyFilter.
func (h *harness) getTriggerPath() string { return h.sim.GetPath("trigger") }

// waitForLeader waits until a running scheduler replica has started its descheduler, and returns its process.
func (h *harness) waitForLeader() *controlplane.Process {
	var leader *controlplane.Process
	h.WaitUntil("a scheduler leader", func() error {
		for _, replica := range h.schedulers {
			leader = replica.getProcess()
			if leader != nil && !leader.HasExited() && strings.Contains(leader.ReadLog(), "Starting the descheduler") {
				return nil
			}
		}
		return errors.New("no running replica has logged the start of its descheduler")
	})
	return leader
}
