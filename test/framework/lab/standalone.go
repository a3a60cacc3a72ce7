package lab

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/swapsched/swapsched/test/framework/controlplane"
)

const (
	standaloneTimeout = 2 * time.Hour
	resultDiskBytes   = 64 << 20
	// standaloneCPU disables the features that are slowest to emulate: byte-wise string instructions and 5-level paging.
	standaloneCPU = "max,erms=off,la57=off"
)

// Standalone describes a guest that runs one script, with no kubelet and no network driver.
type Standalone struct {
	// CPUs is the vCPU count. With 1, the guest's clock advances by 1 ns per instruction (-icount), and in real time while idle.
	// With more, the guest uses the host's clock: -icount would run the vCPUs sequentially, and each
	// would spend its time slice spinning on locks that the others hold.
	CPUs      int
	MemoryMiB int
	SwapMiB   int
	// Packages are the Debian packages to unpack into the root disk. Dependencies must be listed too.
	Packages []string
	// Files are added to the root disk.
	Files fs.FS
	// Programs are paths on the host, to be copied to /usr/local/bin.
	Programs []string
	// Script is run by busybox's sh -e. The files in its working directory are copied to the results directory.
	Script string
}

// Run boots the guest, and returns when s.Script has exited. It recreates dir, and writes dir/guest.log and dir/results.
func (s Standalone) Run(ctx context.Context, dir string) error {
	if err := checkHostTools(); err != nil {
		return err
	}
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Join(dir, "results"), 0o755); err != nil {
		return err
	}
	diskDir := filepath.Join(dir, "disks")
	defer os.RemoveAll(diskDir)
	boot, err := s.buildBootFiles(ctx, diskDir)
	if err != nil {
		return err
	}
	resultDisk := filepath.Join(diskDir, "results.tar")
	args, err := s.prepareArgs(boot, resultDisk)
	if err != nil {
		return err
	}
	guest, err := controlplane.SpawnProcess(filepath.Join(dir, "guest.log"), exec.Command(qemu, args...))
	if err != nil {
		return err
	}
	defer guest.Kill()
	if err := waitForResults(ctx, guest); err != nil {
		return err
	}
	return runCommandInDir(ctx, filepath.Join(dir, "results"), "tar", "--extract", "--file", resultDisk)
}

func (s Standalone) buildBootFiles(ctx context.Context, dir string) (bootFiles, error) {
	boot, root, err := prepareBootFiles(ctx, dir)
	if err != nil {
		return bootFiles{}, err
	}
	packageDir, err := s.unpackPackages(ctx)
	if err != nil {
		return bootFiles{}, err
	}
	if err := runCommandInDir(ctx, dir, "cp", "--archive", packageDir, root.dir); err != nil {
		return bootFiles{}, err
	}
	root.writeInit("guest/standalone.sh")
	root.writeFile("script.sh", []byte(s.Script))
	root.copyFile("bin/busybox", boot.busybox)
	for _, program := range s.Programs {
		root.copyFile("usr/local/bin/"+filepath.Base(program), program)
	}
	for _, mountPoint := range []string{"dev", "proc", "sys", "run", "tmp"} {
		root.writeFile(mountPoint+"/.keep", nil)
	}
	root.recordError(os.CopyFS(root.dir, s.Files))
	return boot, boot.writeRootDisk(ctx, root, "4G")
}

// unpackPackages returns a directory with the files of s.Packages. It is cached across runs.
func (s Standalone) unpackPackages(ctx context.Context) (string, error) {
	hash := sha256.Sum256([]byte(strings.Join(s.Packages, " ")))
	dir := filepath.Join(controlplane.GetProjectRoot(), "out", fmt.Sprintf("debian-%x", hash[:4]))
	if _, err := os.Stat(dir); err == nil {
		return dir, nil
	}
	return dir, unpackPackages(ctx, dir, s.Packages)
}

// prepareArgs creates the swap disk and resultDisk, and returns QEMU's arguments.
func (s Standalone) prepareArgs(boot bootFiles, resultDisk string) ([]string, error) {
	vm := virtualMachine{
		bootFiles:         boot,
		cpuCount:          s.CPUs,
		memoryMiB:         s.MemoryMiB,
		kernelCommandLine: "psi=1 init_on_alloc=0",
		rootDriveOptions:  "cache=unsafe," + cloudDiskThrottling,
		swapDriveOptions:  cloudDiskThrottling,
		swapFile:          filepath.Join(filepath.Dir(resultDisk), "swap"),
		swapBytes:         int64(s.SwapMiB) << 20,
	}
	if err := createSparseFile(vm.swapFile, vm.swapBytes); err != nil {
		return nil, err
	}
	if err := createSparseFile(resultDisk, resultDiskBytes); err != nil {
		return nil, err
	}
	// The last -cpu overrides the earlier one.
	args := append(vm.buildArgs(), "-cpu", standaloneCPU, "-drive", "if=virtio,format=raw,file="+resultDisk)
	if s.CPUs == 1 {
		args = append(args, "-icount", "shift=0")
	}
	return args, nil
}

// waitForResults waits for the last line that guest/standalone.sh prints. If the script fails, the guest exits instead.
func waitForResults(ctx context.Context, guest *controlplane.Process) error {
	checkLog := func(context.Context) error {
		if !strings.Contains(guest.ReadLog(), "The results are written.") {
			return errors.New("the script has not exited")
		}
		return nil
	}
	return controlplane.WaitUntil(ctx, "the guest's results", standaloneTimeout, checkLog, guest)
}
