package runner

import (
	"fmt"
	"slices"
	"strings"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/gate"
	"github.com/assent-bot/assent/internal/model"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/view"
)

// A run and the replies that go on from it are one conversation. It never forks: a reply to any of its runs goes to
// the latest, since a branch would not know what the other had paid.

// Reply gives an owner's words to a run's conversation. It returns the run that will hear them, and whether that run is new.
// A live run hears them at its next step. An ended one is continued by a new run.
func (r *Runner) Reply(tx *store.Tx, reply record.Reply) (run *record.Run, began bool, err error) {
	latest, err := r.Conversation(tx, reply.Run, reply.Actor)
	if err != nil {
		return nil, false, err
	}
	words := strings.TrimSpace(reply.Text)
	if err := gate.CheckWords("reply", words); err != nil {
		return nil, false, err
	}
	agent, err := r.catalog.Agent(latest.Agent)
	switch {
	case err != nil:
		return nil, false, record.Refuse(record.NotPossible, "The file of %s cannot be read, so it takes no reply until that is mended: %v", latest.Agent, err)
	case agent.Outside:
		return nil, false, record.Refuse(record.NotPossible, "%s runs elsewhere, so Assent has no conversation to go on from", view.Capital(agent.Name))
	case latest.State == record.RunLive:
		return latest, false, r.gate.PassOn(tx, latest.ID, reply.Actor, words)
	}
	source, _ := lastAnswered(tx, latest)
	if why := r.cannotContinue(tx, source, agent.Model); why != "" {
		return nil, false, record.Refuse(record.NotPossible, "Run %s takes no more replies, because %s", latest.ID, why)
	}

	run = &record.Run{Agent: agent.Name, Origin: record.FromReply, By: reply.Actor.ID, Input: latest.Input, Words: words, Continues: latest.ID}
	switch {
	case reply.Shell && latest.Origin == record.FromTerminal:
		run.Origin = record.FromTerminal
	case reply.ToReport, reply.Shell && latest.ReportTo != "":
		run.ReportTo = agent.ReportChannel
	}
	if err := r.Begin(tx, run); err != nil {
		return nil, false, err
	}
	latest.ContinuedBy = run.ID
	store.Run(latest.ID).Put(tx, latest)
	return run, true, r.gate.Inherit(tx, run, latest)
}

// Conversation returns the latest run of the conversation that a run is part of, for one of its owners.
// A revert has no conversation, so it stands for the run whose calls it undid.
func (r *Runner) Conversation(tx *store.Tx, id string, actor record.Actor) (*record.Run, error) {
	run := store.Run(id).Get(tx)
	if run != nil && run.Origin == record.FromRevert {
		run = store.Run(record.RunOf(run.Notice)).Get(tx)
	}
	for run != nil && run.ContinuedBy != "" {
		run = store.Run(run.ContinuedBy).Get(tx)
	}
	if run == nil {
		return nil, record.Refuse(record.NotFound, "Run %s is not kept any more, or never was", id)
	}
	err := r.gate.CheckOwner(run.Agent, actor)
	if err != nil && r.catalog.LastGood(run.Agent) == nil {
		err = record.Refuse(record.NotPossible, "The file of %s is gone or cannot be read, so Assent does not know who its owners are", run.Agent)
	}
	return run, err
}

// earlierRuns lists the runs that a reply goes on from, as far as they are kept.
func earlierRuns(tx *store.Tx, run *record.Run) (ids []string) {
	for run != nil && run.Continues != "" {
		ids, run = append(ids, run.Continues), store.Run(run.Continues).Peek(tx)
	}
	return ids
}

// lastAnswered looks back from a run for the one that holds the conversation, past replies that no model has answered.
// It returns their words too, unless an owner stopped them. The run is nil if it is no longer kept.
func lastAnswered(tx *store.Tx, run *record.Run) (source *record.Run, unheard []string) {
	for run != nil && run.Brief == "" && run.Continues != "" {
		if run.State != record.RunStopped {
			unheard = slices.Insert(unheard, 0, run.Words)
		}
		run = store.Run(run.Continues).Peek(tx)
	}
	return run, unheard
}

// cannotContinue says why a model cannot be given a run's conversation, or is empty.
func (r *Runner) cannotContinue(tx *store.Tx, source *record.Run, modelName string) string {
	switch {
	case source != nil && source.Brief == "": // it ended before its first step, so the reply starts the conversation
		return ""
	case source == nil || store.Turns(source.ID).Count(tx) == 0:
		return "its conversation is no longer kept"
	case r.api(tx.Brief(source.Brief).Model) != r.api(modelName):
		return fmt.Sprintf("its conversation was with %s, and %s speaks another API", tx.Brief(source.Brief).Model, modelName)
	}
	return ""
}

// past is the conversation that a reply goes on from, as its first step finds it.
type past struct {
	source  *record.Run
	unheard []string       // the owners' replies
	calls   []*record.Call // of the last model turn, if the gate judged them
	fault   string         // why it cannot go on

	hadSessions, othersRan bool
}

// loadPast gives a reply's first step the earlier turns. That step's commit copies them, so the reply outlives their run.
func (r *Runner) loadPast(tx *store.Tx, p *progress) {
	source, unheard := lastAnswered(tx, p.run)
	p.past = &past{source: source, unheard: unheard}
	if agent := r.catalog.LastGood(p.run.Agent); agent != nil {
		p.past.fault = r.cannotContinue(tx, source, agent.Model)
	}
	if source == nil || source.Brief == "" {
		return
	}
	p.turns, p.outputs, p.run.Omitted = store.Turns(source.ID).All(tx), store.Outputs(source.ID).All(tx), source.Omitted
	p.past.hadSessions = len(store.Memory(source.ID).OrNew(tx).Sessions) > 0
	since := store.Runs(source.Agent).All(tx, store.Span{From: source.Began, Limit: len(unheard) + 2})
	p.past.othersRan = len(since) > len(unheard)+1
	if steps := len(source.Steps); steps > 0 && len(upToStep(p.turns, source.Inherited, steps)) == len(p.turns) {
		p.past.calls = view.StepCalls(tx, source.ID, steps, source.Steps[steps-1])
	}
}

// continuing reports whether this is the first step of a reply that has earlier turns.
func (p *progress) continuing() bool { return p.past != nil && len(p.turns) > 0 }

// adoptBrief drops the earlier turns' thinking if the prompt or the tools have changed, since providers bind it to both.
func (p *progress) adoptBrief(made *briefing) {
	p.run.Brief, p.brief = made.id, made.brief
	if p.continuing() && p.past.source.Brief != made.id {
		p.run.Omitted.Thinking = len(p.turns)
	}
}

func (p *progress) copyPast(tx *store.Tx, run *record.Run) {
	run.Inherited = len(p.turns)
	store.Turns(run.ID).Append(tx, p.turns...)
	for call, output := range p.outputs {
		store.Outputs(run.ID).Put(tx, call, output)
	}
}

// continuation is a reply's first turn. It answers the calls that the conversation ended on, if it was cut short.
func (p *progress) continuation(agent *config.Agent, api config.API) record.Turn {
	lines := []string{fmt.Sprintf("An owner has replied, at %s (%s), so the conversation goes on in a new run. "+
		"What was done is done, and what was declined stays declined. Act on the reply, and end with your answer to it.", localTime(agent, p.run.Began), agent.Location)}
	if p.past.source.State == record.RunStopped {
		lines = append(lines, "An owner had stopped the earlier run.")
	}
	if p.past.hadSessions {
		lines = append(lines, "Your servers' sessions start afresh: what they held, such as an open page, is gone.")
	}
	if p.past.othersRan {
		lines = append(lines, "You have had other runs since, which may have done what this conversation left undone. Check before you redo anything.")
	}
	lines = slices.Concat(lines, budgetLines(agent), p.recalled.memoLines(agent))
	notes := slices.DeleteFunc(slices.Clone(p.notes), func(note record.Note) bool { return note.At.Before(p.past.source.Began) })
	owners := callWords(p.past.calls, api).plus(p.ownersOpening(notes))

	var results []record.Result
	for i, id := range model.WireIDs(api, p.turns[len(p.turns)-1].Raw) {
		if i < len(p.past.calls) {
			results = append(results, p.result(p.past.calls[i], id, carriesOwnersApart(api)))
		} else {
			results = append(results, record.Result{WireID: id, Failed: true, Text: "NOT RUN. The run ended before this call was looked at."})
		}
	}
	turn := hostTurn(results, strings.Join(lines, "\n"), owners, api)
	turn.Memo = p.recalled.memoText()
	return turn
}

// awaitsReply reports whether an owner has written to a run since its step began, and the run has a step left to hear it in.
func awaitsReply(tx *store.Tx, run *record.Run, agent *config.Agent) bool {
	return len(run.Steps)+1 < agent.MaxSteps &&
		slices.ContainsFunc(store.Agent(run.Agent).OrNew(tx).News, func(news record.News) bool { return news.Reply && news.Run == run.ID })
}
