// Package scoring computes a node's rank and tie-break from its report and its pods.
// It does no I/O. docs/scoring.md gives the formulas.
package scoring

import (
	"iter"
	"time"

	corev1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/utils/ptr"

	"github.com/swapsched/swapsched/internal/estimate"
	"github.com/swapsched/swapsched/internal/nodereport"
	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
)

const (
	// RecoveryPeriod is how long a node has RankUncertain after it leaves Pressured.
	RecoveryPeriod = 2 * time.Minute
	// fullPercent is the percentage of free RAM at or below which a node is full.
	fullPercent = 5
)

// Input holds a node's report and pods.
type Input struct {
	Name string
	// Report is nil if no agent has reported on the node.
	Report *nodereport.Report
	// PreviousState is the state before that of Report, or empty if the caller has not seen it change.
	PreviousState v1alpha1.State
	// HasSwap is used only without a Report.
	HasSwap bool
	// MachineBytes is the Node's memory capacity.
	MachineBytes int64
	Pods         iter.Seq[*corev1.Pod]
}

// NewInput returns the Input for a scheduler's NodeInfo, which includes assumed pods
// and the pods of other schedulers. It ignores a report of an earlier Node with the same name.
func NewInput(node fwk.NodeInfo, report *nodereport.Report) Input {
	if report != nil && !report.IsOwnedBy(node.Node()) {
		report = nil
	}
	swap := node.Node().Status.NodeInfo.Swap
	return Input{
		Name:         node.Node().Name,
		Report:       report,
		HasSwap:      swap != nil && ptr.Deref(swap.Capacity, 0) > 0,
		MachineBytes: node.Node().Status.Capacity.Memory().Value(),
		Pods: func(yield func(*corev1.Pod) bool) {
			for _, info := range node.GetPods() {
				if !yield(info.GetPod()) {
					return
				}
			}
		},
	}
}

// Node holds the terms of a node's score that do not depend on the pod to be scheduled.
type Node struct {
	// Rank is the rank for a pod that fits.
	Rank Rank
	// IsCalm is true if the node has a valid report with the state Calm.
	IsCalm bool
	// AvailableBytes is the RAM for a replacement. It can be negative, and is 0 without a valid report.
	AvailableBytes int64
	// availableWithSwapBytes is the free RAM plus the free swap that pods can use. It does not deduct
	// Assumed.StartedBytes, which the sample partly includes, since a rank must not depend on an unmeasured value.
	availableWithSwapBytes int64
	tieBreak               TieBreak
	// severity ranges from 0 to 1 for RankPressured.
	severity     float64
	Assumed      estimate.AssumedMemory
	Demand       estimate.NodeDemand
	reservations estimate.Reservations
	name         string
}

// SummarizeNode returns the Node for input.
func SummarizeNode(input Input, estimator estimate.Estimator, now time.Time) Node {
	sampleTime := now
	if input.Report.IsValid(now) {
		sampleTime = input.Report.EffectiveSampleTime(now)
	}
	node := Node{name: input.Name, Assumed: estimator.SumAssumedMemory(input.Pods, sampleTime)}
	node.reservations = estimator.ListReservations(input.Name, input.Pods)
	switch {
	case input.Report == nil || input.Report.WrittenAt.IsZero():
		node.Rank = RankFits
		node.tieBreak = getUnreportedTieBreak(input.HasSwap)
	case input.Report.IsValid(now):
		node.Demand = estimator.SumNodeDemand(input.Pods, &input.Report.Status, sampleTime, input.MachineBytes)
		node.applyValidReport(input, now)
	default:
		node.applyInvalidReport(input)
	}
	return node
}

func (n *Node) applyValidReport(input Input, now time.Time) {
	status := &input.Report.Status
	freeBytes := status.Memory.FreeMiB.Bytes() - n.Assumed.Bytes
	n.IsCalm = status.State == v1alpha1.Calm
	n.AvailableBytes = freeBytes - status.Memory.TotalMiB.Bytes()*v1alpha1.DriftPercent/100
	n.tieBreak = getTieBreak(status, freeBytes)
	n.availableWithSwapBytes = n.AvailableBytes + n.Assumed.StartedBytes
	if status.Reason != v1alpha1.ReasonPodsCannotSwap {
		n.availableWithSwapBytes += status.Memory.SwapFreeMiB.Bytes()
	}
	if demand := &n.Demand; demand.CapacityBytes > 0 {
		// An eviction requires a more conservative estimate than a score, so usedBytes includes half of the demand that is only an upper bound.
		usedBytes := (demand.EvidenceBytes + demand.UnmeasuredRequestBytes + demand.Bytes) / 2
		n.AvailableBytes = min(n.getUsableBytes()-usedBytes, n.availableWithSwapBytes)
	}
	switch {
	case !n.IsCalm:
		n.Rank = RankPressured
		n.severity = getSeverity(status.Paging)
	case isRecovering(input, now):
		n.Rank = RankUncertain
	default:
		n.Rank = RankFits
	}
}

// applyInvalidReport ranks a node whose agent is down, or reports Unknown, by its last known state.
func (n *Node) applyInvalidReport(input Input) {
	state := input.Report.Status.State
	if state == v1alpha1.Unknown {
		state = input.PreviousState
	}
	n.Rank = RankUncertain
	if state == v1alpha1.Pressured {
		n.Rank = RankPressured
		n.severity = getSeverity(input.Report.Status.Paging)
	}
}

// isRecovering reports whether a Calm node may have been Pressured within RecoveryPeriod. PreviousState is empty
// in a process that has just started, so a full node is assumed to have been Pressured.
func isRecovering(input Input, now time.Time) bool {
	if input.Report.GetStateDuration(now) >= RecoveryPeriod {
		return false
	}
	memory := input.Report.Status.Memory
	isFull := memory.FreeMiB*100 <= memory.TotalMiB*fullPercent
	return isFull || input.PreviousState == v1alpha1.Pressured
}
