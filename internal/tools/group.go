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

// startWatchdog adds a shell to the leader's group that kills the group if the daemon dies, however it does.
// The parent-death signal reaches only the leader, which may be a launcher. Call stop once the group is killed.
func startWatchdog(leader *os.Process) (stop func()) {
	cmd := exec.Command("/bin/sh", "-c", `trap "" TERM; read -r _; kill -KILL 0`, "assent-watchdog")
	cmd.Dir, cmd.Env = "/", []string{}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: leader.Pid}
	// Only this process holds the pipe's other end, and never writes to it.
	if _, err := cmd.StdinPipe(); err != nil || cmd.Start() != nil {
		return func() {} // a system with no shell has no launcher scripts either
	}
	return func() { _ = cmd.Wait() }
}
