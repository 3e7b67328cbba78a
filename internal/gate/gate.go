// Package gate judges calls, takes people's answers, and says when a call may start.
// It knows nothing of Slack, models or MCP. Methods that take a Tx leave the commit to their caller.
package gate

import (
	"slices"
	"sync"
	"time"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/calendar"
	"github.com/assent-bot/assent/internal/mask"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/rule"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/view"
)

// Gate decides which calls run.
type Gate struct {
	store    *store.Store
	settings *config.Settings
	catalog  *config.Catalog
	compiled sync.Map // agent name to *agent
}

// New returns a Gate. Without a store it can still explain rules and warn about them.
func New(s *store.Store, settings *config.Settings, catalog *config.Catalog) *Gate {
	return &Gate{store: s, settings: settings, catalog: catalog}
}

// agent is one version of an agent's file, ready for use.
type agent struct {
	*config.Agent
	policy *rule.Policy
	limits rule.Limits
	hours  calendar.Hours
	masker *mask.Masker
}

// agent returns the file as it is now.
func (g *Gate) agent(name string) (*agent, error) {
	file, err := g.catalog.Agent(name)
	if err != nil {
		return nil, err
	}
	return g.compile(file), nil
}

// lastGood is agent for what can only make things stricter, which a broken file must not prevent. It may be nil.
func (g *Gate) lastGood(name string) *agent {
	if file := g.catalog.LastGood(name); file != nil {
		return g.compile(file)
	}
	return nil
}

func (g *Gate) compile(file *config.Agent) *agent {
	if known, ok := g.compiled.Load(file.Name); ok && known.(*agent).Agent == file {
		return known.(*agent)
	}
	hours, _ := calendar.ParseHours(file.OwnerHours, file.Location) // the loader has checked it
	a := &agent{Agent: file, policy: rule.Compile(file).Under(g.settings), hours: hours, masker: mask.New(g.settings.Secrets, file.Secrets)}
	a.limits = rule.CompileLimits(file.Rules, g.settings.Rules)
	g.compiled.Store(file.Name, a)
	return a
}

// masker hides the configured secrets and those that the run's calls have carried.
func (g *Gate) masker(memory *record.Memory) *mask.Masker {
	a := g.lastGood(memory.Agent)
	switch {
	case a == nil:
		return mask.New(g.settings.Secrets, memory.Secrets)
	case len(memory.Secrets) == 0:
		return a.masker
	}
	return mask.New(g.settings.Secrets, a.Secrets, memory.Secrets)
}

// Mask returns text from a run as people may see it.
func (g *Gate) Mask(tx *store.Tx, run, text string) string {
	return g.masker(store.Memory(run).OrNew(tx)).Text(text)
}

// MaskAll returns text with no configured secret of any agent in it.
func (g *Gate) MaskAll(text string) string { return g.Masker().Text(text) }

// Masker hides the configured secrets of every agent, as the files are now.
func (g *Gate) Masker() *mask.Masker {
	secrets := [][]string{g.settings.Secrets}
	for _, name := range g.catalog.Names() {
		if file := g.catalog.LastGood(name); file != nil {
			secrets = append(secrets, file.Secrets)
		}
	}
	return mask.New(secrets...)
}

// Notes lists what an agent's owners have asked it to remember.
func (g *Gate) Notes(tx *store.Tx, name string) []view.Note {
	return view.Notes(tx, name, g.masker(&record.Memory{Agent: name}).Text)
}

// agentOrRefuse returns the current file, or a refusal if it is broken.
func (g *Gate) agentOrRefuse(name string) (*agent, error) {
	a, err := g.agent(name)
	if err != nil {
		return nil, record.Refuse(record.NotPossible, "The file of %s cannot be read, so nothing can be let through until it is mended: %v", name, err)
	}
	return a, nil
}

// history is how far back approvals count and declines bind.
const history = 30 * 24 * time.Hour

func appendNew[T comparable](list []T, item T) []T {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}
