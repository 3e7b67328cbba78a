package runner

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
)

const trimBatch = 100

// Trim frees what has aged out: first the conversations of ended runs, and then the runs, each whole and in one commit.
// A live run is never touched.
func (r *Runner) Trim(ctx context.Context) error {
	defer r.store.ForgetBriefs()
	if err := r.fillIn(ctx); err != nil {
		return err
	}
	if err := r.dropTranscripts(ctx); err != nil {
		return err
	}
	for {
		var old, briefs []string
		err := r.store.View(ctx, func(tx *store.Tx) error {
			old = store.EndedRuns.All(tx, store.Span{To: tx.Now().Add(-r.settings.Retention), Limit: trimBatch})
			for _, run := range store.PeekAll(tx, store.Run, old) {
				for _, brief := range run.Briefs() {
					if !slices.Contains(briefs, brief) {
						briefs = append(briefs, brief)
					}
				}
			}
			return nil
		})
		if err != nil || len(old) == 0 {
			return err
		}
		if err := errors.Join(r.updateEach(ctx, old, trim), r.updateEach(ctx, briefs, (*store.Tx).DropBriefIfUnused)); err != nil {
			return err
		}
	}
}

// updateEach makes a commit of its own for each id.
func (r *Runner) updateEach(ctx context.Context, ids []string, change func(tx *store.Tx, id string)) error {
	for _, id := range ids {
		if err := r.store.Update(ctx, func(tx *store.Tx) error { change(tx, id); return nil }); err != nil {
			return err
		}
	}
	return nil
}

func (r *Runner) dropTranscripts(ctx context.Context) error {
	keep := r.settings.TranscriptRetention
	if keep == 0 || keep >= r.settings.Retention {
		return nil
	}
	until := r.store.Now().Add(-keep)
	due, err := store.Read(ctx, r.store, func(tx *store.Tx) []string {
		return store.EndedRuns.All(tx, store.Span{From: store.Upkeep.Time(tx, store.TranscriptsDropped), To: until})
	})
	if err != nil || len(due) == 0 {
		return err
	}
	if err := r.updateEach(ctx, due, dropTranscript); err != nil {
		return err
	}
	return r.store.Update(ctx, func(tx *store.Tx) error {
		store.Upkeep.SetTime(tx, store.TranscriptsDropped, until)
		return nil
	})
}

// dropTranscript deletes a run's conversation and results. Its calls, decisions and ledger stay.
func dropTranscript(tx *store.Tx, id string) {
	store.Turns(id).Delete(tx)
	store.Outputs(id).Delete(tx)
	for _, call := range requestedCalls(tx, id) {
		if dropResults(call) {
			store.Call(call.ID).Put(tx, call)
		}
	}
}

// dropResults clears what a call's record quotes of results, and reports whether it had any. Why a call failed stays.
func dropResults(call *record.Call) (had bool) {
	if call.Result != "" { // as in format 1
		call.Result, had = "", true
	}
	if call.State == record.Done && call.Excerpt != "" {
		call.Excerpt, had = "", true
	}
	if call.Preview != nil && call.Preview.State == record.Done {
		call.Preview, had = nil, true
	}
	if call.Evidence != nil && call.Evidence.Read != nil {
		call.Evidence.Read, had = nil, true
	}
	return had
}

// requestedCalls returns every call of a run, the host's own too.
func requestedCalls(tx *store.Tx, run string) []*record.Call {
	var ids []string
	for _, event := range tx.Ledger(run) {
		if event.Kind == record.EventRequested {
			ids = append(ids, event.Call)
		}
	}
	return store.GetAll(tx, store.Call, ids)
}

func trim(tx *store.Tx, id string) {
	store.EndedRuns.Remove(tx, id)
	run := store.Run(id).Get(tx)
	if run == nil || run.State == record.RunLive {
		return
	}
	for _, call := range requestedCalls(tx, id) {
		trimCall(tx, call)
	}
	for step := range max(len(run.Steps), run.Outside.Steps) {
		store.Message(record.ReminderSubject.Message(record.StepID(id, step+1))).Delete(tx)
		store.Message(record.OpeningSubject.Message(record.StepID(id, step+1))).Delete(tx)
	}
	store.Message(record.ClosingSubject.Message(id)).Delete(tx)
	store.Message(record.ReportSubject.Message(id)).Delete(tx)
	dropHandovers(tx, run)
	store.Runs("").Remove(tx, id)
	store.Runs(run.Agent).Remove(tx, id)
	store.Run(id).Delete(tx)
	store.Memory(id).Delete(tx)
	store.Turns(id).Delete(tx)
	store.Outputs(id).Delete(tx)
	store.Errors(id).Delete(tx)
	store.OpenPreviews(id).Delete(tx)
	for _, brief := range run.Briefs() {
		store.BriefUsers(brief).Remove(tx, id)
	}
	store.Stats(run.Agent).RemoveBefore(tx, run.Ended.Add(time.Millisecond))
	tx.DeleteLedger(id)
}

func trimCall(tx *store.Tx, call *record.Call) {
	store.Call(call.ID).Delete(tx)
	for asked := 1; asked <= call.Asked; asked++ {
		card := record.CardID(call.ID, asked)
		for _, reminder := range store.Card(card).OrNew(tx).Reminders {
			store.Message(reminder).Delete(tx)
		}
		store.Card(card).Delete(tx)
		store.Message(record.CardSubject.Message(card)).Delete(tx)
		store.Asked(call.Agent, call.Tool).Remove(tx, call.ID)
	}
	if call.Undo != nil {
		notice := record.NoticeID(call.Run(), call.Tool)
		store.Notice(notice).Delete(tx)
		store.Noticed(notice).Delete(tx)
		tx.StopTimer(record.Job{Kind: record.TouchJob, ID: record.NoticeSubject.Message(notice)})
		store.Message(record.NoticeSubject.Message(notice)).Delete(tx)
	}
}
