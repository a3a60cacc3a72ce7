package integration

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/swapsched/swapsched/internal/limitedswap"
	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
	"github.com/swapsched/swapsched/test/framework"
	"github.com/swapsched/swapsched/test/framework/controlplane"
	"github.com/swapsched/swapsched/test/framework/objects"
)

// This test runs the newest API server with --emulated-version. make test-versions runs the older binaries.
func TestScheduler_DetectsOldestSupportedAPIVersion(t *testing.T) {
	t.Parallel()
	emulationFlags := []string{"--emulated-version=1.34"}
	c := newCluster(t, controlplane.Options{
		APIServerFlags:     emulationFlags,
		ControllerFlags:    emulationFlags,
		KubeSchedulerFlags: emulationFlags,
	})
	c.addCalmAndThrashingNodes()
	c.startScheduler("")
	c.expectScheduled(objects.NewPod("pod", "10Mi"), podsPerNode{"calm": 3})
}

func TestScheduler_APIServerUpgrade(t *testing.T) {
	if *apiServerRelease == "" {
		t.Skip("SKIPPED: this test needs -release; make test-versions builds the older API servers and runs it")
	}
	c := startCluster(t)
	// A restarted API server briefly denies all requests, so a forbidden request does not indicate missing RBAC permissions.
	scheduler := c.startSchedulerWithoutRBACCheck(shortTimingsConfig, noLeaderElectionFlag)
	pods := c.addSourceNode("hot", 1)
	c.addNode("calm", objects.NewIdleReport(), withDestinationLabel)

	c.sim.APIServer.Kill()
	c.sim.Release = *upgradeRelease
	c.Must(c.sim.StartAPIServer(c.Context()))
	serverVersion, err := c.sim.Kube.Discovery().ServerVersion()
	c.Must(err)
	if serverVersion.GitVersion == *apiServerRelease {
		t.Fatalf("the server version after the upgrade is %v, expected one other than %s", serverVersion, *apiServerRelease)
	}
	c.markThrashing(pods...)
	status := c.WaitForEvictionOutcomes("", 1)[0].Status
	if status.Outcome != v1alpha1.Relieved {
		t.Errorf("the SwapEviction's status is %+v, expected outcome Relieved", status)
	}
	if scheduler.HasExited() {
		t.Error("the scheduler exited, expected it to run through the upgrade")
	}

	// After a restart the scheduler emulates the API server's new version.
	scheduler.Kill()
	c.startSchedulerWithoutRBACCheck(shortTimingsConfig, noLeaderElectionFlag)
	c.setReport("hot", objects.NewPressuredReport(900, 30))
	c.waitForPreferredNode("calm")
}

// createDeviceClaim creates a DeviceClass, a ResourceSlice with one device on nodeName, and a ResourceClaim for it, all called "gpu".
func (c *cluster) createDeviceClaim(nodeName string) {
	c.Helper()
	objectMeta := metav1.ObjectMeta{Name: "gpu"}
	c.Create(&resourcev1.DeviceClass{ObjectMeta: objectMeta})
	c.Create(&resourcev1.ResourceSlice{
		ObjectMeta: objectMeta,
		Spec: resourcev1.ResourceSliceSpec{
			Driver:   "gpu.example.com",
			NodeName: &nodeName,
			Pool:     resourcev1.ResourcePool{Name: nodeName, ResourceSliceCount: 1},
			Devices:  []resourcev1.Device{{Name: "gpu-0"}},
		},
	})
	request := resourcev1.DeviceRequest{Name: "gpu", Exactly: &resourcev1.ExactDeviceRequest{DeviceClassName: "gpu"}}
	c.Create(&resourcev1.ResourceClaim{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "gpu"},
		Spec:       resourcev1.ResourceClaimSpec{Devices: resourcev1.DeviceClaim{Requests: []resourcev1.DeviceRequest{request}}},
	})
}

func TestScheduler_RBACCoversVolumesClaimsPreemptionAndLease(t *testing.T) {
	c := startCluster(t)
	c.addNode("node", objects.NewIdleReport())
	c.startScheduler("")

	c.createVolume("default", "data", "node")
	c.expectScheduled(objects.NewPod("with-volume", "10Mi", objects.WithClaim("data")), podsPerNode{"node": 1})

	c.createDeviceClaim("node")
	devicePod := objects.NewPod("with-claim", "10Mi")
	devicePod.Spec.ResourceClaims = []corev1.PodResourceClaim{{Name: "gpu", ResourceClaimName: new("gpu")}}
	c.expectScheduled(devicePod, podsPerNode{"node": 1})

	c.Create(&schedulingv1.PriorityClass{ObjectMeta: metav1.ObjectMeta{Name: "high"}, Value: 1000})
	lowPriorityPod := objects.NewPod("low", "10Gi")
	c.SchedulePodCopies(lowPriorityPod, 1)
	highPriorityPod := objects.NewPod("high", "10Gi")
	highPriorityPod.Spec.PriorityClassName = "high"
	c.expectScheduled(highPriorityPod, podsPerNode{"node": 1})
	c.WaitForPodsScheduled(lowPriorityPod, 0)

	c.WaitUntil("the Lease to be renewed", func() error {
		lease, err := c.sim.Kube.CoordinationV1().Leases(v1alpha1.Namespace).Get(c.Context(), v1alpha1.SchedulerName, metav1.GetOptions{})
		c.Must(err)
		heldDuration := lease.Spec.RenewTime.Sub(lease.Spec.AcquireTime.Time)
		return framework.ErrorUnless(heldDuration > time.Second, "renewTime is %v after acquireTime, expected more than 1s", heldDuration)
	})
	if leases := c.RunKubectl("get", "leases", "--namespace=kube-system", "--output=name"); strings.Contains(leases, "scheduler") {
		t.Errorf("kube-system has these Leases, expected none of a scheduler:\n%s", leases)
	}
}

func TestScheduler_OptInExample(t *testing.T) {
	c := startCluster(t)
	c.addNode("node", objects.NewIdleReport())
	c.startScheduler("")
	c.RunKubectl("apply", "--filename=manifests/examples/opt-in.yaml")
	pod := c.WaitForPodsReady(objects.NewPod("swap-example", "0"), 2)[0]
	if pod.Spec.SchedulerName != v1alpha1.SchedulerName || !limitedswap.CanPodSwap(pod) {
		t.Errorf("the pod's spec is %+v, expected schedulerName %s and a container that can swap", pod.Spec, v1alpha1.SchedulerName)
	}
}
