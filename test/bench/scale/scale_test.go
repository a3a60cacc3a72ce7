// Package scale benchmarks schedulers and agents against a real API server whose
// nodes are API objects only. docs/performance.md describes the method.
package scale

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"slices"
	"testing"

	"github.com/swapsched/swapsched/test/bench"
)

var (
	scenarioFlag  = flag.String("scenario", "", "comma-separated scenarios to run; the default is all")
	contenderFlag = flag.String("contender", "", "comma-separated contenders to run; the default is all")
	roundCount    = flag.Int("rounds", 3, "number of throughput runs per contender and scenario")
)

// The contenders' names, as used in -contender and in metric names.
const (
	swapScheduler = "swapsched"
	kubeScheduler = "stock"
	trimaran      = "trimaran"
)

const maxNodeCount = 5000

var scenarioNames = []string{"agent", "100-empty", "100-filled", "1000-empty", "1000-filled", "5000-empty", "5000-filled", "writes"}

func BenchmarkScale(b *testing.B) {
	scenarios, scenarioErr := bench.SelectNames(*scenarioFlag, scenarioNames...)
	contenders, contenderErr := bench.SelectNames(*contenderFlag, swapScheduler, kubeScheduler, trimaran)
	if err := errors.Join(scenarioErr, contenderErr); err != nil {
		b.Fatal(err)
	}
	m := measurements{}
	if slices.Contains(scenarios, "agent") {
		b.Run("agent", func(b *testing.B) { newCluster(b, m).measureAgents() })
	}
	for _, nodeCount := range []int{100, 1000, maxNodeCount} {
		emptyScenario := fmt.Sprint(nodeCount, "-empty")
		filledScenario := fmt.Sprint(nodeCount, "-filled")
		runEmpty := slices.Contains(scenarios, emptyScenario)
		runFilled := slices.Contains(scenarios, filledScenario)
		runWrites := nodeCount == maxNodeCount && slices.Contains(scenarios, "writes")
		if !runEmpty && !runFilled && !runWrites {
			continue
		}
		b.Run(fmt.Sprint(nodeCount, "-nodes"), func(b *testing.B) {
			c := newCluster(b, m)
			c.addNodes(nodeCount)
			if runEmpty {
				c.runThroughputRounds(emptyScenario, contenders)
			}
			if runFilled || runWrites {
				c.addExistingPods()
			}
			if runFilled {
				c.runThroughputRounds(filledScenario, contenders)
			}
			if runWrites {
				c.measureCalmWrites()
				c.measurePressuredWrites()
			}
		})
	}
	if err := bench.WriteReport("scale.json", m.buildPrimaryMetrics(), m.buildDetailMetrics()); err != nil {
		b.Fatal(err)
	}
}

// runThroughputRounds measures each of contenders once per round, and rotates their order with each round.
func (c *cluster) runThroughputRounds(scenario string, contenders []string) {
	for round := range *roundCount {
		for i := range contenders {
			contender := contenders[(i+round)%len(contenders)]
			result := c.measureThroughput(contender)
			log.Printf("%s, round %d of %d, %s: %.0f pods/s, peak RSS %.0f MiB",
				scenario, round+1, *roundCount, contender, result.podsPerSecond, result.peakMiB)
			prefix := scenario + "/" + contender + "/"
			c.measurements.addSample(prefix+"podsPerSecond", result.podsPerSecond)
			c.measurements.addSample(prefix+"cpuMillisecondsPerPod", result.cpuMillisecondsPerPod)
			c.measurements.addSample(prefix+"peakMiB", result.peakMiB)
			c.measurements.addSample(prefix+"podsOnPressuredNodes", result.podsOnPressuredNodes)
			if contender == swapScheduler {
				c.measurements.addSample(prefix+"reportToBindingSeconds", result.reportToBindingSeconds)
			}
		}
	}
}
