package integration

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
	"github.com/swapsched/swapsched/test/framework/controlplane"
	"github.com/swapsched/swapsched/test/framework/objects"
)

const onlySchedulerDir = "manifests/components/only-scheduler"

func TestOnlyScheduler_K3sStaticPodReplacesKubeScheduler(t *testing.T) {
	testLeaseTakeover(t, filepath.Join(controlplane.GetProjectRoot(), onlySchedulerDir, "k3s/swap-scheduler.yaml"))
}

// kubeadmConfig sets kubernetesVersion, because kubeadm would otherwise fetch the latest version over the network.
const kubeadmConfig = `apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
localAPIEndpoint: {advertiseAddress: 192.0.2.1}
nodeRegistration: {name: control, criSocket: "unix:///none.sock"}
patches: {directory: ` + onlySchedulerDir + `/kubeadm}
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
kubernetesVersion: v1.37.0
`

func TestOnlyScheduler_KubeadmPatchReplacesKubeScheduler(t *testing.T) {
	skipWithoutTools(t)
	outputDir := t.TempDir()
	configPath := filepath.Join(outputDir, "kubeadm.yaml")
	if err := os.WriteFile(configPath, []byte(kubeadmConfig), 0o600); err != nil {
		t.Fatal(err)
	}
	kubeadm := exec.CommandContext(t.Context(), controlplane.GetBinaryPath("test/kubeadm"),
		"init", "phase", "control-plane", "scheduler", "--dry-run", "--config="+configPath)
	kubeadm.Env = append(os.Environ(), "KUBEADM_INIT_DRYRUN_DIR="+outputDir)
	if _, err := controlplane.CaptureOutput(kubeadm); err != nil {
		t.Fatal(err)
	}
	testLeaseTakeover(t, filepath.Join(outputDir, "kube-scheduler.yaml"))
}

// startStaticPodProcess runs the command of staticPod as a local process, authenticated as system:kube-scheduler.
func (c *cluster) startStaticPodProcess(staticPod *corev1.Pod) *controlplane.Process {
	container := staticPod.Spec.Containers[0]
	if container.Image != controlplane.Image || container.Command[0] != "/scheduler" {
		c.Fatalf("the container has image %s and command %v, expected %s and /scheduler", container.Image, container.Command, controlplane.Image)
	}
	restConfig := rest.CopyConfig(c.sim.Config)
	restConfig.Impersonate.UserName = "system:kube-scheduler"
	kubeconfigPath := c.sim.GetPath("kube-scheduler.kubeconfig")
	c.Must(controlplane.WriteKubeconfig(kubeconfigPath, restConfig))
	args := strings.Join(container.Command[1:], " ")
	args = regexp.MustCompile(`kubeconfig=\S+`).ReplaceAllLiteralString(args, "kubeconfig="+kubeconfigPath)
	return c.startSchedulerProcess("static", append(strings.Fields(args), "--secure-port=0")...)
}

// testLeaseTakeover checks that the static pod in manifestPath waits for kube-scheduler's Lease, and schedules all pods once it holds it.
func testLeaseTakeover(t *testing.T, manifestPath string) {
	t.Parallel()
	c := newCluster(t, controlplane.Options{Release: *apiServerRelease, KubeSchedulerFlags: []string{"--leader-elect=true"}})
	c.deployComponents("only-scheduler")
	c.addCalmAndThrashingNodes()
	c.waitForPreferredNode("thrashing", objects.WithDefaultScheduler)

	var staticPod corev1.Pod
	manifest, err := os.ReadFile(manifestPath)
	c.Must(err)
	c.Must(yaml.UnmarshalStrict(manifest, &staticPod))
	process := c.startStaticPodProcess(&staticPod)
	c.waitForLogText(process, "kube-system/kube-scheduler")
	c.waitForPreferredNode("thrashing", objects.WithDefaultScheduler)

	c.sim.KubeScheduler.Kill()
	c.expectScheduled(objects.NewPod("default", "10Mi", objects.WithDefaultScheduler), podsPerNode{"calm": 3})
	c.expectScheduled(objects.NewPod("opted-in", "10Mi"), podsPerNode{"calm": 3})
	thrashingPod := objects.NewPod("hot", "10Mi", objects.WithDefaultScheduler, objects.WithNodeName("thrashing"), withThrashingVerdict)
	c.Create(thrashingPod)
	c.WaitForSkipReason(thrashingPod, v1alpha1.ReasonNotReplaceable)
	output, _ := c.RunKubectlSwap("doctor")
	c.expectContains("the output of doctor without the scheduler's Pod object", output, "FAIL leader")
	staticPod.Spec.NodeName = "calm"
	c.Create(&staticPod)
	c.RunKubectl("wait", "--for=condition=Ready", "--namespace", staticPod.Namespace, "pod/"+staticPod.Name)
	output, _ = c.RunKubectlSwap("doctor")
	c.expectContains("the output of doctor", output, "lease kube-system/kube-scheduler is held")
	if log := process.ReadLog(); !strings.Contains(log, `mode="DryRun"`) || strings.Contains(log, "forbidden") {
		t.Errorf("the scheduler's log is:\n%s\nexpected mode DryRun and no forbidden request", log)
	}
}
