// Package trace records a node's kernel files and reads them back.
// docs/traces.md describes the format.
package trace

import (
	"io/fs"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	framePrefix = "## "
	filePrefix  = "@@ "

	// pageSizeFile is a synthetic file. A frame contains it if the page size is not defaultPageBytes.
	pageSizeFile     = "/swapsched/page_bytes"
	defaultPageBytes = 4096
)

// Frame is a snapshot of a node's kernel files. It implements cgroup.Files.
type Frame struct {
	At    time.Duration
	Files map[string]string
	// sortedPaths caches the sorted keys of Files. The first call of ListSubdirs sets it.
	sortedPaths []string
}

// ReadFile returns the content of the named file.
func (f *Frame) ReadFile(name string) (string, error) {
	text, ok := f.Files[name]
	if !ok {
		return "", &fs.PathError{Op: "read", Path: name, Err: fs.ErrNotExist}
	}
	return text, nil
}

// ListSubdirs returns the names of a directory's subdirectories.
func (f *Frame) ListSubdirs(name string) (dirs []string, _ error) {
	if f.sortedPaths == nil {
		f.sortedPaths = slices.Sorted(maps.Keys(f.Files))
	}
	prefix := strings.TrimSuffix(name, "/") + "/"
	firstIndex, _ := slices.BinarySearch(f.sortedPaths, prefix)
	for _, path := range f.sortedPaths[firstIndex:] {
		relativePath, hasPrefix := strings.CutPrefix(path, prefix)
		if !hasPrefix {
			break
		}
		dir, _, nested := strings.Cut(relativePath, "/")
		if nested && dir != "" {
			dirs = append(dirs, dir)
		}
	}
	return slices.Compact(dirs), nil
}

// GetPageBytes returns the page size of the recorded machine.
func (f *Frame) GetPageBytes() int64 {
	size, err := f.parsePageBytes()
	if err != nil {
		return defaultPageBytes
	}
	return size
}

func (f *Frame) parsePageBytes() (int64, error) {
	text, ok := f.Files[pageSizeFile]
	if !ok {
		return defaultPageBytes, nil
	}
	size, err := strconv.ParseUint(strings.TrimSpace(text), 10, 24)
	if err == nil && size < defaultPageBytes {
		err = strconv.ErrRange
	}
	return int64(size), err
}
