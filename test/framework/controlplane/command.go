package controlplane

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
)

// GetProjectRoot returns the nearest ancestor of the working directory that contains manifests/kustomization.yaml.
var GetProjectRoot = sync.OnceValue(func() string {
	dir, _ := os.Getwd()
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "manifests", "kustomization.yaml")); err == nil {
			break
		}
	}
	return dir
})

// GetBinaryPath returns the absolute path of bin/name in the project root.
func GetBinaryPath(name string) string { return filepath.Join(GetProjectRoot(), "bin", name) }

// RunCommand runs command in the project root, and returns its stdout.
func RunCommand(ctx context.Context, command ...string) (string, error) {
	return CaptureOutput(exec.CommandContext(ctx, command[0], command[1:]...))
}

// CaptureOutput runs cmd and returns its stdout. cmd.Dir defaults to the project root. An error includes cmd's stderr.
func CaptureOutput(cmd *exec.Cmd) (string, error) {
	var stderr bytes.Buffer
	cmd.Dir = cmp.Or(cmd.Dir, GetProjectRoot())
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s", cmd, err, stderr.String())
	}
	return string(stdout), err
}
