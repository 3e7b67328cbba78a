package grants

import (
	"cmp"
	"slices"
	"time"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/grants/internal/rule"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/text"
)

// Start judges a ready call once more, against the tool as its server has it now. It reports whether the call
// is now started. Only then, and only once the commit has succeeded, may it be sent.
func (g *Gate) Start(tx *store.Tx, id string, tool record.Tool) (bool, error) {
	call, memory := store.Call(id).Get(tx), store.Memory(record.RunOf(id)).Get(tx)
	if call == nil || memory == nil || call.State != record.Ready {
		return false, nil
	}
	a, err := g.agent(call.Agent)
	if err != nil {
		return false, err
	}
	if why := a.objection(tx, call, memory, tool); why != "" {
		g.Abandon(tx, id, why)
		return false, nil
	}
	if stopOnErrors(tx, a, memory, call) {
		return false, nil
	}
	call.State = record.Started
	store.Call(id).Put(tx, call)
	logEvent(tx, record.EventStarted, call, "", "")
	tx.Replicated()
	return true, nil
}

// objection says why a call's permission no longer holds, or is empty.
func (a *agent) objection(tx *store.Tx, call *record.Call, memory *record.Memory, tool record.Tool) string {
	args, err := rule.Parse(call.Args)
	switch {
	case err != nil || call.Permit == nil:
		return "its record is damaged"
	case memory.Stopped != "" || memory.Sealed:
		return "the run was stopped"
	case !tx.Before(call.Permit.StartBy):
		return "its permission lapsed before it could start"
	case call.Permit.Kind != record.ByOwner && twinInDoubt(tx, call):
		return "the same call was sent just before it, and its outcome is unknown"
	case tool.Fingerprint != call.Fingerprint:
		return "the tool or its server has changed since the call was judged"
	}
	verdict := a.policy.Judge(tool, args)
	if verdict.Action == config.Block {
		return blockReason(verdict)
	}
	atOnce := verdict.Action == config.Allow || verdict.Action == config.Notify && (verdict.Rule == nil || verdict.Rule.Hold == 0)
	sameAsk := verdict.Action == config.Ask && verdict.RuleID == call.Verdict.Rule
	const stricter = "the rules have become stricter since it was let through"

	switch call.Permit.Kind {
	case record.ByOwner, record.ByRevert:
		return ""
	case record.ByPreview:
		return unless(store.Call(call.Of).OrNew(tx).State == record.Waiting, "its ask was already answered")
	case record.ByHold:
		return unless(atOnce || verdict.Action == config.Notify, stricter)
	case record.ByRule, record.ByLane:
		return unless(verdict.Action == config.Allow || atOnce && call.Verdict.Action == string(config.Notify), stricter)
	case record.ByLearned:
		learned, _ := a.learned(store.Learning(call.Agent).OrNew(tx), call.Verdict.Rule, tool, args)
		return unless(verdict.Action == config.Allow || sameAsk && learned != nil, stricter)
	case record.ByGrant:
		if verdict.Action != config.Allow && !sameAsk {
			return stricter
		}
		return unless(call.Scope != nil && liveGrant(tx, call) != nil, "its grant has ended or was revoked")
	}
	return "its permission is of an unknown kind"
}

func twinInDoubt(tx *store.Tx, call *record.Call) bool {
	if call.Twin == "" {
		return false
	}
	twin := store.Call(call.Twin).OrNew(tx)
	return twin.State == record.Unknown || twin.State == record.Cancelled && twinInDoubt(tx, twin)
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

// Finish records what came of a started call.
func (g *Gate) Finish(tx *store.Tx, id string, outcome record.Outcome) {
	tx.Load(store.Call(id), store.Memory(record.RunOf(id)))
	call := store.Call(id).Get(tx)
	if call == nil || call.State != record.Started {
		return
	}
	memory := memoryOf(tx, call)
	call.Result, call.Excerpt = outcome.Text, text.Cut(g.masker(memory).Text(outcome.Text), excerptLength)
	if call.Kind != record.PreviewCall {
		store.Outputs(call.Run()).Put(tx, id, record.Output{Text: outcome.Text, Images: outcome.Images})
	}
	if !slices.Contains([]record.State{record.Done, record.Failed}, outcome.State) {
		outcome.State, call.Why = record.Unknown, call.Excerpt
	}
	detail := ""
	if outcome.State != record.Done {
		detail = call.Excerpt
		if call.Kind != record.PreviewCall {
			store.Errors(call.Run()).Add(tx, call.Tool)
		}
	}
	conclude(tx, call, outcome.State, "", detail)
	redrawCardOf(tx, memory, call)
	switch {
	case call.Kind == record.PreviewCall:
		g.attachPreview(tx, memory, call, outcome.JSON)
	case call.Kind == "" && call.State == record.Done && call.Verdict.Action == string(config.Notify):
		g.offerRevert(tx, memory, call, outcome.JSON)
	}
}

// Abandon ends a call that cannot go on: a ready one is cancelled, and a started one has an unknown outcome.
func (g *Gate) Abandon(tx *store.Tx, id, why string) {
	call := store.Call(id).OrNew(tx)
	switch call.State {
	case record.Started:
		g.Finish(tx, id, record.Outcome{State: record.Unknown, Text: why})
	case record.Ready:
		memory := memoryOf(tx, call)
		cancel(tx, call, text.Cut(g.masker(memory).Text(why), excerptLength))
		redrawCardOf(tx, memory, call)
		if call.Kind == record.PreviewCall {
			g.attachPreview(tx, memory, call, nil)
		}
	}
}

// memoryOf is for recording an outcome, which no change to the memory should hold up.
func memoryOf(tx *store.Tx, call *record.Call) *record.Memory {
	return cmp.Or(store.Memory(call.Run()).Peek(tx), &record.Memory{Agent: call.Agent})
}
