// Package pressure turns samples of kernel counters into a state for the node and
// verdicts for its pods. It does no I/O. docs/signal.md explains the rules.
//
// A pair of samples gives a step (interval.go). A pod's steps form episodes
// (episode.go), from which evidence is collected (evidence.go) for the rules (rules.go).
package pressure

import (
	"errors"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
)

// minSampleInterval is the shortest interval that gives a meaningful rate. It also bounds the length of every history.
const minSampleInterval = 250 * time.Millisecond

// Evaluate returns these errors for a sample that is only the baseline for the next sample.
var (
	ErrFirstSample  = errors.New("calculating a rate requires two samples")
	ErrCounterReset = errors.New("a kernel counter or the sample time decreased")
)

// Result is the detector's evaluation of a node. The caller may modify Pods and SwapUsage.
type Result struct {
	State v1alpha1.State
	// StateDuration is the time since State last changed.
	StateDuration time.Duration
	Paging        v1alpha1.Paging
	// Pods holds the pods with a verdict, the most severe first.
	Pods []v1alpha1.PodReport
	// SwapUsage holds the pods that use the most swap, the largest first.
	SwapUsage []v1alpha1.PodSwapUsage
	// Usage lists any number of pods. It is nil until they have been sampled twice, and must not be modified.
	Usage *v1alpha1.NodeUsage
}

// Detector evaluates one node from a series of samples.
type Detector struct {
	params Parameters
	// sample is the latest evaluated node sample, and scanned is the latest one that had pod samples.
	sample, scanned *Node
	node            nodeTracker
	// onsetUntil is the end of the period in which pods are scanned at onsetIntervalPerPod.
	onsetUntil time.Duration

	// pods also holds pods that were missing from recent scans, so that a failed read does not lose a history.
	pods map[types.UID]*podTracker
	// The other fields describe the latest scan.
	scannedPods []*podTracker
	summary     podSummary
	podReports  []v1alpha1.PodReport
	swapUsage   []v1alpha1.PodSwapUsage
	usage       *v1alpha1.NodeUsage
}

// NewDetector returns a detector without samples.
func NewDetector(params Parameters) *Detector { return &Detector{params: params} }

// NeedsPods reports whether Evaluate needs the pods' samples along with this node sample.
func (d *Detector) NeedsPods(node *Node) bool {
	if d.sample == nil || !node.isMonotonicSince(d.sample) {
		return true
	}
	return !d.isDeferred(node) && d.isScanDue(node, d.measureNodePaging(node))
}

// Evaluate adds the next sample and returns the updated result. pods is nil if the pods were not read.
func (d *Detector) Evaluate(node *Node, pods []Pod) (Result, error) {
	switch {
	case d.sample == nil:
		d.resetBaseline(node, pods)
		return Result{}, ErrFirstSample
	case !node.isMonotonicSince(d.sample):
		d.resetBaseline(node, pods)
		return Result{}, ErrCounterReset
	case !d.isDeferred(node):
		d.addSample(node, pods)
	case d.node.state == "":
		return Result{}, ErrFirstSample
	}
	return Result{
		State:         d.node.state,
		StateDuration: node.At - d.node.stateSince,
		Paging:        d.node.buildPaging(d.summary),
		Pods:          slices.Clone(d.podReports),
		SwapUsage:     slices.Clone(d.swapUsage),
		Usage:         d.usage,
	}, nil
}

// isDeferred reports whether a sample is too early or stale. The next step then covers both intervals.
func (d *Detector) isDeferred(node *Node) bool {
	if node.At-d.sample.At < minSampleInterval {
		return true
	}
	wasPaging := len(d.node.steps) > 0 && d.node.steps.getNewestStep().paging.readPages > 0
	return wasPaging && isNodeStatStale(d.sample, node)
}

func (d *Detector) resetBaseline(node *Node, pods []Pod) {
	*d = Detector{params: d.params, sample: node, scanned: node, onsetUntil: node.At, pods: map[types.UID]*podTracker{}}
	d.node = nodeTracker{params: &d.params, constrainedUntil: node.At, pressuredUntil: node.At}
	for _, pod := range pods {
		d.pods[pod.UID] = newPodTracker(pod, node, &d.params)
		d.scannedPods = append(d.scannedPods, d.pods[pod.UID])
	}
	d.summary = summarizePods(d.scannedPods)
	d.swapUsage = buildSwapUsage(d.scannedPods)
}

func (d *Detector) addSample(node *Node, pods []Pod) {
	paging := d.measureNodePaging(node)
	if d.isPossibleOnset(node, paging) {
		d.onsetUntil = node.At + onsetDuration
	}
	if pods != nil {
		d.addPodSamples(node, pods)
	}
	memoryConstrained := d.node.updateConstraint(d.sample, node, d.summary)
	if pods != nil {
		d.evaluatePods(memoryConstrained)
	}
	current := step{start: d.sample.At, end: node.At, paging: paging.scaleCounts(1 - d.summary.limitedRatio)}
	anyThrashing := d.hasMatchingPod(func(t *podTracker) bool { return t.decision.verdict == v1alpha1.Thrashing })
	d.node.updateState(current, d.summary, anyThrashing)
	d.sample = node
}

func (d *Detector) measureNodePaging(node *Node) pagingStats {
	swap, file := newSampleInterval(d.sample, node).measurePaging(d.sample.Counters, node.Counters, &d.params)
	return swap.addStats(file)
}

func (d *Detector) addPodSamples(node *Node, pods []Pod) {
	d.scannedPods = d.scannedPods[:0]
	for _, pod := range pods {
		tracker := d.pods[pod.UID]
		if tracker == nil || !pod.isMonotonicSince(tracker.sample.Counters) {
			tracker = newPodTracker(newEmptyPod(pod), d.scanned, &d.params)
			d.pods[pod.UID] = tracker
		}
		tracker.addSample(pod, node)
		d.scannedPods = append(d.scannedPods, tracker)
	}
	maps.DeleteFunc(d.pods, func(_ types.UID, t *podTracker) bool { return node.At-t.node.At > d.params.ActivePeriod })
	d.scanned = node
	d.summary = summarizePods(d.scannedPods)
}

// newEmptyPod returns the sample that a new pod's cgroup had when it was created.
func newEmptyPod(pod Pod) Pod {
	empty := Pod{UID: pod.UID}
	if pod.Stall != nil {
		empty.Stall = &Stall{}
	}
	return empty
}

func (d *Detector) evaluatePods(memoryConstrained bool) {
	node := nodeContext{memoryConstrained: memoryConstrained, coldMemory: findColdMemory(d.scannedPods)}
	for _, tracker := range d.scannedPods {
		if tracker.hasEpisodeOrVerdict() {
			collected := tracker.collectEvidence(node)
			tracker.decision = decideVerdict(&collected, &d.params)
		}
		tracker.updateWorkingSet()
	}
	d.usage = buildNodeUsage(d.scannedPods, d.scanned.Memory)
	d.podReports = buildPodReports(d.scannedPods)
	d.swapUsage = buildSwapUsage(d.scannedPods)
}

func (d *Detector) hasMatchingPod(matches func(*podTracker) bool) bool {
	return slices.ContainsFunc(d.scannedPods, matches)
}
