package gate

import (
	"cmp"
	"slices"
	"time"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/rule"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/text"
)

// Start judges a ready call once more, against the tool as its server has it now. It reports whether the call
// is now started. Only then, and only once the commit has succeeded, may it be sent.
// A call that must wait for an equal one stays ready, and the error is a store.Later.
func (g *Gate) Start(tx *store.Tx, id string, tool record.Tool) (bool, error) {
	call, memory := store.Call(id).Get(tx), store.Memory(record.RunOf(id)).Get(tx)
	if call == nil || memory == nil || call.State != record.Ready {
		return false, nil
	}
	learning := store.Learning(call.Agent).OrNew(tx) // before the file, as in Judge
	a, err := g.agent(call.Agent)
	if err != nil {
		return false, err
	}
	twins := twinsOf(tx, call)
	if why := cmp.Or(objection(tx, call, memory, twins, tool), a.ruleObjection(tx, learning, call, tool)); why != "" {
		g.Abandon(tx, id, why)
		return false, nil
	}
	if awaitsTwin(call, twins) {
		return false, store.Later{Wait: twinRecheck}
	}
	if stopOnErrors(tx, a, memory, call) {
		return false, nil
	}
	a.count(tx, call) // against a limit that is newer than its permission
	start(tx, call)
	redrawSoon(tx, memory, call)
	return true, nil
}

const twinRecheck = 100 * time.Millisecond

// awaitsTwin keeps equal calls from being in flight together, since an unknown outcome of the first must bind the rest.
// The rest take turns in a sequence, but the first was queued before it had a twin, and so may be in none.
func awaitsTwin(call *record.Call, twins []*record.Call) bool {
	return call.Sequence != "" && slices.ContainsFunc(twins, func(twin *record.Call) bool {
		return twin.Sequence == "" && (twin.State == record.Ready || twin.State == record.Started)
	})
}

// objection says what has happened in a call's run, or to its tool, that ends its permission. It is empty if nothing has.
func objection(tx *store.Tx, call *record.Call, memory *record.Memory, twins []*record.Call, tool record.Tool) string {
	if call.Permit == nil {
		return damaged
	}
	var repeats precedent
	// An owner's yes is to this very call, whatever became of an equal one. A preview is no part of the run's own work.
	if kind := call.Permit.Kind; kind != record.ByOwner && kind != record.ByRevert && kind != record.ByPreview {
		repeats = precedentOf(call, memory, twins)
	}
	switch {
	case memory.Stopped != "" || memory.Sealed:
		return "the run was stopped"
	case !tx.Before(call.Permit.StartBy):
		return "its permission lapsed before it could start"
	case repeats.declined != nil:
		return "an owner declined the same call before this one could start"
	case repeats.unknown:
		return "the same call was sent just before it, and its outcome is unknown"
	case tool.Fingerprint != call.Fingerprint:
		return "the tool or its server has changed since the call was judged"
	}
	return ""
}

const damaged = "its record is damaged"

// ruleObjection says why the rules and grants as they are now no longer let a call through, or is empty.
func (a *agent) ruleObjection(tx *store.Tx, learning *record.Learning, call *record.Call, tool record.Tool) string {
	args, err := rule.Parse(call.Args)
	if err != nil || call.Permit == nil {
		return damaged
	}
	args = inContext(tx, call, args)
	verdict := a.judge(learning, tool, args)
	if verdict.Action == config.Block {
		return blockReason(verdict)
	}
	if why := cmp.Or(a.approvalObjection(call, verdict), a.limitObjection(tx, learning, call, verdict, tool, args)); why != "" {
		return why
	}
	atOnce := verdict.Action == config.Allow || verdict.Action == config.Notify && (verdict.Rule == nil || verdict.Rule.Hold == 0)
	sameAsk := verdict.Action == config.Ask && stored(verdict).Asker() == call.Verdict.Asker()
	const stricter = "the rules have become stricter since it was let through"

	switch call.Permit.Kind {
	case record.ByOwner, record.ByRevert:
		return ""
	case record.ByPreview:
		of := store.Call(call.Of).OrNew(tx)
		return cmp.Or(unless(of.State == record.Waiting, "its ask was already answered"), previewObjection(call, of, stored(verdict)))
	case record.ByHold:
		return unless(atOnce || verdict.Action == config.Notify, stricter)
	case record.ByRule, record.ByLane:
		return unless(verdict.Action == config.Allow || atOnce && call.Verdict.Action == string(config.Notify), stricter)
	case record.ByLearned:
		learned, _ := a.learned(learning, call.Verdict.Rule, tool, args)
		return unless(verdict.Action == config.Allow || sameAsk && learned != nil, stricter)
	case record.ByGrant:
		if verdict.Action != config.Allow && !sameAsk {
			return stricter
		}
		return unless(call.Scope != nil && liveGrant(tx, call) != nil, "its grant has ended or was revoked")
	}
	return "its permission is of an unknown kind"
}

func unless(holds bool, objection string) string {
	if holds {
		return ""
	}
	return objection
}

// TimeLimit is how long a started call may take.
func (g *Gate) TimeLimit(call *record.Call, server config.Server) time.Duration {
	if call.Kind == record.PreviewCall {
		return min(server.Timeout, previewLimit)
	}
	return server.Timeout
}

const excerptLength = 400

// Finish records what came of a started call. One that was certainly not sent is ready again.
func (g *Gate) Finish(tx *store.Tx, id string, outcome record.Outcome) {
	tx.Load(store.Call(id), store.Memory(record.RunOf(id)))
	call := store.Call(id).Get(tx)
	if call == nil || call.State != record.Started {
		return
	}
	memory := memoryOf(tx, call)
	excerpt := text.Cut(g.masker(memory).Text(outcome.Text), excerptLength)
	if outcome.State == record.Ready {
		unstart(tx, call, excerpt)
		redrawSoon(tx, memory, call)
		return
	}
	call.Excerpt = excerpt
	if a := g.lastGood(call.Agent); outcome.State == record.Done && a != nil && a.policy.Failed(call.Tool, outcome.Text) {
		outcome.State = record.Failed
	} else if outcome.State != record.Done && outcome.State != record.Failed {
		outcome.State, call.Why = record.Unknown, excerpt
	}
	detail := ""
	if outcome.State != record.Done {
		detail = excerpt
	}
	conclude(tx, call, outcome.State, "", detail)
	if call.Kind == record.PreviewCall {
		g.attachPreview(tx, memory, call, outcome)
		return
	}
	store.Outputs(call.Run()).Put(tx, id, record.Output{Text: outcome.Text, Images: outcome.Images})
	countFailure(tx, call)
	redrawCardOf(tx, memory, call)
	switch {
	case call.State != record.Done:
		store.Errors(call.Run()).Add(tx, call.Tool)
	case call.Kind == "" && !call.CallerRuns() && call.Verdict.Action == string(config.Notify):
		g.offerRevert(tx, memory, call, outcome.JSON)
	}
}

// TakeBack makes a call ready again whose caller never heard its yes. It leaves a later start of the call alone.
func (g *Gate) TakeBack(tx *store.Tx, started *record.Call, why string) {
	if store.Call(started.ID).OrNew(tx).Handout == started.Handout {
		g.Finish(tx, started.ID, record.Outcome{State: record.Ready, Text: why})
	}
}

// Abandon ends a call that cannot go on: a waiting or ready one is cancelled, and a started one has an unknown outcome.
func (g *Gate) Abandon(tx *store.Tx, id, why string) {
	call := store.Call(id).OrNew(tx)
	switch call.State {
	case record.Started:
		g.Finish(tx, id, record.Outcome{State: record.Unknown, Text: why})
	case record.Waiting, record.Ready:
		memory := memoryOf(tx, call)
		cancel(tx, call, text.Cut(g.masker(memory).Text(why), excerptLength))
		if call.Kind == record.PreviewCall {
			g.attachPreview(tx, memory, call, record.Outcome{})
		} else if call.Card != "" {
			for _, card := range store.GetAll(tx, store.Card, []string{call.Card}) {
				refresh(tx, card)
			}
		}
	}
}

// memoryOf is for recording an outcome, which no change to the memory should hold up.
func memoryOf(tx *store.Tx, call *record.Call) *record.Memory {
	return cmp.Or(store.Memory(call.Run()).Peek(tx), &record.Memory{Agent: call.Agent})
}
