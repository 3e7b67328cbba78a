package gate

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/mask"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/rule"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/trace"
)

// Trace stores on each ask of the step just judged where its values came from, and what the model last read about it.
// Only a driver that holds all that the model was given may call it, in the commit that judges the step.
func (g *Gate) Trace(tx *store.Tx, run string, turns []record.Turn, outputs map[string]record.Output) {
	memory := store.Memory(run).OrNew(tx)
	asks := slices.DeleteFunc(store.GetAll(tx, store.Call, record.CallIDs(run, memory.Step, memory.Count)), func(call *record.Call) bool { return call.Card == "" })
	if a := g.lastGood(memory.Agent); len(asks) > 0 && a != nil && a.Evidence != config.EvidenceOff {
		a.trace(tx, asks, a.given(tx, run, turns, outputs), g.masker(memory))
	}
}

// traceEdit traces an edited call, if the call that it replaces was traced. What the owner typed is from the owner.
func (s *step) traceEdit(original, edited *record.Call) {
	if original.Evidence == nil {
		return
	}
	s.trace(s.tx, []*record.Call{edited}, s.given(s.tx, s.run, store.Turns(s.run).All(s.tx), store.Outputs(s.run).All(s.tx)), s.masker)
	for i, source := range edited.Evidence.Sources {
		edited.Evidence.Sources[i] = record.Source{Value: source.Value, Kind: record.InOwnerWords}
		if at := slices.IndexFunc(original.Evidence.Sources, func(was record.Source) bool { return was.Value == source.Value }); at >= 0 {
			edited.Evidence.Sources[i] = original.Evidence.Sources[at]
		}
	}
}

func (a *agent) trace(tx *store.Tx, calls []*record.Call, given []trace.Text, masker *mask.Masker) {
	asks := make([]trace.Ask, len(calls))
	for i, call := range calls {
		tool, _ := tx.Brief(call.Brief).Tool(call.Tool)
		if masked, err := rule.Parse(call.Shown()); err == nil {
			asks[i] = a.policy.Traceable(tool, masked)
		}
	}
	for i, evidence := range trace.Evidence(asks, given, masker) {
		calls[i].Evidence = &evidence
	}
}

// given lists what a run's model has been given. What people wrote comes first, so that it is named before a result that repeats it.
func (a *agent) given(tx *store.Tx, run string, turns []record.Turn, outputs map[string]record.Output) []trace.Text {
	var said, memos []string
	for _, turn := range turns {
		said, memos = append(said, turn.Said...), append(memos, turn.Memo)
	}
	return append([]trace.Text{
		{Kind: record.InPrompt, Body: a.Prompt},
		{Kind: record.InOwnerWords, Body: strings.Join(said, "\n")},
		{Kind: record.InInput, Body: cmp.Or(store.Run(run).Peek(tx), &record.Run{}).Input},
		{Kind: record.InMemo, Body: strings.Join(memos, "\n")},
	}, results(tx, run, outputs)...)
}

// results lists the outputs of the calls that Assent itself sent and had an answer to, oldest first.
// A reply's run also holds those of the run that it goes on from, which have no Step.
func results(tx *store.Tx, run string, outputs map[string]record.Output) []trace.Text {
	calls := store.PeekAll(tx, store.Call, slices.Collect(maps.Keys(outputs)))
	slices.SortFunc(calls, func(a, b *record.Call) int {
		return cmp.Or(a.At.Compare(b.At), len(a.ID)-len(b.ID), strings.Compare(a.ID, b.ID))
	})
	var texts []trace.Text
	for _, call := range calls {
		if call.State != record.Done && call.State != record.Failed || call.CallerRuns() {
			continue
		}
		step, _ := strconv.Atoi(strings.TrimPrefix(record.StepOf(call.ID), run+"."))
		texts = append(texts, trace.Text{
			Kind: record.InResult, Body: outputs[call.ID].Text, Call: call.ID, Tool: call.Tool, Step: step, Args: call.Args,
			Reads: call.Effect.Reversibility == string(config.Read), Failed: call.State == record.Failed,
		})
	}
	return texts
}
