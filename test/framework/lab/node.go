package lab

import (
	"cmp"
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/swapsched/swapsched/test/framework/controlplane"
)

// nodeSwapBytes gives a pod on a node of the default size a LimitedSwap limit of about four times its memory request.
const nodeSwapBytes = 6 << 30

// Node configures a guest that runs a kubelet. Only Name is required.
type Node struct {
	Name string
	// MemoryMiB defaults to 1,536.
	MemoryMiB int
	// ReadIOPS, if not 0, is the read limit of each disk. It replaces the default limit of 3,000 total IOPS.
	ReadIOPS int
	// ZramMiB, if not 0, is the size of a zram device that replaces the swap disk.
	ZramMiB    int
	ClassicLRU bool
	NoPSI      bool
	// NoSwap sets the kubelet's swapBehavior to NoSwap instead of LimitedSwap.
	NoSwap bool
}

// bootNode registers node with the API server, starts its guest, and returns the QEMU process.
func (l *Lab) bootNode(ctx context.Context, boot bootFiles, node Node) (*controlplane.Process, error) {
	kubeletPort, err := controlplane.FindFreePort()
	if err != nil {
		return nil, err
	}
	throttling := cloudDiskThrottling
	if node.ReadIOPS > 0 {
		throttling = fmt.Sprint("throttling.iops-read=", node.ReadIOPS)
	}
	vm := virtualMachine{
		bootFiles:         boot,
		cpuCount:          1,
		memoryMiB:         cmp.Or(node.MemoryMiB, 1536),
		kernelCommandLine: node.buildKernelCommandLine(kubeletPort),
		rootDriveOptions:  "snapshot=on," + throttling,
		swapDriveOptions:  throttling,
		swapFile:          l.GetPath(node.Name + ".swap"),
		swapBytes:         nodeSwapBytes,
		forwardedPorts:    []int{kubeletPort},
		apiServerPort:     l.Port,
	}
	if err := createSparseFile(vm.swapFile, vm.swapBytes); err != nil {
		return nil, err
	}
	if err := l.registerNode(ctx, node.Name); err != nil {
		return nil, err
	}
	return l.StartProcess(node.Name, qemu, vm.buildArgs()...)
}

// buildKernelCommandLine returns the psi parameter and the variables that guest/init.sh reads.
func (n Node) buildKernelCommandLine(kubeletPort int) string {
	swapBehavior := "LimitedSwap"
	if n.NoSwap {
		swapBehavior = "NoSwap"
	}
	mglruEnabled := "y"
	if n.ClassicLRU {
		mglruEnabled = "n"
	}
	psiEnabled := 1
	if n.NoPSI {
		psiEnabled = 0
	}
	return fmt.Sprintf("psi=%d NODE=%s KUBELET_PORT=%d LRU=%s ZRAM_MIB=%d SWAP=%s",
		psiEnabled, n.Name, kubeletPort, mglruEnabled, n.ZramMiB, swapBehavior)
}

// registerNode creates the Node object with the Hostname address localhost, so that the
// API server connects to the kubelet's forwarded port for logs and exec.
func (l *Lab) registerNode(ctx context.Context, name string) error {
	_, err := l.Kube.CoreV1().Nodes().Create(ctx, &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Status: corev1.NodeStatus{Addresses: []corev1.NodeAddress{
			{Type: corev1.NodeHostName, Address: "localhost"},
			{Type: corev1.NodeInternalIP, Address: controlplane.NodeIP},
		}},
	}, metav1.CreateOptions{})
	return err
}
