package lab

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/swapsched/swapsched/test/framework/controlplane"
)

//go:embed guest
var guestFiles embed.FS

// fileTree builds the directory tree of a guest's file system. Its methods store errors in err, and write nothing once it is set.
type fileTree struct {
	dir string
	// packageFiles are the host paths of the regular files in the unpacked Debian packages.
	packageFiles []string
	err          error
}

func (t *fileTree) recordError(err error) {
	t.err = errors.Join(t.err, err)
}

// writeFile writes data to an executable file at path, which is relative to t.dir.
func (t *fileTree) writeFile(path string, data []byte) {
	if t.err != nil {
		return
	}
	path = filepath.Join(t.dir, path)
	t.recordError(os.MkdirAll(filepath.Dir(path), 0o755))
	t.recordError(os.WriteFile(path, data, 0o755))
}

// copyFile copies the host's file at sourcePath to path.
func (t *fileTree) copyFile(path, sourcePath string) {
	data, err := os.ReadFile(sourcePath)
	t.recordError(err)
	t.writeFile(path, data)
}

// writeInit copies the script at scriptPath in guestFiles to /init.
func (t *fileTree) writeInit(scriptPath string) {
	data, err := guestFiles.ReadFile(scriptPath)
	t.recordError(err)
	t.writeFile("init", data)
}

// findPackageFile returns the first of t.packageFiles outside a share directory whose base name matches pattern.
func (t *fileTree) findPackageFile(pattern string) string {
	index := slices.IndexFunc(t.packageFiles, func(path string) bool {
		matches, _ := filepath.Match(pattern, filepath.Base(path))
		return matches && !strings.Contains(path, "/share/")
	})
	if index < 0 {
		t.recordError(fmt.Errorf("no file in the Debian packages matches %s", pattern))
		return ""
	}
	return t.packageFiles[index]
}

// writeKernelModule decompresses the kernel module name to path.
func (t *fileTree) writeKernelModule(ctx context.Context, path, name string) {
	data, err := controlplane.RunCommand(ctx, "xz", "--decompress", "--force", "--stdout", t.findPackageFile(name+".ko*"))
	t.recordError(err)
	t.writeFile(path, []byte(data))
}
