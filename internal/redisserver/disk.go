package redisserver

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// Redis ends when it cannot append to its file, and on a full disk it cannot log why either. So Assent looks at the disk.
const (
	fullBelow = 1 << 20
	lowBelow  = 100 << 20
)

// DiskShortage is the error for a disk that is full, or nearly so.
type DiskShortage struct {
	Dir  string
	Free uint64 // bytes
}

// Full reports whether Redis is unlikely to store anything more.
func (s *DiskShortage) Full() bool { return s.Free < fullBelow }

func (s *DiskShortage) Error() string {
	state := "nearly full"
	if s.Full() {
		state = "full"
	}
	return fmt.Sprintf("the disk that holds %q is %s (%d KiB free), and Redis stops when it cannot write", s.Dir, state, s.Free>>10)
}

// CheckDisk returns the shortage of the disk that holds dir. It is nil if there is room, or the system does not say.
func CheckDisk(dir string) *DiskShortage {
	if free, known := freeSpace(dir); known && free < lowBelow {
		return &DiskShortage{Dir: dir, Free: free}
	}
	return nil
}

var freeSpace = func(dir string) (bytes uint64, known bool) {
	var disk unix.Statfs_t
	err := unix.Statfs(dir, &disk)
	return disk.Bavail * uint64(disk.Bsize), err == nil && disk.Blocks > 0
}

// withDisk adds a shortage of the disk to an error that it may have caused.
func withDisk(err error, dir string) error {
	if shortage := CheckDisk(dir); shortage != nil {
		return fmt.Errorf("%w; free some space, or move data_dir (%w)", shortage, err)
	}
	return err
}
