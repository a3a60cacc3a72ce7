package cgroup

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
)

const (
	// maxRootDepth is the maximum depth of kubepods below CgroupDir. The depth depends on the kubelet's cgroupRoot.
	maxRootDepth = 5
	// MaxPodDepth is the maximum depth of a pod's cgroup below kubepods. The depth is 1 or 2 unless kubepods is
	// nested.
	MaxPodDepth = 5
)

var (
	// podDirPattern matches pod<uid> for the cgroupfs driver, and <parents>-pod<u_i_d>.slice for the systemd driver. A
	// static pod's UID is a hash of 32 hexadecimal digits.
	podDirPattern = regexp.MustCompile(`(?:^|-)pod([0-9a-f][0-9a-f_-]{31,35})(?:\.slice)?$`)
	// containerIDPattern matches the container ID in a cgroup name such as <runtime>-<id>.scope.
	containerIDPattern = regexp.MustCompile(`[0-9a-f]{64}`)
)

// IsKubepods reports whether dir has the name of the parent cgroup of all pods, under either cgroup driver.
func IsKubepods(dir string) bool {
	return strings.HasSuffix(dir, "/kubepods") || strings.HasSuffix(dir, "kubepods.slice")
}

// ParsePodUID returns the pod UID in the base name of dir, or "" if dir is not a pod's cgroup.
func ParsePodUID(dir string) types.UID {
	if match := podDirPattern.FindStringSubmatch(path.Base(dir)); match != nil {
		return types.UID(strings.ReplaceAll(match[1], "_", "-"))
	}
	return ""
}

// FindKubepods returns the path of the parent cgroup of all pods. Any error is an *Error.
func FindKubepods(files Files) (string, error) {
	if _, err := files.ReadFile(CgroupDir + "/cgroup.controllers"); err != nil {
		dirs, _ := files.ListSubdirs(CgroupDir)
		if errors.Is(err, fs.ErrNotExist) && slices.Contains(dirs, "memory") {
			err := errors.New("the node uses cgroup v1; swapsched and the kubelet's swap support need cgroup v2")
			return "", &Error{Reason: v1alpha1.ReasonCgroupV1, Err: err}
		}
		return "", &Error{Reason: v1alpha1.ReasonReadFailed, Err: fmt.Errorf("no cgroup v2 mount: %w", err)}
	}
	level := []string{CgroupDir}
	for range maxRootDepth {
		level = listChildDirs(files, level)
		candidates := slices.DeleteFunc(slices.Clone(level), func(dir string) bool { return !IsKubepods(dir) })
		if len(candidates) > 0 {
			kubepodsDir, err := selectPopulatedKubepods(files, candidates)
			if err != nil {
				return "", err
			}
			return findInnermostKubepods(files, kubepodsDir), nil
		}
	}
	err := errors.New("found no kubepods cgroup; check that the kubelet is running with cgroupsPerQOS: true")
	return "", &Error{Reason: v1alpha1.ReasonNoPodCgroup, Err: err}
}

// selectPopulatedKubepods returns the only candidate, or else the only populated one.
// After a change of the cgroup driver, the previous driver's empty kubepods cgroup still exists.
func selectPopulatedKubepods(files Files, candidates []string) (string, error) {
	if len(candidates) == 1 {
		return candidates[0], nil
	}
	populated := slices.DeleteFunc(slices.Clone(candidates), func(dir string) bool { return !isPopulated(files, dir) })
	if len(populated) != 1 {
		err := fmt.Errorf("ambiguous kubepods cgroup: %d of %s are populated, expected 1", len(populated), strings.Join(candidates, ", "))
		return "", &Error{Reason: v1alpha1.ReasonNoPodCgroup, Err: err}
	}
	return populated[0], nil
}

// listChildDirs returns the paths of the subdirectories of parents. It ignores errors, because a cgroup can be
// removed at any time.
func listChildDirs(files Files, parents []string) (dirs []string) {
	for _, parent := range parents {
		names, _ := files.ListSubdirs(parent)
		for _, name := range names {
			dirs = append(dirs, parent+"/"+name)
		}
	}
	return dirs
}

// findInnermostKubepods returns the deepest kubepods cgroup that contains all pods.
// A cgroupRoot of /kubepods nests one in another, and the kubelet then limits the inner one.
func findInnermostKubepods(files Files, outer string) string {
	innermost := ""
	for _, pod := range findPodDirs(files, outer) {
		if isUnpopulated(files, pod) {
			continue
		}
		parent := path.Dir(pod)
		for parent != outer && !IsKubepods(parent) {
			parent = path.Dir(parent)
		}
		if innermost != "" && parent != innermost {
			return outer
		}
		innermost = parent
	}
	return cmp.Or(innermost, outer)
}

// findPodDirs returns the cgroup path of each pod by UID. Guaranteed pods are children of kubepodsDir, and other
// pods are children of a QoS cgroup. If a pod has two cgroups, a populated one takes precedence.
func findPodDirs(files Files, kubepodsDir string) map[types.UID]string {
	pods := map[types.UID]string{}
	level := []string{kubepodsDir}
	for range MaxPodDepth {
		var parents []string
		for _, dir := range listChildDirs(files, level) {
			uid := ParsePodUID(dir)
			if uid == "" {
				parents = append(parents, dir)
			} else if pods[uid] == "" || !isUnpopulated(files, dir) {
				pods[uid] = dir
			}
		}
		level = parents
	}
	return pods
}

// isUnpopulated reports whether cgroup.events contains "populated 0". It returns false if that file is unreadable.
func isUnpopulated(files Files, dir string) bool { return hasEvent(files, dir, "populated 0") }

func isPopulated(files Files, dir string) bool { return hasEvent(files, dir, "populated 1") }

func hasEvent(files Files, dir, line string) bool {
	events, _ := files.ReadFile(dir + "/cgroup.events")
	return strings.Contains(events, line)
}

func parseContainerID(dir string) string {
	if id := containerIDPattern.FindString(path.Base(dir)); id != "" {
		return id
	}
	return path.Base(dir)
}
