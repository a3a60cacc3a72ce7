// Package peers runs the baselines that swapsched is benchmarked against: Trimaran, the Kubernetes
// descheduler, and the Prometheus server that both query. Trimaran and the descheduler require
// different versions of the Kubernetes libraries, so each is a separate module below this directory.
package peers

import (
	"bytes"
	"context"
	"embed"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"text/template"
	"time"

	"github.com/swapsched/swapsched/test/framework/controlplane"
)

// SchedulerName is the schedulerName of Trimaran's profile.
const SchedulerName = "trimaran"

// Settings are the configurable parameters of the peers. Trimaran's intervals are constants in its
// code: every 30 s it reads 15-minute means, which it fetches from Prometheus every minute.
type Settings struct {
	// ScrapeInterval is Prometheus' scrape_interval and evaluation_interval.
	ScrapeInterval time.Duration
	// DeschedulingInterval is the descheduler's --descheduling-interval.
	DeschedulingInterval time.Duration
	// RateFunction is the PromQL function of the refault query: rate or irate.
	RateFunction string
	// TrimaranWeight is the score plugin's weight. Above 1, NodeResourcesFit and NodeResourcesBalancedAllocation do not score.
	TrimaranWeight int
	// MinPodAge prevents the descheduler from evicting a replacement pod because of a stale sample.
	MinPodAge time.Duration
}

var (
	// DefaultSettings has the intervals of Prometheus' example config and of the descheduler's Helm chart.
	DefaultSettings = Settings{
		ScrapeInterval:       15 * time.Second,
		DeschedulingInterval: 2 * time.Minute,
		RateFunction:         "rate",
		TrimaranWeight:       1,
	}
	// TunedSettings computes the rate from the latest two samples, which a kubelet takes 10 to 15 s apart.
	TunedSettings = Settings{
		ScrapeInterval:       2 * time.Second,
		DeschedulingInterval: 15 * time.Second,
		RateFunction:         "irate",
		TrimaranWeight:       30,
		MinPodAge:            time.Minute,
	}
)

//go:embed config
var configFiles embed.FS

var templates = template.Must(template.ParseFS(configFiles, "config/*"))

// Runner starts the peers' processes for one cluster. It is also the data of the config templates.
type Runner struct {
	*controlplane.ControlPlane
	Settings
	// KubeletAddresses maps each node name to the address that Prometheus scrapes for cAdvisor metrics.
	KubeletAddresses map[string]string
	// ExporterAddress is scraped for precomputed node load metrics if KubeletAddresses is empty.
	ExporterAddress string
	// PrometheusAddress is set by StartPrometheus.
	PrometheusAddress string
}

// writeConfig renders the template name to a file of that name in the control plane's directory.
func (r *Runner) writeConfig(name string) error {
	var rendered bytes.Buffer
	if err := templates.ExecuteTemplate(&rendered, name, r); err != nil {
		return err
	}
	return os.WriteFile(r.GetPath(name), rendered.Bytes(), 0o600)
}

// StartPrometheus starts Prometheus and sets r.PrometheusAddress. It does not wait for readiness.
func (r *Runner) StartPrometheus() (*controlplane.Process, error) {
	port, err := controlplane.FindFreePort()
	if err != nil {
		return nil, err
	}
	r.PrometheusAddress = fmt.Sprint("127.0.0.1:", port)
	for _, name := range []string{"prometheus.yaml", "rules.yaml"} {
		if err := r.writeConfig(name); err != nil {
			return nil, err
		}
	}
	return r.StartProcess("prometheus", controlplane.GetBinaryPath("test/prometheus"), "--config.file="+r.GetPath("prometheus.yaml"),
		"--storage.tsdb.path="+r.GetPath("prometheus"), "--web.listen-address="+r.PrometheusAddress)
}

// WaitForLoadMetrics waits until Prometheus has the CPU and memory series that Trimaran queries for nodeCount nodes.
func (r *Runner) WaitForLoadMetrics(ctx context.Context, nodeCount int) error {
	query := fmt.Sprint("count(instance:node_cpu:ratio and instance:node_memory_utilisation:ratio) == ", nodeCount)
	return controlplane.WaitUntil(ctx, "the node load metrics in Prometheus", controlplane.StartTimeout, func(context.Context) error {
		response, err := http.PostForm("http://"+r.PrometheusAddress+"/api/v1/query", url.Values{"query": {query}})
		if err != nil {
			return err
		}
		defer response.Body.Close()
		var decoded struct {
			Data struct{ Result []json.RawMessage }
		}
		body, _ := io.ReadAll(response.Body) // A truncated body fails to decode.
		err = json.Unmarshal(body, &decoded)
		if err != nil || len(decoded.Data.Result) == 0 {
			return fmt.Errorf("the response to %q is %s, expected a non-empty result", query, body)
		}
		return nil
	})
}

// StartTrimaran starts the Trimaran scheduler with additional flags. It does not wait for readiness.
func (r *Runner) StartTrimaran(flags ...string) (*controlplane.Process, error) {
	if err := r.writeConfig("trimaran.yaml"); err != nil {
		return nil, err
	}
	return r.StartProcess("trimaran", controlplane.GetBinaryPath("test/trimaran"), append(flags, "--config="+r.GetPath("trimaran.yaml"))...)
}

// StartDescheduler starts the descheduler, which runs a cycle immediately and then every r.DeschedulingInterval.
func (r *Runner) StartDescheduler() (*controlplane.Process, error) {
	if err := r.writeConfig("policy.yaml"); err != nil {
		return nil, err
	}
	return r.StartProcess("descheduler", controlplane.GetBinaryPath("test/descheduler"),
		"--kubeconfig="+r.GetKubeconfigPath(), "--policy-config-file="+r.GetPath("policy.yaml"), "--prometheus=http://"+r.PrometheusAddress,
		"--descheduling-interval="+r.DeschedulingInterval.String(), "--secure-port=0", "-v=3")
}

// CheckMetricsErrors returns an error if peer has logged a failure to get metrics.
// Without metrics, Trimaran scores like kube-scheduler, and the descheduler evicts nothing.
func CheckMetricsErrors(peer *controlplane.Process) error {
	for line := range strings.Lines(peer.ReadLog()) {
		if strings.Contains(line, "Failed to get metrics for node") || strings.Contains(line, "finished with error") {
			return fmt.Errorf("%s: %s", peer.Log, line)
		}
	}
	return nil
}
