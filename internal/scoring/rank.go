package scoring

import (
	"math"

	"github.com/swapsched/swapsched/internal/estimate"
	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
)

// Rank orders nodes for a pod. Lower is better.
type Rank uint8

// The ranks of a node.
const (
	// RankFits is a Calm node with memory for the pod, or a node without an agent.
	RankFits Rank = iota + 1
	// RankUncertain is a node whose agent stopped reporting while it was Calm, or that recently left Pressured.
	RankUncertain
	// RankNoMemory is a Calm node without memory for the pod.
	RankNoMemory
	// RankPressured is a node whose last known state is Pressured.
	RankPressured
)

// The weights of kube-scheduler's default scorers add up to 15, so they can favor a
// node by at most 1,500. At Weight, each gap of 38 points between ranks is 1,520.
const (
	// Weight is SwapScore's default weight in a profile.
	Weight = 40
	// MaxScore is the rank score of RankFits and RankUncertain.
	MaxScore          = 100
	maxNoMemoryScore  = 62
	minNoMemoryScore  = 50
	maxPressuredScore = 12

	// destinationPoints is deducted from a replacement's score on every node except its planned destination. At Weight, it
	// outweighs the default resource scorers, but not a user's soft constraint, which scores 200 or more.
	destinationPoints = 3

	// The refault severity is log10(RefaultsPerSecond / minSeverityRefaults) / severityDecades, clamped to [0, 1].
	minSeverityRefaults = 100
	severityDecades     = 3
)

// noMemoryLoadRange is the range of Fit.load over which the score of RankNoMemory decreases from maxNoMemoryScore to minNoMemoryScore.
var noMemoryLoadRange = loadRange{low: 0.9, high: 1.5}

// Score is the result of scoring a node for a pod.
type Score struct {
	Rank Rank
	// Points is SwapScore's score, from 0 to MaxScore.
	Points   int64
	TieBreak TieBreak
}

// Score returns the node's score for a pod with that demand.
func (n *Node) Score(pod *estimate.Demand) Score {
	if pod.Eviction == nil {
		return n.scoreMemory(pod)
	}
	if pod.Eviction.Spec.Node == n.name {
		return Score{Rank: RankPressured}
	}
	score := n.scoreMemory(pod)
	if pod.Eviction.Spec.Destination != n.name || score.Rank >= RankNoMemory {
		score.Points = max(0, score.Points-destinationPoints)
	}
	return score
}

func (n *Node) scoreMemory(pod *estimate.Demand) Score {
	if n.Rank == RankPressured {
		return Score{Rank: RankPressured, Points: int64(maxPressuredScore * (1 - n.severity)), TieBreak: n.tieBreak}
	}
	fit := n.GetFit(pod)
	reservedBytes := n.reservations.SumBytes(pod)
	score := Score{Rank: n.Rank, Points: MaxScore, TieBreak: n.tieBreak.scaleByLoad(fit.load, pod.Memory.IsMeasured())}
	switch {
	case n.IsCalm && n.availableWithSwapBytes-reservedBytes < pod.Bytes:
		score.Rank = RankNoMemory
		score.Points = minNoMemoryScore
	case fit.ExcessBytes > 0 || (pod.Eviction != nil && !n.CanHostReplacement(pod, reservedBytes)):
		overload := noMemoryLoadRange.getPosition(fit.load)
		score.Rank = RankNoMemory
		score.Points = maxNoMemoryScore - int64((maxNoMemoryScore-minNoMemoryScore)*overload)
	}
	return score
}

// CanHostReplacement reports whether the node is Calm, and has RAM for pod beyond reservedBytes.
func (n *Node) CanHostReplacement(pod *estimate.Demand, reservedBytes int64) bool {
	return n.IsCalm && n.AvailableBytes-reservedBytes >= n.GetReplacementBytes(pod)
}

// GetReplacementBytes returns the RAM that pod needs on the node. A node that reports no usage must have free RAM for its footprint.
func (n *Node) GetReplacementBytes(pod *estimate.Demand) int64 {
	bytes, _ := pod.GetBytes(n.Demand.SwapPerRAM)
	return bytes
}

// getSeverity returns the larger of the stall ratio and the scaled refault rate, or 0 for nil.
func getSeverity(paging *v1alpha1.Paging) float64 {
	if paging == nil {
		return 0
	}
	severity := math.Log10(max(1, float64(paging.RefaultsPerSecond)/minSeverityRefaults)) / severityDecades
	if paging.StallPercent != nil {
		severity = max(severity, float64(*paging.StallPercent)/100)
	}
	return min(1, severity)
}
