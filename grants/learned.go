package grants

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/grants/internal/rule"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/view"
)

// contents decodes stored rules. One that cannot be read is left out, and so lets nothing through.
func contents(stored []record.Rule) []config.Rule {
	var rules []config.Rule
	for _, r := range stored {
		var content config.Rule
		if json.Unmarshal(r.Content, &content) == nil {
			rules = append(rules, content)
		}
	}
	return rules
}

// learned finds an accepted rule, not yet in every file, that answers the asker for this call.
func (a *agent) learned(learning *record.Learning, asker string, tool record.Tool, args rule.Args) (*config.Rule, string) {
	for _, accepted := range learning.Accepted {
		if accepted.InFile || accepted.Tool != tool.Name || accepted.Asker != asker {
			continue
		}
		for _, r := range contents(accepted.Rules) {
			if a.policy.Matches(r, tool, args) {
				return &r, rule.ID(r)
			}
		}
	}
	return nil, ""
}

// inRedis returns the accepted rules that apply although the file may lack them.
func inRedis(learning *record.Learning) []config.Rule {
	var rules []config.Rule
	for _, accepted := range learning.Accepted {
		if !accepted.InFile {
			rules = append(rules, contents(accepted.Rules)...)
		}
	}
	return rules
}

func (s *step) countUse(c *candidate) {
	for _, accepted := range s.learning.Accepted {
		if slices.ContainsFunc(accepted.Rules, func(r record.Rule) bool { return r.ID == c.Permit.Ref }) {
			store.Uses(s.Name).Add(s.tx, accepted.ID)
			return
		}
	}
}

// lines returns where the agent's file has an accepted proposal's rules.
func (a *agent) lines(accepted record.Learned) []int {
	var lines []int
	for _, r := range accepted.Rules {
		if at, ok := a.policy.Index(r.ID); ok {
			lines = append(lines, a.Rules[at].Line)
		}
	}
	return lines
}

// Settle says which accepted rules this process's files have. Once every live replica's have one,
// it stops applying from Redis, and the file alone decides.
func (g *Gate) Settle(ctx context.Context) error {
	return g.store.Update(ctx, func(tx *store.Tx) error {
		for _, name := range store.Unsettled.All(tx, store.Span{}) {
			if a, err := g.agent(name); err == nil {
				a.settle(tx, g.store.Self())
			}
		}
		return nil
	})
}

func (a *agent) settle(tx *store.Tx, self string) {
	learning, live := store.Learning(a.Name).OrNew(tx), tx.LiveReplicas()
	pending := false
	for i := range learning.Accepted {
		accepted := &learning.Accepted[i]
		if accepted.InFile {
			continue
		}
		has := len(a.lines(*accepted)) == len(accepted.Rules)
		heldBy := slices.DeleteFunc(slices.Clone(live), func(replica string) bool {
			return replica == self && !has || replica != self && !slices.Contains(accepted.HeldBy, replica)
		})
		slices.Sort(heldBy)
		inFile := len(heldBy) == len(live) && (has || len(live) > 0)
		if inFile || !slices.Equal(heldBy, accepted.HeldBy) {
			accepted.HeldBy, accepted.InFile = heldBy, inFile
			store.Learning(a.Name).Put(tx, learning)
		}
		pending = pending || !inFile
	}
	if !pending {
		store.Unsettled.Remove(tx, a.Name)
	}
}

// Rules lists an agent's accepted rules that still apply.
func (g *Gate) Rules(tx *store.Tx, name string) []view.Rule {
	a := g.lastGood(name)
	var rules []view.Rule
	for _, accepted := range store.Learning(name).OrNew(tx).Accepted {
		var lines []int
		if a != nil {
			lines = a.lines(accepted)
		}
		if len(lines) > 0 || !accepted.InFile {
			rules = append(rules, view.RuleOf(name, accepted, lines, int(store.Uses(name).Get(tx, accepted.ID))))
		}
	}
	return rules
}

// RevokeRule ends an accepted rule: in Redis first, and then in the agent's file.
func (g *Gate) RevokeRule(ctx context.Context, id string, actor record.Actor) error {
	if err := g.checkAdmin(actor); err != nil {
		return err
	}
	var name string
	var accepted record.Learned
	err := g.store.Update(ctx, func(tx *store.Tx) error {
		name = store.Proposal(id).OrNew(tx).Agent
		learning := store.Learning(name).OrNew(tx)
		at := indexOf(learning, id)
		if at < 0 {
			return record.Refuse(record.NotFound, "There is no accepted rule %q", id)
		}
		learning.Accepted[at].InFile = true
		accepted = learning.Accepted[at]
		store.Learning(name).Put(tx, learning)
		return nil
	})
	if err != nil {
		return err
	}
	if err := g.unsplice(name, accepted); err != nil {
		return err
	}
	return g.store.Update(ctx, func(tx *store.Tx) error {
		learning, proposal := store.Learning(name).OrNew(tx), store.Proposal(id).OrNew(tx)
		learning.Accepted = slices.DeleteFunc(learning.Accepted, func(learned record.Learned) bool { return learned.ID == id })
		store.Learning(name).Put(tx, learning)
		proposal.State, proposal.By, proposal.DecidedAt = record.Revoked, actor.ID, tx.Now()
		store.Proposal(id).Put(tx, proposal)
		tx.Redraw(record.ProposalSubject, id)
		return nil
	})
}

func (g *Gate) unsplice(name string, accepted record.Learned) error {
	g.catalog.Reload()
	defer g.catalog.Reload()
	if err := g.catalog.Broken()[name]; err != nil {
		return record.Refuse(record.NotPossible, "The file of %s cannot be read, and may still hold the rule. Mend it, and revoke again: %v", name, err)
	}
	a := g.lastGood(name)
	if a == nil || len(a.lines(accepted)) == 0 {
		return nil
	}
	theirs := func(r config.Rule) bool {
		return slices.ContainsFunc(accepted.Rules, func(stored record.Rule) bool { return stored.ID == rule.ID(r) })
	}
	if err := config.RemoveRules(a.Path, g.settings, theirs, acceptedBy); err != nil {
		return record.Refuse(record.NotPossible, "The rule still applies, from the file of %s, which could not be changed: %v. Delete it there, at line %d",
			name, err, a.lines(accepted)[0])
	}
	return nil
}
