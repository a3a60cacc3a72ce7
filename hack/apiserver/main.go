// Command apiserver builds the kube-apiserver of another Kubernetes release from its Go modules.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

func main() {
	if len(os.Args) != 3 {
		fmt.Fprintln(os.Stderr, "usage: apiserver v1.MINOR.PATCH OUTPUT")
		os.Exit(2)
	}
	if err := buildAPIServer(os.Args[1], os.Args[2]); err != nil {
		fmt.Fprintln(os.Stderr, "apiserver:", err)
		os.Exit(1)
	}
}

// stagingModulePattern matches the staging modules in the go.mod of k8s.io/kubernetes,
// which requires them at the placeholder version v0.0.0.
var stagingModulePattern = regexp.MustCompile(`(?m)^\s*(k8s\.io/\S+) v0\.0\.0$`)

// buildAPIServer builds in a temporary module, so that this repository's go.mod requires only one Kubernetes version.
func buildAPIServer(version, outputPath string) error {
	outputPath, err := filepath.Abs(outputPath)
	if err != nil {
		return err
	}
	moduleDir, err := os.MkdirTemp("", "apiserver")
	if err != nil {
		return err
	}
	defer os.RemoveAll(moduleDir)
	upstreamGoMod, err := downloadGoMod(moduleDir, version)
	if err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(moduleDir, "go.mod"), generateGoMod(upstreamGoMod, version), 0o600); err != nil {
		return err
	}
	linkerFlags := "-ldflags=-s -w -X k8s.io/component-base/version.gitVersion=" + version
	return newGoCommand(moduleDir, "build", "-mod=mod", linkerFlags, "-o", outputPath, "k8s.io/kubernetes/cmd/kube-apiserver").Run()
}

// downloadGoMod downloads k8s.io/kubernetes at version, and returns the content of its go.mod.
func downloadGoMod(workDir, version string) ([]byte, error) {
	output, downloadErr := newGoCommand(workDir, "mod", "download", "-json", "k8s.io/kubernetes@"+version).Output()
	var module struct{ GoMod, Error string }
	decodeErr := json.Unmarshal(output, &module)
	if err := errors.Join(downloadErr, decodeErr); err != nil {
		return nil, fmt.Errorf("%w: %s", err, module.Error)
	}
	return os.ReadFile(module.GoMod)
}

// generateGoMod returns a go.mod that requires k8s.io/kubernetes, and replaces each staging module with its published version.
func generateGoMod(upstreamGoMod []byte, version string) []byte {
	lines := []string{"module apiserver", "go 1.26.0", "require k8s.io/kubernetes " + version}
	for _, match := range stagingModulePattern.FindAllSubmatch(upstreamGoMod, -1) {
		lines = append(lines, fmt.Sprintf("replace %s => %[1]s v0%s", match[1], strings.TrimPrefix(version, "v1")))
	}
	return []byte(strings.Join(lines, "\n"))
}

func newGoCommand(dir string, args ...string) *exec.Cmd {
	cmd := exec.Command("go", args...)
	cmd.Dir = dir
	cmd.Stderr = os.Stderr
	return cmd
}
