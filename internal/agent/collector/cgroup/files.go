// Package cgroup reads samples from cgroup v2 and /proc.
package cgroup

import (
	"os"
	"strings"
)

// The standard mount points. Paths that are passed to Files use these prefixes, whatever the actual mount points
// are.
const (
	CgroupDir = "/sys/fs/cgroup"
	ProcDir   = "/proc"
)

// Files provides a node's kernel files, from the running kernel or from a frame of a trace.
type Files interface {
	ReadFile(path string) (string, error)
	// ListSubdirs returns the names of a directory's subdirectories.
	ListSubdirs(path string) ([]string, error)
	GetPageBytes() int64
}

// Host implements Files for the running kernel. CgroupDir and ProcDir are the actual mount points.
type Host struct{ CgroupDir, ProcDir string }

// ReadFile implements Files.
func (h Host) ReadFile(path string) (string, error) {
	data, err := os.ReadFile(h.resolvePath(path))
	return string(data), err
}

// ListSubdirs implements Files.
func (h Host) ListSubdirs(path string) ([]string, error) {
	entries, err := os.ReadDir(h.resolvePath(path))
	var names []string
	for _, entry := range entries {
		if entry.IsDir() {
			names = append(names, entry.Name())
		}
	}
	return names, err
}

// GetPageBytes implements Files.
func (Host) GetPageBytes() int64 { return int64(os.Getpagesize()) }

// resolvePath replaces a standard mount point at the start of path with the actual one.
func (h Host) resolvePath(path string) string {
	if relativePath, ok := strings.CutPrefix(path, CgroupDir); ok {
		return h.CgroupDir + relativePath
	}
	if relativePath, ok := strings.CutPrefix(path, ProcDir); ok {
		return h.ProcDir + relativePath
	}
	return path
}
