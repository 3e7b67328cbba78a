package gate

import (
	"context"
	"slices"
	"time"

	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/view"
)

// trimLearning deletes the closed proposals and idle topics that nothing needs. Finding them takes a scan of the keys,
// so one replica does it, about once a day.
func (g *Gate) trimLearning(ctx context.Context) error {
	due := false
	err := g.store.Update(ctx, func(tx *store.Tx) error {
		last := store.Upkeep.Time(tx, store.LearningTrimmed)
		due = tx.Now().Sub(last) >= min(24*time.Hour, g.settings.Retention/2)
		if due {
			store.Upkeep.SetTime(tx, store.LearningTrimmed, tx.Now())
		}
		return nil
	})
	if err != nil || !due {
		return err
	}
	proposals := func(tx *store.Tx) []string { return store.IDs(tx, store.Proposal) }
	if err := g.trimEach(ctx, proposals, g.trimProposal); err != nil {
		return err
	}
	return g.trimEach(ctx, store.TopicIDs, g.trimTopic)
}

func (g *Gate) trimEach(ctx context.Context, list func(*store.Tx) []string, trim func(*store.Tx, string)) error {
	ids, err := store.Read(ctx, g.store, list)
	for i := 0; err == nil && i < len(ids); i++ {
		err = g.store.Update(ctx, func(tx *store.Tx) error {
			trim(tx, ids[i])
			return nil
		})
	}
	return err
}

// trimProposal keeps an accepted proposal for as long as its rule can be revoked.
func (g *Gate) trimProposal(tx *store.Tx, id string) {
	proposal := store.Proposal(id).Get(tx)
	if proposal == nil || proposal.State == record.Open || tx.Now().Before(proposal.DecidedAt.Add(g.settings.Retention)) {
		return
	}
	learning := store.Learning(proposal.Agent).OrNew(tx)
	if at := indexOf(learning, id); at >= 0 {
		if !g.deletedByHand(tx, proposal.Agent, learning.Accepted[at]) {
			return
		}
		learning.Accepted = slices.Delete(learning.Accepted, at, at+1)
		store.Learning(proposal.Agent).Put(tx, learning)
	}
	store.ForgetUses(tx, proposal.Agent, id)
	store.Proposal(id).Delete(tx)
	store.Message(record.ProposalSubject.Message(id)).Delete(tx)
}

// deletedByHand reports whether an accepted rule has left the file that every live replica has.
func (g *Gate) deletedByHand(tx *store.Tx, name string, accepted record.Learned) bool {
	a, err := g.agent(name)
	return err == nil && accepted.InFile && len(a.lines(accepted)) == 0 &&
		!slices.ContainsFunc(view.Replicas(tx), func(replica *record.Replica) bool { return replica.Files[name] != a.Digest })
}

// trimTopic keeps a topic that has an open proposal, is silenced, or has an approval that still counts.
func (g *Gate) trimTopic(tx *store.Tx, id string) {
	topic := store.Topic(id).OrNew(tx)
	if topic.Open != "" || tx.Now().Before(topic.SilentUntil) || tx.Now().Before(topic.DeclinedAt.Add(g.settings.Retention)) {
		return
	}
	for _, approval := range slices.Backward(store.Approvals(id).All(tx)) {
		if approval.At.After(tx.Now().Add(-history)) && len(store.PeekAll(tx, store.Call, approval.Calls)) > 0 {
			return
		}
	}
	store.Topic(id).Delete(tx)
	store.Approvals(id).Delete(tx)
}
