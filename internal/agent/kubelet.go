package agent

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/swapsched/swapsched/internal/agent/collector/cadvisor"
	"github.com/swapsched/swapsched/internal/pressure"
	"github.com/swapsched/swapsched/pkg/apis/config"
	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
)

// cAdvisor samples a cgroup every 10 to 15 s. The kubelet's CPU time for a scrape grows
// with the number of pods, so the scrape interval does too.
const (
	minScrapeInterval    = 5 * time.Second
	maxScrapeInterval    = 20 * time.Second
	scrapeIntervalPerPod = 100 * time.Millisecond
)

// ScrapeFunc fetches a kubelet's cAdvisor metrics.
type ScrapeFunc func(context.Context) (*cadvisor.Scrape, error)

// NewKubeletSource returns a Source that evaluates a kubelet's cAdvisor metrics until ctx is done.
func NewKubeletSource(ctx context.Context, scrapeMetrics ScrapeFunc, thresholds config.Thresholds) Source {
	return func(yield func(v1alpha1.Report, error) bool) {
		var sampler cadvisor.Sampler
		var report v1alpha1.Report
		detector := pressure.NewDetector(pressure.DefaultParameters(thresholds))
		interval := minScrapeInterval
		for {
			var sample *cadvisor.Sample
			metrics, err := scrapeMetrics(ctx)
			if err == nil {
				sample, err = sampler.BuildSample(metrics, time.Now())
			}
			if err != nil {
				report = newUnknownReport(err)
			} else if sample != nil {
				report = evaluateKubeletSample(detector, sample, thresholds)
				interval = min(maxScrapeInterval, max(minScrapeInterval, scrapeIntervalPerPod*time.Duration(len(sample.Pods))))
			}
			if ctx.Err() != nil || !yield(report, nil) {
				return
			}
			if err := sleepUntil(ctx, time.Now().Add(interval)); err != nil {
				return
			}
		}
	}
}

func evaluateKubeletSample(detector *pressure.Detector, sample *cadvisor.Sample, thresholds config.Thresholds) v1alpha1.Report {
	report := evaluateSample(detector, sample.Node, sample.Pods)
	report.SampleTime = &metav1.Time{Time: sample.Time}
	report.Setup = addThresholds(v1alpha1.Setup{Source: v1alpha1.SourceKubelet}, thresholds)
	// cAdvisor's swap usage includes the swap cache, so it does not decrease when a pod reads its pages back. Such a
	// pod is indistinguishable from a thrashing one, so no verdict is persistent and no working set is known.
	report.Usage = nil
	for i := range report.Pods {
		report.Pods[i].Verdict = v1alpha1.Refaulting
		report.Pods[i].Rule = v1alpha1.RuleKubeletSource
		report.Pods[i].Limit = ""
	}
	return report
}
