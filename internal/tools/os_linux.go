package tools

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

func dieWithParent(attributes *syscall.SysProcAttr) { attributes.Pdeathsig = syscall.SIGKILL }

// holdInode opens a file of any kind, a socket too, without reading it.
func holdInode(path string) (*os.File, error) { return os.OpenFile(path, unix.O_PATH, 0) }
