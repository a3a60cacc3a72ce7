// Command playground starts and stops a cluster for manual testing, in the lab or on kind.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/swapsched/swapsched/test/framework/controlplane"
	"github.com/swapsched/swapsched/test/framework/kind"
	"github.com/swapsched/swapsched/test/framework/lab"
)

// startFunc starts a cluster with its files in dir, and returns its admin clients and a function that stops it.
type startFunc func(ctx context.Context, dir string) (admin *controlplane.Admin, stop func() error, err error)

var providers = map[string]startFunc{"lab": startLab, "kind": startKind}

var commands = map[string]func(playground, context.Context) error{
	"up":    playground.startServer,
	"down":  playground.stopServer,
	"serve": playground.runServer,
}

func main() {
	if len(os.Args) != 3 || providers[os.Args[1]] == nil || commands[os.Args[2]] == nil {
		fmt.Fprintln(os.Stderr, "usage: playground lab|kind up|down")
		os.Exit(2)
	}
	if err := runCommand(os.Args[1], os.Args[2]); err != nil {
		fmt.Fprintln(os.Stderr, os.Args[1]+":", err)
		os.Exit(1)
	}
}

func runCommand(provider, command string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if err := os.Chdir(controlplane.GetProjectRoot()); err != nil {
		return err
	}
	return commands[command](newPlayground(provider), ctx)
}

func startLab(ctx context.Context, dir string) (*controlplane.Admin, func() error, error) {
	cluster, err := lab.Start(ctx, dir, lab.Node{Name: "node-1"}, lab.Node{Name: "node-2", MemoryMiB: 2048})
	if err != nil {
		return nil, nil, err
	}
	stop := func() error {
		cluster.Stop()
		return nil
	}
	return cluster.Admin, stop, nil
}

func startKind(ctx context.Context, dir string) (*controlplane.Admin, func() error, error) {
	cluster, err := kind.Start(ctx, dir, "node-1", "node-2")
	if err != nil {
		return nil, nil, err
	}
	return cluster.Admin, cluster.Stop, nil
}
