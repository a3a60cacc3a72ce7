// Command scheduler is kube-scheduler with SwapScore and the descheduler.
package main

import (
	"os"

	"k8s.io/component-base/cli"
	_ "k8s.io/component-base/logs/json/register"
	_ "k8s.io/component-base/metrics/prometheus/clientgo"
	_ "k8s.io/component-base/metrics/prometheus/version"

	"github.com/swapsched/swapsched/cmd/scheduler/app"
)

func main() {
	os.Exit(cli.Run(app.NewCommand(nil)))
}
