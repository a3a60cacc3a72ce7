package placement

import (
	"fmt"
	"math"
	"math/rand/v2"
	"time"
)

// The parameters of the simulation. Sizes are in MiB.
const (
	step        = time.Minute
	nodeRAMMiB  = 16 << 10
	nodeSwapMiB = 32 << 10
	// capacityMiB is the RAM for pods, and the nodes' allocatable memory.
	capacityMiB = 15 << 10

	minRequestMiB, maxRequestMiB = 256, 1024
	minReplicas, maxReplicas     = 2, 16
	// footprintMiB / requestMiB is log-uniform in [minUsageRatio, maxUsageRatio), and coldRatio is uniform in [0, maxColdRatio).
	minUsageRatio, maxUsageRatio = 0.3, 8
	maxColdRatio                 = 0.9
	// A pod starts at initialSizeRatio of its final footprint, and grows linearly for its workload's growthTime.
	initialSizeRatio             = 0.1
	minGrowthTime, maxGrowthTime = 2 * time.Minute, time.Hour
	// Each pod's sizeFactor is uniform in 1 ± podSizeSpread.
	podSizeSpread = 0.05

	// Scaling raises the total demand from minDemandRatio of the nodes' capacityMiB to maxDemandRatio
	// at half the scenario's duration, and then lowers it to minDemandRatio.
	minDemandRatio, maxDemandRatio = 0.5, 0.85
	rolloutsPerDay                 = 2
	// newRatio is the fraction of workloads with a startsAt above 0. resizedRatio is the fraction whose footprint changes in one rollout.
	newRatio, resizedRatio           = 0.1, 0.1
	minResizeFactor, maxResizeFactor = 0.5, 2
)

// workloadModel models a Deployment and the actual memory usage of its pods.
type workloadModel struct {
	name                     string
	requestMiB, footprintMiB float64
	coldRatio                float64
	growthTime               time.Duration
	// The replica count is weight times the scale in getReplicaCounts. roundingOffset is added
	// before truncation, to desynchronize the workloads' scaling.
	weight, roundingOffset float64
	startsAt               time.Duration
	// rollouts holds each rollout's start time. Pods of resizedRevision or later have a footprint of resizeFactor * footprintMiB.
	rollouts        []time.Duration
	resizedRevision int
	resizeFactor    float64
}

func (w *workloadModel) getRevision(at time.Duration) (revision int) {
	for _, start := range w.rollouts {
		if start <= at {
			revision++
		}
	}
	return revision
}

func (w *workloadModel) getFootprintMiB(revision int) float64 {
	if revision >= w.resizedRevision {
		return w.footprintMiB * w.resizeFactor
	}
	return w.footprintMiB
}

// getSwapLimitMiB returns the LimitedSwap limit of a pod that requests w.requestMiB.
func (w *workloadModel) getSwapLimitMiB() float64 { return w.requestMiB * nodeSwapMiB / nodeRAMMiB }

// getDemandMiB returns the RAM that a pod with footprintMiB requires: its hot memory, plus the cold memory above its swap limit.
func (w *workloadModel) getDemandMiB(footprintMiB float64) float64 {
	return footprintMiB - min(w.coldRatio*footprintMiB, w.getSwapLimitMiB())
}

// scenario is the input of a run. It is identical for every contender.
type scenario struct {
	seed      uint64
	nodeCount int
	duration  time.Duration
	workloads []*workloadModel
}

func sampleLogUniform(rng *rand.Rand, low, high float64) float64 {
	return low * math.Pow(high/low, rng.Float64())
}

// newScenario adds random workloads until their total demand, at weight replicas each, reaches maxDemandRatio of nodeCount * capacityMiB.
func newScenario(seed uint64, nodeCount int, duration time.Duration) *scenario {
	s := &scenario{seed: seed, nodeCount: nodeCount, duration: duration}
	rng := rand.New(rand.NewPCG(seed, 0))
	for demandMiB := 0.0; demandMiB < maxDemandRatio*float64(nodeCount*capacityMiB); {
		w := s.sampleWorkload(rng)
		s.workloads = append(s.workloads, w)
		demandMiB += w.weight * w.getDemandMiB(w.footprintMiB)
	}
	return s
}

func (s *scenario) sampleWorkload(rng *rand.Rand) *workloadModel {
	sampleTime := func() time.Duration { return time.Duration(rng.Float64() * float64(s.duration)) }
	w := &workloadModel{
		name:           fmt.Sprintf("workload-%d", len(s.workloads)),
		requestMiB:     math.Round(sampleLogUniform(rng, minRequestMiB, maxRequestMiB)),
		coldRatio:      maxColdRatio * rng.Float64(),
		growthTime:     time.Duration(sampleLogUniform(rng, float64(minGrowthTime), float64(maxGrowthTime))),
		weight:         sampleLogUniform(rng, minReplicas, maxReplicas),
		roundingOffset: rng.Float64(),
		resizeFactor:   1,
	}
	w.footprintMiB = w.requestMiB * sampleLogUniform(rng, minUsageRatio, maxUsageRatio)
	for range rolloutsPerDay {
		w.rollouts = append(w.rollouts, sampleTime())
	}
	switch kind := rng.Float64(); {
	case kind < newRatio:
		w.startsAt = sampleTime()
	case kind < newRatio+resizedRatio:
		w.resizedRevision = 1 + rng.IntN(rolloutsPerDay)
		w.resizeFactor = sampleLogUniform(rng, minResizeFactor, maxResizeFactor)
	}
	return w
}

// getReplicaCounts returns the replica count of each of s.workloads at the virtual time at.
func (s *scenario) getReplicaCounts(at time.Duration) []int {
	var demandMiB float64
	for _, w := range s.workloads {
		if max(0, at) >= w.startsAt {
			demandMiB += w.weight * w.getDemandMiB(w.getFootprintMiB(w.getRevision(at)))
		}
	}
	phase := (1 - math.Cos(2*math.Pi*float64(max(0, at))/float64(s.duration))) / 2
	scale := (minDemandRatio + (maxDemandRatio-minDemandRatio)*phase) * float64(s.nodeCount*capacityMiB) / demandMiB
	replicas := make([]int, len(s.workloads))
	for i, w := range s.workloads {
		if max(0, at) >= w.startsAt {
			replicas[i] = max(1, int(w.weight*scale+w.roundingOffset))
		}
	}
	return replicas
}
