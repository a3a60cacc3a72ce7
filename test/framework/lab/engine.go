package lab

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/swapsched/swapsched/test/framework/controlplane"
)

// The lines that guest/engine.sh prints on the console.
const (
	imageImportedLine = "The image is imported."
	engineReadyLine   = "The engine is ready."
)

// Engine is a QEMU guest that runs Debian's Docker, for hosts that cannot run kind with swap.
type Engine struct {
	*controlplane.Process
	// Env holds the environment variables that make the docker CLI connect to the guest.
	Env []string
	// DockerPath is the host path of the docker CLI.
	DockerPath string
	// ForwardedPort is a loopback port that is forwarded to the guest, for a container to publish.
	ForwardedPort int
}

// EngineImage is a kind node image to import into an Engine.
type EngineImage struct {
	// Name is also the cache key of the root disk, so it must change whenever the image's contents do.
	Name string
	// Write writes the image's root file system to a tarball at path.
	Write func(ctx context.Context, path string) error
}

// StartEngine boots an Engine that has image, and logs to dir/engine.log. The root disk is cached in out/engine across runs.
func StartEngine(ctx context.Context, dir string, image EngineImage) (*Engine, error) {
	if err := checkHostTools("mmdebstrap"); err != nil {
		return nil, err
	}
	cacheDir := filepath.Join(controlplane.GetProjectRoot(), "out", "engine")
	if err := os.MkdirAll(cacheDir, 0o755); err != nil {
		return nil, err
	}
	boot, rootTree, bootErr := prepareBootFiles(ctx, cacheDir)
	dockerPort, dockerPortErr := controlplane.FindFreePort()
	forwardedPort, forwardedPortErr := controlplane.FindFreePort()
	if err := errors.Join(bootErr, dockerPortErr, forwardedPortErr); err != nil {
		return nil, err
	}
	vm := virtualMachine{
		bootFiles:         boot,
		cpuCount:          2,
		memoryMiB:         8 << 10,
		kernelCommandLine: fmt.Sprintf("maxcpus=1 PORT=%d IMAGE=%s", dockerPort, image.Name),
		rootDriveOptions:  "cache=unsafe",
		swapDriveOptions:  cloudDiskThrottling,
		swapFile:          filepath.Join(dir, "engine.swap"),
		swapBytes:         4 << 30, // Less than the RAM, as on most machines that run kind.
		forwardedPorts:    []int{dockerPort, forwardedPort},
	}
	engine := &Engine{
		Env: []string{
			fmt.Sprint("DOCKER_HOST=tcp://127.0.0.1:", dockerPort), "DOCKER_TLS_VERIFY=", "DOCKER_CONTEXT=",
			"PATH=" + cacheDir + ":" + os.Getenv("PATH"),
		},
		DockerPath:    filepath.Join(cacheDir, "docker"),
		ForwardedPort: forwardedPort,
	}
	if err := engine.ensureRootDisk(ctx, vm, rootTree, image); err != nil {
		return nil, err
	}
	vm.rootDriveOptions = "snapshot=on"
	if err := engine.bootGuest(vm); err != nil {
		return nil, err
	}
	if err := engine.waitForLogLine(ctx, engineReadyLine); err != nil {
		engine.Kill()
		return nil, err
	}
	return engine, nil
}

// bootGuest starts QEMU for vm, and sets e.Process.
func (e *Engine) bootGuest(vm virtualMachine) error {
	if err := createSparseFile(vm.swapFile, vm.swapBytes); err != nil {
		return err
	}
	var err error
	e.Process, err = controlplane.SpawnProcess(filepath.Join(filepath.Dir(vm.swapFile), "engine.log"), exec.Command(qemu, vm.buildArgs()...))
	return err
}

// waitForLogLine waits until the guest's console log contains line.
func (e *Engine) waitForLogLine(ctx context.Context, line string) error {
	checkLog := func(context.Context) error {
		if !strings.Contains(e.ReadLog(), line) {
			return fmt.Errorf("%s does not contain the line", e.Log)
		}
		return nil
	}
	return controlplane.WaitUntil(ctx, fmt.Sprintf("the guest to print %q", line), controlplane.NodeTimeout, checkLog, e.Process)
}

// ensureRootDisk builds vm.rootDisk and boots it once to import image. It does nothing if the
// cached disk was built with the same image name, kernel and init script.
func (e *Engine) ensureRootDisk(ctx context.Context, vm virtualMachine, rootTree *fileTree, image EngineImage) error {
	script, err := guestFiles.ReadFile("guest/engine.sh")
	if err != nil {
		return err
	}
	cacheKey := fmt.Sprintln(image.Name, vm.kernel, string(script))
	cacheKeyPath := filepath.Join(filepath.Dir(vm.rootDisk), "contents")
	storedKey, _ := os.ReadFile(cacheKeyPath)
	if string(storedKey) == cacheKey {
		return nil
	}
	removeErr := os.RemoveAll(cacheKeyPath)
	populateErr := e.populateRoot(ctx, rootTree, image)
	diskErr := vm.writeRootDisk(ctx, rootTree, "16G")
	if err := errors.Join(removeErr, populateErr, diskErr); err != nil {
		return err
	}
	if err := e.bootGuest(vm); err != nil {
		return err
	}
	defer e.Kill()
	if err := e.waitForLogLine(ctx, imageImportedLine); err != nil {
		return err
	}
	return os.WriteFile(cacheKeyPath, []byte(cacheKey), 0o644)
}

// populateRoot adds Debian with Docker, the kernel modules and image to tree, and copies the docker CLI to e.DockerPath.
func (e *Engine) populateRoot(ctx context.Context, tree *fileTree, image EngineImage) error {
	tarball := tree.dir + ".tar"
	defer os.Remove(tarball)
	modulesDir, _, _ := strings.Cut(tree.findPackageFile("virtio_blk.ko*"), "/kernel/drivers/")
	if err := os.RemoveAll(tree.dir); err != nil {
		return err
	}
	if err := os.MkdirAll(tree.dir, 0o755); err != nil {
		return err
	}
	if err := BootstrapDebian(ctx, tarball, []string{"docker.io", "iproute2", "kmod", "mount", "procps"}); err != nil {
		return err
	}
	if err := runCommandInDir(ctx, tree.dir, "tar", "--extract", "--exclude=./dev/*", "--file", tarball); err != nil {
		return err
	}
	if err := os.CopyFS(filepath.Join(tree.dir, "usr/lib/modules", filepath.Base(modulesDir)), os.DirFS(modulesDir)); err != nil {
		return err
	}
	if err := runCommandInDir(ctx, tree.dir, "cp", "usr/bin/docker", e.DockerPath); err != nil {
		return err
	}
	if err := image.Write(ctx, filepath.Join(tree.dir, "image.tar")); err != nil {
		return err
	}
	tree.writeInit("guest/engine.sh")
	return nil
}
