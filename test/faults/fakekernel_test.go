package faults

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/swapsched/swapsched/test/framework/sim"
)

// fakeKernel writes the cgroup and proc files that one node's agent reads.
// The refault counters of thrashingPods increase until one of those pods is deleted.
type fakeKernel struct {
	dir     string
	cluster *sim.Cluster

	mu            sync.Mutex
	thrashingPods []*corev1.Pod
	// podRefaults is the counter of each pod in thrashingPods.
	podRefaults    int64
	nodeRefaults   int64
	lastUpdateTime time.Time
}

// refaultsPerMillisecond makes a pod refault more than five times its size within the window of 10 s.
// The pod is therefore also Thrashing to a restarted agent, which has not observed its memory being reclaimed.
const refaultsPerMillisecond = 200

// setThrashingPods replaces thrashingPods, resets podRefaults, and removes the cgroups of the previous pods.
func (k *fakeKernel) setThrashingPods(pods []*corev1.Pod) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.thrashingPods = pods
	k.podRefaults = 0
	return os.RemoveAll(filepath.Join(k.dir, "cgroup/kubepods/burstable"))
}

// isRelieved reports whether thrashingPods is empty or contains a deleted pod.
func (k *fakeKernel) isRelieved() bool {
	return len(k.thrashingPods) == 0 || slices.ContainsFunc(k.thrashingPods, func(pod *corev1.Pod) bool {
		current, err := k.cluster.Pods.Pods(pod.Namespace).Get(pod.Name)
		return err != nil || current.UID != pod.UID
	})
}

// updateFiles advances the refault counters by the time since lastUpdateTime, unless isRelieved, and writes all files.
func (k *fakeKernel) updateFiles() error {
	k.mu.Lock()
	defer k.mu.Unlock()
	freeKiB := 12 << 20
	if !k.isRelieved() {
		delta := refaultsPerMillisecond * time.Since(k.lastUpdateTime).Milliseconds()
		freeKiB = 1024
		k.podRefaults += delta
		k.nodeRefaults += delta * int64(len(k.thrashingPods))
	}
	k.lastUpdateTime = time.Now()
	meminfo := fmt.Sprintf("MemTotal: %d kB\nMemAvailable: %d kB\nSwapTotal: %[3]d kB\nSwapFree: %[3]d kB\n", 16<<20, freeKiB, 64<<20)
	vmstat := fmt.Sprintf("%spswpin %d\npswpout 0\npgpgin 0\npgpgout 0\n", formatRefaultCounters(k.nodeRefaults), k.nodeRefaults)
	err := errors.Join(
		k.writeFile("cgroup/cgroup.controllers", "memory\n"),
		k.writeFile("proc/meminfo", meminfo),
		k.writeFile("proc/vmstat", vmstat),
		k.writeCgroup("cgroup/kubepods", k.nodeRefaults))
	for _, pod := range k.thrashingPods {
		err = errors.Join(err, k.writeCgroup("cgroup/kubepods/burstable/pod"+string(pod.UID), k.podRefaults))
	}
	return err
}

// formatRefaultCounters returns the lines that memory.stat and /proc/vmstat have in common.
func formatRefaultCounters(refaults int64) string {
	return fmt.Sprintf("workingset_refault_anon %d\nworkingset_refault_file 0\npgmajfault %[1]d\npgsteal %[1]d\n", refaults)
}

// writeCgroup writes the memory controller's files to cgroupDir, for 500 MB resident and 200 MB in swap.
func (k *fakeKernel) writeCgroup(cgroupDir string, refaults int64) error {
	files := map[string]string{
		"memory.stat":         formatRefaultCounters(refaults) + "anon 500000000\nshmem 0\nswapcached 0\nactive_file 0\ninactive_file 0\n",
		"memory.current":      "500000000\n",
		"memory.swap.current": "200000000\n",
		"memory.max":          "max\n",
		"memory.high":         "max\n",
		"memory.events":       "high 0\nmax 0\n",
		"memory.events.local": "high 0\nmax 0\n",
	}
	var err error
	for name, content := range files {
		err = errors.Join(err, k.writeFile(cgroupDir+"/"+name, content))
	}
	return err
}

// writeFile atomically replaces the file at relativePath under k.dir, so that the agent never reads partial content.
func (k *fakeKernel) writeFile(relativePath, content string) error {
	path := filepath.Join(k.dir, relativePath)
	oldContent, err := os.ReadFile(path)
	if err == nil && string(oldContent) == content {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	if err := os.WriteFile(path+".new", []byte(content), 0o644); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}
