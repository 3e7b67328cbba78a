package gate

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/rule"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/view"
)

// grantID names the one grant that could cover a call, so that finding it costs the same however many there are.
// A changed asking rule, schema or server gives another id, so a grant stops applying even before it is marked as ended.
func grantID(call *record.Call) string {
	return record.Hash(call.Agent, call.Tool, call.Verdict.Asker(), call.Fingerprint, rule.ScopeKey(*call.Scope))[:16]
}

func liveGrant(tx *store.Tx, call *record.Call) *record.Grant {
	found := store.Grant(grantID(call)).Get(tx)
	if found == nil || found.Ended != "" || found.Agent != call.Agent || found.Tool != call.Tool || !rule.Covers(found.Scope, *call.Scope) || !tx.Before(found.Until) {
		return nil
	}
	if onlyRepeats(call, found.Scope) { // the tool was declared irreversible after the grant was made
		return nil
	}
	return found
}

// onlyRepeats reports whether all that a grant of this scope could buy is the same irreversible call again.
func onlyRepeats(call *record.Call, scope record.Scope) bool {
	return irreversible(call) && len(scope.Vary) == 0
}

// grant stretches an approval over the scope that its card showed. If the rule has changed since the card was raised,
// the grant is ended from the start.
func (a *agent) grant(tx *store.Tx, call *record.Call, ttl time.Duration) {
	made := grant(tx, call, ttl)
	made.Server = a.serverHash(call.Tool)
	made.Ended = a.grantEnding(tx, made, store.Learning(a.Name).OrNew(tx), nil)
}

func grant(tx *store.Tx, call *record.Call, ttl time.Duration) *record.Grant {
	made := &record.Grant{
		ID: grantID(call), Agent: call.Agent, Tool: call.Tool, Scope: *call.Scope, Call: call.ID,
		By: call.Decision.By, At: tx.Now(), Until: tx.Now().Add(ttl), Asker: call.Verdict.Rule, Fingerprint: call.Fingerprint,
	}
	store.Grant(made.ID).Get(tx)
	store.Grant(made.ID).PutFor(tx, made, ttl)
	for _, index := range []store.Index{store.Grants(""), store.Grants(made.Agent)} {
		index.RemoveBefore(tx, tx.Now())
		index.Add(tx, made.ID, made.Until)
	}
	return made
}

func (a *agent) serverHash(tool string) string {
	name, _, _ := strings.Cut(tool, ".")
	server := a.Servers[name]
	return record.Hash(fmt.Sprintf("%q %q %q", server.Command, server.Args, server.URL))[:16]
}

// grantEnding says what has changed since a grant was made, or is empty. A tool that is not among tools is taken to be unchanged.
func (a *agent) grantEnding(tx *store.Tx, grant *record.Grant, learning *record.Learning, tools []record.Tool) string {
	const ruleChanged = "the rule that asked has changed"
	call := cmp.Or(store.Call(grant.Call).Peek(tx), &record.Call{}) // retention may have trimmed it
	asker, fingerprint := cmp.Or(grant.Asker, call.Verdict.Rule), cmp.Or(grant.Fingerprint, call.Fingerprint)
	if grant.Server != "" && grant.Server != a.serverHash(grant.Tool) {
		return "its server has changed"
	}
	if fingerprint != "" && slices.ContainsFunc(tools, func(tool record.Tool) bool { return tool.Name == grant.Tool && tool.Fingerprint != fingerprint }) {
		return "the tool or its server has changed"
	}
	if _, inFile := a.policy.Index(asker); asker != "" && !inFile && !a.policy.Shared(asker) {
		return ruleChanged
	}
	args, err := rule.Parse(call.Args)
	tool, known := tx.Brief(call.Brief).Tool(grant.Tool)
	if err != nil || !known {
		return ""
	}
	// An accepted rule answers the asking rule as a grant does, so it is no change to it.
	if verdict := a.inForce(learning).Without(acceptedIDs(learning)).Judge(tool, args); verdict.Action != config.Ask || verdict.RuleID != asker {
		return ruleChanged
	}
	if a.policy.Facts(tool).Reversibility == config.Irreversible && len(grant.Scope.Vary) == 0 {
		return "the tool is now declared irreversible"
	}
	return ""
}

// grantEndings returns, by id, why each of these grants has ended that is not yet marked so. With nil tools, it takes those of the agent's last run.
func (g *Gate) grantEndings(tx *store.Tx, ids []string, tools []record.Tool) map[string]string {
	grants := slices.DeleteFunc(store.PeekAll(tx, store.Grant, ids), func(grant *record.Grant) bool { return grant.Ended != "" })
	var calls []store.Named
	for _, grant := range grants {
		calls = append(calls, store.Call(grant.Call), store.Learning(grant.Agent))
	}
	tx.Load(calls...)
	endings, toolsOf := map[string]string{}, map[string][]record.Tool{}
	for _, grant := range grants {
		a, err := g.agent(grant.Agent)
		if err != nil { // a broken or missing file lets nothing through, and is no change to a rule
			continue
		}
		if _, known := toolsOf[a.Name]; !known {
			toolsOf[a.Name] = tools
			if tools == nil {
				toolsOf[a.Name] = view.LatestBrief(tx, a.Name).Tools
			}
		}
		if why := a.grantEnding(tx, grant, store.Learning(a.Name).OrNew(tx), toolsOf[a.Name]); why != "" {
			endings[grant.ID] = why
		}
	}
	return endings
}

// ReviewGrants ends for good each of an agent's grants whose rule, server or tool has changed, so that undoing the change
// does not revive it. The tools are those that its servers offer now. An empty agent with nil tools means every agent.
func (g *Gate) ReviewGrants(ctx context.Context, agent string, tools []record.Tool) error {
	if g.store == nil {
		return nil
	}
	ids, err := store.Read(ctx, g.store, func(tx *store.Tx) []string { return store.Grants(agent).All(tx, store.Span{From: tx.Now()}) })
	if err != nil {
		return err
	}
	for page := range slices.Chunk(ids, reviewPage) {
		err := g.store.Update(ctx, func(tx *store.Tx) error {
			for id, why := range g.grantEndings(tx, page, tools) {
				if grant := store.Grant(id).Get(tx); grant.Until.Sub(tx.Now()) >= time.Millisecond {
					grant.Ended = why
					store.Grant(id).PutFor(tx, grant, grant.Until.Sub(tx.Now()))
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

const reviewPage = 200

// Grants lists up to limit grants of one agent or of all. It also shows as ended those that no daemon has yet marked so.
func (g *Gate) Grants(tx *store.Tx, agent string, limit int) []view.Grant {
	grants := view.Grants(tx, agent, limit)
	var ids []string
	for _, grant := range grants {
		ids = append(ids, grant.ID)
	}
	endings := g.grantEndings(tx, ids, nil)
	for i := range grants {
		grants[i].Ended = cmp.Or(grants[i].Ended, endings[grants[i].ID])
	}
	return grants
}

// RevokeGrant ends a grant now. Calls that it let through and that have not started are cancelled when they try.
func (g *Gate) RevokeGrant(tx *store.Tx, id string, actor record.Actor) error {
	found := store.Grant(id).Get(tx)
	if found == nil || !tx.Now().Before(found.Until) {
		return record.Refuse(record.NotFound, "There is no live grant %q", id)
	}
	if err := g.CheckOwner(found.Agent, actor); err != nil && g.checkAdmin(actor) != nil {
		return err
	}
	store.Grant(id).Delete(tx)
	store.Grants("").Remove(tx, id)
	store.Grants(found.Agent).Remove(tx, id)
	return nil
}
