// Package lab runs a cluster with real swap on any Debian machine, without
// root: a control plane on the loopback address, and QEMU guests as nodes.
package lab

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/swapsched/swapsched/test/framework/controlplane"
)

// Lab is a running control plane with QEMU guests as its nodes.
type Lab struct {
	*controlplane.ControlPlane
	// BootTime is the time from starting the guests until all nodes were Ready. It is a measure of the host's speed.
	BootTime time.Duration
	guests   []*controlplane.Process
}

// Start starts a cluster with the given nodes, and returns when all are Ready. It recreates dir for its files.
func Start(ctx context.Context, dir string, nodes ...Node) (*Lab, error) {
	if err := checkHostTools(); err != nil {
		return nil, err
	}
	if err := os.RemoveAll(dir); err != nil {
		return nil, err
	}
	// On an overloaded host an emulated kubelet can miss its heartbeats for a minute.
	controlPlane, err := controlplane.Start(ctx, controlplane.Options{Dir: dir, ControllerFlags: []string{"--node-monitor-grace-period=5m"}})
	if err != nil {
		return nil, err
	}
	l := &Lab{ControlPlane: controlPlane}
	if err := l.bootNodes(ctx, nodes); err != nil {
		l.Stop()
		return nil, err
	}
	return l, nil
}

// CheckGuests returns an error if a guest has exited. QEMU's emulation occasionally crashes a guest kernel.
func (l *Lab) CheckGuests() error {
	for _, guest := range l.guests {
		if guest.HasExited() {
			return fmt.Errorf("a guest has crashed:\n%s", guest.ReadLogTail())
		}
	}
	return nil
}

// Stop kills the cluster's processes, and deletes every file in l.Dir except the logs.
func (l *Lab) Stop() {
	l.ControlPlane.Stop()
	entries, _ := os.ReadDir(l.Dir)
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) != ".log" {
			_ = os.RemoveAll(l.GetPath(entry.Name())) // The next Start retries the removal, and returns its error.
		}
	}
}

// bootNodes starts a guest for each of nodes, waits until all are Ready, and sets l.BootTime.
func (l *Lab) bootNodes(ctx context.Context, nodes []Node) error {
	boot, err := buildNodeBootFiles(ctx, l.ControlPlane)
	if err != nil {
		return err
	}
	startTime := time.Now()
	for _, node := range nodes {
		guest, err := l.bootNode(ctx, boot, node)
		if err != nil {
			return err
		}
		l.guests = append(l.guests, guest)
	}
	err = l.WaitForNodesReady(ctx, len(nodes), l.guests...)
	l.BootTime = time.Since(startTime)
	return err
}
