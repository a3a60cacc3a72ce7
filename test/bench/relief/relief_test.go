package relief

import (
	"cmp"
	"encoding/json"
	"errors"
	"flag"
	"log"
	"slices"
	"strings"
	"testing"

	"github.com/swapsched/swapsched/test/bench"
)

var (
	scenarioFlag  = flag.String("scenario", "", "comma-separated scenarios to run; the default is all")
	contenderFlag = flag.String("contender", "", "comma-separated contenders to run; the default is all")
	seedCount     = flag.Int("seeds", 3, "number of seeds to run")
	quick         = flag.Bool("quick", false, "run shortened scenarios with one seed; -contender defaults to swapsched")
)

// BenchmarkRelief executes the selected runs that have no saved result, and then reports on all saved results.
func BenchmarkRelief(b *testing.B) {
	reportName := "relief"
	if *quick {
		reportName = "relief-quick"
		*seedCount = 1
		*contenderFlag = cmp.Or(*contenderFlag, swapScheduler)
	}
	scenarios, scenarioErr := bench.SelectNames(*scenarioFlag, scenarioNames...)
	contenders, contenderErr := bench.SelectNames(*contenderFlag, contenderNames...)
	specs, listErr := listRunSpecs()
	_, pending, loadErr := loadResults(specs)
	if err := errors.Join(scenarioErr, contenderErr, listErr, loadErr); err != nil {
		b.Fatal(err)
	}
	log.Printf("%d of %d runs are saved in %s", len(specs)-len(pending), len(specs), bench.GetOutputPath("runs"))
	pending = slices.DeleteFunc(pending, func(spec runSpec) bool {
		return !slices.Contains(scenarios, spec.Name) || !slices.Contains(contenders, spec.contender.name)
	})
	for i, spec := range pending {
		log.Printf("run %d of %d: %v, duration %v after setup", i+1, len(pending), spec, spec.Duration)
		b.Run(spec.String(), spec.runAndSaveResult)
	}
	if err := writeReports(reportName, specs); err != nil {
		b.Fatal(err)
	}
}

// writeReports writes name.svg and name.json from the saved results of specs.
func writeReports(name string, specs []runSpec) error {
	saved, _, loadErr := loadResults(specs)
	for _, r := range saved.filterResults(saved.hasBootTimeMismatch) {
		log.Printf("%s-%s-%d is excluded from ratios: its bootSeconds (%.0f) differs too much from that of swapsched's run; "+
			"delete its result file to repeat it", r.Scenario, r.Contender, r.Seed, r.BootSeconds)
	}
	svg, renderErr := saved.renderSVG()
	saveErr := bench.SaveOutput(name+".svg", svg)
	reportErr := bench.WriteReport(name+".json", saved.buildPrimaryMetrics(), saved.buildDetailMetrics())
	return errors.Join(loadErr, renderErr, saveErr, reportErr)
}

func (s runSpec) runAndSaveResult(b *testing.B) {
	r := executeRun(b, s)
	log.Printf("%d of %d requests were slow, and %d pods were available\n\t%s",
		r.SlowCount, r.RequestCount, r.AvailablePodCount, strings.Join(r.EventLog, "\n\t"))
	data, err := json.Marshal(r)
	if err != nil {
		b.Fatal(err)
	}
	if err := bench.SaveOutput(s.resultFile, data); err != nil {
		b.Fatal(err)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(r.SlowCount), "slow")
}
