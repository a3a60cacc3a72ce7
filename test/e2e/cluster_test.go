package e2e

import (
	"path/filepath"
	"testing"
	"time"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/swapsched/swapsched/test/framework"
	"github.com/swapsched/swapsched/test/framework/controlplane"
	"github.com/swapsched/swapsched/test/framework/lab"
)

const (
	// sourceNode is the node on which the tests cause thrashing.
	sourceNode = "node-1"
	// destinationNode has enough free RAM for the replacement pods.
	destinationNode = "node-2"
)

var destinationLabNode = lab.Node{Name: destinationNode, MemoryMiB: 2048}

// cluster is a test's client of a cluster with real nodes.
type cluster struct{ framework.Framework }

func newCluster(tb testing.TB, admin *controlplane.Admin) cluster {
	return cluster{Framework: framework.Framework{TB: tb, Admin: admin, Timeout: 8 * time.Minute}}
}

// withSubtest returns a copy of c that reports failures to t.
func (c cluster) withSubtest(t *testing.T) cluster {
	c.TB = t
	return c
}

// startCluster returns a cluster of -provider with two nodes, swapsched installed, and no workloads.
func startCluster(t *testing.T) cluster {
	t.Helper()
	if *provider == "lab" && !*reuseCluster {
		return startLab(t, lab.Node{Name: sourceNode}, destinationLabNode)
	}
	admin, err := getSharedAdmin(t)
	if err != nil {
		t.Fatal(err)
	}
	c := newCluster(t, admin)
	c.RunKubectl("delete", "deployments,pods,events", "--all")
	c.RunKubectl("uncordon", sourceNode, destinationNode)
	c.Must(admin.RunMake(t.Context(), "undeploy"))
	c.Must(admin.DeployComponents(t.Context(), "", sourceNode))
	return c
}

// getSharedAdmin returns the admin clients of the running cluster if -reuse is set, and otherwise those of the shared kind cluster.
func getSharedAdmin(t *testing.T) (*controlplane.Admin, error) {
	if *reuseCluster {
		restConfig, err := clientcmd.BuildConfigFromFlags("", filepath.Join(controlplane.GetProjectRoot(), "out", *provider, "kubeconfig"))
		if err != nil {
			return nil, err
		}
		return controlplane.NewAdmin(t.TempDir(), restConfig)
	}
	kindCluster, err := getSharedKindCluster()
	if err != nil {
		return nil, err
	}
	return kindCluster.Admin, nil
}

// startLab returns a lab cluster of one or two nodes with swapsched installed. The scheduler runs on the last of nodes.
func startLab(tb testing.TB, nodes ...lab.Node) cluster {
	tb.Helper()
	c := startLabWithoutSwapsched(tb, nodes...)
	var cordonedNodes []string
	if len(nodes) > 1 {
		cordonedNodes = []string{sourceNode}
	}
	c.Must(c.Admin.DeployComponents(tb.Context(), "", cordonedNodes...))
	return c
}

// startLabWithoutSwapsched returns a lab cluster of nodes that stops when the test ends. It skips the test unless -provider is lab.
func startLabWithoutSwapsched(tb testing.TB, nodes ...lab.Node) cluster {
	tb.Helper()
	if *provider != "lab" {
		tb.Skip("SKIPPED: this test configures the nodes' kernels or disks, which needs -provider lab; make test-lab runs it")
	}
	labCluster, err := lab.Start(tb.Context(), getLabOutputPath(tb.Name()), nodes...)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() {
		if err := labCluster.CheckGuests(); err != nil {
			tb.Error(err)
		}
		labCluster.Stop()
	})
	return newCluster(tb, labCluster.Admin)
}

// getLabOutputPath returns the path of name under out/test-lab.
func getLabOutputPath(name string) string {
	return filepath.Join(controlplane.GetProjectRoot(), "out", "test-lab", name)
}
