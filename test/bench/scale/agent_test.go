package scale

import (
	"fmt"
	"iter"
	"log"
	"maps"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/swapsched/swapsched/internal/agent/trace"
	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
	"github.com/swapsched/swapsched/test/framework/controlplane"
	"github.com/swapsched/swapsched/test/framework/objects"
	"github.com/swapsched/swapsched/test/traces"
)

// pressuredAgentNode is the node whose agent reads a replayed trace of thrashing.
const pressuredAgentNode = "pressured-250"

// measureAgents records the CPU usage and peak RSS of agent processes that read cgroup and proc trees made of regular files.
func (c *cluster) measureAgents() {
	agents := c.startAgents(map[string]int{"calm-10": 10, "calm-250": 250, "calm-2500": 2500, pressuredAgentNode: 250})
	nextFrame, stop := iter.Pull2(traces.ReadFrames("thrash-mglru"))
	defer stop()
	replayFrames := func(endOffset, frameInterval time.Duration) {
		for {
			frame, err, ok := nextFrame()
			c.Must(err)
			if !ok || frame.At > endOffset {
				return
			}
			_, err = traces.Unpack(frame, c.controlPlane.GetPath(pressuredAgentNode))
			c.Must(err)
			time.Sleep(frameInterval)
		}
	}
	log.Print("measuring agents for 100 s")
	replayFrames(50*time.Second, 0)
	replayFrames(60*time.Second, time.Second)
	c.WaitForNodeState(pressuredAgentNode, v1alpha1.Pressured)
	startTime := time.Now()
	initialCPUSeconds := map[string]float64{}
	for node, process := range agents {
		cpuSeconds, _, err := process.GetResourceUsage()
		c.Must(err)
		initialCPUSeconds[node] = cpuSeconds
	}
	replayFrames(150*time.Second, time.Second)
	for node, process := range agents {
		cpuSeconds, peakMiB, err := process.GetResourceUsage()
		c.Must(err)
		c.measurements.addSample("agent/"+node+"/millicores", 1000*(cpuSeconds-initialCPUSeconds[node])/time.Since(startTime).Seconds())
		c.measurements.addSample("agent/"+node+"/peakMiB", peakMiB)
	}
}

// startAgents creates each node of podCountByNode, starts its agent with the DaemonSet's environment
// variables, and waits until the node is Calm. It returns the processes by node name.
func (c *cluster) startAgents(podCountByNode map[string]int) map[string]*controlplane.Process {
	daemonSet, err := c.controlPlane.Kube.AppsV1().DaemonSets(v1alpha1.Namespace).Get(c.Context(), "swapsched-agent", metav1.GetOptions{})
	c.Must(err)
	for _, variable := range daemonSet.Spec.Template.Spec.Containers[0].Env {
		c.Setenv(variable.Name, variable.Value)
	}
	agents := map[string]*controlplane.Process{}
	for node, podCount := range podCountByNode {
		c.Create(objects.NewNode(node, "16Gi"))
		host, err := traces.Unpack(c.buildCalmFrame(podCount), c.controlPlane.GetPath(node))
		c.Must(err)
		agents[node], err = c.controlPlane.StartProcess(node, controlplane.GetBinaryPath("agent"),
			"--kubeconfig="+c.controlPlane.GetKubeconfigPath(), "--node="+node,
			"--cgroup-dir="+host.CgroupDir, "--proc-dir="+host.ProcDir, "--probe-address=127.0.0.1:0", "--metrics-address=127.0.0.1:0")
		c.Must(err)
		c.WaitForNodeState(node, v1alpha1.Calm)
	}
	return agents
}

// buildCalmFrame returns the frame at 100 s of the idle-dense trace, with its pods replaced by podCount copies of one of them.
func (c *cluster) buildCalmFrame(podCount int) *trace.Frame {
	const templateUID = "00000000-0000-4000-8000-000000000002"
	for frame, err := range traces.ReadFrames("idle-dense") {
		c.Must(err)
		if frame.At < 100*time.Second {
			continue
		}
		for path, contents := range maps.Clone(frame.Files) {
			if strings.Contains(path, "/pod") {
				delete(frame.Files, path)
			}
			if !strings.Contains(path, templateUID) {
				continue
			}
			for i := 1; i <= podCount; i++ {
				uid := fmt.Sprintf("%08d%s", i, templateUID[8:])
				frame.Files[strings.Replace(path, templateUID, uid, 1)] = contents
			}
		}
		return frame
	}
	return nil
}
