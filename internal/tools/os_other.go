//go:build !linux

package tools

import (
	"os"
	"syscall"
)

// Elsewhere only the watchdog ends a child when the daemon dies.
func dieWithParent(*syscall.SysProcAttr) {}

func holdInode(path string) (*os.File, error) { return os.Open(path) }
