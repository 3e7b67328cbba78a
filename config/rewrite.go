package config

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"
)

const (
	lockPatience    = 30 * time.Second
	lockRetry       = 5 * time.Millisecond
	rewriteAttempts = 5
)

var (
	errReadOnly        = errors.New("the file is read-only")
	errEditedMeanwhile = errors.New("someone else keeps changing the file; try again")
)

// rewrite replaces the file that path leads to with what edit makes of its bytes.
func rewrite(path string, edit func([]byte) ([]byte, error)) (err error) {
	for range rewriteAttempts {
		if err = rewriteOnce(path, edit); !errors.Is(err, errEditedMeanwhile) {
			break
		}
	}
	return err
}

func rewriteOnce(path string, edit func([]byte) ([]byte, error)) error {
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	// The lock is on the folder: the file itself is about to be replaced, and a lock file would be litter.
	lock := flock.New(filepath.Dir(target), flock.SetFlag(os.O_RDONLY))
	ctx, cancel := context.WithTimeout(context.Background(), lockPatience)
	defer cancel()
	if _, err := lock.TryLockContext(ctx, lockRetry); err != nil {
		return fmt.Errorf("locking its folder: %w", err)
	}
	defer lock.Close()

	old, err := readFile(target)
	if err != nil {
		return err
	}
	edited, err := edit(old)
	if err != nil || bytes.Equal(edited, old) {
		return err
	}
	err = replace(target, edited, func() bool {
		// Editors take no lock, so look once more, as late as can be.
		now, err := readFile(path)
		return err == nil && bytes.Equal(now, old)
	})
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS) || errors.Is(err, syscall.EBUSY) {
		return fmt.Errorf("the file or its folder is read-only: %w", withoutPath(err))
	}
	return err
}

// replace swaps data in for the file at target, with its mode and owner, if it is still untouched.
func replace(target string, data []byte, untouched func() bool) error {
	info, err := os.Stat(target)
	if err != nil {
		return err
	}
	// A rename needs no right to the file, and root needs none at all, so ask outright.
	if info.Mode().Perm()&0o222 == 0 || unix.Access(target, unix.W_OK) != nil {
		return errReadOnly
	}
	dir := filepath.Dir(target)
	pending, err := renameio.NewPendingFile(target, renameio.WithTempDir(dir), renameio.WithStaticPermissions(info.Mode().Perm()))
	if err != nil {
		return err
	}
	defer pending.Cleanup() //nolint:errcheck // a leftover starts with a dot, so it is never loaded
	if owner, ok := info.Sys().(*syscall.Stat_t); ok && pending.Chown(int(owner.Uid), int(owner.Gid)) != nil {
		_ = pending.Chown(-1, int(owner.Gid)) // only root can give a file away, but the group may still be kept
	}
	if _, err := pending.Write(data); err != nil {
		return err
	}
	if err := pending.Sync(); err != nil {
		return err
	}
	if !untouched() {
		return errEditedMeanwhile
	}
	if err := pending.CloseAtomicallyReplace(); err != nil {
		return err
	}
	syncDir(dir)
	return nil
}

// syncDir makes a rename outlast a power cut, where the file system can.
func syncDir(dir string) {
	if folder, err := os.Open(dir); err == nil {
		_ = folder.Sync()
		_ = folder.Close()
	}
}
