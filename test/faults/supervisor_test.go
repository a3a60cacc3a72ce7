package faults

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/swapsched/swapsched/test/framework/controlplane"
	"github.com/swapsched/swapsched/test/framework/sim"
)

// supervisor restarts a process whenever it exits, as the kubelet restarts a container.
type supervisor struct {
	cluster *sim.Cluster
	name    string
	flags   []string

	mu         sync.Mutex
	command    []string
	process    *controlplane.Process
	startCount int
}

// ensureRunning starts a new process unless one is running. It returns an error if the start fails or the previous process crashed.
func (s *supervisor) ensureRunning() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	var crashErr error
	if s.process != nil {
		if !s.process.HasExited() {
			return nil
		}
		log := s.process.ReadLog()
		if strings.Contains(log, "\npanic: ") || strings.Contains(log, "\nfatal error: ") {
			crashErr = fmt.Errorf("%s exited with a panic or a fatal error; see %s", s.name, s.process.Log)
		}
	}
	s.startCount++
	logName := fmt.Sprint(s.name, ".", s.startCount)
	process, startErr := s.cluster.StartProcess(logName, s.command[0], slices.Concat(s.command[1:], s.flags)...)
	s.process = process
	return errors.Join(crashErr, startErr)
}

// getProcess returns the most recently started process, or nil before the first start.
func (s *supervisor) getProcess() *controlplane.Process {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.process
}

// killProcess kills the current process. A non-empty newCommand replaces s.command for all later starts.
func (s *supervisor) killProcess(newCommand ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(newCommand) > 0 {
		s.command = newCommand
	}
	if s.process != nil {
		s.process.Kill()
	}
}
