//go:build !unix

package tools

import (
	"os"
	"os/exec"
)

func isolate(*exec.Cmd) {}

func terminateGroup(leader *os.Process) { _ = leader.Kill() }

func killGroup(leader *os.Process) { _ = leader.Kill() }
