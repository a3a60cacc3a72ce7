package pressure

import (
	"slices"
	"time"
)

// limitTracker attributes a pod's reads to its own memory limits.
type limitTracker struct {
	// lastHitAt holds the limits that were hit within ReclaimInterval.
	lastHitAt map[string]time.Duration
	// bindingLimit is the name of the recently hit limit with the most swap reads, at the last step that had any.
	bindingLimit string
}

// attributeReads returns the pages read from swap and from files under limits that were
// hit recently. A sidecar whose page cache fills its limit hits it constantly but reads little.
func (l *limitTracker) attributeReads(
	previous, current *Pod, now time.Duration, interval sampleInterval, params *Parameters,
) (swapPages, filePages float64) {
	l.recordHits(previous, current, now, params)
	var maxSwapPages float64
	for _, limit := range current.Limits {
		_, recentlyHit := l.lastHitAt[limit.Name]
		if !recentlyHit {
			continue
		}
		// A container's memory sizes are not sampled, so its pod's sizes are used as upper bounds.
		before := previous.Counters
		before.Faults = previous.findLimit(limit.Name).Faults
		after := current.Counters
		after.Faults = limit.Faults
		swap, file := interval.measureReads(before, after)
		swapPages += swap.readPages
		filePages += file.readPages
		if swap.readPages > maxSwapPages {
			maxSwapPages = swap.readPages
			l.bindingLimit = limit.Name
		}
	}
	return swapPages, filePages
}

func (l *limitTracker) recordHits(previous, current *Pod, now time.Duration, params *Parameters) {
	if len(current.Limits) == 0 {
		l.lastHitAt = nil
		return
	}
	lastHitAt := map[string]time.Duration{}
	for _, limit := range current.Limits {
		hitAt, wasHit := l.lastHitAt[limit.Name]
		switch {
		case limit.Hits != previous.findLimit(limit.Name).Hits:
			lastHitAt[limit.Name] = now
		case wasHit && now-hitAt <= params.ReclaimInterval:
			lastHitAt[limit.Name] = hitAt
		}
	}
	l.lastHitAt = lastHitAt
}

// findLimit returns the zero Limit if the pod had never hit the named one.
func (p *Pod) findLimit(name string) Limit {
	index := slices.IndexFunc(p.Limits, func(limit Limit) bool { return limit.Name == name })
	if index < 0 {
		return Limit{}
	}
	return p.Limits[index]
}
