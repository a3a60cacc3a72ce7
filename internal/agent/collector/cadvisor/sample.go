package cadvisor

import (
	"errors"
	"fmt"
	"os"
	"path"
	"time"

	"github.com/swapsched/swapsched/internal/agent/collector/cgroup"
	"github.com/swapsched/swapsched/internal/pressure"
	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
)

// staleTimeout is the maximum time without a new cAdvisor sample. cAdvisor's interval
// for an idle cgroup is 15 s, plus up to 100% jitter.
const staleTimeout = time.Minute

// Sample holds the counters of a node and its pods at Time.
type Sample struct {
	Time time.Time
	Node *pressure.Node
	Pods []pressure.Pod
}

// Sampler converts consecutive scrapes into samples.
type Sampler struct {
	// sampleTime is the timestamp of the latest sample, and observedAt is the local time of its first scrape.
	sampleTime, observedAt time.Time
	// extrapolators is keyed by the cgroup path of a pod or container.
	extrapolators map[string]*extrapolator
}

// BuildSample returns the sample in scrape, or nil if the timestamp of kubepods is unchanged. Any error is a *cgroup.Error.
func (s *Sampler) BuildSample(scrape *Scrape, now time.Time) (*Sample, error) {
	kubepods := scrape.findKubepods()
	if err := scrape.validateNodeStats(kubepods); err != nil {
		return nil, err
	}
	if kubepods.timestamp.Equal(s.sampleTime) {
		if now.Sub(s.observedAt) > staleTimeout {
			err := fmt.Errorf("the kubelet's cAdvisor has taken no sample for over %v", staleTimeout)
			return nil, &cgroup.Error{Reason: v1alpha1.ReasonKubeletStale, Err: err}
		}
		return nil, nil
	}
	s.sampleTime = kubepods.timestamp
	s.observedAt = now
	s.updateExtrapolators(scrape)
	sample := &Sample{Time: kubepods.timestamp, Node: scrape.buildNode(kubepods), Pods: s.buildPods()}
	for _, pod := range sample.Pods {
		for _, limit := range pod.Limits {
			sample.Node.InnerLimitHits += limit.Hits
		}
	}
	return sample, nil
}

// findKubepods returns the kubepods cgroup with the highest memory usage, or nil if there is none.
func (s *Scrape) findKubepods() (kubepods *cgroupStats) {
	for id, stats := range s.cgroups {
		if cgroup.IsKubepods(id) && (kubepods == nil || stats.values[usageBytes] > kubepods.values[usageBytes]) {
			kubepods = stats
		}
	}
	return kubepods
}

// validateNodeStats returns a *cgroup.Error if the stats of kubepods, the root cgroup or the machine are missing or out of range.
func (s *Scrape) validateNodeStats(kubepods *cgroupStats) error {
	if kubepods == nil {
		return &cgroup.Error{Reason: v1alpha1.ReasonNoPodCgroup, Err: errors.New("the kubelet's metrics have no kubepods cgroup")}
	}
	machine := s.cgroups[""]
	root := s.cgroups["/"]
	if !kubepods.isComplete() || root == nil || machine == nil || machine.values[ramBytes] < v1alpha1.MiB {
		err := errors.New("the kubelet's metrics have no refault counters; --source=kubelet needs Kubernetes 1.37 or later")
		return &cgroup.Error{Reason: v1alpha1.ReasonMissingCounters, Err: err}
	}
	limit := kubepods.values[limitBytes]
	if kubepods.outOfRange || root.outOfRange || machine.outOfRange || (limit > 0 && limit < v1alpha1.MiB) {
		err := errors.New("the kubelet's metrics have an out-of-range value for kubepods, the root cgroup or the machine")
		return &cgroup.Error{Reason: v1alpha1.ReasonReadFailed, Err: err}
	}
	return nil
}

func (s *Scrape) buildNode(kubepods *cgroupStats) *pressure.Node {
	counters := kubepods.buildCounters()
	return &pressure.Node{
		At:        time.Duration(kubepods.timestamp.UnixNano()),
		PageBytes: int64(os.Getpagesize()),
		Counters:  counters,
		// cAdvisor has no /proc/vmstat counters, so those of kubepods are used, and SwapOuts is assumed to equal SwapIns.
		Machine: pressure.Machine{
			Faults:   counters.Faults,
			SwapIns:  counters.AnonRefaults,
			SwapOuts: counters.AnonRefaults,
			DiskKiB:  uint64(kubepods.values[diskBytes] / 1024),
		},
		Memory: s.buildNodeMemory(kubepods),
	}
}

func (s *Scrape) buildNodeMemory(kubepods *cgroupStats) v1alpha1.NodeMemory {
	machine := s.cgroups[""]
	root := s.cgroups["/"]
	total := int64(machine.values[ramBytes])
	free := total - root.calculateUsedBytes()
	limit := int64(kubepods.values[limitBytes])
	if limit > 0 {
		total = min(total, limit)
		free = min(free, limit-kubepods.calculateUsedBytes())
	}
	swapTotal := int64(machine.values[swapTotalBytes])
	machineSwapUsed := int64(max(root.values[swapBytes], kubepods.values[swapBytes]))
	return v1alpha1.NodeMemory{
		TotalMiB:     v1alpha1.ToMebibytes(total),
		FreeMiB:      v1alpha1.ToMebibytes(max(0, free)),
		SwapUsedMiB:  v1alpha1.ToMebibytes(int64(kubepods.values[swapBytes])),
		SwapTotalMiB: v1alpha1.ToMebibytes(swapTotal),
		SwapFreeMiB:  v1alpha1.ToMebibytes(max(0, swapTotal-machineSwapUsed)),
	}
}

func (s *cgroupStats) buildCounters() pressure.Counters {
	counters := pressure.Counters{
		Faults: pressure.Faults{
			AnonRefaults: uint64(s.values[anonRefaults]),
			FileRefaults: uint64(s.values[fileRefaults]),
			MajorFaults:  uint64(s.values[majorFaults]),
		},
		Reclaimed:    uint64(s.values[reclaimed]),
		SwappedBytes: int64(s.values[swapBytes]),
	}
	if s.present[memoryStall] && s.present[ioStall] {
		counters.Stall = &pressure.Stall{
			Memory: time.Duration(s.values[memoryStall] * float64(time.Second)),
			IO:     time.Duration(s.values[ioStall] * float64(time.Second)),
		}
	}
	return counters
}

// updateExtrapolators advances the estimate of each pod and container to s.sampleTime.
// It removes the cgroups that have no valid stats in scrape.
func (s *Sampler) updateExtrapolators(scrape *Scrape) {
	updated := map[string]*extrapolator{}
	for id, stats := range scrape.cgroups {
		isPodOrContainer := isContainerCgroup(id) || cgroup.ParsePodUID(id) != ""
		if !isPodOrContainer || !stats.isComplete() || stats.outOfRange {
			continue
		}
		e := s.extrapolators[id]
		if e == nil || e.isCounterReset(stats) {
			e = newExtrapolator(stats)
		}
		e.updateEstimate(stats, s.sampleTime)
		updated[id] = e
	}
	s.extrapolators = updated
}

func isContainerCgroup(id string) bool { return cgroup.ParsePodUID(path.Dir(id)) != "" }

// buildPods returns a sample of each pod at s.sampleTime. The result is never nil.
func (s *Sampler) buildPods() []pressure.Pod {
	containerLimits := s.collectContainerLimits()
	pods := []pressure.Pod{}
	for id, e := range s.extrapolators {
		uid := cgroup.ParsePodUID(id)
		if uid == "" {
			continue
		}
		pod := pressure.Pod{
			UID:           uid,
			Counters:      e.estimate.buildCounters(),
			ResidentBytes: int64(e.estimate.values[anonBytes]),
			Limits:        containerLimits[id],
		}
		// If a container's limit equals its pod's limit, the kernel counts the hits in the pod's cgroup.
		hits := uint64(e.estimate.values[limitHits])
		if hits > 0 && len(pod.Limits) == 0 {
			pod.Limits = []pressure.Limit{{Name: v1alpha1.PodLimit, Hits: hits, Faults: pod.Faults}}
		}
		pods = append(pods, pod)
	}
	return pods
}

// collectContainerLimits returns the container limits that have been hit, keyed by the pod's cgroup path.
func (s *Sampler) collectContainerLimits() map[string][]pressure.Limit {
	limits := map[string][]pressure.Limit{}
	for id, e := range s.extrapolators {
		hits := e.estimate.values[limitHits]
		if hits > 0 && isContainerCgroup(id) {
			limit := pressure.Limit{Name: path.Base(id), Hits: uint64(hits), Faults: e.estimate.buildCounters().Faults}
			limits[path.Dir(id)] = append(limits[path.Dir(id)], limit)
		}
	}
	return limits
}
