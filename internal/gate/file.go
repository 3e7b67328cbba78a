package gate

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/rule"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/text"
)

// Accepted rules are written to an agent's file, and revoked ones taken out, unless the file is kept elsewhere.

const acceptedBy = "Accepted by "

var errNotOurs = errors.New("write_rules is false, so `assent rules --patch` prints the change")

func (g *Gate) writes(a *agent) bool {
	if a.WriteRules != nil {
		return *a.WriteRules
	}
	return !g.settings.NoWriteRules
}

func (g *Gate) splice(name string, accepted record.Learned, approvals int) error {
	a, err := g.agent(name)
	if err != nil {
		return err
	}
	if !g.writes(a) {
		return errNotOurs
	}
	return g.addTo(a.Path, accepted, approvals)
}

func (g *Gate) addTo(path string, accepted record.Learned, approvals int) error {
	comment := acceptedBy + accepted.By + " on " + accepted.At.UTC().Format("2006-01-02 15:04 UTC")
	if approvals > 0 { // unknown once the proposal has been trimmed
		comment += ", after " + text.Count(approvals, "approval")
	}
	return config.AddRules(path, g.settings, contents(accepted.Rules), comment+".", func(file *config.Agent) (int, error) {
		if accepted.Asker == "" {
			return len(file.Rules), nil
		}
		if at, ok := rule.Compile(file).Index(accepted.Asker); ok {
			return at, nil
		}
		return 0, errors.New("the rule that asked has been changed")
	})
}

// unsplice takes a revoked rule out of this process's file. If the rule is left there, it says so in a sentence or two.
func (g *Gate) unsplice(name string, mark record.Revocation) string {
	g.catalog.Reload()
	defer g.catalog.Reload()
	if g.catalog.Broken()[name] != nil {
		return fmt.Sprintf("The file of %s cannot be read, and may still hold the rule, which allows nothing now. Mend the file and delete the rule.", name)
	}
	a := g.lastGood(name)
	if a == nil || len(a.revokedLines(mark)) == 0 {
		return ""
	}
	err := errNotOurs
	if g.writes(a) {
		err = g.removeFrom(a.Path, mark)
	}
	if err != nil {
		return fmt.Sprintf("The file could not be changed (%v). The rule at line %d allows nothing now; delete it there.", err, a.revokedLines(mark)[0])
	}
	return ""
}

func (g *Gate) removeFrom(path string, mark record.Revocation) error {
	return config.RemoveRules(path, g.settings, func(r config.Rule) bool { return slices.Contains(mark.RuleIDs, rule.ID(r)) }, acceptedBy)
}

// UpToDate returns an agent's file as it is, and as it would be with every accepted rule and no revoked one. It changes nothing.
func (g *Gate) UpToDate(ctx context.Context, name string) (path string, old, changed []byte, err error) {
	var learning *record.Learning
	approvals := map[string]int{}
	err = g.store.View(ctx, func(tx *store.Tx) error {
		learning = store.Learning(name).OrNew(tx)
		for _, accepted := range learning.Accepted {
			approvals[accepted.ID] = len(store.Proposal(accepted.ID).OrNew(tx).Approvals)
		}
		return nil
	})
	if err != nil {
		return "", nil, nil, err
	}
	a, err := g.agent(name)
	if err != nil {
		return "", nil, nil, err
	}
	old, err = os.ReadFile(a.Path)
	if err != nil {
		return "", nil, nil, err
	}
	changed, err = editCopy(filepath.Base(a.Path), old, func(path string) (err error) {
		for _, mark := range learning.Revoked {
			if len(a.revokedLines(mark)) > 0 {
				err = errors.Join(err, g.removeFrom(path, mark))
			}
		}
		for _, accepted := range learning.Accepted {
			if !accepted.InFile && len(a.lines(accepted)) < len(accepted.Rules) {
				err = errors.Join(err, g.addTo(path, accepted, approvals[accepted.ID]))
			}
		}
		return err
	})
	return a.Path, old, changed, err
}

// editCopy returns what edit makes of a file with this name and content.
func editCopy(name string, content []byte, edit func(path string) error) ([]byte, error) {
	dir, err := os.MkdirTemp("", "assent-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, content, 0o600); err != nil {
		return nil, err
	}
	if err := edit(path); err != nil {
		return nil, err
	}
	return os.ReadFile(path)
}
