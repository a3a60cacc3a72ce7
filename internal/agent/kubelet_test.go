package agent_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/common/expfmt"

	"github.com/swapsched/swapsched/internal/agent"
	"github.com/swapsched/swapsched/internal/agent/collector/cadvisor"
	"github.com/swapsched/swapsched/internal/agent/collector/cgroup"
	"github.com/swapsched/swapsched/pkg/apis/config"
	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
)

// metricsEditor returns the response of a scrape at the given second, from the unmodified metrics text.
type metricsEditor func(text string, second int) (string, error)

// fakeKubelet generates the cAdvisor metrics of a node with one pod and almost no free RAM.
type fakeKubelet struct {
	// refaultRate is the pod's refaults per second.
	refaultRate float64
	// clockSkew is the kubelet's time minus the agent's time.
	clockSkew time.Duration
	edit      metricsEditor
}

// formatMetrics returns the current metrics in the text format. Each cgroup has a different sampling period.
func (k fakeKubelet) formatMetrics(start time.Time) string {
	samplingPeriods := map[string]time.Duration{
		"/":         11 * time.Second,
		"/kubepods": 13 * time.Second,
		"/kubepods/burstable/pod00000000-0000-4000-8000-000000000001": 14 * time.Second,
	}
	var text strings.Builder
	for family, getValue := range map[string]func(seconds float64) float64{
		"container_memory_workingset_refault_anon_total": func(seconds float64) float64 { return k.refaultRate * seconds },
		"container_memory_workingset_refault_file_total": func(float64) float64 { return 0 },
		"container_memory_failures_total":                func(seconds float64) float64 { return k.refaultRate * seconds },
		"container_memory_pgsteal_total":                 func(seconds float64) float64 { return k.refaultRate * seconds },
		"container_memory_usage_bytes":                   func(float64) float64 { return 1020 << 20 },
		"container_memory_swap":                          func(float64) float64 { return 300 << 20 },
	} {
		fmt.Fprintf(&text, "# TYPE %s gauge\n", family)
		for id, period := range samplingPeriods {
			elapsed := time.Since(start).Truncate(period)
			timestamp := start.Add(elapsed + k.clockSkew).UnixMilli()
			fmt.Fprintf(&text, "%s{id=%q,failure_type=\"pgmajfault\",scope=\"hierarchy\"} %f %d\n",
				family, id, getValue(elapsed.Seconds()), timestamp)
		}
	}
	text.WriteString("# TYPE machine_memory_bytes gauge\nmachine_memory_bytes 1073741824\n")
	text.WriteString("# TYPE machine_swap_bytes gauge\nmachine_swap_bytes 4294967296\n")
	return text.String()
}

func TestKubeletSource_ReportAfterFiveMinutes(t *testing.T) {
	replaceText := func(oldText, newText string) metricsEditor {
		return func(text string, _ int) (string, error) { return strings.ReplaceAll(text, oldText, newText), nil }
	}
	var staleText string
	repeatAfterOneMinute := func(text string, second int) (string, error) {
		if second < 60 {
			staleText = text
		}
		return staleText, nil
	}
	failAfterOneMinute := func(text string, second int) (string, error) {
		if second < 60 {
			return text, nil
		}
		return "", &cgroup.Error{Reason: v1alpha1.ReasonKubeletUnreachable, Err: errors.New("connection refused")}
	}
	const refaulting = "Pressured NoPSI 900/s [Refaulting 900/s]"
	for name, tc := range map[string]struct {
		kubelet  fakeKubelet
		expected string
	}{
		"SwapWithoutRefaults": {expected: "Calm NoPSI 0/s []"},
		"NoPersistentVerdict": {kubelet: fakeKubelet{refaultRate: 900}, expected: refaulting},
		"ClockSkew":           {kubelet: fakeKubelet{refaultRate: 900, clockSkew: -time.Hour}, expected: refaulting},
		"NoRefaultMetrics":    {kubelet: fakeKubelet{edit: replaceText("workingset_refault", "other")}, expected: "Unknown MissingCounters"},
		"SwapUsageUnderflow":  {kubelet: fakeKubelet{edit: replaceText("314572800.000000", "1.8e19")}, expected: "Unknown ReadFailed"},
		"NoKubepodsCgroup":    {kubelet: fakeKubelet{edit: replaceText("kubepods", "system")}, expected: "Unknown NoPodCgroup"},
		"StaleMetrics":        {kubelet: fakeKubelet{edit: repeatAfterOneMinute}, expected: "Unknown KubeletStale"},
		"UnreachableKubelet":  {kubelet: fakeKubelet{edit: failAfterOneMinute}, expected: "Unknown KubeletUnreachable"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				actual := summarizeReport(runKubeletSource(t, tc.kubelet))
				if actual != tc.expected {
					t.Errorf("got %q, expected %q", actual, tc.expected)
				}
			})
		})
	}
}

// runKubeletSource scrapes kubelet for 5 minutes, and returns the last report.
func runKubeletSource(t *testing.T, kubelet fakeKubelet) (lastReport v1alpha1.Report) {
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute+time.Second)
	defer cancel()
	start := time.Now()
	scrapeMetrics := func(context.Context) (_ *cadvisor.Scrape, err error) {
		text := kubelet.formatMetrics(start)
		if kubelet.edit != nil {
			text, err = kubelet.edit(text, int(time.Since(start).Seconds()))
			if err != nil {
				return nil, err
			}
		}
		return cadvisor.ParseMetrics(strings.NewReader(text), expfmt.NewFormat(expfmt.TypeTextPlain))
	}
	for report, err := range agent.NewKubeletSource(ctx, scrapeMetrics, config.DefaultAgent().Thresholds) {
		if err != nil {
			t.Fatal(err)
		}
		lastReport = report
	}
	return lastReport
}

func summarizeReport(report v1alpha1.Report) string {
	if report.State == v1alpha1.Unknown {
		return fmt.Sprint(report.State, " ", report.Reason)
	}
	pods := []string{}
	for _, pod := range report.Pods {
		pods = append(pods, fmt.Sprintf("%s %d/s", pod.Verdict, pod.RefaultsPerSecond))
	}
	return fmt.Sprintf("%s %s %d/s %v", report.State, report.Reason, report.Paging.RefaultsPerSecond, pods)
}
