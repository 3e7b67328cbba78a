//go:build !linux

package tools

import "syscall"

// Elsewhere a child learns of the daemon's death only from its input closing.
func dieWithParent(*syscall.SysProcAttr) {}
