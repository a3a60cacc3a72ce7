package kind

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"

	"github.com/swapsched/swapsched/test/framework/controlplane"
)

const (
	minSwapMiB = 1000
	minRAMMiB  = 3800
)

// host is a container engine and the machine that runs its containers,
// which may be a virtual machine, as with Docker Desktop.
type host struct {
	engine string
	env    []string
	image  string

	ramMiB  int64
	swapMiB int64
}

// runCommand runs command with h.env added to the environment, and returns its stdout.
func (h *host) runCommand(ctx context.Context, command ...string) (string, error) {
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Env = append(os.Environ(), h.env...)
	return controlplane.CaptureOutput(cmd)
}

// findHost returns the local Docker or Podman engine. The error lists the requirements that its machine does not meet.
func findHost(ctx context.Context, image string) (*host, error) {
	for _, engine := range []string{"docker", "podman"} {
		h := &host{engine: engine, env: []string{"KIND_EXPERIMENTAL_PROVIDER=" + engine}, image: image}
		if _, err := h.runCommand(ctx, engine, "info"); err == nil {
			return h, h.inspectMachine(ctx)
		}
	}
	return nil, errors.New("neither Docker nor Podman is running")
}

// inspectMachine sets h.ramMiB and h.swapMiB, and checks the requirements. It reads the values in a
// container, because the engine may run on a different kernel than this process.
func (h *host) inspectMachine(ctx context.Context) error {
	const script = "stat -f -c %T /sys/fs/cgroup; cat /proc/meminfo"
	output, err := h.runCommand(ctx, h.engine, "run", "--rm", "--network=none", "--entrypoint=sh", h.image, "-c", script)
	if err != nil {
		return fmt.Errorf("cannot run the node image %s: %w", h.image, err)
	}
	return h.parseMachineInfo(output)
}

// parseMachineInfo sets h.ramMiB and h.swapMiB from output, which is the type of the cgroup file system
// followed by /proc/meminfo. The error lists the requirements that are not met.
func (h *host) parseMachineInfo(output string) error {
	h.ramMiB = parseMeminfoMiB(output, "MemTotal")
	h.swapMiB = parseMeminfoMiB(output, "SwapTotal")
	var errs []error
	if !strings.HasPrefix(output, "cgroup2fs") {
		fileSystem, _, _ := strings.Cut(output, "\n")
		errs = append(errs, fmt.Errorf("/sys/fs/cgroup is %s, expected cgroup2fs (cgroup v2)", fileSystem))
	}
	if h.swapMiB < minSwapMiB {
		errs = append(errs, fmt.Errorf("SwapTotal is %d MiB, expected at least %d", h.swapMiB, minSwapMiB))
	} else if h.ramMiB < minRAMMiB {
		errs = append(errs, fmt.Errorf("MemTotal is %d MiB, expected at least %d", h.ramMiB, minRAMMiB))
	}
	return errors.Join(errs...)
}

// parseMeminfoMiB returns the value of key in meminfo in MiB, or 0 if key is missing.
func parseMeminfoMiB(meminfo, key string) int64 {
	match := regexp.MustCompile(key + `:\s+(\d+) kB`).FindStringSubmatch(meminfo)
	if match == nil {
		return 0
	}
	kibibytes, _ := strconv.ParseInt(match[1], 10, 64)
	return kibibytes >> 10
}

// calculateWorkerMiB returns a worker's allocatable memory: enough for the requests of two pods that may
// swap 250 MiB each, plus 600 MiB. LimitedSwap sets a pod's swap limit to request * swapMiB / ramMiB.
func (h *host) calculateWorkerMiB() int64 { return max(1400, 2*250*h.ramMiB/h.swapMiB+600) }
