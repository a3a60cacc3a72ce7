// Command descheduler is the Kubernetes descheduler, with a Prometheus client that is created at
// startup. Outside a pod, the upstream command creates the client only after the first descheduling cycle.
package main

import (
	"context"
	"log"

	prometheus "github.com/prometheus/client_golang/api"
	"github.com/spf13/pflag"
	"k8s.io/component-base/logs"
	"sigs.k8s.io/descheduler/cmd/descheduler/app"
	"sigs.k8s.io/descheduler/cmd/descheduler/app/options"
	"sigs.k8s.io/descheduler/pkg/descheduler"
)

func main() {
	if err := runDescheduler(); err != nil {
		log.Fatal(err)
	}
}

func runDescheduler() error {
	server, err := options.NewDeschedulerServer()
	if err != nil {
		return err
	}
	address := pflag.String("prometheus", "", "the URL of Prometheus")
	server.AddFlags(pflag.CommandLine)
	logs.AddFlags(pflag.CommandLine)
	pflag.Parse()
	if server.PrometheusClient, err = prometheus.NewClient(prometheus.Config{Address: *address}); err != nil {
		return err
	}
	descheduler.SetupPlugins()
	if err := server.Apply(); err != nil {
		return err
	}
	return app.Run(context.Background(), server)
}
