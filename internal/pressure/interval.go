package pressure

import "time"

const (
	// readaheadPages is the maximum number of pages that one fault reads with the default vm.page-cluster of 3.
	readaheadPages = 8
	// maxStatAge is how long memory.stat can lag behind PSI and /proc/vmstat: the
	// kernel flushes small changes every 2 s. The rest allows for sampling jitter.
	maxStatAge = 2500 * time.Millisecond
)

// sampleInterval is the time between two samples, and the machine's activity in it.
type sampleInterval struct {
	length    time.Duration
	pageBytes float64
	// uncountedPerFault distributes over the major faults the swap-ins that no
	// refault counter includes. The kernel counts a refault only if it kept a shadow entry.
	uncountedPerFault float64
	// fileReclaimedPages is the page cache that the machine reclaimed.
	fileReclaimedPages float64
	// diskPagesPerRead is the disk traffic of paging for each page that it read from disk.
	diskPagesPerRead float64
	// otherDiskPages is the disk traffic that is not paging.
	otherDiskPages float64
	zramOnly       bool
}

func newSampleInterval(previous, current *Node) sampleInterval {
	before := previous.Machine
	after := current.Machine
	swapIns := counterDelta(before.SwapIns, after.SwapIns)
	swapOuts := counterDelta(before.SwapOuts, after.SwapOuts)
	fileRefaults := counterDelta(before.FileRefaults, after.FileRefaults)
	uncounted := swapIns + counterDelta(before.DisklessSwapIns, after.DisklessSwapIns) - after.countAnonRefaultsSince(before.Faults)
	diskPages := counterDelta(before.DiskKiB, after.DiskKiB) * 1024 / float64(current.PageBytes)

	interval := sampleInterval{
		length:             current.At - previous.At,
		pageBytes:          float64(current.PageBytes),
		uncountedPerFault:  max(0, uncounted) / max(1, counterDelta(before.MajorFaults, after.MajorFaults)),
		fileReclaimedPages: counterDelta(before.FileReclaimed, after.FileReclaimed),
		diskPagesPerRead:   1,
		otherDiskPages:     max(0, diskPages-swapIns-swapOuts-fileRefaults),
		zramOnly:           after.ZramOnly,
	}
	if !after.ZramOnly {
		interval.diskPagesPerRead += swapOuts / max(1, swapIns+fileRefaults)
	}
	return interval
}

// measurePaging returns a cgroup's paging from swap and from files. Only swap
// carries the interval's length, so that the sum of the two counts it once.
func (i sampleInterval) measurePaging(previous, current Counters, params *Parameters) (swap, file pagingStats) {
	swap, file = i.measureReads(previous, current)
	swap.seconds = i.length.Seconds()
	if previous.Stall == nil || current.Stall == nil {
		return swap, file
	}
	readPages := swap.readPages + file.readPages
	diskReadPages := file.readPages
	if !i.zramOnly {
		diskReadPages += max(0, swap.readPages-counterDelta(previous.DisklessSwapIns, current.DisklessSwapIns))
	}
	stallSeconds := i.attributeStall(current.calculateStallSince(previous), readPages, diskReadPages, params)
	swap.psiSeconds = swap.seconds
	swap.stallSeconds = stallSeconds * clampedRatio(swap.readPages, readPages)
	file.stallSeconds = stallSeconds * clampedRatio(file.readPages, readPages)
	return swap, file
}

// measureReads returns the page and fault counts of measurePaging.
func (i sampleInterval) measureReads(previous, current Counters) (swap, file pagingStats) {
	anonRefaults := current.countAnonRefaultsSince(previous.Faults)
	majorFaults := counterDelta(previous.MajorFaults, current.MajorFaults)
	file.readPages = counterDelta(previous.FileRefaults, current.FileRefaults)

	possibleFileFaults := max(file.readPages, i.estimateMaxFileFaults(previous, current))
	swap.faults = max(majorFaults-possibleFileFaults, min(anonRefaults, majorFaults))
	uncounted := min(swap.faults*i.uncountedPerFault, i.estimateMaxSwapIns(previous, current)-anonRefaults)
	swap.readPages = anonRefaults + max(0, uncounted)
	swap.faults = min(swap.faults, swap.readPages)
	swap.refaults = min(swap.readPages, swap.faults*readaheadPages)

	file.faults = min(file.readPages, majorFaults-swap.faults)
	// read(2) on a file larger than the page cache refaults without a major fault, and is not counted.
	file.refaults = file.faults
	return swap, file
}

// estimateMaxFileFaults returns an upper bound on the major faults on mapped files. Each
// adds a page to the page cache, which is either still there or was reclaimed.
func (i sampleInterval) estimateMaxFileFaults(previous, current Counters) float64 {
	addedPages := float64(current.PageCacheBytes-previous.PageCacheBytes) / i.pageBytes
	reclaimedPages := min(counterDelta(previous.Reclaimed, current.Reclaimed), i.fileReclaimedPages)
	mappedPages := float64(max(previous.MappedFileBytes, current.MappedFileBytes)) / i.pageBytes
	return min(addedPages+reclaimedPages, mappedPages)
}

// estimateMaxSwapIns returns an upper bound on the pages read from swap. Each either
// reduces SwappedBytes or is offset by a page that was reclaimed.
func (i sampleInterval) estimateMaxSwapIns(previous, current Counters) float64 {
	if previous.SwappedBytes == 0 && current.SwappedBytes == 0 {
		return 0
	}
	return counterDelta(previous.Reclaimed, current.Reclaimed) + float64(previous.SwappedBytes-current.SwappedBytes)/i.pageBytes
}

// attributeStall returns the seconds of stall that reading readPages explains.
// The classic LRU accounts a swap-in from disk as I/O only, and MGLRU as both I/O and memory.
func (i sampleInterval) attributeStall(stall Stall, readPages, diskReadPages float64, params *Parameters) float64 {
	// All other disk traffic is assumed to be this cgroup's own.
	pagingTraffic := diskReadPages * i.diskPagesPerRead
	ioSeconds := stall.IO.Seconds() * clampedRatio(pagingTraffic, pagingTraffic+i.otherDiskPages)
	// Memory stall includes direct reclaim, which every allocation on a full node causes. But
	// if a cgroup waits for both memory and I/O most of the time, the swap device is saturated.
	memoryBound := readPages * params.MaxReclaimStallPerPage.Seconds()
	overlapPercent := 100 * min(stall.Memory, stall.IO).Seconds() / i.length.Seconds()
	if diskReadPages > 0 && overlapPercent >= params.SaturatedStallPercent {
		memoryBound += stall.IO.Seconds()
	}
	return min(i.length.Seconds(), max(ioSeconds, min(stall.Memory.Seconds(), memoryBound)))
}

// isStatStale reports whether memory.stat may not have been flushed since the
// previous sample: its fault counters are unchanged although tasks stalled.
func isStatStale(previous, current Counters, elapsed time.Duration) bool {
	return elapsed < maxStatAge && current.Faults == previous.Faults && current.calculateStallSince(previous) != Stall{}
}

// isNodeStatStale is isStatStale for kubepods, where /proc/vmstat is a second indicator.
func isNodeStatStale(previous, current *Node) bool {
	elapsed := current.At - previous.At
	machineFaulted := current.Machine.Faults != previous.Machine.Faults
	if elapsed < maxStatAge && current.Faults == previous.Faults && machineFaulted {
		return true
	}
	return isStatStale(previous.Counters, current.Counters, elapsed)
}

// hasNodeReclaim reports whether pages were reclaimed from pods for any cause but their own limits.
func hasNodeReclaim(previous, current *Node) bool {
	if current.ReclaimedByKswapd > previous.ReclaimedByKswapd || current.LimitHits > previous.LimitHits {
		return true
	}
	return current.Reclaimed > previous.Reclaimed && current.InnerLimitHits == previous.InnerLimitHits
}
