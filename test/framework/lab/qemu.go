package lab

import (
	"fmt"
	"os"
	"strings"

	"github.com/swapsched/swapsched/test/framework/controlplane"
)

const (
	qemu = "qemu-system-x86_64"
	// cloudDiskThrottling is the QEMU drive option that limits a disk to the IOPS of a small cloud volume.
	cloudDiskThrottling = "throttling.iops-total=3000"
)

// virtualMachine is the QEMU configuration of a guest.
type virtualMachine struct {
	bootFiles
	cpuCount          int
	memoryMiB         int
	kernelCommandLine string
	// rootDriveOptions and swapDriveOptions are added to the disks' -drive arguments.
	rootDriveOptions string
	swapDriveOptions string
	swapFile         string
	swapBytes        int64
	// forwardedPorts are forwarded from the host's loopback address to the same ports in the guest.
	forwardedPorts []int
	// apiServerPort, if not 0, is the host's loopback port to which the guest's connections to ServiceIP:443 are forwarded.
	apiServerPort int
}

// buildArgs returns QEMU's arguments. With restrict=on, the guest can connect to nothing but vm.apiServerPort.
func (vm virtualMachine) buildArgs() []string {
	network := []string{"user,model=virtio-net-pci,restrict=on,ipv6=off,net=10.0.0.0/16,host=10.0.2.2,dns=10.0.2.3,dhcpstart=10.0.2.15"}
	for _, port := range vm.forwardedPorts {
		network = append(network, fmt.Sprintf("hostfwd=tcp:127.0.0.1:%[1]d-10.0.2.15:%[1]d", port))
	}
	if vm.apiServerPort != 0 {
		forwardRule := fmt.Sprintf("guestfwd=tcp:%s:443-cmd:'%s' nc 127.0.0.1 %d", controlplane.ServiceIP, vm.busybox, vm.apiServerPort)
		network = append(network, forwardRule)
	}
	return []string{
		"-accel", "tcg", "-cpu", "max", "-smp", fmt.Sprint(vm.cpuCount), "-m", fmt.Sprint(vm.memoryMiB),
		"-nodefaults", "-display", "none", "-serial", "stdio", "-no-reboot", "-nic", strings.Join(network, ","),
		"-kernel", vm.kernel, "-initrd", vm.initramfs,
		"-append", "console=ttyS0 quiet panic=-1 mitigations=off apparmor=0 " + vm.kernelCommandLine,
		"-drive", "if=virtio,format=raw," + vm.rootDriveOptions + ",file=" + vm.rootDisk,
		"-drive", "if=virtio,format=raw,cache=unsafe," + vm.swapDriveOptions + ",file=" + vm.swapFile,
	}
}

// createSparseFile creates or overwrites the file at path with sizeBytes zero bytes.
func createSparseFile(path string, sizeBytes int64) error {
	if err := os.WriteFile(path, nil, 0o600); err != nil {
		return err
	}
	return os.Truncate(path, sizeBytes)
}
