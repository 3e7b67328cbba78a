package gate

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/rule"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/text"
	"github.com/assent-bot/assent/internal/view"
)

// judge gives the rules' verdict on a call, passing over revoked rules. The caller must read learning before the file,
// because a mark stops binding a file once the line has left it.
func (a *agent) judge(learning *record.Learning, tool record.Tool, args rule.Args) rule.Verdict {
	verdict, inForce := a.policy.Judge(tool, args), a.inForce(learning)
	if inForce != a.policy {
		revoked := verdict
		verdict = inForce.Judge(tool, args)
		if verdict.RuleID != revoked.RuleID && verdict.Action != config.Allow && revoked.Rule != nil {
			verdict.Why += fmt.Sprintf(" (the rule at line %d was revoked)", revoked.Rule.Line)
		}
	}
	// One admin accepted a rule, so its line in the file is no answer to a later rule that has come to need two people.
	if accepted := acceptedIDs(learning); verdict.File != "" || slices.Contains(accepted, verdict.RuleID) {
		if stricter := inForce.Without(accepted).Judge(tool, args); stricter.Approvals > max(1, verdict.Approvals) && verdict.Action != config.Block {
			return stricter
		}
	}
	return verdict
}

// inForce is the agent's policy without its revoked rules.
func (a *agent) inForce(learning *record.Learning) *rule.Policy {
	var revoked []string
	for _, mark := range learning.Revoked {
		if len(a.revokedLines(mark)) > 0 {
			revoked = append(revoked, mark.RuleIDs...)
		}
	}
	return a.policy.Without(revoked)
}

// revokedLines returns the lines of the agent's file that a mark takes out of force.
func (a *agent) revokedLines(mark record.Revocation) []int {
	lines := a.linesOf(mark.RuleIDs)
	if len(lines) > 0 && slices.Contains(mark.Cleared, a.copyID()) {
		return nil
	}
	return lines
}

var hostname = sync.OnceValues(os.Hostname)

// copyID names this machine's copy of the agent's file. Unlike a replica's id, it outlasts a restart.
func (a *agent) copyID() string {
	host, _ := hostname() // the path is left to tell copies apart
	path, _ := filepath.Abs(a.Path)
	return record.Hash(host, path)[:12]
}

// keptCopies bounds a mark where every start has a new host name. A copy that drops out is bound by the mark again.
const keptCopies = 32

// settleMarks records whether this process's file has each revoked rule, and reports whether a live replica's
// still has one or has not yet said. The agent is nil where this process has no such file.
func (g *Gate) settleMarks(tx *store.Tx, name string, a *agent, learning *record.Learning) (pending bool) {
	if len(learning.Revoked) == 0 {
		return false
	}
	live, self := tx.LiveReplicas(), g.store.Self()
	ownCopy := ""
	if a != nil {
		ownCopy = a.copyID()
	}
	for i := range learning.Revoked {
		mark := &learning.Revoked[i]
		holds := a != nil && len(a.revokedLines(*mark)) > 0
		heldBy, lackedBy := reports(mark, live, self, ownCopy, holds)
		gone, cleared := !holds && !mark.Writing && len(lackedBy) == len(live), slices.Clone(mark.Cleared)
		if gone {
			for _, id := range append(slices.Sorted(maps.Values(lackedBy)), ownCopy) {
				if id != "" {
					cleared = appendNew(cleared, id)
				}
			}
			cleared = cleared[max(0, len(cleared)-keptCopies-len(live)):]
		}
		if !slices.Equal(cleared, mark.Cleared) || !slices.Equal(heldBy, mark.HeldBy) || !maps.Equal(lackedBy, mark.LackedBy) {
			mark.HeldBy, mark.LackedBy, mark.Cleared = heldBy, lackedBy, cleared
			store.Learning(name).Put(tx, learning)
		}
		pending = pending || !gone
	}
	return pending
}

// reports returns what the live replicas have said of a mark, with this one's word brought up to date.
func reports(mark *record.Revocation, live []string, self, ownCopy string, holds bool) (heldBy []string, lackedBy map[string]string) {
	lackedBy = map[string]string{}
	for _, replica := range slices.Sorted(slices.Values(live)) {
		theirCopy, lacks := mark.LackedBy[replica]
		switch {
		case replica == self && holds, replica != self && slices.Contains(mark.HeldBy, replica):
			heldBy = append(heldBy, replica)
		case replica == self:
			lackedBy[replica] = ownCopy
		case lacks:
			lackedBy[replica] = theirCopy
		}
	}
	return heldBy, lackedBy
}

// reviewMarks has this process report on every mark, since it may have been down when one was made.
func (g *Gate) reviewMarks(ctx context.Context) error {
	return g.store.Update(ctx, func(tx *store.Tx) error {
		store.GetAll(tx, store.Learning, g.catalog.Names())
		for _, file := range g.catalog.Agents() {
			if g.settleMarks(tx, file.Name, g.compile(file), store.Learning(file.Name).OrNew(tx)) {
				store.Unsettled.Add(tx, file.Name, tx.Now())
			}
		}
		return nil
	})
}

// otherHolders names the hosts of the live replicas that have a revoked line in a file other than a's, which may be nil.
func otherHolders(tx *store.Tx, mark record.Revocation, a *agent) []string {
	if len(mark.HeldBy) == 0 {
		return nil
	}
	var hosts []string
	boundHere := a != nil && len(a.revokedLines(mark)) > 0
	for _, replica := range view.Replicas(tx) {
		if slices.Contains(mark.HeldBy, replica.ID) && (!boundHere || replica.Files[a.Name] != a.Digest) {
			hosts = appendNew(hosts, replica.Host)
		}
	}
	return hosts
}

func markOf(learning *record.Learning, id string) *record.Revocation {
	if at := slices.IndexFunc(learning.Revoked, func(mark record.Revocation) bool { return mark.ID == id }); at >= 0 {
		return &learning.Revoked[at]
	}
	return nil
}

// unmark lifts the marks on rules that an admin has accepted again.
func unmark(learning *record.Learning, rules []record.Rule) {
	for i := range learning.Revoked {
		mark := &learning.Revoked[i]
		for _, r := range rules {
			if at := slices.Index(mark.RuleIDs, r.ID); at >= 0 {
				mark.RuleIDs, mark.Lines = slices.Delete(mark.RuleIDs, at, at+1), slices.Delete(mark.Lines, at, at+1)
			}
		}
	}
	learning.Revoked = slices.DeleteFunc(learning.Revoked, func(mark record.Revocation) bool { return len(mark.RuleIDs) == 0 })
}

// RevokeRule ends an accepted rule on every replica in one commit, and then takes it out of this process's file if it can.
// Revoking it again where a file still has it cleans that file. AfterRevoke says what is left.
func (g *Gate) RevokeRule(ctx context.Context, id string, actor record.Actor) error {
	if err := g.checkAdmin(actor); err != nil {
		return err
	}
	g.catalog.Reload()
	var name string
	var mark *record.Revocation
	err := g.store.Update(ctx, func(tx *store.Tx) error {
		name = g.agentOfRule(tx, id)
		mark = g.revoke(tx, name, id, actor)
		if mark == nil {
			return record.Refuse(record.NotFound, "There is no accepted rule %q", id)
		}
		return nil
	})
	if err != nil {
		return err
	}
	leftover := g.unsplice(name, *mark)
	err = g.store.Update(ctx, func(tx *store.Tx) error {
		if proposal := store.Proposal(id).Get(tx); proposal != nil {
			proposal.AfterRevoke = strings.TrimSpace(g.stillAllowed(tx, name, proposal.Tool, contents(proposal.Taken().Rules), "") + " " + leftover)
			store.Proposal(id).Put(tx, proposal)
			tx.Redraw(record.ProposalSubject, id)
		} else if leftover != "" {
			return record.Refuse(record.NotPossible, "%s", strings.TrimSuffix(leftover, "."))
		}
		return nil
	})
	if err != nil {
		return err
	}
	return g.Settle(ctx)
}

// agentOfRule also finds a mark whose proposal has been trimmed.
func (g *Gate) agentOfRule(tx *store.Tx, id string) string {
	if proposal := store.Proposal(id).Get(tx); proposal != nil {
		return proposal.Agent
	}
	for _, name := range g.catalog.Names() {
		if markOf(store.Learning(name).OrNew(tx), id) != nil {
			return name
		}
	}
	return ""
}

// revoke turns an accepted rule into a mark. It returns an earlier mark if this process's file still has the rule, or nil.
func (g *Gate) revoke(tx *store.Tx, name, id string, actor record.Actor) *record.Revocation {
	learning, proposal := store.Learning(name).OrNew(tx), store.Proposal(id).OrNew(tx)
	at := indexOf(learning, id)
	if at < 0 {
		if mark, a := markOf(learning, id), g.lastGood(name); mark != nil && a != nil && len(a.revokedLines(*mark)) > 0 {
			return mark
		}
		return nil
	}
	mark := record.Revocation{ID: id, By: actor.ID, At: tx.Now(), Writing: !proposal.Written && proposal.Outcome == ""}
	for _, r := range learning.Accepted[at].Rules {
		mark.RuleIDs, mark.Lines = append(mark.RuleIDs, r.ID), append(mark.Lines, r.YAML)
	}
	learning.Accepted, learning.Revoked = slices.Delete(learning.Accepted, at, at+1), append(learning.Revoked, mark)
	store.Learning(name).Put(tx, learning)
	store.Unsettled.Add(tx, name, tx.Now())
	store.ForgetUses(tx, name, id)
	proposal.State, proposal.By, proposal.DecidedAt = record.Revoked, actor.ID, tx.Now()
	proposal.AfterRevoke = g.stillAllowed(tx, name, proposal.Tool, contents(proposal.Taken().Rules), "")
	store.Proposal(id).Put(tx, proposal)
	tx.Redraw(record.ProposalSubject, id)
	return &mark
}

// AfterRevoke says in whole sentences whether a grant's or an accepted rule's calls ask again without it, or what still
// lets them through. Call it after RevokeRule, or before RevokeGrant in the same Tx.
func (g *Gate) AfterRevoke(tx *store.Tx, id string) string {
	if grant := store.Grant(id).Peek(tx); grant != nil {
		return g.stillAllowed(tx, grant.Agent, grant.Tool, []config.Rule{ruleOfGrant(grant)}, id)
	}
	if proposal := store.Proposal(id).Peek(tx); proposal != nil {
		return view.ProposalOf(proposal).Ending()
	}
	return "The agent's file no longer has the rule."
}

// stillAllowed names what may let through a call that the revoked rules matched, apart from the grant with the id except.
func (g *Gate) stillAllowed(tx *store.Tx, name, toolName string, revoked []config.Rule, except string) string {
	learning, a := store.Learning(name).OrNew(tx), g.lastGood(name)
	tool, _ := view.LatestBrief(tx, name).Tool(toolName)
	tool.Name = toolName
	overlaps := rule.Overlaps(revoked)
	var others []string
	if a != nil {
		others = a.inForce(learning).Permitting(tool, revoked)
	}
	for _, accepted := range learning.Accepted {
		unlisted := !accepted.InFile && (a == nil || len(a.lines(accepted)) == 0)
		if unlisted && accepted.Tool == toolName && slices.ContainsFunc(contents(accepted.Rules), overlaps) {
			others = append(others, "the accepted rule "+accepted.ID)
		}
	}
	for _, grant := range store.PeekAll(tx, store.Grant, store.Grants(name).All(tx, store.Span{From: tx.Now()})) {
		if grant.ID != except && grant.Tool == toolName && grant.Ended == "" && overlaps(ruleOfGrant(grant)) {
			others = append(others, "grant "+grant.ID)
		}
	}
	if len(others) == 0 {
		return "These calls ask again."
	}
	if len(others) > namedPermits {
		others = append(others[:namedPermits], fmt.Sprintf("%d more", len(others)-namedPermits))
	}
	return "Some of these calls may still run without asking, because of " + text.List(others) + "."
}

const namedPermits = 5

// ruleOfGrant writes a grant's pins as a rule. A secret pin may be any value.
func ruleOfGrant(grant *record.Grant) config.Rule {
	when := map[string]config.Condition{}
	for _, pin := range grant.Scope.Pins {
		when[pin.Name] = config.Condition{Eq: pin.Value}
	}
	return config.Rule{When: when, Action: config.Allow}
}
