// Package faults injects seeded faults into real processes while pods thrash. It checks
// that no healthy pod is evicted, and that every component recovers without intervention.
package faults

import (
	"context"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/component-base/cli"
	fwk "k8s.io/kube-scheduler/framework"
	frameworkruntime "k8s.io/kubernetes/pkg/scheduler/framework/runtime"

	"github.com/swapsched/swapsched/cmd/scheduler/app"
	"github.com/swapsched/swapsched/internal/agent"
	"github.com/swapsched/swapsched/internal/agent/collector/cgroup"
	"github.com/swapsched/swapsched/pkg/apis/config"
)

// Faults in a filter plugin and clock skew cannot be injected from outside a process. With one of these
// subcommands, the test binary runs as a scheduler with faultyFilter, or as an agent with a skewed clock.
const (
	schedulerSubcommand = "as-scheduler"
	agentSubcommand     = "as-agent"
)

func TestMain(m *testing.M) {
	if len(os.Args) > 1 {
		switch os.Args[1] {
		case schedulerSubcommand:
			os.Exit(runFaultyScheduler(os.Args[2], os.Args[3:]))
		case agentSubcommand:
			fmt.Fprintln(os.Stderr, runSkewedAgent(os.Args[2:]))
			os.Exit(1)
		}
	}
	m.Run()
}

// runFaultyScheduler runs the scheduler command with args and with faultyFilter registered, and returns its exit code.
func runFaultyScheduler(triggerPath string, args []string) int {
	plugin := faultyFilter{triggerPath: triggerPath}
	newPlugin := func(context.Context, runtime.Object, fwk.Handle) (fwk.Plugin, error) { return plugin, nil }
	cmd := app.NewCommand(frameworkruntime.Registry{plugin.Name(): newPlugin})
	cmd.SetArgs(args)
	return cli.Run(cmd)
}

// faultyFilter is a filter plugin that fails once each time the file at triggerPath is created.
type faultyFilter struct{ triggerPath string }

func (faultyFilter) Name() string { return "Faulty" }

// Filter acts only on the descheduler's simulated replacement pods. If the file at triggerPath exists, Filter
// removes it, and then panics if it contained "panic", or otherwise blocks until ctx is done.
func (f faultyFilter) Filter(ctx context.Context, _ fwk.CycleState, pod *corev1.Pod, _ fwk.NodeInfo) *fwk.Status {
	if !strings.HasSuffix(string(pod.UID), "-replacement") {
		return nil
	}
	failureMode, err := os.ReadFile(f.triggerPath)
	if err != nil {
		return nil
	}
	// Of several concurrent calls, only the one that removes the file injects the fault.
	if err := os.Remove(f.triggerPath); err != nil {
		return nil
	}
	if string(failureMode) == "panic" {
		panic("injected")
	}
	<-ctx.Done()
	return fwk.AsStatus(ctx.Err())
}

// runSkewedAgent runs an agent whose clock is offset by the flag --skew in args. It returns only on an error.
func runSkewedAgent(args []string) error {
	flags := flag.NewFlagSet(agentSubcommand, flag.ExitOnError)
	skew := flags.Duration("skew", 0, "")
	kubeconfigPath := flags.String("kubeconfig", "", "")
	nodeName := flags.String("node", "", "")
	podName := flags.String("pod", "", "")
	configPath := flags.String("config", "", "")
	cgroupDir := flags.String("cgroup-dir", "", "")
	procDir := flags.String("proc-dir", "", "")
	if err := flags.Parse(args); err != nil {
		return err
	}
	loadedConfig, err := config.LoadAgent(*configPath)
	if err != nil {
		return err
	}
	restConfig, err := clientcmd.BuildConfigFromFlags("", *kubeconfigPath)
	if err != nil {
		return err
	}
	publisher, err := agent.NewPublisher(restConfig, *nodeName)
	if err != nil {
		return err
	}
	skewedAgent := &agent.Agent{
		Config:  loadedConfig,
		Publish: publisher.Publish,
		Pod:     *podName,
		Now:     func() time.Time { return time.Now().Add(*skew) },
	}
	ctx := context.Background()
	source := agent.NewLiveSource(ctx, cgroup.Host{CgroupDir: *cgroupDir, ProcDir: *procDir}, loadedConfig.Thresholds)
	return skewedAgent.Run(ctx, source)
}
