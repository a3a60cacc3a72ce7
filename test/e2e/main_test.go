// Package e2e tests swapsched on real kernels and kubelets, installed from
// the shipped manifests and image, in the lab or on kind.
package e2e

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/swapsched/swapsched/test/framework/controlplane"
	"github.com/swapsched/swapsched/test/framework/kind"
)

var (
	provider     = flag.String("provider", "", "the provider of the nodes: lab or kind")
	reuseCluster = flag.Bool("reuse", false, "use the running cluster that make lab-up or make kind-up started")
)

// getSharedKindCluster returns the kind cluster of all tests. Only the first call starts it, because kind is slow to start.
var getSharedKindCluster func() (*kind.Cluster, error)

func TestMain(m *testing.M) {
	flag.Parse()
	if *provider != "lab" && *provider != "kind" {
		fmt.Fprintf(os.Stderr, "-provider is %q, expected lab or kind; run make test-lab or make test-kind\n", *provider)
		os.Exit(1)
	}
	// Lab guests exit with this process, but kind's containers must be stopped explicitly, also after an interrupt.
	ctx, _ := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	var isKindRequested atomic.Bool
	getSharedKindCluster = sync.OnceValues(func() (*kind.Cluster, error) {
		isKindRequested.Store(true)
		return kind.Start(ctx, filepath.Join(controlplane.GetProjectRoot(), "out", "test-kind"), sourceNode, destinationNode)
	})
	exitCodes := make(chan int, 2)
	context.AfterFunc(ctx, func() { exitCodes <- 1 })
	go func() { exitCodes <- m.Run() }()
	exitCode := <-exitCodes
	if isKindRequested.Load() {
		stopSharedKindCluster()
	}
	os.Exit(exitCode)
}

// stopSharedKindCluster stops the kind cluster, unless its start failed, and prints any error to stderr.
func stopSharedKindCluster() {
	kindCluster, err := getSharedKindCluster()
	if err != nil {
		return
	}
	if err := kindCluster.Stop(); err != nil {
		fmt.Fprintln(os.Stderr, err)
	}
}
