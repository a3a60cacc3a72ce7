package lab

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"k8s.io/client-go/rest"

	"github.com/swapsched/swapsched/hack/image/oci"
	"github.com/swapsched/swapsched/test/framework/controlplane"
	"github.com/swapsched/swapsched/test/framework/objects"
)

// packageFileByGuestPath maps a path in a node guest to the base name pattern of a file in nodePackages.
var packageFileByGuestPath = map[string]string{
	"bin/busybox":                     "busybox",
	"usr/bin/containerd":              "containerd",
	"usr/bin/containerd-shim-runc-v2": "containerd-shim-runc-v2",
	"usr/bin/ctr":                     "ctr",
	"usr/sbin/runc":                   "runc",
	"opt/cni/bin/bridge":              "bridge",
	"opt/cni/bin/host-local":          "host-local",
	"opt/cni/bin/loopback":            "loopback",
	"lib64/ld-linux-x86-64.so.2":      "ld-linux-x86-64.so.2",
	"lib/libc.so.6":                   "libc.so.6",
	"lib/libseccomp.so.2":             "libseccomp.so.2*",
}

// kernelModules are the modules of a node guest, in load order.
var kernelModules = []string{
	"failover", "net_failover", "virtio_net", "overlay", "veth", "llc", "stp", "bridge", "zsmalloc", "lz4_compress", "lz4hc_compress", "zram",
}

// bootFiles holds the host paths of the files that QEMU needs to run a guest.
type bootFiles struct {
	kernel    string
	initramfs string
	rootDisk  string
	busybox   string
}

// prepareBootFiles builds the initramfs in dir. It returns the bootFiles, and an empty fileTree for their root disk.
func prepareBootFiles(ctx context.Context, dir string) (bootFiles, *fileTree, error) {
	packageDir, err := unpackNodePackages(ctx)
	if err != nil {
		return bootFiles{}, nil, err
	}
	var packageFiles []string
	walkErr := filepath.WalkDir(packageDir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			packageFiles = append(packageFiles, path)
		}
		return err
	})
	initramfsTree := &fileTree{dir: filepath.Join(dir, "initramfs"), packageFiles: packageFiles}
	defer os.RemoveAll(initramfsTree.dir)
	boot := bootFiles{
		kernel:    initramfsTree.findPackageFile("vmlinuz-*"),
		busybox:   initramfsTree.findPackageFile("busybox"),
		initramfs: filepath.Join(dir, "initramfs.cpio"),
		rootDisk:  filepath.Join(dir, "root.ext4"),
	}
	initramfsErr := boot.writeInitramfs(ctx, initramfsTree)
	rootTree := &fileTree{dir: filepath.Join(dir, "root"), packageFiles: packageFiles}
	return boot, rootTree, errors.Join(walkErr, initramfsErr)
}

// buildNodeBootFiles builds the initramfs and the root disk for the nodes of controlPlane.
func buildNodeBootFiles(ctx context.Context, controlPlane *controlplane.ControlPlane) (bootFiles, error) {
	boot, rootTree, err := prepareBootFiles(ctx, controlPlane.Dir)
	if err != nil {
		return boot, err
	}
	populateNodeRoot(ctx, rootTree, controlPlane)
	return boot, boot.writeRootDisk(ctx, rootTree, "4G")
}

// writeRootDisk creates b.rootDisk as an ext4 file system of the given size with the files of tree, and deletes tree.
func (b bootFiles) writeRootDisk(ctx context.Context, tree *fileTree, size string) error {
	defer os.RemoveAll(tree.dir)
	if tree.err != nil {
		return tree.err
	}
	_, err := controlplane.RunCommand(ctx, mke2fs, "-q", "-F", "-t", "ext4", "-d", tree.dir, b.rootDisk, size)
	return err
}

// writeInitramfs creates b.initramfs, with tree as its staging directory.
func (b bootFiles) writeInitramfs(ctx context.Context, tree *fileTree) error {
	tree.writeInit("guest/initramfs.sh")
	tree.copyFile("busybox", b.busybox)
	tree.writeKernelModule(ctx, "virtio_blk.ko", "virtio_blk")
	cmd := exec.CommandContext(ctx, b.busybox, "cpio", "-o", "-H", "newc", "-F", b.initramfs)
	cmd.Dir = tree.dir
	cmd.Stdin = strings.NewReader("init\nbusybox\nvirtio_blk.ko\n")
	_, err := controlplane.CaptureOutput(cmd)
	return errors.Join(tree.err, err)
}

// populateNodeRoot adds a node's binaries, kernel modules, images and configuration to tree.
func populateNodeRoot(ctx context.Context, tree *fileTree, controlPlane *controlplane.ControlPlane) {
	tree.writeInit("guest/init.sh")
	for path, pattern := range packageFileByGuestPath {
		tree.copyFile(path, tree.findPackageFile(pattern))
	}
	for i, name := range kernelModules {
		tree.writeKernelModule(ctx, fmt.Sprintf("modules/%02d-%s.ko", i, name), name)
	}
	for _, dir := range []string{"dev", "proc", "sys", "run", "tmp", "var/log"} {
		tree.writeFile(dir+"/.keep", nil)
	}
	tree.copyFile("usr/bin/kubelet", controlplane.GetBinaryPath("test/kubelet"))
	tree.copyFile("images/swapsched.tar", filepath.Join(controlplane.GetProjectRoot(), "out", "image.tar"))
	etcFiles, _ := fs.Sub(guestFiles, "guest/etc")
	tree.recordError(os.CopyFS(filepath.Join(tree.dir, "etc"), etcFiles))
	tree.recordError(os.WriteFile(filepath.Join(tree.dir, "etc/cluster.crt"), controlPlane.Config.CAData, 0o644))
	tree.recordError(os.WriteFile(filepath.Join(tree.dir, "etc/cluster.key"), controlPlane.Config.KeyData, 0o600))
	guestConfig := rest.CopyConfig(controlPlane.Config)
	guestConfig.Host = "https://" + controlplane.ServiceIP
	tree.recordError(controlplane.WriteKubeconfig(filepath.Join(tree.dir, "etc/kubeconfig"), guestConfig))
	tree.recordError(SaveWorkloadImage(filepath.Join(tree.dir, "images/workload.tar")))
}

// SaveWorkloadImage writes the container image of test/workload to a tarball at path.
func SaveWorkloadImage(path string) error {
	image, err := oci.BuildImage(runtime.GOARCH, oci.NonRoot, controlplane.GetBinaryPath("linux-"+runtime.GOARCH+"/workload"))
	if err != nil {
		return err
	}
	return oci.SaveImage(path, objects.WorkloadImage, image)
}
