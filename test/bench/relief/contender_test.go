package relief

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
	"github.com/swapsched/swapsched/test/framework"
	"github.com/swapsched/swapsched/test/framework/controlplane"
	"github.com/swapsched/swapsched/test/peers"
)

// contender is a scheduler, with its descheduler if it has one. Its processes run on the host,
// so only its per-node components use the guests' CPU and memory.
type contender struct {
	name          string
	schedulerName string
	// inputPatterns are globs, relative to the project root, of the binaries and configs that determine its behavior.
	inputPatterns []string
	peerSettings  peers.Settings
	// start starts its processes. It is nil for kube-scheduler, which the control plane already runs.
	start func(*runner)
}

func newContender(name, scenarioName string) contender {
	switch name {
	case swapScheduler:
		return contender{
			name:          name,
			schedulerName: v1alpha1.SchedulerName,
			inputPatterns: []string{"bin/agent", "bin/scheduler", "manifests/config/*"},
			start:         (*runner).startSwapScheduler,
		}
	case defaultPeer:
		return newPeerContender(name, peers.DefaultSettings)
	case tunedPeer:
		settings := peers.TunedSettings
		if scenarioName == "density" {
			// With this many pods on an emulated kubelet, scrapes at a 2 s interval fail and the node's metrics are lost.
			settings.ScrapeInterval = 10 * time.Second
		}
		return newPeerContender(name, settings)
	}
	return contender{name: name, schedulerName: corev1.DefaultSchedulerName, inputPatterns: []string{"bin/test/kube-scheduler"}}
}

func newPeerContender(name string, settings peers.Settings) contender {
	return contender{
		name:          name,
		schedulerName: peers.SchedulerName,
		inputPatterns: []string{"bin/test/trimaran", "bin/test/descheduler", "test/peers/config/*"},
		peerSettings:  settings,
		start:         (*runner).startPeers,
	}
}

func (r *runner) startSwapScheduler() {
	flags, err := r.lab.PrepareSchedulerFlags(r.Context(), "")
	r.Must(err)
	r.trackProcess(r.lab.StartProcess("scheduler", controlplane.GetBinaryPath("scheduler"), flags...))
}

// startPeers starts Prometheus and Trimaran, and queues an action that starts the descheduler at DeschedulerPhase.
func (r *runner) startPeers() {
	peerRunner := &peers.Runner{ControlPlane: r.lab.ControlPlane, Settings: r.contender.peerSettings, KubeletAddresses: map[string]string{}}
	nodes, err := r.lab.Kube.CoreV1().Nodes().List(r.Context(), metav1.ListOptions{})
	r.Must(err)
	for _, node := range nodes.Items {
		peerRunner.KubeletAddresses[node.Name] = fmt.Sprint("127.0.0.1:", node.Status.DaemonEndpoints.KubeletEndpoint.Port)
	}
	r.trackProcess(peerRunner.StartPrometheus())
	r.Must(peerRunner.WaitForLoadMetrics(r.Context(), len(nodes.Items)))
	r.trackProcess(peerRunner.StartTrimaran("--secure-port=0"))
	r.pendingActions = append(r.pendingActions, action{
		offset:  time.Duration(r.DeschedulerPhase * float64(peerRunner.DeschedulingInterval)),
		execute: func() { r.peerDescheduler = r.trackProcess(peerRunner.StartDescheduler()) },
	})
}

// trackProcess fails the run if err is not nil. Otherwise it appends process to r.processes and returns it.
func (r *runner) trackProcess(process *controlplane.Process, err error) *controlplane.Process {
	r.Must(err)
	r.processes = append(r.processes, process)
	return process
}

// validateContender fails the run if a guest or a contender's process has exited, if a peer had no metrics,
// or if the peer descheduler evicted no pod in a scenario that needs an eviction.
func (r *runner) validateContender(evictionCount int) {
	r.Must(r.lab.CheckGuests())
	// Scrapes of an overloaded kubelet can fail. If the descheduler's evictions were unnecessary,
	// its metrics errors are ignored, because they can only have lowered evictionCount.
	evictedUnnecessarily := !r.NeedsEviction && evictionCount > 0
	for _, process := range r.processes {
		r.Must(framework.ErrorUnless(!process.HasExited(), "the process with log %s has exited:\n%s", process.Log, process.ReadLogTail()))
		if process != r.peerDescheduler || !evictedUnnecessarily {
			r.Must(peers.CheckMetricsErrors(process))
		}
	}
	interval := r.contender.peerSettings.DeschedulingInterval
	if interval > 0 && r.NeedsEviction && r.Duration >= 2*interval {
		r.Must(framework.ErrorUnless(evictionCount > 0, "the peer descheduler evicted 0 pods, expected at least 1; its log is in %s", r.lab.Dir))
	}
}
