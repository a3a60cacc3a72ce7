package relief

import (
	"cmp"
	"fmt"
	"log"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
	"github.com/swapsched/swapsched/test/bench"
	"github.com/swapsched/swapsched/test/framework"
	"github.com/swapsched/swapsched/test/framework/controlplane"
	"github.com/swapsched/swapsched/test/framework/lab"
	"github.com/swapsched/swapsched/test/framework/objects"
	"github.com/swapsched/swapsched/test/workload/latency"
)

const (
	// warmUpDuration is the time from creating the initial pods to the scenario's start. The contender must start within it.
	warmUpDuration = 55 * time.Second
	// clientStartDelay is the time from creating a service to the first request that is counted for it.
	clientStartDelay = 20 * time.Second
	// minReadyDuration is how long a pod must have been Ready to be available. It excludes crash-looping pods.
	minReadyDuration = 30 * time.Second
	pollInterval     = 250 * time.Millisecond
)

// runner executes one runSpec in a dedicated lab cluster.
type runner struct {
	framework.Framework
	runSpec
	lab             *lab.Lab
	processes       []*controlplane.Process
	peerDescheduler *controlplane.Process
	observer        *podObserver

	startTime time.Time
	endTime   time.Time
	// onsetTime is zero until thrashing is detected.
	onsetTime             time.Time
	pendingActions        []action
	creationTimeByService map[string]time.Time
	probeResults          []probeResult
}

// action is a function to execute at offset from startTime, or from onsetTime if afterOnset is true.
type action struct {
	offset     time.Duration
	afterOnset bool
	execute    func()
}

// executeRun starts a lab cluster, runs spec in it, and returns the result.
func executeRun(b *testing.B, spec runSpec) result {
	disableSwap := spec.contender.name == noSwap
	cluster, err := lab.Start(b.Context(), bench.GetOutputPath("logs/"+spec.String()),
		lab.Node{Name: sourceNode, MemoryMiB: spec.SourceMiB, NoSwap: disableSwap},
		lab.Node{Name: destinationNode, MemoryMiB: spec.DestinationMiB, NoSwap: disableSwap})
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(cluster.Stop)
	r := &runner{
		Framework:             framework.Framework{TB: b, Admin: cluster.Admin, Timeout: time.Minute},
		runSpec:               spec,
		lab:                   cluster,
		creationTimeByService: map[string]time.Time{},
	}
	if spec.contender.name == swapScheduler {
		// Roll out the agents first, because on a slow host that takes longer than warmUpDuration.
		r.Must(cluster.InstallManifests(b.Context()))
		r.Must(cluster.WaitForRollout(b.Context()))
	}
	r.startTime = time.Now().Add(warmUpDuration)
	r.endTime = r.startTime.Add(spec.Duration)
	r.observer = startPodObserver(r.Framework, r.startTime)
	r.setUpScenario()
	r.runScenario()
	return r.collectResult()
}

// setUpScenario creates the services that have an InitialNode, queues the later creations and deletions, and starts the contender.
func (r *runner) setUpScenario() {
	r.denyProbeBindings()
	for _, s := range r.Services {
		if s.InitialNode != "" {
			r.createService(s)
		} else {
			creation := action{offset: s.CreateOffset, afterOnset: s.CreateAfterOnset, execute: func() { r.createService(s) }}
			r.pendingActions = append(r.pendingActions, creation)
		}
		if s.DeleteOffset > 0 {
			r.pendingActions = append(r.pendingActions, action{offset: s.DeleteOffset, execute: func() { r.deleteService(s) }})
		}
	}
	if r.contender.start != nil {
		r.contender.start(r)
	}
	r.runProbe() // Wait until the contender schedules pods.
	log.Printf("setup finished %v before the start", time.Until(r.startTime).Round(time.Second))
	r.Must(framework.ErrorUnless(time.Now().Before(r.startTime),
		"setup took longer than warmUpDuration (%v); the host may be overloaded", warmUpDuration))
}

// createService creates the ReplicaSet of s. If s.InitialNode is set, it first creates a pod on that node for the ReplicaSet to adopt.
func (r *runner) createService(s service) {
	pod := r.buildPod(s)
	if s.InitialNode != "" {
		initialPod := pod.DeepCopy()
		initialPod.Spec.NodeName = s.InitialNode
		r.Create(initialPod)
	}
	r.creationTimeByService[s.Name] = time.Now()
	r.Create(objects.NewReplicaSet(pod, 1))
}

func (r *runner) deleteService(s service) {
	r.Must(r.lab.Kube.AppsV1().ReplicaSets(metav1.NamespaceDefault).Delete(r.Context(), s.Name, metav1.DeleteOptions{}))
}

func (r *runner) buildPod(s service) *corev1.Pod {
	// swapsched evicts a single-replica workload's pod only if it has EvictAnnotation. The peer descheduler ignores the annotation.
	pod := objects.NewPod(s.Name, fmt.Sprint(s.RequestMiB, "Mi"),
		objects.WithArgs(r.buildWorkloadArgs(s)...), objects.WithAnnotation(v1alpha1.EvictAnnotation, "true"))
	pod.Spec.SchedulerName = r.contender.schedulerName
	if s.LimitMiB > 0 {
		objects.WithMemoryLimit(fmt.Sprint(s.LimitMiB, "Mi"))(pod)
	}
	if s.RequestsPerSecond > 0 {
		pod.Labels[servesRequestsLabel] = "true"
	}
	return pod
}

// buildWorkloadArgs returns the test/workload flags for s, with its offsets converted to absolute times.
func (r *runner) buildWorkloadArgs(s service) []string {
	formatTime := func(offset time.Duration) string { return r.startTime.Add(offset).UTC().Format(time.RFC3339Nano) }
	args := []string{
		fmt.Sprint("-hold=", s.AllocateMiB), fmt.Sprint("-hot=", s.WorkingSetMiB),
		fmt.Sprint("-rate=", s.RequestsPerSecond), fmt.Sprint("-pages=", s.PagesPerRequest),
	}
	if s.GrowthMiB > 0 {
		args = append(args, fmt.Sprint("-grow=", s.GrowthMiB), "-grow-at="+formatTime(s.GrowthOffset), fmt.Sprint("-grow-for=", s.GrowthDuration))
	}
	if s.ServeOffset > 0 {
		args = append(args, "-from="+formatTime(s.ServeOffset), "-until="+formatTime(s.ServeOffset+s.ServeDuration))
	}
	return args
}

// runScenario detects the onset, executes due actions and runs probes every pollInterval from r.startTime to r.endTime.
func (r *runner) runScenario() {
	time.Sleep(time.Until(r.startTime))
	ticks := time.Tick(pollInterval)
	for time.Now().Before(r.endTime) {
		if r.NeedsEviction && r.onsetTime.IsZero() {
			r.onsetTime = r.observer.findOnset()
		}
		r.executeDueActions()
		if r.isProbeDue() {
			r.probeResults = append(r.probeResults, r.runProbe())
		}
		<-ticks
	}
}

// executeDueActions executes the actions in r.pendingActions that are due, and removes them.
func (r *runner) executeDueActions() {
	var remaining []action
	for _, pending := range r.pendingActions {
		if r.isActionDue(pending) {
			pending.execute()
		} else {
			remaining = append(remaining, pending)
		}
	}
	r.pendingActions = remaining
}

func (r *runner) isActionDue(a action) bool {
	baseTime := r.startTime
	if a.afterOnset {
		baseTime = r.onsetTime
	}
	return !baseTime.IsZero() && time.Since(baseTime) >= a.offset
}

// isProbeDue returns true on every poll until the onset is detected, and then every 3 s. It does so
// only in the burst scenario, the only one in which scoring by memory requests prefers sourceNode.
func (r *runner) isProbeDue() bool {
	if r.scenario.Name != "burst" {
		return false
	}
	return r.onsetTime.IsZero() || time.Since(r.probeResults[len(r.probeResults)-1].timestamp) > 3*time.Second
}

// collectResult returns the measurements of the finished run. It fails the run if they are invalid.
func (r *runner) collectResult() result {
	runResult := result{
		Scenario:          r.scenario.Name,
		Contender:         r.contender.name,
		Seed:              r.Seed,
		BootSeconds:       r.lab.BootTime.Seconds(),
		AvailablePodCount: r.countAvailablePods(),
	}
	r.observer.waitForLogs(r.endTime)
	var requests []latency.Request
	for _, s := range r.Services {
		if s.RequestsPerSecond > 0 {
			start, end := r.getRequestWindow(s)
			requests = append(requests, buildClientRequests(r.observer.listRequests(s.Name), s.RequestsPerSecond, start, end)...)
		}
	}
	runResult.aggregateRequests(requests, r.startTime, r.Duration)

	evictionTimes, eventLog := r.observer.getHistory()
	runResult.EvictionCount = len(evictionTimes)
	runResult.EventLog = eventLog
	r.validateContender(len(evictionTimes))
	if !r.NeedsEviction {
		return runResult
	}
	onset := r.observer.findOnset()
	r.Must(framework.ErrorUnless(!onset.IsZero(), "no pod on %s thrashed, expected at least one", sourceNode))
	firstEviction := r.endTime
	if len(evictionTimes) > 0 {
		firstEviction = evictionTimes[0]
	}
	runResult.OnsetSeconds = new(onset.Sub(r.startTime).Seconds())
	runResult.EvictionSeconds = new(firstEviction.Sub(onset).Seconds())
	if len(r.probeResults) > 0 {
		runResult.AvoidanceSeconds = new(findAvoidanceTime(r.probeResults, onset, firstEviction).Sub(onset).Seconds())
	}
	return runResult
}

// getRequestWindow returns the interval in which the requests to s are counted.
func (r *runner) getRequestWindow(s service) (start, end time.Time) {
	switch {
	case s.ServeOffset > 0:
		// Exclude 1 s at each end, to allow for the guests' clock skew.
		return r.startTime.Add(s.ServeOffset + time.Second), r.startTime.Add(s.ServeOffset + s.ServeDuration - time.Second)
	case s.InitialNode == "":
		return cmp.Or(r.creationTimeByService[s.Name], r.endTime).Add(clientStartDelay), r.endTime
	}
	return r.startTime, r.endTime
}

// countAvailablePods returns the number of services with a pod that has been Ready for minReadyDuration.
func (r *runner) countAvailablePods() (count int) {
	isAvailable := func(pod *corev1.Pod) bool {
		return podutil.IsPodAvailable(pod, int32(minReadyDuration.Seconds()), metav1.Now())
	}
	for _, s := range r.Services {
		pods := r.ListAppPods(objects.NewPod(s.Name, "0"))
		if slices.ContainsFunc(pods, isAvailable) {
			count++
		}
	}
	return count
}
