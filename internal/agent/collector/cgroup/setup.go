package cgroup

import (
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
)

const zramKind = "zram"

// ReadSetup returns the machine's memory and swap configuration, with unreadable fields unset.
// It requires a successful call of ReadNode.
func (r *Reader) ReadSetup(files Files) v1alpha1.Setup {
	p := &parser{files: files}
	meminfo := p.readFile(ProcDir + "/meminfo")
	setup := v1alpha1.Setup{
		Source:     v1alpha1.SourceCgroups,
		MachineMiB: v1alpha1.ToMebibytes(meminfo.parseMeminfoBytes("MemTotal")),
		SwapKind:   readSwapKind(files),
	}
	thresholdBytes := p.estimateSwapThreshold(r.kubepodsDir, meminfo)
	if p.err == nil {
		setup.SwapsBelowMiB = new(v1alpha1.ToMebibytes(thresholdBytes))
	}
	return setup
}

// readSwapKind returns the distinct device types in /proc/swaps (file, partition or zram), sorted and comma-separated.
func readSwapKind(files Files) string {
	text, _ := files.ReadFile(ProcDir + "/swaps")
	kinds := sets.New[string]()
	for line := range strings.Lines(text) {
		fields := strings.Fields(line)
		switch {
		case strings.HasPrefix(line, "/dev/zram"):
			kinds.Insert(zramKind)
		case len(fields) > 1 && (fields[1] == "partition" || fields[1] == "file"):
			kinds.Insert(fields[1])
		}
	}
	return strings.Join(sets.List(kinds), ",")
}

// estimateSwapThreshold returns the lower of the kubelet's two eviction signals for memory, in bytes,
// at the point where the zones reach their low watermarks and kswapd starts. memory.available includes
// the kernel's own memory. allocatableMemory.available is the unused part of the kubepods limit.
func (p *parser) estimateSwapThreshold(kubepodsDir string, meminfo file) int64 {
	watermarkBytes := p.readLowWatermarkBytes()
	kernelBytes := meminfo.parseMeminfoBytes("MemTotal")
	for _, key := range []string{"MemFree", "AnonPages", "Cached", "Buffers", "SwapCached"} {
		kernelBytes -= meminfo.parseMeminfoBytes(key)
	}
	limitBytes, usedBytes := p.readLimitAndUsage(kubepodsDir, p.readFile(kubepodsDir+"/memory.stat"))
	nodeAvailableBytes := watermarkBytes + kernelBytes
	allocatableAvailableBytes := limitBytes - usedBytes - meminfo.parseMeminfoBytes("MemAvailable")
	return max(0, min(nodeAvailableBytes, allocatableAvailableBytes))
}

// readLowWatermarkBytes returns the sum of the low watermarks in /proc/zoneinfo.
func (p *parser) readLowWatermarkBytes() int64 {
	zoneinfo := p.readFile(ProcDir + "/zoneinfo")
	pageBytes := p.files.GetPageBytes()
	var totalPages uint64
	for line := range strings.Lines(zoneinfo.text) {
		if value, ok := strings.CutPrefix(strings.TrimSpace(line), "low "); ok {
			pages := zoneinfo.parseUint(strings.TrimSpace(value), maxCount)
			totalPages = min(maxBytes/uint64(pageBytes), totalPages+pages)
		}
	}
	return int64(totalPages) * pageBytes
}
