package lab

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/swapsched/swapsched/test/framework/controlplane"
)

// nodePackages are the Debian packages of a node guest. They come from the host's release; apt-get download does not require root.
var nodePackages = []string{"busybox-static", "containerd", "runc", "containernetworking-plugins", "libc6", "libseccomp2"}

// kernelPackages are the kernel metapackages, in order of preference. The first provides Linux 6.12 on Debian 12.
var kernelPackages = []string{"linux-image-6.12-cloud-amd64", "linux-image-cloud-amd64"}

func runCommandInDir(ctx context.Context, dir string, command ...string) error {
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Dir = dir
	_, err := controlplane.CaptureOutput(cmd)
	return err
}

// mke2fs is an absolute path, because /sbin is only in root's PATH.
const mke2fs = "/sbin/mke2fs"

// checkHostTools returns an error if one of extraTools, or a tool that every guest requires, is not installed.
func checkHostTools(extraTools ...string) error {
	for _, tool := range append(extraTools, qemu, "apt-get", "dpkg-deb", "xz", mke2fs) {
		if _, err := exec.LookPath(tool); err != nil {
			requiredPackages := slices.Concat(extraTools, []string{"qemu-system-x86", "xz-utils", "e2fsprogs"})
			return fmt.Errorf("the lab requires Debian on amd64, with the packages %s: %w", strings.Join(requiredPackages, ", "), err)
		}
	}
	return nil
}

// unpackNodePackages returns a directory with the files of the kernel package and nodePackages. It is cached across runs.
func unpackNodePackages(ctx context.Context) (string, error) {
	dir := filepath.Join(controlplane.GetProjectRoot(), "out", "debian")
	if _, err := os.Stat(dir); err == nil {
		return dir, nil
	}
	kernel, err := findKernelPackage(ctx)
	if err != nil {
		return "", err
	}
	return dir, unpackPackages(ctx, dir, append([]string{kernel}, nodePackages...))
}

// unpackPackages downloads the named packages, without their dependencies, and creates dir with their files.
func unpackPackages(ctx context.Context, dir string, names []string) error {
	tempDir, err := os.MkdirTemp(filepath.Dir(dir), "download")
	if err != nil {
		return err
	}
	defer os.RemoveAll(tempDir)
	if err := runCommandInDir(ctx, tempDir, append([]string{"apt-get", "download"}, names...)...); err != nil {
		return err
	}
	archives, _ := filepath.Glob(filepath.Join(tempDir, "*.deb"))
	for _, archive := range archives {
		if err := runCommandInDir(ctx, tempDir, "dpkg-deb", "-x", archive, "root"); err != nil {
			return err
		}
	}
	return os.Rename(filepath.Join(tempDir, "root"), dir)
}

// findKernelPackage returns the kernel image package that the first available of kernelPackages depends on.
func findKernelPackage(ctx context.Context) (string, error) {
	for _, name := range kernelPackages {
		depends, _ := controlplane.RunCommand(ctx, "apt-cache", "depends", name)
		match := regexp.MustCompile(`Depends: (linux-image-\S+)`).FindStringSubmatch(depends)
		if match != nil {
			return match[1], nil
		}
	}
	return "", fmt.Errorf("apt-cache found none of the packages %s; run apt-get update", strings.Join(kernelPackages, ", "))
}

// BootstrapDebian writes a root file system of the host's Debian release, with packages installed, to tarball.
// Each of hooks is passed to mmdebstrap as a --customize-hook.
func BootstrapDebian(ctx context.Context, tarball string, packages []string, hooks ...string) error {
	release, err := controlplane.RunCommand(ctx, "sh", "-c", `. /etc/os-release && printf %s "$VERSION_CODENAME"`)
	if err != nil {
		return err
	}
	command := []string{"mmdebstrap", "--variant=essential", "--include=" + strings.Join(packages, ","),
		"--dpkgopt=path-exclude=/usr/share/doc/*", "--dpkgopt=path-exclude=/usr/share/locale/*"}
	for _, hook := range hooks {
		command = append(command, "--customize-hook="+hook)
	}
	_, err = controlplane.RunCommand(ctx, append(command, release, tarball)...)
	return err
}
