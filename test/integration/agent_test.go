package integration

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/swapsched/swapsched/internal/agent"
	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
	"github.com/swapsched/swapsched/pkg/client"
	"github.com/swapsched/swapsched/test/framework"
	"github.com/swapsched/swapsched/test/framework/objects"
)

func TestAgent_ReportsDetermineScheduling(t *testing.T) {
	c := startCluster(t)
	for _, name := range []string{"dense", "thrashing", "v1"} {
		c.addNode(name, v1alpha1.Report{})
	}
	c.raiseNodeRequests("dense")
	c.raiseNodeRequests("v1")
	c.startScheduler("")
	c.startAgent("dense", c.prepareTraceFlag("idle-dense", 75*time.Second))
	c.startAgent("thrashing", c.prepareTraceFlag("thrash-slow-disk", 50*time.Second))
	cgroupV1Dir := t.TempDir()
	c.Must(os.Mkdir(filepath.Join(cgroupV1Dir, "memory"), 0o755))
	c.startAgent("v1", "--cgroup-dir="+cgroupV1Dir)

	node, err := c.sim.Kube.CoreV1().Nodes().Get(c.Context(), "dense", metav1.GetOptions{})
	c.Must(err)
	denseNodeReport := c.WaitForNodeState("dense", v1alpha1.Calm)
	if swapUsedMiB := denseNodeReport.Status.Memory.SwapUsedMiB; swapUsedMiB < 600 {
		t.Errorf("swapUsedMiB of node dense is %d, expected at least 600", swapUsedMiB)
	}
	if owners := denseNodeReport.OwnerReferences; len(owners) != 1 || owners[0].UID != node.UID {
		t.Errorf("the report's ownerReferences are %+v, expected one with UID %s", owners, node.UID)
	}
	c.WaitForNodeState("thrashing", v1alpha1.Pressured)
	cgroupV1Status := c.WaitForNodeState("v1", v1alpha1.Unknown).Status
	if cgroupV1Status.Reason != v1alpha1.ReasonCgroupV1 || cgroupV1Status.SampleTime != nil {
		t.Errorf("the status of node v1 is %+v, expected reason %s and no sampleTime", cgroupV1Status, v1alpha1.ReasonCgroupV1)
	}
	c.waitForPreferredNode("dense")

	const expectedHeader = "NAME STATE REFAULTS/S STALL% SWAP-MIB FREE-MIB SAMPLED REASON"
	lines := strings.Split(c.RunKubectl("get", "nsp", "thrashing"), "\n")
	if collapseWhitespace(lines[0]) != expectedHeader || len(strings.Fields(lines[1])) != 7 {
		t.Errorf("kubectl get printed %q, expected the header %q and a row of 7 values", lines, expectedHeader)
	}
}

func TestAgent_CanWriteOnlyValidReportOfOwnNode(t *testing.T) {
	c := startCluster(t)
	c.addNode("own", v1alpha1.Report{})
	c.addNode("other", objects.NewIdleReport())
	c.addNode("unreported", v1alpha1.Report{})
	pod, err := c.sim.WaitForAgentPod(c.Context(), "own")
	c.Must(err)
	podBoundConfig, err := c.sim.NewAgentConfig(c.Context(), pod)
	c.Must(err)
	unboundConfig, err := c.sim.NewServiceAccountConfig(c.Context(), pod.Namespace, pod.Spec.ServiceAccountName, nil)
	c.Must(err)
	agentClient, err := client.New(podBoundConfig)
	c.Must(err)
	publishReport := func(restConfig *rest.Config, nodeName string) error {
		publisher, err := agent.NewPublisher(restConfig, nodeName)
		c.Must(err)
		return publisher.Publish(c.Context(), objects.NewPressuredReport(900, 30))
	}
	patchOwnReport := func(patch string) error {
		_, err := agentClient.NodeSwapPressures().Patch(c.Context(), "own", types.MergePatchType, []byte(patch), metav1.PatchOptions{})
		return err
	}
	c.WaitUntil("the admission policy to take effect", func() error {
		err := publishReport(podBoundConfig, "other")
		return framework.ErrorUnless(apierrors.IsForbidden(err), "writing another node's report returned %v, expected Forbidden", err)
	})
	// The first write creates the report, and the second updates it.
	c.Must(publishReport(podBoundConfig, "own"))
	c.Must(publishReport(podBoundConfig, "own"))

	c.RunKubectl("patch", "nsp", "own", "--type=merge", `--patch={"metadata": {"ownerReferences": null}}`)
	c.Must(publishReport(podBoundConfig, "own"))
	owners := c.WaitForNodeState("own", v1alpha1.Pressured).OwnerReferences
	if len(owners) != 1 {
		t.Errorf("after a write to an orphaned report its ownerReferences are %v, expected 1", owners)
	}

	expectForbidden := func(operation string, err error) {
		t.Helper()
		if !apierrors.IsForbidden(err) {
			t.Errorf("%s returned %v, expected Forbidden", operation, err)
		}
	}
	eviction := &v1alpha1.SwapEviction{ObjectMeta: metav1.ObjectMeta{Name: "x"}}
	_, err = agentClient.SwapEvictions("default").Create(c.Context(), eviction, metav1.CreateOptions{})
	expectForbidden("creating a SwapEviction", err)
	expectForbidden("creating another node's report", publishReport(podBoundConfig, "unreported"))
	expectForbidden("writing with a token that is bound to no pod", publishReport(unboundConfig, "own"))
	expectForbidden("deleting another node's report", agentClient.NodeSwapPressures().Delete(c.Context(), "other", metav1.DeleteOptions{}))
	expectForbidden("writing decisions",
		patchOwnReport(`{"decisions": [{"namespace": "a", "name": "b", "uid": "c", "reason": "d", "message": "e"}]}`))
	expectForbidden("adding a finalizer", patchOwnReport(`{"metadata": {"finalizers": ["example.com/keep"]}}`))
	expectForbidden("setting another Node as owner",
		patchOwnReport(`{"metadata": {"ownerReferences": [{"apiVersion": "v1", "kind": "Node", "name": "other", "uid": "x"}]}}`))

	const podEntry = `{"uid": "u", "verdict": "Thrashing", "refaultsPerSecond": 1, "residentMiB": 1, "swappedMiB": 1}`
	invalidStatuses := []string{
		`{"state": "Panicking"}`,
		`{"memory": null}`,
		`{"memory": {"freeMiB": 99999}}`,
		`{"memory": {"totalMiB": 0, "freeMiB": 0}}`,
		`{"paging": {"refaultsPerSecond": -1}}`,
		`{"paging": {"stallPercent": 101}}`,
		`{"validForSeconds": 86400}`,
		`{"sampleTime": "2027-01-02t10:00:00z"}`,
		`{"message": "` + strings.Repeat("x", 513) + `"}`,
		`{"pods": [` + strings.Repeat(podEntry+",", 32) + podEntry + `]}`,
	}
	for _, status := range invalidStatuses {
		if err := patchOwnReport(`{"status": ` + status + `}`); !apierrors.IsInvalid(err) {
			t.Errorf("patching the status with %.60s returned %v, expected Invalid", status, err)
		}
	}
}
