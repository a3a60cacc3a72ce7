// Command trimaran is kube-scheduler with Trimaran's LoadVariationRiskBalancing plugin. It is a baseline for the benchmarks.
package main

import (
	"net"
	"os"

	"k8s.io/component-base/cli"
	"k8s.io/kubernetes/cmd/kube-scheduler/app"
	_ "sigs.k8s.io/scheduler-plugins/apis/config/scheme" // Decodes and defaults the plugin's arguments.
	"sigs.k8s.io/scheduler-plugins/pkg/trimaran/loadvariationriskbalancing"
)

func main() { os.Exit(runScheduler()) }

func runScheduler() int {
	// The plugin would serve the nodes' load on port 2020 of every interface. It runs without that server if the port is in use.
	if taken, err := net.Listen("tcp", "127.0.0.1:2020"); err == nil {
		defer taken.Close()
	}
	return cli.Run(app.NewSchedulerCommand(app.WithPlugin(loadvariationriskbalancing.Name, loadvariationriskbalancing.New)))
}
