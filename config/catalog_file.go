package config

import (
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// settleTime is the coarsest tick of a file system's clock. Two writes within one tick can leave
// the same stamp, so a stamp is trusted only once the file was read this long after it first showed.
const settleTime = 2 * time.Second

// agentFile is what a Catalog knows of one file.
type agentFile struct {
	path     string
	name     string
	faults   Faults
	lastGood *Agent

	digest    string
	stamp     stamp
	stampSeen time.Time
	settled   bool
}

// stamp tells versions of a file apart without reading them. The change time catches
// tools that put the modification time back; the inode, a symbolic link that was moved.
type stamp struct {
	inode             uint64
	size              int64
	modified, changed unix.Timespec
}

func stampOf(path string) (stamp, error) {
	var stat unix.Stat_t
	err := unix.Stat(path, &stat)
	return stamp{stat.Ino, stat.Size, stat.Mtim, stat.Ctim}, err
}

// refresh reads the file again if it may have changed, and reports whether it had.
func (f *agentFile) refresh(s *Settings, now time.Time) (changed bool) {
	current, err := stampOf(f.path)
	if err == nil && current == f.stamp && f.settled {
		return false
	}
	if current != f.stamp {
		f.stamp, f.stampSeen = current, time.Now()
	}
	data, err := readFile(f.path)
	if err != nil {
		faults := unreadable(f.path, err)
		changed = !slices.Equal(faults, f.faults)
		f.faults, f.digest, f.settled = faults, "", false
		return changed
	}
	f.settled = now.Sub(f.stampSeen) > settleTime
	sum := digest(data)
	if sum == f.digest {
		return false
	}
	f.digest = sum
	f.load(data, s)
	return true
}

func (f *agentFile) load(data []byte, s *Settings) {
	var agent *Agent
	agent, f.faults = parseAgent(f.path, data, s)
	switch {
	case len(f.faults) == 0:
		f.name, f.lastGood = agent.Name, agent
	case f.lastGood != nil:
		// It keeps the name that its waiting runs know it by.
	case agent != nil && checkName(agent.Name) == nil:
		f.name = agent.Name
	}
}
