// Package relief compares the contenders by the number of slow requests that workloads
// have on real kernels. docs/performance.md describes the method.
package relief

import (
	"fmt"
	"math/rand/v2"
	"time"
)

const (
	// sourceNode is the node on which pods thrash in the burst and growth scenarios.
	sourceNode = "node-1"
	// destinationNode has free RAM for a pod that is evicted from sourceNode.
	destinationNode = "node-2"
)

// scenario is the input of a run. It contains only plain data, so that it can be hashed into the result's file name.
type scenario struct {
	Name string
	Seed int
	// SourceMiB and DestinationMiB are the RAM of the two nodes. Of 1,536 MiB, about 1,100 are available to pods.
	SourceMiB      int
	DestinationMiB int
	Duration       time.Duration
	// NeedsEviction is true if pods thrash and an eviction relieves them. Otherwise every eviction is unnecessary.
	NeedsEviction bool
	// DeschedulerPhase delays the start of the peer descheduler by this fraction of its interval, from 0 to 1.
	DeschedulerPhase float64
	Services         []service
}

// service is a ReplicaSet with one replica, and the request load on it. Offsets are relative to the scenario's start.
type service struct {
	Name string
	// InitialNode is the node of the first pod. If it is empty, the ReplicaSet is created at CreateOffset
	// and the contender schedules the pod.
	InitialNode  string
	CreateOffset time.Duration
	// CreateAfterOnset makes CreateOffset relative to the onset of thrashing instead.
	CreateAfterOnset bool
	// DeleteOffset, if not 0, is when the ReplicaSet is deleted.
	DeleteOffset time.Duration
	// With a RequestMiB of 0, the pod is BestEffort and cannot swap.
	RequestMiB     int
	LimitMiB       int
	AllocateMiB    int
	WorkingSetMiB  int
	GrowthMiB      int
	GrowthOffset   time.Duration
	GrowthDuration time.Duration

	RequestsPerSecond int
	PagesPerRequest   int
	// ServeOffset, if not 0, limits the requests to ServeDuration from that offset.
	ServeOffset   time.Duration
	ServeDuration time.Duration
}

var scenarioNames = []string{"burst", "growth", "density", "limit"}

// newScenario returns the named scenario, with sizes and offsets randomized by seed. quick shortens all but density.
func newScenario(name string, seed int, quick bool) scenario {
	random := rng{Rand: rand.New(rand.NewPCG(uint64(seed), 0))}
	s := scenario{Name: name, Seed: seed, SourceMiB: 1536, DestinationMiB: 2560, DeschedulerPhase: random.Float64()}
	configureByName := map[string]func(rng){
		"burst":   s.configureBurst,
		"growth":  s.configureGrowth,
		"density": s.configureDensity,
		"limit":   s.configureLimit,
	}
	configureByName[name](random)
	if quick && name != "density" {
		s.Duration = min(s.Duration/2, 2*time.Minute)
	}
	return s
}

type rng struct{ *rand.Rand }

// jitterSize returns a random value within 5% of size.
func (r rng) jitterSize(size int) int { return size*95/100 + r.IntN(size/10+1) }

// sampleDuration returns a random duration in [minSeconds, maxSeconds), in whole milliseconds.
func (r rng) sampleDuration(minSeconds, maxSeconds int) time.Duration {
	return time.Duration(minSeconds*1000+r.IntN((maxSeconds-minSeconds)*1000)) * time.Millisecond
}

// newActiveService returns a service whose working set is all of its allocateMiB.
func newActiveService(name, node string, requestMiB, allocateMiB int) service {
	return service{
		Name:              name,
		InitialNode:       node,
		RequestMiB:        requestMiB,
		AllocateMiB:       allocateMiB,
		WorkingSetMiB:     allocateMiB,
		RequestsPerSecond: 25,
		PagesPerRequest:   200,
	}
}

func (s service) withGrowth(growthMiB int, offset, duration time.Duration) service {
	s.GrowthMiB = growthMiB
	s.GrowthOffset = offset
	s.GrowthDuration = duration
	return s
}

// configureBurst grows the working sets on sourceNode beyond its RAM within seconds, and then creates more pods.
// destinationNode has the higher memory requests, so scoring by requests prefers sourceNode.
func (s *scenario) configureBurst(random rng) {
	s.Duration = 4 * time.Minute
	s.NeedsEviction = true
	s.Services = []service{
		newActiveService("steady", sourceNode, 150, random.jitterSize(550)),
		newActiveService("surge", sourceNode, 200, 100).withGrowth(random.jitterSize(650), random.sampleDuration(5, 15), 10*time.Second),
		{Name: "resident", InitialNode: destinationNode, RequestMiB: 1300, AllocateMiB: 100},
	}
	for i := range 3 {
		lateService := newActiveService(fmt.Sprint("arrival-", i), "", 20, random.jitterSize(60))
		lateService.CreateOffset = random.sampleDuration(6+3*i, 9+3*i)
		lateService.CreateAfterOnset = true
		s.Services = append(s.Services, lateService)
	}
}

// configureGrowth grows three pods on sourceNode to over three times their requests. Only two then fit in its RAM.
func (s *scenario) configureGrowth(random rng) {
	s.Duration = 10 * time.Minute
	s.NeedsEviction = true
	for i := range 3 {
		base := newActiveService(fmt.Sprint("grower-", i), sourceNode, 130, 120)
		s.Services = append(s.Services, base.withGrowth(random.jitterSize(315), random.sampleDuration(0, 10), 40*time.Second))
	}
}

// configureDensity creates idle pods that allocate four times their requests, in total three times the available RAM.
// It then deletes a BestEffort pod, which frees RAM on destinationNode, and sends requests to four of the oldest pods.
func (s *scenario) configureDensity(random rng) {
	const (
		podCount       = 21
		createInterval = 6 * time.Second
		rampUpDuration = podCount*createInterval + 15*time.Second
	)
	s.SourceMiB = 1024
	s.DestinationMiB = 1024
	s.Duration = rampUpDuration + 80*time.Second
	s.Services = []service{{Name: "ballast", InitialNode: destinationNode, AllocateMiB: 300, DeleteOffset: rampUpDuration}}
	for i := range podCount {
		s.Services = append(s.Services, service{
			Name:         fmt.Sprint("idle-", i),
			CreateOffset: time.Duration(i) * createInterval,
			RequestMiB:   30,
			AllocateMiB:  random.jitterSize(120),
		})
	}
	for i, podIndex := range random.Perm(podCount / 2)[:4] {
		activated := &s.Services[1+podIndex]
		activated.WorkingSetMiB = 32
		activated.RequestsPerSecond = 10
		activated.PagesPerRequest = 50
		activated.ServeOffset = rampUpDuration + random.sampleDuration(5+8*i, 13+8*i)
		activated.ServeDuration = 40 * time.Second
	}
}

// configureLimit grows one pod's working set beyond its memory limit, on the same node as a pod that does not swap.
func (s *scenario) configureLimit(random rng) {
	s.Duration = 150 * time.Second
	limited := newActiveService("capped", sourceNode, 100, 150).withGrowth(random.jitterSize(130), random.sampleDuration(0, 5), 5*time.Second)
	limited.LimitMiB = 200
	s.Services = []service{limited, newActiveService("healthy", sourceNode, 100, random.jitterSize(300))}
}
