package outside

import (
	"context"
	"errors"
	"slices"

	"github.com/assent-bot/assent/internal/gate"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/runner"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/text"
)

// Reason tells a model why it gets neither a yes nor a result for a call. An owner's words are in it whole.
func Reason(call *record.Call) string {
	switch {
	case call.State.Sent() && call.CallerRuns():
		return "NOT ALLOWED AGAIN. This very call has already been allowed once, and may have run. Find out whether it did before you make it anew."
	case call.State.Sent():
		return "OUTCOME UNKNOWN. The call was sent, and may or may not have taken effect. " +
			"Check with a read before you rely on it. Do not repeat it unless you find that it did not happen."
	case call.State == record.Expired:
		return "NOT RUN. The ask expired: " + call.Why + ". That is silence, not a person's judgement of the call. " +
			"Do not repeat it in this session; say in your report that it is left undone."
	case call.Cause == record.ByCaller && call.CallerRuns():
		return "NOT RUN. The ask was withdrawn: " + call.Why + ". To ask again, use a new id."
	case call.Cause == record.ByCaller:
		return "NOT RUN. The ask was withdrawn: " + call.Why + "."
	}
	return runner.NotRun(call)
}

// Turned tells a model why its call could not be judged at all.
func Turned(err error) string {
	if halt, is := errors.AsType[halted](err); is {
		return string(halt)
	}
	_, why := explain(err)
	return "NOT RUN. " + why + "."
}

// Notes returns the owners' words that a final call's session has not heard, and counts them as heard, with the call's own reason.
func (d *Driver) Notes(ctx context.Context, call *record.Call) []string {
	// Most calls have nothing to hear or to count as heard, and are spared a commit.
	words, err := store.Read(ctx, d.store, func(tx *store.Tx) []string { return notes(tx, call) })
	if err != nil || len(words) == 0 && call.Decision == nil {
		return nil
	}
	err = d.store.Update(ctx, func(tx *store.Tx) error {
		words = notes(tx, call)
		return nil
	})
	if err != nil { // they stay for the next answer
		return nil
	}
	return words
}

func notes(tx *store.Tx, call *record.Call) (words []string) {
	key := store.Agent(call.Agent)
	state := key.Peek(tx)
	if state == nil || len(state.Notes)+len(state.News) == 0 {
		return nil
	}
	if run := store.Run(call.Run()).Peek(tx); run != nil {
		words = unheardNotes(tx, run, state.Notes[max(0, len(state.Notes)-gate.MaxNotes):], call.Decision)
	}
	count := len(state.News)
	state.News = slices.DeleteFunc(state.News, func(news record.News) bool {
		if news.ID == record.ReasonID(call.ID) {
			return true
		}
		// While its run is live, a reason waits for its own call's caller.
		due := news.Run == call.Run() && !news.IsReason() || news.Run != call.Run() && over(tx, news.Run)
		if due {
			words = append(words, news.Text)
		}
		return due
	})
	if len(state.News) < count {
		key.Put(tx, state)
	}
	return words
}

// heardWithin is how long after a run's end its callers may still be fetching their answers.
const heardWithin = 5 * retryAfter

func over(tx *store.Tx, id string) bool {
	run := store.Run(id).Peek(tx)
	return run == nil || run.State != record.RunLive && (!run.Outside.Alone || tx.Now().Sub(run.Ended) > heardWithin)
}

func unheardNotes(tx *store.Tx, run *record.Run, notes []record.Note, decision *record.Decision) (words []string) {
	heard := run.Outside.Heard
	for _, note := range notes {
		if !note.At.After(heard) {
			continue
		}
		run.Outside.Heard = note.At
		store.Run(run.ID).Put(tx, run)
		switch {
		case decision != nil && decision.Reason == note.Text: // the answer itself has it
		case note.About == "":
			words = append(words, `An owner left this note for you: "`+note.Text+`"`)
		default:
			words = append(words, "An owner declined a call to "+text.Quote(note.About)+`, and wants you to remember why: "`+note.Text+`"`)
		}
	}
	return words
}
