package tools

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/assent-bot/assent/config"
)

const (
	maxLinks    = 40           // in one path, as in Linux
	privateSize = "1073741824" // bytes in each private folder, which is held in memory
)

// access is what a sandbox has at a path and below it.
type access int

const (
	absent access = iota
	private
	readable
	writable
	hiddenFile
	hiddenFolder
	devices
	processes
)

// view is a sandbox's file system. Everything is mounted at its real path and links are made
// again, so that a file has one place, however many names lead to it.
type view struct {
	mounts map[string]access
	links  map[string]string // path to target
	named  []route           // the folders of read and write
}

func newView(box *config.Sandbox) (*view, error) {
	v := &view{mounts: map[string]access{"/tmp": private, "/dev": devices, "/proc": processes}, links: map[string]string{}}
	for _, pattern := range systemPaths {
		paths, _ := filepath.Glob(pattern) // the patterns are well formed
		for _, path := range paths {
			if found := v.follow(path).real; exists(found) && !v.shows(found) {
				v.add(readable, found)
			}
		}
	}
	if err := v.addNamed(readable, box.Read); err != nil {
		return nil, err
	}
	return v, v.addNamed(writable, box.Write)
}

func (v *view) addNamed(kind access, paths []string) error {
	for _, path := range paths {
		if _, err := os.Stat(path); err != nil {
			return fmt.Errorf("its sandbox names a folder that cannot be used (%w); create it, or take it out", err)
		}
		found := v.follow(path)
		if within(found.real, "/proc") {
			return fmt.Errorf("its sandbox names %s, which would show other processes; take it out", path)
		}
		v.add(kind, found.real)
		v.named = append(v.named, found)
	}
	return nil
}

func (v *view) add(kind access, path string) { v.mounts[path] = kind }

// follow resolves a path, and makes it lead to the same place in the sandbox.
func (v *view) follow(path string) route {
	found := resolve(path)
	maps.Copy(v.links, found.links)
	return found
}

// at returns the access of the nearest mount at or above a real path.
func (v *view) at(path string) access {
	for path != "/" && v.mounts[path] == absent {
		path = filepath.Dir(path)
	}
	return v.mounts[path]
}

func (v *view) shows(path string) bool { return v.at(path) == readable || v.at(path) == writable }

// options returns bwrap's options for this view, with the server starting in dir.
func (v *view) options(dir string) (options []string) {
	for _, path := range slices.Sorted(maps.Keys(v.mounts)) { // a folder comes before what is in it
		options = append(options, map[access][]string{
			private:      {"--size", privateSize, "--tmpfs", path},
			readable:     {"--ro-bind", path, path},
			writable:     {"--bind", path, path},
			hiddenFile:   {"--ro-bind", os.DevNull, path},
			hiddenFolder: {"--tmpfs", path, "--remount-ro", path},
			devices:      {"--dev", path},
			processes:    {"--proc", path},
		}[v.mounts[path]]...)
	}
	for path, target := range v.links {
		if v.at(path) == absent || v.at(path) == private {
			options = append(options, "--symlink", target, path)
		}
	}
	// An empty working folder still lets ./inbox lead to a named one.
	options = append(options, "--dir", dir, "--chdir", dir)
	if v.mounts["/"] == absent {
		options = append(options, "--remount-ro", "/")
	}
	return options
}

// route is the way from a path to the file that it names, which need not exist.
type route struct {
	path, real string
	passed     []string          // every real path on the way, the last included
	links      map[string]string // every link on the way, to its target
}

func resolve(path string) route {
	r := route{path: path, real: "/", links: map[string]string{}}
	for rest, followed := strings.Split(path, "/"), 0; len(rest) > 0; {
		next := filepath.Join(r.real, rest[0])
		rest = rest[1:]
		target, err := os.Readlink(next)
		if err != nil || followed == maxLinks {
			r.real, r.passed = next, append(r.passed, next)
			continue
		}
		followed++
		r.links[next] = target
		if filepath.IsAbs(target) {
			r.real = "/"
		}
		rest = append(strings.Split(target, "/"), rest...)
	}
	return r
}

func within(path, folder string) bool {
	return path == folder || strings.HasPrefix(path, strings.TrimSuffix(folder, "/")+"/")
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
