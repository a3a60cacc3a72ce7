package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"

	"github.com/swapsched/swapsched/test/framework/controlplane"
)

// playground manages the background server process that runs one provider's cluster.
type playground struct {
	// provider is a key of providers.
	provider string
	// dir is relative to the project root, because the length of a Unix socket path is limited.
	dir string
	// socket is the server's address. A connection to it stops the cluster. Unlike a stored PID, it cannot refer to an unrelated process.
	socket *net.UnixAddr
}

func newPlayground(provider string) playground {
	dir := "out/" + provider
	return playground{provider: provider, dir: dir, socket: &net.UnixAddr{Name: dir + ".sock"}}
}

// startServer starts the serve command in the background, and waits until it closes its stdout.
// Any output is returned as an error.
func (p playground) startServer(ctx context.Context) error {
	executable, err := os.Executable()
	if err != nil {
		return err
	}
	cmd := exec.Command(executable, p.provider, "serve")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	stopForwardingInterrupt := context.AfterFunc(ctx, func() { _ = cmd.Process.Signal(os.Interrupt) })
	defer stopForwardingInterrupt()
	fmt.Printf("Starting the cluster, which takes several minutes. Its logs are in %s.\n", p.dir)
	errorOutput, err := io.ReadAll(stdout)
	if err != nil || len(errorOutput) > 0 {
		waitErr := cmd.Wait()
		return errors.Join(errors.New(string(errorOutput)), err, waitErr)
	}
	fmt.Printf("The cluster is running. Stop it with make %s-down.\n\n", p.provider)
	fmt.Printf("  export KUBECONFIG=$PWD/%s/kubeconfig\n  bin/test/kubectl get nodeswappressures\n", p.dir)
	return nil
}

// runServer starts the cluster, deploys swapsched, and closes stdout. It stops the cluster when a client
// connects to p.socket or ctx is canceled. It also prints its error to stdout, for startServer.
func (p playground) runServer(ctx context.Context) (err error) {
	defer func() {
		if err != nil {
			fmt.Print(err)
		}
	}()
	if _, err := os.Stat(p.socket.Name); err == nil {
		return fmt.Errorf("a cluster is already running; run make %s-down first", p.provider)
	}
	listener, err := net.ListenUnix("unix", p.socket)
	if err != nil {
		return err
	}
	defer listener.Close()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	// The connection stays open until this process exits, so stopServer reads EOF only after the cluster has stopped.
	clientConn := make(chan net.Conn, 1)
	go func() {
		conn, _ := listener.Accept()
		clientConn <- conn
		cancel()
	}()
	defer runtime.KeepAlive(clientConn)

	admin, stop, err := providers[p.provider](ctx, filepath.Join(controlplane.GetProjectRoot(), p.dir))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, stop()) }()
	if err := admin.DeployComponents(ctx, "", "node-1"); err != nil {
		return err
	}
	err = os.Stdout.Close()
	<-ctx.Done()
	return err
}

// stopServer connects to p.socket, and waits until the server has exited.
func (p playground) stopServer(context.Context) error {
	conn, err := net.DialUnix("unix", nil, p.socket)
	if err != nil {
		fmt.Println("No cluster is running.")
		return os.RemoveAll(p.socket.Name) // A killed server leaves a stale socket file.
	}
	_, err = io.Copy(io.Discard, conn)
	return err
}
