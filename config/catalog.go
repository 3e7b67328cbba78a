package config

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// ErrNoAgent is wrapped by the error for a name that no agent file has.
var ErrNoAgent = errors.New("no such agent")

// Catalog holds the agents in the settings' agents_dir. It is safe for concurrent use.
type Catalog struct {
	settings *Settings
	current  atomic.Pointer[listing]

	reloading sync.Mutex
	files     map[string]*agentFile // by path
	dirFault  string
}

// listing is one unchanging view of the folder, by agent name.
type listing struct {
	agents   []*Agent
	lastGood map[string]*Agent
	broken   map[string]error
	names    []string
	known    string // what to tell someone who asks for an unknown name
}

// OpenCatalog loads every agent file. What does not load is reported by Broken.
func OpenCatalog(s *Settings) *Catalog {
	c := &Catalog{settings: s, files: map[string]*agentFile{}}
	c.Reload()
	return c
}

// Agent returns the named agent, its file's Faults, or an error that wraps ErrNoAgent.
// The pointer stays the same for as long as the file's bytes do.
func (c *Catalog) Agent(name string) (*Agent, error) {
	l := c.current.Load()
	if err := l.broken[name]; err != nil {
		return nil, err
	}
	if agent := l.lastGood[name]; agent != nil {
		return agent, nil
	}
	return nil, fmt.Errorf("%w: %q; %s", ErrNoAgent, name, l.known)
}

// Agents returns the sound agents, sorted by name. The slice is shared and must not be changed.
func (c *Catalog) Agents() []*Agent { return c.current.Load().agents }

// Names lists every agent that has a file, sound or broken, in order. The slice is shared and must not be changed.
func (c *Catalog) Names() []string { return c.current.Load().names }

// Broken returns the Faults of each broken agent by name, and of an unreadable agents_dir by its path.
func (c *Catalog) Broken() map[string]error { return maps.Clone(c.current.Load().broken) }

// LastGood returns the latest version of an agent that loaded, or nil if none did or its file is gone.
// It says whom to tell about a broken file; nothing may run by it.
func (c *Catalog) LastGood(name string) *Agent { return c.current.Load().lastGood[name] }

// Reload looks at the folder again, and reports whether anything differs from the last look.
func (c *Catalog) Reload() (changed bool) {
	c.reloading.Lock()
	defer c.reloading.Unlock()
	paths, dirFault := agentPaths(c.settings.AgentsDir)
	changed = c.current.Load() == nil || dirFault != c.dirFault || len(paths) != len(c.files)
	files := make(map[string]*agentFile, len(paths))
	now := time.Now()
	for _, path := range paths {
		file := c.files[path]
		if file == nil {
			file = &agentFile{path: path, name: fileStem(path)}
		}
		files[path] = file
		changed = file.refresh(c.settings, now) || changed
	}
	c.files, c.dirFault = files, dirFault
	if changed {
		c.current.Store(c.list(paths))
	}
	return changed
}

func agentPaths(dir string) (paths []string, fault string) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, fmt.Sprintf("the agents folder cannot be read (%v); create it, or set agents_dir", withoutPath(err))
	}
	for _, entry := range entries {
		name := entry.Name()
		extension := strings.ToLower(filepath.Ext(name))
		isLeftover := strings.ContainsAny(name[:1], ".#~")
		if (extension == ".yaml" || extension == ".yml") && !isLeftover && !entry.IsDir() {
			paths = append(paths, filepath.Join(dir, name))
		}
	}
	return paths, ""
}

func (c *Catalog) list(paths []string) *listing {
	byName := map[string][]*agentFile{}
	for _, path := range paths {
		file := c.files[path]
		byName[file.name] = append(byName[file.name], file)
	}
	names := slices.Sorted(maps.Keys(byName))
	l := &listing{lastGood: map[string]*Agent{}, broken: map[string]error{}, names: slices.Clip(names), known: c.describe(names)}
	for _, name := range names {
		files := byName[name]
		for _, file := range files {
			if l.lastGood[name] == nil {
				l.lastGood[name] = file.lastGood
			}
		}
		if faults := faultsOf(files); len(faults) > 0 {
			l.broken[name] = faults
		} else {
			l.agents = append(l.agents, l.lastGood[name])
		}
	}
	l.agents = slices.Clip(l.agents)
	if c.dirFault != "" {
		l.broken[c.settings.AgentsDir] = Faults{{File: c.settings.AgentsDir, Message: c.dirFault}}
	}
	return l
}

// faultsOf gathers what is wrong with the files that claim one name, of which there must be only one.
func faultsOf(files []*agentFile) Faults {
	var faults Faults
	for i, file := range files {
		if other := files[(i+1)%len(files)]; other != file {
			faults = append(faults, Fault{file.path, 1, fmt.Sprintf("the name %q is also used by %s; rename one of them", file.name, other.path)})
		}
		faults = append(faults, file.faults...)
	}
	return faults
}

func (c *Catalog) describe(names []string) string {
	const shown = 20
	switch {
	case c.dirFault != "":
		return c.settings.AgentsDir + ": " + c.dirFault
	case len(names) == 0:
		return "there are no agent files in " + c.settings.AgentsDir
	case len(names) > shown:
		return fmt.Sprintf("the agents are %s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	}
	return "the agents are " + strings.Join(names, ", ")
}
