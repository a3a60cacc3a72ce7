package pressure

import "time"

// memoryState is a pod's swap and the node's free RAM at one time.
type memoryState struct{ swappedBytes, freeBytes float64 }

// step is a cgroup's paging between two samples. A node's steps have only start, end and paging.
type step struct {
	start, end    time.Duration
	paging        pagingStats
	before, after memoryState
	// readBytes is paging.readPages in bytes.
	readBytes float64
	// limitedPages is the part of paging.readPages that was read under a recently hit memory limit.
	limitedPages float64
}

// history is a series of consecutive steps, the oldest first.
type history []step

func (h history) getNewestStep() step { return h[len(h)-1] }

// selectLastPeriod returns the steps that lie mostly within the last period, and always the newest.
func (h history) selectLastPeriod(period time.Duration) history {
	if len(h) == 0 {
		return nil
	}
	cutoff := h.getNewestStep().end - period
	index := len(h) - 1
	for index > 0 && h[index-1:index].getMidpoint() > cutoff {
		index--
	}
	return h[index:]
}

// selectStepsSince returns the steps that end after cutoff.
func (h history) selectStepsSince(cutoff time.Duration) history {
	index := len(h)
	for index > 0 && h[index-1].end > cutoff {
		index--
	}
	return h[index:]
}

func (h history) getMidpoint() time.Duration {
	return h[0].start + (h.getNewestStep().end-h[0].start)/2
}

func (h history) sumPaging() (sum pagingStats) {
	for i := range h {
		sum = sum.addStats(h[i].paging)
	}
	return sum
}

func (h history) sumReadBytes() (sum float64) {
	for i := range h {
		sum += h[i].readBytes
	}
	return sum
}

// calculateSwapGrowth returns the net increase of the pod's swap, which may be negative.
func (h history) calculateSwapGrowth() float64 {
	return h.getNewestStep().after.swappedBytes - h[0].before.swappedBytes
}

// isDraining reports whether the pod's swap shrank by at least DrainRatio of the bytes that it read.
func (h history) isDraining(params *Parameters) bool {
	return clampedRatio(-h.calculateSwapGrowth(), h.sumReadBytes()) >= params.DrainRatio
}

// isLimited reports whether the pod's own limits caused its reads.
func (h history) isLimited(params *Parameters) bool {
	var limitedPages float64
	for i := range h {
		limitedPages += h[i].limitedPages
	}
	return clampedRatio(limitedPages, h.sumPaging().readPages) >= params.LimitedRatio
}

func (h history) findMinFreeBytes() float64 {
	minimum := h[0].before.freeBytes
	for i := range h {
		minimum = min(minimum, h[i].after.freeBytes)
	}
	return minimum
}

func (h history) findMaxReadRate() (maximum float64) {
	for i := range h {
		maximum = max(maximum, h[i].paging.getReadRate())
	}
	return maximum
}
