package runner

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/model"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/text"
	"github.com/assent-bot/assent/internal/view"
)

const (
	longestAnswer = 40_000
	retellAfter   = 24 * time.Hour
)

// ending is how a run ends.
type ending struct {
	state       record.RunState
	answer, why string
}

// endingOf says whether a reply ends its run, and how. The run's usage includes the reply's.
func endingOf(reply model.Reply, run *record.Run, agent *config.Agent) (end ending, over bool) {
	end = ending{state: record.RunFailed, answer: reply.Text}
	switch {
	case len(reply.Calls) > wildCallCount:
		end.why = fmt.Sprintf("the model made %d calls in one step, and none was run", len(reply.Calls))
	case reply.Stop == model.StopCalls, reply.Stop == model.StopPaused:
		return ending{}, false
	case reply.Stop == model.StopRefused:
		end.why = "the model refused to go on (" + reply.Detail + ")"
	case reply.Stop == model.StopCutOff && run.Usage.Counted() >= agent.MaxTokens:
		return ending{}, false // the last turn follows
	case reply.Stop == model.StopCutOff:
		end.why = "the model's reply was cut off (" + reply.Detail + "), so none of its calls was run"
	case reply.Misstep == "":
		end.state = record.RunDone
	case run.Misstep == "":
		return ending{}, false // it is asked once more
	case reply.Misstep == record.CallAsText, run.Misstep == record.CallAsText:
		end.why = "the model wrote a tool call as text, so it did not run, and did no better when asked again. Check that the model and its server support tool calls"
	case view.RunOf(run).Calls == 0:
		end.why = "the model made no call and gave no answer, though it was asked twice"
	default:
		end.state = record.RunDone
	}
	return end, true
}

// end seals a live run and has its owners told.
func (r *Runner) end(tx *store.Tx, id string, how ending) {
	run := store.Run(id).Get(tx)
	if run == nil || run.State != record.RunLive {
		return
	}
	run.State, run.Ended, run.WireIDs = how.state, tx.Now(), nil
	run.Answer = text.Cut(r.gate.Mask(tx, id, how.answer), longestAnswer)
	run.Why = text.Cut(r.gate.Mask(tx, id, how.why), 1000)
	store.Run(id).Put(tx, run)
	store.LiveRuns(run.Agent).Remove(tx, id)
	store.EndedRuns.Add(tx, id, run.Ended)
	r.gate.Seal(tx, run)

	if run.Origin == record.FromRevert {
		endRevert(tx, run)
		return
	}
	if run.Origin == record.FromOutside {
		if run.Answer != "" || troubled(tx, run) {
			tx.Post(record.ClosingSubject, id)
		}
		return
	}
	agent := r.catalog.LastGood(run.Agent)
	handOver(tx, run, quiet(agent, run))
	run.ReportTo = reportChannel(agent, run)
	if run.ReportTo != "" {
		tx.Post(record.ReportSubject, id)
	}
	if worthTelling(tx, agent, run) {
		tx.Post(record.ClosingSubject, id)
	}
}

// quiet reports whether a run's whole answer says that it has no news. Models add emphasis and a full stop.
func quiet(agent *config.Agent, run *record.Run) bool {
	return agent != nil && agent.Report == config.ReportNews && run.State == record.RunDone &&
		strings.EqualFold(strings.Join(strings.Fields(strings.Trim(run.Answer, " \t\r\n*_`\"'#.!")), " "), nothingNew)
}

// reportChannel returns the channel that gets an ended run's answer by itself, if any. A reply is answered where it was made.
func reportChannel(agent *config.Agent, run *record.Run) string {
	switch {
	case agent == nil, run.State != record.RunDone, run.Origin == record.FromTerminal, strings.TrimSpace(run.Answer) == "", quiet(agent, run):
		return ""
	case run.Continues != "" && run.ReportTo == "":
		return ""
	}
	return agent.ReportChannel
}

func troubled(tx *store.Tx, run *record.Run) bool {
	return view.ClosingOf(run, tx.Ledger(run.ID)).Trouble
}

// cutShort ends a run whose model has not heard its last results. The owners' reasons among them are kept for the next run.
func (r *Runner) cutShort(tx *store.Tx, id string, how ending) {
	run := store.Run(id).OrNew(tx)
	if run.State != record.RunLive {
		return
	}
	if last := len(run.WireIDs); last > 0 {
		if news := unheard(id, view.StepCalls(tx, id, len(run.Steps), last)); len(news) > 0 {
			state := store.Agent(run.Agent).OrNew(tx)
			state.News = append(state.News, news...)
			store.Agent(run.Agent).Put(tx, state)
		}
	}
	r.end(tx, id, how)
}

// worthTelling decides on the closing message. Scheduled runs that keep failing are reported once a day,
// and the first success after them always is.
func worthTelling(tx *store.Tx, agent *config.Agent, run *record.Run) bool {
	state := store.Agent(run.Agent).OrNew(tx)
	recovered := run.State == record.RunDone && state.Failing > 0
	if recovered {
		state.Failing, state.ToldAt = 0, time.Time{}
		store.Agent(run.Agent).Put(tx, state)
	}
	if run.State == record.RunFailed && !run.Slot.IsZero() {
		state.Failing++
		store.Agent(run.Agent).Put(tx, state)
		// A run that an owner answered, or that left a call in doubt, is never passed over.
		if tx.Now().Sub(state.ToldAt) < retellAfter && !acted(tx, run) {
			return false
		}
		state.ToldAt = tx.Now()
		return true
	}
	switch {
	case run.Origin == record.FromTerminal:
		return false
	case recovered, agent == nil:
		return true
	case run.ReportTo != "":
	case run.Words != "", agent.Report == config.ReportAlways: // an owner who wrote waits for an answer
		return true
	case agent.Report == config.ReportNews && (!quiet(agent, run) || run.Origin == record.FromSlack):
		return true
	}
	return troubled(tx, run)
}

func acted(tx *store.Tx, run *record.Run) bool {
	return run.Words != "" || slices.ContainsFunc(view.RunCalls(tx, run), func(call *record.Call) bool { return call.Decision != nil || call.State == record.Unknown })
}
