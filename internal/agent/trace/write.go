package trace

import (
	"compress/gzip"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/swapsched/swapsched/internal/agent/collector/cgroup"
)

// A frame contains all files that the agent reads, and some others that are useful in bug reports.
var (
	machineFiles = []string{
		"/proc/vmstat", "/proc/meminfo", "/proc/swaps", "/proc/pressure/memory", "/proc/pressure/io",
		"/proc/uptime", "/proc/sys/kernel/osrelease", "/proc/sys/vm/swappiness", "/sys/kernel/mm/lru_gen/enabled",
		"/sys/fs/cgroup/cgroup.controllers", "/sys/fs/cgroup/memory.stat", "/sys/fs/cgroup/memory.pressure", "/sys/fs/cgroup/io.pressure",
	}
	cgroupFiles = []string{
		"memory.stat", "memory.current", "memory.max", "memory.high", "memory.events", "memory.events.local", "memory.pressure",
		"memory.swap.current", "memory.swap.max", "memory.swap.events", "io.pressure", "cgroup.events", "cgroup.controllers",
	}
)

// CaptureFrame returns a frame with a copy of machineFiles and of each cgroup's cgroupFiles. It omits unreadable
// files.
func CaptureFrame(files cgroup.Files, kubepodsDir string, at time.Duration) *Frame {
	frame := &Frame{At: at, Files: map[string]string{}}
	for _, path := range machineFiles {
		frame.copyFile(files, path)
	}
	frame.copyCgroup(files, kubepodsDir, cgroup.MaxPodDepth+1)
	size := files.GetPageBytes()
	if size != defaultPageBytes {
		frame.Files[pageSizeFile] = fmt.Sprintln(size)
	}
	return frame
}

func (f *Frame) copyFile(files cgroup.Files, path string) {
	text, err := files.ReadFile(path)
	if err == nil {
		f.Files[path] = text
	}
}

func (f *Frame) copyCgroup(files cgroup.Files, dir string, maxDepth int) {
	for _, name := range cgroupFiles {
		f.copyFile(files, dir+"/"+name)
	}
	if cgroup.ParsePodUID(dir) != "" {
		// The agent reads the cgroups of a pod's containers, but not their descendants.
		maxDepth = min(maxDepth, 1)
	}
	if maxDepth > 0 {
		children, _ := files.ListSubdirs(dir)
		for _, child := range children {
			f.copyCgroup(files, dir+"/"+child, maxDepth-1)
		}
	}
}

// Writer writes a trace.
type Writer struct{ out *gzip.Writer }

// NewWriter returns a Writer that writes a gzip-compressed trace to w.
func NewWriter(w io.Writer) *Writer { return &Writer{out: gzip.NewWriter(w)} }

// WriteFrame appends frame and flushes it, so that it is not lost if the recording process is killed.
func (w *Writer) WriteFrame(frame *Frame) error {
	var text strings.Builder
	fmt.Fprintf(&text, "%s%.3f\n", framePrefix, frame.At.Seconds())
	for _, path := range slices.Sorted(maps.Keys(frame.Files)) {
		text.WriteString(filePrefix + path + "\n")
		if body := frame.Files[path]; body != "" {
			text.WriteString(strings.TrimSuffix(body, "\n") + "\n")
		}
	}
	if _, err := io.WriteString(w.out, text.String()); err != nil {
		return err
	}
	return w.out.Flush()
}

// Close writes the gzip footer. It does not close the underlying io.Writer.
func (w *Writer) Close() error { return w.out.Close() }
