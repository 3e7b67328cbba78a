package config

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"
)

func agentsFolder(t testing.TB, files map[string]string) (*Catalog, string) {
	s := DefaultSettings(t.TempDir())
	must(t, os.Mkdir(s.AgentsDir, 0o755))
	for name, text := range files {
		write(t, filepath.Join(s.AgentsDir, name), text)
	}
	return OpenCatalog(s), s.AgentsDir
}

func names(c *Catalog) (list []string) {
	for _, agent := range c.Agents() {
		list = append(list, agent.Name)
	}
	return list
}

// settle makes the catalog trust its stamps, as it does once files have been still for a while.
func settle(c *Catalog) {
	for _, file := range c.files {
		file.stampSeen = file.stampSeen.Add(-2 * settleTime)
	}
	c.Reload()
}

func TestCatalogListsOnlyAgentFiles(t *testing.T) {
	c, _ := agentsFolder(t, map[string]string{"a.yaml": head + "name: zoe", "bea.yml": head, ".#bea.yaml": "?", "bea.yaml~": "?", "#bea.yaml#": "?", "notes.md": "?"})
	same(t, names(c), []string{"bea", "zoe"})
	same(t, len(c.Broken()), 0)
	_, err := c.Agent("a")
	same(t, errors.Is(err, ErrNoAgent), true)
	mentions(t, err, `"a"`, "bea, zoe")
}

func TestABrokenFileStopsOnlyItsAgent(t *testing.T) {
	c, dir := agentsFolder(t, map[string]string{"file.yaml": head + "name: bea\n", "cy.yaml": head})
	path := filepath.Join(dir, "file.yaml")
	bea, cy := c.LastGood("bea"), c.LastGood("cy")

	write(t, path, head+"name: bea\nschedule: @daily\n")
	same(t, []bool{c.Reload(), c.Reload()}, []bool{true, false})
	_, err := c.Agent("bea")
	mentions(t, err, path+":6:")
	mentions(t, c.Broken()["bea"], path+":6:")
	if still, _ := c.Agent("cy"); still != cy || c.LastGood("bea") != bea || len(c.Agents()) != 1 {
		t.Error("the other agent or the last good version changed")
	}

	write(t, path, head+"name: bea\n")
	c.Reload()
	same(t, names(c), []string{"bea", "cy"})
	must(t, os.Remove(path))
	if !c.Reload() || c.LastGood("bea") != nil {
		t.Error("a deleted agent is still known")
	}
}

func TestTwoFilesWithOneNameBreakBoth(t *testing.T) {
	c, _ := agentsFolder(t, map[string]string{"bea.yaml": head, "copy.yaml": head + "name: bea"})
	_, err := c.Agent("bea")
	mentions(t, err, "bea.yaml:1:", "copy.yaml:1:")
	same(t, len(c.Agents()), 0)
}

func TestAMissingFolderIsReportedUntilItAppears(t *testing.T) {
	s := DefaultSettings(t.TempDir())
	c := OpenCatalog(s)
	mentions(t, c.Broken()[s.AgentsDir], "create it")
	must(t, os.Mkdir(s.AgentsDir, 0o755))
	if !c.Reload() || len(c.Broken()) != 0 {
		t.Errorf("still broken: %v", c.Broken())
	}
}

func TestReloadMissesNoSameSizeEdit(t *testing.T) {
	c, dir := agentsFolder(t, nil)
	path := filepath.Join(dir, "bea.yaml")
	for steps := 100; steps < 200; steps++ {
		write(t, path, fmt.Sprintf("%smax_steps: %d", head, steps))
		must(t, os.Chtimes(path, time.Unix(1, 0), time.Unix(1, 0)))
		var reloads sync.WaitGroup
		for range 3 {
			reloads.Go(func() {
				c.Reload()
				if agent, err := c.Agent("bea"); err != nil || agent.MaxSteps != steps {
					t.Errorf("edit %d was missed: %v", steps, err)
				}
			})
		}
		reloads.Wait()
	}
	before := c.LastGood("bea")
	write(t, path, read(t, path))
	if c.Reload() || c.LastGood("bea") != before {
		t.Error("saving the same bytes counted as a change")
	}
}

func TestCatalogFollowsAMountedVolume(t *testing.T) {
	c, dir := agentsFolder(t, nil)
	must(t, os.Symlink("..data/bea.yaml", filepath.Join(dir, "bea.yaml")))
	c.Reload()
	mentions(t, c.Broken()["bea"], "cannot be read")
	for _, prompt := range []string{"Work.", "Rest."} {
		version := filepath.Join(dir, ".."+prompt)
		must(t, os.Mkdir(version, 0o755))
		write(t, filepath.Join(version, "bea.yaml"), strings.Replace(head, "Work.", prompt, 1))
		must(t, os.Symlink(version, filepath.Join(dir, "..next")))
		must(t, os.Rename(filepath.Join(dir, "..next"), filepath.Join(dir, "..data")))
		same(t, c.Reload(), true)
		same(t, c.Agents()[0].Prompt, prompt)
		settle(c)
	}
}

func BenchmarkReloadOfAThousandUnchangedFiles(b *testing.B) {
	files := map[string]string{}
	for i := range 1000 {
		files[fmt.Sprintf("agent-%d.yaml", i)] = head
	}
	c, _ := agentsFolder(b, files)
	settle(c)
	for b.Loop() {
		if c.Reload() {
			b.Fatal("nothing changed")
		}
	}
}
