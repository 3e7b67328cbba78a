package runner

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/text"
)

// Revert begins undoing all of a notice's calls, and returns the id of the run that does so.
func (r *Runner) Revert(tx *store.Tx, notice string, actor record.Actor) (string, error) {
	return r.Reverse(tx, record.Reversal{Notice: notice, Actor: actor})
}

// Reverse is Revert for some calls, or with a reason.
// The run that undoes them has its own ledger, since the one that made them may be sealed.
func (r *Runner) Reverse(tx *store.Tx, request record.Reversal) (string, error) {
	run := &record.Run{ID: record.NewID(), Origin: record.FromRevert, By: request.Actor.ID}
	if err := r.gate.OpenReversal(tx, request, run); err != nil {
		return "", err
	}
	r.open(tx, run)
	r.gate.LogReason(tx, run)
	return run.ID, nil
}

// revertStep undoes one more call. It stops at the first failure, because an earlier undo may count on a later one.
func (r *Runner) revertStep(tx *store.Tx, id string) error {
	run := store.Run(id).OrNew(tx)
	done := len(run.Steps)
	if run.State != record.RunLive {
		return nil
	}
	if store.Memory(id).OrNew(tx).Stopped != "" {
		r.end(tx, id, ending{state: record.RunStopped})
		return nil
	}
	if done > 0 {
		if last := store.Call(record.CallID(id, done, 1)).OrNew(tx); last.State != record.Done {
			r.end(tx, id, ending{state: record.RunFailed, why: fmt.Sprintf("could not %s: %s", last.Effect.Title, cmp.Or(last.Why, last.Excerpt))})
			return nil
		}
	}
	if done == len(run.Undoes) {
		r.end(tx, id, ending{state: record.RunDone})
		return nil
	}
	if err := r.gate.Undo(tx, id, run.Undoes[done]); err != nil {
		r.end(tx, id, ending{state: record.RunFailed, why: err.Error()})
		return nil //nolint:nilerr // The run's ending carries it.
	}
	run.Steps = append(run.Steps, 1)
	store.Run(id).Put(tx, run)
	return nil
}

const toldTitles = 50

// endRevert tells the owners and the model what was undone.
func endRevert(tx *store.Tx, run *record.Run) {
	parent := record.RunOf(run.Notice)
	if !store.Memory(parent).OrNew(tx).Silent {
		tx.Redraw(record.NoticeSubject, run.Notice)
		if run.State == record.RunFailed { // an edit alerts nobody
			tx.Post(record.ClosingSubject, run.ID)
		}
	}
	var titles []string
	for step, call := range store.PeekAll(tx, store.Call, run.Undoes[:len(run.Steps)]) {
		if store.Call(record.CallID(run.ID, step+1, 1)).OrNew(tx).State == record.Done {
			titles = append(titles, text.Quote(call.Effect.Title))
		}
	}
	news := fmt.Sprintf("An owner reverted %d of your calls. Do not make them again.", len(titles))
	if len(titles) > 0 {
		news += " They were: " + strings.Join(titles[:min(len(titles), toldTitles)], "; ") + "."
	}
	if run.State != record.RunDone {
		news += fmt.Sprintf(" The owner wanted %d more reverted, which did not happen.", len(run.Undoes)-len(titles))
	}
	if run.Words != "" {
		news += ` Their reason: "` + run.Words + `". Act on the reason.`
	}
	state := store.Agent(run.Agent).OrNew(tx)
	state.News = append(state.News, record.News{ID: run.ID, Run: parent, Text: news, Words: run.Words})
	store.Agent(run.Agent).Put(tx, state)
}
