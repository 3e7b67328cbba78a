package tools

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"
)

const guardEvery = 100 * time.Millisecond

// protect hides the gate's own files in a view, and keeps the server from putting others in their place.
func (v *view) protect(hidden func() []string, bwrap string) (*guard, error) {
	g := &guard{hidden: hidden, unmasked: &view{mounts: maps.Clone(v.mounts)}, found: map[string]fs.FileInfo{}}
	own := ownRoutes(hidden())
	for _, r := range own {
		if err := v.hide(r, g); err != nil {
			g.close()
			return nil, err
		}
	}
	self, _ := os.Executable() // whoever can replace one of these two programs has no sandbox next time
	for _, program := range []string{self, bwrap} {
		r := resolve(program)
		if v.at(r.real) == writable && exists(program) {
			v.add(readable, r.real)
			own = append(own, r)
		}
	}
	for _, r := range slices.Concat(own, v.named) {
		if err := v.pin(r); err != nil {
			g.close()
			return nil, err
		}
	}
	return g, nil
}

// ownRoutes resolves the gate's paths and the links in its folders, since an agent's file may be kept elsewhere.
// A folder comes before what is in it.
func ownRoutes(paths []string) (routes []route) {
	for _, path := range paths {
		routes = append(routes, resolve(path))
		entries, _ := os.ReadDir(path) // a file has none
		for _, entry := range entries {
			if entry.Type() == fs.ModeSymlink {
				routes = append(routes, resolve(filepath.Join(path, entry.Name())))
			}
		}
	}
	slices.SortFunc(routes, func(a, b route) int { return len(a.real) - len(b.real) })
	return routes
}

func (v *view) hide(own route, g *guard) error {
	for _, named := range v.named {
		if within(named.real, own.real) {
			return fmt.Errorf("its sandbox names %s, but %s is Assent's own and always hidden; name another folder", named.path, own.path)
		}
	}
	if !v.shows(own.real) {
		return nil
	}
	if v.at(own.real) == writable && !exists(own.real) {
		if err := createEmpty(own); err != nil {
			return fmt.Errorf("its sandbox cannot keep it from creating %s: %w", own.path, err)
		}
	}
	info, err := g.watch(own.real)
	switch {
	case errors.Is(err, fs.ErrNotExist) && v.at(own.real) == readable:
	case err != nil:
		return fmt.Errorf("its sandbox cannot hide %s: %w", own.path, err)
	case info.IsDir():
		v.add(hiddenFolder, own.real)
	default:
		v.add(hiddenFile, own.real)
	}
	return nil
}

// createEmpty makes a missing file or folder, because only what exists can be covered by a mount.
func createEmpty(own route) error {
	if !slices.Contains([]string{".env", ".yaml", ".yml", ".sock"}, filepath.Ext(own.path)) {
		return os.MkdirAll(own.real, 0o700)
	}
	if err := os.MkdirAll(filepath.Dir(own.real), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(own.real, os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	return file.Close()
}

// pin keeps a path leading where it does. A folder that is a mount cannot be renamed, but nothing holds a link in place.
func (v *view) pin(r route) error {
	for link := range r.links {
		if v.at(link) == writable {
			return fmt.Errorf("it could point the link %s elsewhere, and so change what %s is; use the real path, or name a narrower folder in sandbox.write", link, r.path)
		}
	}
	for _, path := range r.passed {
		if v.at(path) == writable {
			v.add(writable, path)
		}
	}
	return nil
}

// guard notices that a sandbox no longer hides one of the gate's files. Linux drops a mount when
// its file is replaced from outside, which is how many editors save.
type guard struct {
	hidden   func() []string
	unmasked *view
	found    map[string]fs.FileInfo // by real path
	held     []*os.File             // so that no new file gets the inode of an old one
}

func (g *guard) watch(path string) (fs.FileInfo, error) {
	info, err := os.Lstat(path)
	if err != nil {
		return nil, err
	}
	file, err := holdInode(path)
	if err != nil {
		return nil, err
	}
	g.found[path], g.held = info, append(g.held, file)
	return info, nil
}

// check returns an error if the server can see one of the gate's files.
func (g *guard) check() error {
	covered := &view{mounts: maps.Clone(g.unmasked.mounts)}
	for _, own := range ownRoutes(g.hidden()) {
		if !covered.shows(own.real) {
			continue
		}
		before, watched := g.found[own.real]
		now, err := os.Lstat(own.real)
		stillMissing := !watched && err != nil && covered.at(own.real) == readable
		if !stillMissing && (!watched || err != nil || !os.SameFile(before, now)) {
			return fmt.Errorf("it was stopped because %s was replaced, and its sandbox no longer hid it", own.path)
		}
		covered.add(hiddenFolder, own.real)
	}
	return nil
}

func (g *guard) close() { closeAll(g.held...) }
