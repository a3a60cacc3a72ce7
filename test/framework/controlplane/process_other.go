//go:build !linux

package controlplane

import "syscall"

// newSysProcAttr returns nil: the child stays in the parent's process group, and so receives a terminal's SIGINT.
func newSysProcAttr() *syscall.SysProcAttr { return nil }
