package tools

import (
	"os"
	"os/exec"
	"syscall"
)

// isolate gives the child a process group, which Ctrl-C does not reach and which can be ended
// whole: with npx, the server itself is a grandchild.
func isolate(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	dieWithParent(cmd.SysProcAttr)
}

func terminateGroup(leader *os.Process) { _ = syscall.Kill(-leader.Pid, syscall.SIGTERM) }

func killGroup(leader *os.Process) { _ = syscall.Kill(-leader.Pid, syscall.SIGKILL) }
