// Package app defines the agent's commands and flags, and wires its components together.
package app

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/component-base/metrics"

	"github.com/swapsched/swapsched/internal/agent"
	"github.com/swapsched/swapsched/internal/agent/collector/cadvisor"
	"github.com/swapsched/swapsched/internal/agent/collector/cgroup"
	"github.com/swapsched/swapsched/internal/version"
	"github.com/swapsched/swapsched/pkg/apis/config"
	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
)

// agentOptions holds the flags of the root command.
type agentOptions struct {
	host           cgroup.Host
	configPath     string
	kubeconfigPath string
	nodeName       string
	podName        string
	source         string
	tracePath      string
	probeAddress   string
	metricsAddress string
}

// NewCommand returns the agent command with its subcommands.
func NewCommand() *cobra.Command {
	var options agentOptions
	cmd := &cobra.Command{
		Use:               "agent",
		Short:             "Evaluate this node's swap pressure and publish it as a NodeSwapPressure",
		Args:              cobra.NoArgs,
		Version:           version.String(),
		SilenceUsage:      true,
		SilenceErrors:     true,
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
		RunE:              func(cmd *cobra.Command, _ []string) error { return options.runAgent(cmd.Context()) },
	}
	addConfigFlag(cmd, &options.configPath)
	addHostFlags(cmd, &options.host)
	flags := cmd.Flags()
	flags.StringVar(&options.nodeName, "node", "", "name of this node (required)")
	flags.StringVar(&options.podName, "pod", "", "the agent's own pod, as namespace/name")
	flags.StringVar(&options.kubeconfigPath, "kubeconfig", "", "kubeconfig file (default: $KUBECONFIG, or the pod's service account)")
	flags.StringVar(&options.probeAddress, "probe-address", "", "address on which to serve /livez and /readyz")
	flags.StringVar(&options.metricsAddress, "metrics-address", "",
		"address on which to serve /metrics over TLS, to bearer tokens that are authorized to get that path")
	flags.StringVar(&options.source, "source", string(v1alpha1.SourceCgroups),
		"source of the counters: cgroups, or kubelet, which needs no host mount and never causes an eviction")
	flags.StringVar(&options.tracePath, "trace", "", "trace file to read in real time instead of the kernel's counters")
	cmd.AddCommand(newRecordCommand(), newReplayCommand())
	return cmd
}

func addConfigFlag(cmd *cobra.Command, path *string) {
	cmd.Flags().StringVar(path, "config", "", "AgentConfiguration file")
}

func addHostFlags(cmd *cobra.Command, host *cgroup.Host) {
	cmd.Flags().StringVar(&host.CgroupDir, "cgroup-dir", cgroup.CgroupDir, "mount point of the node's cgroup v2 hierarchy")
	cmd.Flags().StringVar(&host.ProcDir, "proc-dir", cgroup.ProcDir, "mount point of procfs")
}

func (o *agentOptions) runAgent(ctx context.Context) error {
	agentConfig, err := config.LoadAgent(o.configPath)
	if err != nil {
		return err
	}
	restConfig, err := o.loadRESTConfig()
	if err != nil {
		return err
	}
	publisher, err := agent.NewPublisher(restConfig, o.nodeName)
	if err != nil {
		return err
	}
	source, err := o.newSource(ctx, restConfig, agentConfig.Thresholds)
	if err != nil {
		return err
	}
	nodeAgent := &agent.Agent{Config: agentConfig, Publish: publisher.Publish, Pod: o.podName, Now: time.Now}
	if err := o.startServers(ctx, restConfig, nodeAgent); err != nil {
		return err
	}
	return nodeAgent.Run(ctx, source)
}

// startServers starts the probe server and the metrics server.
func (o *agentOptions) startServers(ctx context.Context, restConfig *rest.Config, nodeAgent *agent.Agent) error {
	metricsHandler := metrics.HandlerFor(agent.MetricsRegistry, metrics.HandlerOpts{DisableCompression: true})
	authorizer, err := newMetricsAuthorizer(restConfig, metricsHandler)
	if err != nil {
		return err
	}
	probeErr := startServer(ctx, o.probeAddress, nodeAgent.NewProbeHandler(), nil)
	metricsErr := startServer(ctx, o.metricsAddress, authorizer, newSelfSignedTLSConfig(o.nodeName))
	return errors.Join(probeErr, metricsErr)
}

func (o *agentOptions) loadRESTConfig() (*rest.Config, error) {
	if o.nodeName == "" {
		return nil, errors.New("--node is required")
	}
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = o.kubeconfigPath
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, nil).ClientConfig()
}

func (o *agentOptions) newSource(ctx context.Context, restConfig *rest.Config, thresholds config.Thresholds) (agent.Source, error) {
	if o.tracePath != "" {
		return agent.NewTraceSource(ctx, o.tracePath, thresholds), nil
	}
	switch v1alpha1.Source(o.source) {
	case v1alpha1.SourceCgroups:
		return agent.NewLiveSource(ctx, o.host, thresholds), nil
	case v1alpha1.SourceKubelet:
		client, err := cadvisor.NewClient(restConfig, o.nodeName)
		if err != nil {
			return nil, err
		}
		return agent.NewKubeletSource(ctx, client.ScrapeMetrics, thresholds), nil
	}
	return nil, fmt.Errorf("--source must be %s or %s, got %q", v1alpha1.SourceCgroups, v1alpha1.SourceKubelet, o.source)
}
