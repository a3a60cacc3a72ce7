package cgroup

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"time"

	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
)

const (
	layoutCheckInterval = 5 * time.Second
	// misplacedSearchInterval is longer because findMisplacedContainer lists the cgroup of every system service.
	misplacedSearchInterval = 30 * time.Second
	// maxMisplacedDepth is the maximum depth below CgroupDir at which findMisplacedContainer searches.
	maxMisplacedDepth = 3
)

// misplacedContainerPattern matches the cgroup that a runtime with the cgroupfs driver creates
// when the kubelet uses systemd: the unexpanded "slice:prefix:ID", below the runtime's own cgroup.
var misplacedContainerPattern = regexp.MustCompile(`kubepods.*pod[0-9a-f_-]{32,36}\.slice:`)

// layoutChecker detects containers that run outside the cgroups that the agent samples.
type layoutChecker struct {
	nextCheckAt, nextSearchAt time.Duration
	lastCheckFailed           bool
	// confirmedErr is the error of the latest check if the previous check also failed, and otherwise nil.
	confirmedErr *Error
}

// checkLayout returns an error after two consecutive failures, because a pod's cgroup is briefly empty when it starts.
func (c *layoutChecker) checkLayout(files Files, kubepodsDir string, now time.Duration) *Error {
	if now < c.nextCheckAt {
		return c.confirmedErr
	}
	var misplacedDir string
	if c.lastCheckFailed || now >= c.nextSearchAt {
		misplacedDir = findMisplacedContainer(files, kubepodsDir)
		c.nextSearchAt = now + misplacedSearchInterval
	}
	err := validateLayout(files, kubepodsDir, misplacedDir)
	if c.lastCheckFailed {
		c.confirmedErr = err
	}
	c.lastCheckFailed = err != nil
	c.nextCheckAt = now + layoutCheckInterval
	return c.confirmedErr
}

func validateLayout(files Files, kubepodsDir, misplacedDir string) *Error {
	const hint = "configure the kubelet and the container runtime with the same cgroup driver"
	podCount := len(findPodDirs(files, kubepodsDir))
	switch {
	case misplacedDir != "":
		err := fmt.Errorf("a container runs in %s, outside %s; %s", path.Dir(misplacedDir), kubepodsDir, hint)
		return &Error{Reason: v1alpha1.ReasonPodsOutsideCgroup, Err: err}
	case podCount > 0 && isUnpopulated(files, kubepodsDir):
		err := fmt.Errorf("%s has %d pod cgroups but no process; %s", kubepodsDir, podCount, hint)
		return &Error{Reason: v1alpha1.ReasonPodsOutsideCgroup, Err: err}
	case podCount == 0 && isPopulated(files, kubepodsDir):
		err := fmt.Errorf("%s has processes but no pod cgroup within %d levels", kubepodsDir, MaxPodDepth)
		return &Error{Reason: v1alpha1.ReasonNoPodCgroup, Err: err}
	}
	return nil
}

// findMisplacedContainer returns the cgroup of a running container outside kubepodsDir, or "".
func findMisplacedContainer(files Files, kubepodsDir string) string {
	level := []string{CgroupDir}
	for range maxMisplacedDepth {
		level = slices.DeleteFunc(listChildDirs(files, level), func(dir string) bool { return dir == kubepodsDir })
		for _, dir := range level {
			if misplacedContainerPattern.MatchString(path.Base(dir)) && !isUnpopulated(files, dir) {
				return dir
			}
		}
	}
	return ""
}
