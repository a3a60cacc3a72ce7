package scoring

import "github.com/swapsched/swapsched/pkg/apis/v1alpha1"

// The maximum points of each term. Their sum is below the 40 points by which
// kube-scheduler's default topology spreading penalizes a third replica.
const (
	// firstSwapPoints are lost as swap usage grows to the size of RAM. That outweighs
	// the 10 points that NodeResourcesFit gives for a fifth of a node's memory.
	firstSwapPoints = 22
	// secondSwapPoints are lost as swap usage grows on to twice the size of RAM.
	secondSwapPoints = 4
	// refaultPoints are lost as the refault rate grows to maxCalmRefaults, the agent's default threshold.
	refaultPoints   = 4
	maxCalmRefaults = 200
	freeRAMPoints   = 6

	// MaxTieBreak is the tie-break of an empty node.
	MaxTieBreak = firstSwapPoints + secondSwapPoints + refaultPoints + freeRAMPoints
)

// TieBreak holds the points that order the nodes of one rank.
type TieBreak struct {
	Swap, Refaults, FreeRAM float64
}

// Sum returns the total, from 0 to MaxTieBreak.
func (t TieBreak) Sum() float64 { return t.Swap + t.Refaults + t.FreeRAM }

// loadRange is the range of Fit.load over which a node loses points.
type loadRange struct{ low, high float64 }

// A measured pod avoids only nearly full nodes, which keeps the emptiest
// nodes for large pods and for unmeasured ones, whose working set may greatly exceed their request.
var (
	measuredLoadRange   = loadRange{low: 0.85, high: 1.1}
	unmeasuredLoadRange = loadRange{low: 0.3, high: 1}
)

// getPosition returns 0 for a load up to r.low, and 1 from r.high.
func (r loadRange) getPosition(load float64) float64 {
	return clampRatio((load - r.low) / (r.high - r.low))
}

// scaleByLoad returns t scaled from 1 to 0 over the pod's loadRange, since a high load leaves little RAM for unpredicted growth.
func (t TieBreak) scaleByLoad(load float64, isPodMeasured bool) TieBreak {
	factor := 1 - unmeasuredLoadRange.getPosition(load)
	if isPodMeasured {
		factor = 1 - measuredLoadRange.getPosition(load)
	}
	return TieBreak{Swap: factor * t.Swap, Refaults: factor * t.Refaults, FreeRAM: factor * t.FreeRAM}
}

// getTieBreak returns the points of a valid report. freeBytes excludes assumed memory.
func getTieBreak(status *v1alpha1.Report, freeBytes int64) TieBreak {
	memory := status.Memory
	// The denominator is SwapTotalMiB if that is less than TotalMiB.
	swapRatio := float64(memory.SwapUsedMiB) / float64(max(1, min(memory.TotalMiB, memory.SwapTotalMiB)))
	return TieBreak{
		Swap:     firstSwapPoints*clampRatio(1-swapRatio) + secondSwapPoints*clampRatio(2-swapRatio),
		Refaults: refaultPoints * clampRatio(1-float64(status.Paging.RefaultsPerSecond)/maxCalmRefaults),
		FreeRAM:  freeRAMPoints * clampRatio(float64(freeBytes)/float64(memory.TotalMiB.Bytes())),
	}
}

// getUnreportedTieBreak returns half of each term that is unknown on a node without an agent.
func getUnreportedTieBreak(hasSwap bool) TieBreak {
	tieBreak := TieBreak{Swap: firstSwapPoints + secondSwapPoints, Refaults: refaultPoints / 2, FreeRAM: freeRAMPoints / 2}
	if hasSwap {
		tieBreak.Swap /= 2
	}
	return tieBreak
}

func clampRatio(ratio float64) float64 { return min(1, max(0, ratio)) }
