package pressure

import (
	"math"
	"time"
)

// decayPeriods are the lengths of the two adjacent periods that isDecaying
// compares. The short one detects a decay that has just begun, and the long one a slow decay under noise.
var decayPeriods = []time.Duration{3 * time.Second, 5 * time.Second, 10 * time.Second}

// isDecaying reports whether the refault intensity of an episode's steps halves
// within DecayHalfLife over any of decayPeriods. It returns true if there are too few steps for a comparison.
func isDecaying(steps history, params *Parameters) bool {
	if steps.selectLastPeriod(params.ShortAverage).sumPaging().getStallPercent() >= params.SaturatedStallPercent {
		return false
	}
	compared := false
	for _, period := range decayPeriods {
		later := steps.selectLastPeriod(period)
		earlier := steps[:len(steps)-len(later)].selectLastPeriod(period)
		if earlier.sumPaging().seconds < period.Seconds()/2 {
			continue
		}
		compared = true
		halfLives := float64(later.getMidpoint()-earlier.getMidpoint()) / float64(params.DecayHalfLife)
		// While swap grows, newly swapped pages slow the decay. A constant swap-out rate halves the decay rate.
		if later.calculateSwapGrowth() >= params.DisplacementRatio*later.getNewestStep().after.swappedBytes {
			halfLives /= 2
		}
		if calculateRefaultIntensity(later) < calculateRefaultIntensity(earlier)*math.Exp2(-halfLives) {
			return true
		}
	}
	return !compared
}

// calculateRefaultIntensity returns the major faults per second and per byte in swap. It is
// constant while active memory moves in or out, and falls as cold pages replace active ones in swap.
func calculateRefaultIntensity(steps history) float64 {
	var byteSeconds float64
	for _, step := range steps {
		byteSeconds += step.paging.seconds * (step.before.swappedBytes + step.after.swappedBytes) / 2
	}
	return steps.sumPaging().faults / max(1, byteSeconds)
}
