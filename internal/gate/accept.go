package gate

import (
	"context"
	"slices"
	"strings"

	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
)

// proposal looks up an open proposal for an admin. The ref is its id, with or without a version.
func (g *Gate) proposal(tx *store.Tx, ref string, actor record.Actor) (*record.Proposal, error) {
	if err := g.checkAdmin(actor); err != nil {
		return nil, err
	}
	id, _, _ := strings.Cut(ref, ".")
	proposal := store.Proposal(id).Get(tx)
	if proposal == nil {
		return nil, record.Refuse(record.NotFound, "There is no proposal %q; nothing was changed", ref)
	}
	if proposal.State != record.Open {
		return nil, &record.Refusal{Kind: record.TooLate, Text: "This proposal was already " + string(proposal.State), By: proposal.By}
	}
	return proposal, nil
}

// Dismiss closes a proposal, and raises none on its topic for 30 days.
func (g *Gate) Dismiss(tx *store.Tx, ref string, actor record.Actor) error {
	proposal, err := g.proposal(tx, ref, actor)
	if err != nil {
		return err
	}
	topic := loadTopic(tx, proposal.Topic())
	topic.SilentUntil, proposal.By = tx.Now().Add(history), actor.ID
	store.Approvals(topic.ID()).Delete(tx)
	closeProposal(tx, topic, proposal, record.Dismissed)
	return nil
}

// Accept makes the version of a proposal that ref names apply on every replica, and then writes it to the agent's file.
// If the file cannot be written the rule stays in Redis, and the proposal's Outcome says why.
func (g *Gate) Accept(ctx context.Context, ref string, wider bool, actor record.Actor) (*record.Proposal, error) {
	g.catalog.Reload()
	var proposal *record.Proposal
	err := g.store.Update(ctx, func(tx *store.Tx) (err error) {
		if proposal, err = g.proposal(tx, ref, actor); err != nil {
			return err
		}
		a, err := g.agentOrRefuse(proposal.Agent)
		if err != nil {
			return err
		}
		g.reconsider(tx, proposal.Topic())
		proposal = store.Proposal(proposal.ID).OrNew(tx)
		if proposal.State != record.Open || proposal.Ref() != ref {
			return nil // commit the new version, then refuse
		}
		return a.accept(tx, proposal, wider, actor)
	})
	switch {
	case err != nil:
		return nil, err
	case proposal.State == record.Withdrawn:
		return nil, record.Refuse(record.TooLate, "This proposal has been withdrawn: %s", proposal.Outcome)
	case proposal.State == record.Open:
		return nil, record.Refuse(record.TooLate, "Only the version that you have read can be accepted, and this proposal is now %s. Nothing was changed; read it again", proposal.Ref())
	}
	return g.write(ctx, proposal)
}

func (a *agent) accept(tx *store.Tx, proposal *record.Proposal, wider bool, actor record.Actor) error {
	if wider && proposal.Wider == nil {
		return record.Refuse(record.NotPossible, "This proposal has no wider rule")
	}
	if !wider && len(proposal.Narrow.Rules) == 0 {
		return record.Refuse(record.NotPossible, "This proposal has only a wider rule, since the narrowest could only repeat calls that cannot be undone; accept it with --wider")
	}
	proposal.By, proposal.TookWider, proposal.DecidedAt = actor.ID, wider, tx.Now()
	learning := store.Learning(proposal.Agent).OrNew(tx)
	// A rule that was deleted by hand may be this very one, and must not be listed and counted twice.
	learning.Accepted = slices.DeleteFunc(learning.Accepted, func(old record.Learned) bool { return old.InFile && len(a.lines(old)) == 0 })
	unmark(learning, proposal.Taken().Rules)
	learning.Accepted = append(learning.Accepted, learnedFrom(proposal))
	store.Learning(proposal.Agent).Put(tx, learning)
	store.Unsettled.Add(tx, proposal.Agent, tx.Now())
	topic := loadTopic(tx, proposal.Topic())
	store.Approvals(topic.ID()).Delete(tx)
	closeProposal(tx, topic, proposal, record.Accepted)
	return nil
}

func learnedFrom(proposal *record.Proposal) record.Learned {
	return record.Learned{
		ID: proposal.ID, Tool: proposal.Tool, Asker: proposal.Asker, Rules: proposal.Taken().Rules, By: proposal.By, At: proposal.DecidedAt,
	}
}

// write adds an accepted proposal's rules to the agent's file, and records how that went.
func (g *Gate) write(ctx context.Context, proposal *record.Proposal) (*record.Proposal, error) {
	problem := ""
	if err := g.splice(proposal.Agent, learnedFrom(proposal), len(proposal.Approvals)); err != nil {
		problem = err.Error()
	}
	g.catalog.Reload()
	var revoked *record.Revocation
	err := g.store.Update(ctx, func(tx *store.Tx) error {
		learning := store.Learning(proposal.Agent).OrNew(tx)
		revoked = markOf(learning, proposal.ID)
		if revoked != nil { // while the file was being written
			proposal = store.Proposal(proposal.ID).OrNew(tx)
			return nil
		}
		if at := indexOf(learning, proposal.ID); at >= 0 {
			learning.Accepted[at].Problem = problem
			store.Learning(proposal.Agent).Put(tx, learning)
		}
		if stored := store.Proposal(proposal.ID).Get(tx); stored != nil {
			stored.Written, stored.Outcome, proposal = problem == "", problem, stored
			store.Proposal(stored.ID).Put(tx, stored)
			tx.Redraw(record.ProposalSubject, stored.ID)
		}
		return nil
	})
	if err == nil && revoked != nil {
		g.unsplice(proposal.Agent, *revoked) // if that fails, the mark binds the file and Rules lists it
		err = g.store.Update(ctx, func(tx *store.Tx) error {
			learning := store.Learning(proposal.Agent).OrNew(tx)
			if mark := markOf(learning, proposal.ID); mark != nil {
				mark.Writing = false
				store.Learning(proposal.Agent).Put(tx, learning)
			}
			return nil
		})
	}
	if err != nil {
		return proposal, err
	}
	return proposal, g.Settle(ctx)
}

func indexOf(learning *record.Learning, id string) int {
	return slices.IndexFunc(learning.Accepted, func(learned record.Learned) bool { return learned.ID == id })
}
