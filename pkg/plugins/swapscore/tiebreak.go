package swapscore

import (
	"context"
	"math"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/swapsched/swapsched/internal/scoring"
)

// TieBreakName is the name of the TieBreak plugin in a profile.
const TieBreakName = "SwapScoreTieBreak"

const (
	// bestRankPoints is added to the score of every node of the best rank, so that RankFits outscores RankUncertain in a tie.
	bestRankPoints = 5
	// burstPodCount is the number of assumed pods at which a node's report is too outdated to justify a higher tie-break score.
	burstPodCount = 10
	// siblingsPerStep is the number of siblings across all nodes that reduces the tie-break as much as one sibling on a single node.
	siblingsPerStep = 8
	// unitsPerPoint is the resolution of a raw score.
	unitsPerPoint = 100
)

// TieBreak is SwapScoreTieBreak. It uses the state that SwapScore's PreScore
// writes, and gives every node 0 without it.
type TieBreak struct{}

var (
	_ fwk.ScorePlugin = TieBreak{}
	_ fwk.SignPlugin  = TieBreak{}
)

// NewTieBreak is the plugin's factory. It takes no args.
func NewTieBreak(context.Context, runtime.Object, fwk.Handle) (fwk.Plugin, error) {
	return TieBreak{}, nil
}

// Name implements fwk.Plugin.
func (TieBreak) Name() string { return TieBreakName }

// SignPod implements fwk.SignPlugin. SwapScore's signature covers this plugin's inputs.
func (TieBreak) SignPod(context.Context, *corev1.Pod) ([]fwk.SignFragment, *fwk.Status) {
	return nil, nil
}

// rawScore is the input of NormalizeScore for one node. The framework passes it as an int64.
type rawScore struct {
	rank scoring.Rank
	// units is the node's scoring.TieBreak, times unitsPerPoint.
	units        uint16
	siblingCount uint16
	hasBurst     bool
}

func (r rawScore) encode() int64 {
	encoded := int64(r.units) | int64(r.siblingCount)<<16 | int64(r.rank)<<32
	if r.hasBurst {
		encoded |= 1 << 40
	}
	return encoded
}

func decodeRawScore(encoded int64) rawScore {
	return rawScore{
		units:        uint16(encoded),
		siblingCount: uint16(encoded >> 16),
		rank:         scoring.Rank(encoded >> 32),
		hasBurst:     encoded>>40 != 0,
	}
}

// Score implements fwk.ScorePlugin. It returns an encoded rawScore.
func (TieBreak) Score(_ context.Context, cycleState fwk.CycleState, _ *corev1.Pod, node fwk.NodeInfo) (int64, *fwk.Status) {
	state := getPreScoreState(cycleState)
	if state == nil {
		return 0, nil
	}
	if eviction := state.demand.Eviction; eviction != nil && eviction.Spec.Node == node.Node().Name {
		// The siblings on the node of the eviction must not reduce the tie-break of the other nodes.
		return rawScore{rank: scoring.RankPressured}.encode(), nil
	}
	entry := state.plugin.getEntry(node, state.now)
	score := entry.Score(&state.demand)
	return rawScore{
		rank:         score.Rank,
		units:        uint16(unitsPerPoint * score.TieBreak.Sum()),
		siblingCount: uint16(entry.countSiblings(state.demand.Controller)),
		hasBurst:     entry.Assumed.PodCount >= burstPodCount,
	}.encode(), nil
}

// ScoreExtensions implements fwk.ScorePlugin.
func (t TieBreak) ScoreExtensions() fwk.ScoreExtensions { return t }

// NormalizeScore implements fwk.ScoreExtensions. Only the nodes of the best rank get points.
// Differences are truncated relative to the best node, so nodes within one point of it tie.
func (TieBreak) NormalizeScore(_ context.Context, cycleState fwk.CycleState, _ *corev1.Pod, scores fwk.NodeScoreList) *fwk.Status {
	if getPreScoreState(cycleState) == nil {
		// In a batch, scores can still hold the raw scores of an earlier cycle.
		for i := range scores {
			scores[i].Score = 0
		}
		return nil
	}
	bounds := getBounds(scores)
	// The topology spread score per pod decreases as a workload grows, so divisor scales the tie-break down too.
	divisor := unitsPerPoint * max(1, int64(bounds.maxSiblingCount), bounds.totalSiblingCount/siblingsPerStep)
	maxUnits := int64(bounds.maxUnits)
	for i := range scores {
		node := decodeRawScore(scores[i].Score)
		scores[i].Score = 0
		if node.rank == bounds.bestRank {
			deficit := maxUnits - min(maxUnits, int64(node.units))
			scores[i].Score = bestRankPoints + maxUnits/divisor - deficit/divisor
		}
	}
	return nil
}

// bounds describes the nodes of the best rank.
type bounds struct {
	bestRank          scoring.Rank
	maxSiblingCount   uint16
	totalSiblingCount int64
	// maxUnits is the maximum rawScore.units among the nodes with neither a sibling nor a burst. It caps the units of the
	// other nodes, so that the tie-break never prefers one of them to the node with that maximum.
	maxUnits uint16
}

func getBounds(scores fwk.NodeScoreList) bounds {
	result := bounds{bestRank: math.MaxUint8}
	for i := range scores {
		node := decodeRawScore(scores[i].Score)
		if node.rank > result.bestRank {
			continue
		}
		if node.rank < result.bestRank {
			result = bounds{bestRank: node.rank}
		}
		result.maxSiblingCount = max(result.maxSiblingCount, node.siblingCount)
		result.totalSiblingCount += int64(node.siblingCount)
		if node.siblingCount == 0 && !node.hasBurst {
			result.maxUnits = max(result.maxUnits, node.units)
		}
	}
	return result
}
