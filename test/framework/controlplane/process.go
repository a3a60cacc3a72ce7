package controlplane

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"github.com/prometheus/procfs"
)

const logTailLines = 60

// Process is a child process. On Linux the kernel kills it when its parent exits.
type Process struct {
	// Log is the path of the file that receives stdout and stderr.
	Log    string
	cmd    *exec.Cmd
	exited chan struct{}
}

// SpawnProcess starts cmd, and appends its stdout and stderr to the file at logPath.
func SpawnProcess(logPath string, cmd *exec.Cmd) (*Process, error) {
	logFile, err := os.OpenFile(logPath, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return nil, err
	}
	defer logFile.Close()
	cmd.Stdout = logFile
	cmd.Stderr = logFile
	cmd.SysProcAttr = newSysProcAttr()
	err = cmd.Start()
	if errors.Is(err, os.ErrNotExist) {
		return nil, fmt.Errorf("%w; use the make target, which builds the binary", err)
	}
	if err != nil {
		return nil, err
	}
	process := &Process{Log: logPath, cmd: cmd, exited: make(chan struct{})}
	go func() {
		_ = cmd.Wait() // The usual error is the signal from Kill. Other failures are in the log.
		close(process.exited)
	}()
	return process, nil
}

// PID returns the process ID.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// GetResourceUsage returns the CPU time that the process has used, and its peak RSS.
func (p *Process) GetResourceUsage() (cpuSeconds, peakMiB float64, err error) {
	proc, err := procfs.NewProc(p.PID())
	if err != nil {
		return 0, 0, err
	}
	stat, statErr := proc.Stat()
	status, statusErr := proc.NewStatus()
	return stat.CPUTime(), float64(status.VmHWM) / (1 << 20), errors.Join(statErr, statusErr)
}

// Signal sends signal to the process. It does nothing if the process has exited.
func (p *Process) Signal(signal os.Signal) { _ = p.cmd.Process.Signal(signal) }

// Kill sends SIGKILL, and waits until the process has exited.
func (p *Process) Kill() {
	p.Signal(os.Kill)
	<-p.exited
}

// HasExited reports whether the process has exited.
func (p *Process) HasExited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// ReadLog returns the current contents of the log file.
func (p *Process) ReadLog() string {
	data, _ := os.ReadFile(p.Log)
	return string(data)
}

// ReadLogTail returns the last logTailLines lines of the log file.
func (p *Process) ReadLogTail() string {
	lines := strings.Split(p.ReadLog(), "\n")
	return strings.Join(lines[max(0, len(lines)-logTailLines):], "\n")
}
