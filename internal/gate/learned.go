package gate

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/rule"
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

func ruleIDs(rules []record.Rule) []string {
	var ids []string
	for _, r := range rules {
		ids = append(ids, r.ID)
	}
	return ids
}

func acceptedIDs(learning *record.Learning) []string {
	var ids []string
	for _, accepted := range learning.Accepted {
		ids = append(ids, ruleIDs(accepted.Rules)...)
	}
	return ids
}

// lines returns where the agent's file has an accepted proposal's rules.
func (a *agent) lines(accepted record.Learned) []int { return a.linesOf(ruleIDs(accepted.Rules)) }

func (a *agent) linesOf(ruleIDs []string) []int {
	var lines []int
	for _, id := range ruleIDs {
		if at, ok := a.policy.Index(id); ok {
			lines = append(lines, a.Rules[at].Line)
		}
	}
	return lines
}

// Settle records which accepted and revoked rules this process's files have. Once every live replica's file has an
// accepted rule, it stops applying from Redis, and the file alone decides.
func (g *Gate) Settle(ctx context.Context) error {
	return g.store.Update(ctx, func(tx *store.Tx) error {
		for _, name := range store.Unsettled.All(tx, store.Span{}) {
			learning := store.Learning(name).OrNew(tx)
			a, err := g.agent(name)
			if errors.Is(err, config.ErrNoAgent) { // this process has no copy that could hold a revoked line
				g.settleMarks(tx, name, nil, learning)
			} else if err == nil {
				accepting, revoking := a.settleAccepted(tx, learning, g.store.Self()), g.settleMarks(tx, name, a, learning)
				if !accepting && !revoking {
					store.Unsettled.Remove(tx, name)
				}
			}
		}
		return nil
	})
}

// settleAccepted reports whether some accepted rule is not yet in every file.
func (a *agent) settleAccepted(tx *store.Tx, learning *record.Learning, self string) (pending bool) {
	live := tx.LiveReplicas()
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
	return pending
}

// Rules lists an agent's accepted rules that still apply, and then the revoked ones that a file still has.
func (g *Gate) Rules(tx *store.Tx, name string) []view.Rule {
	a, learning := g.lastGood(name), store.Learning(name).OrNew(tx)
	var rules []view.Rule
	for _, accepted := range learning.Accepted {
		var lines []int
		if a != nil {
			lines = a.lines(accepted)
		}
		if len(lines) > 0 || !accepted.InFile {
			rules = append(rules, view.RuleOf(name, accepted, lines, int(store.Uses(name).Get(tx, accepted.ID))))
		}
	}
	for _, mark := range learning.Revoked {
		var lines []int
		if a != nil {
			lines = a.revokedLines(mark)
		}
		if hosts := otherHolders(tx, mark, a); len(lines) > 0 || len(hosts) > 0 {
			rules = append(rules, view.RevokedRuleOf(name, mark, lines, hosts))
		}
	}
	return rules
}
