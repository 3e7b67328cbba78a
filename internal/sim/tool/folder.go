package toolsim

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"
)

const waitPoll = 5 * time.Millisecond

// folder is where the file tools act. Paths are relative to it, or absolute and inside it.
type folder string

// moving makes a move's check of its destination and the rename one step.
var moving sync.Mutex

func (f folder) within(do func(*os.Root) (string, error)) (string, error) {
	root, err := os.OpenRoot(string(f))
	if err != nil {
		return "", err
	}
	defer root.Close()
	return do(root)
}

func (f folder) local(path string) string {
	if relative, err := filepath.Rel(string(f), path); err == nil && filepath.IsAbs(path) {
		return relative
	}
	return path
}

func (f folder) write(_ context.Context, args arguments) (string, error) {
	return f.within(func(root *os.Root) (string, error) {
		path := f.local(args.Path)
		if err := root.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return "", err
		}
		return "wrote " + args.Path, root.WriteFile(path, []byte(args.Content), 0o644)
	})
}

func (f folder) move(_ context.Context, args arguments) (string, error) {
	moving.Lock()
	defer moving.Unlock()
	return f.within(func(root *os.Root) (string, error) {
		source, destination := f.local(args.Source), f.local(args.Destination)
		if _, err := root.Lstat(source); err != nil {
			return "", err
		}
		if _, err := root.Lstat(destination); err == nil {
			return "", fmt.Errorf("%q already exists", args.Destination)
		}
		if err := root.MkdirAll(filepath.Dir(destination), 0o755); err != nil {
			return "", err
		}
		return fmt.Sprintf("moved %s to %s", args.Source, args.Destination), root.Rename(source, destination)
	})
}

func (f folder) read(_ context.Context, args arguments) (string, error) {
	return f.within(func(root *os.Root) (string, error) {
		content, err := root.ReadFile(f.local(args.Path))
		return string(content), err
	})
}

func (f folder) wait(ctx context.Context, args arguments) (string, error) {
	return f.within(func(root *os.Root) (string, error) {
		for {
			if _, err := root.Stat(f.local(args.Name)); err == nil {
				return args.Name + " is there", nil
			}
			select {
			case <-ctx.Done():
				return "", ctx.Err()
			case <-time.After(waitPoll):
			}
		}
	})
}
