package controlplane

import "syscall"

// newSysProcAttr sets Pdeathsig, so that the child is killed even if the parent gets SIGKILL, and
// Setpgid, so that a terminal's SIGINT reaches only the parent, which then stops the child.
func newSysProcAttr() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
}
