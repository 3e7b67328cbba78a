package agents

import (
	"context"

	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
)

const trimBatch = 100

// Trim deletes the runs that ended longer ago than the retention, each whole and in one commit. A live run is never touched.
func (r *Runner) Trim(ctx context.Context) error {
	for {
		old, err := store.Read(ctx, r.store, func(tx *store.Tx) []string {
			return store.EndedRuns.All(tx, store.Span{To: tx.Now().Add(-r.settings.Retention), Limit: trimBatch})
		})
		if err != nil || len(old) == 0 {
			return err
		}
		for _, id := range old {
			if err := r.store.Update(ctx, func(tx *store.Tx) error { trim(tx, id); return nil }); err != nil {
				return err
			}
		}
	}
}

func trim(tx *store.Tx, id string) {
	store.EndedRuns.Remove(tx, id)
	run := store.Run(id).Get(tx)
	if run == nil || run.State == record.RunLive {
		return
	}
	var calls []string
	for _, event := range tx.Ledger(id) {
		if event.Kind == record.EventRequested {
			calls = append(calls, event.Call)
		}
	}
	for _, call := range store.GetAll(tx, store.Call, calls) {
		trimCall(tx, call)
	}
	for step := range run.Steps {
		store.Message(record.ReminderSubject.Message(record.StepID(id, step+1))).Delete(tx)
		store.Message(record.OpeningSubject.Message(record.StepID(id, step+1))).Delete(tx)
	}
	store.Message(record.ClosingSubject.Message(id)).Delete(tx)
	store.Runs("").Remove(tx, id)
	store.Runs(run.Agent).Remove(tx, id)
	store.Run(id).Delete(tx)
	store.Memory(id).Delete(tx)
	store.Turns(id).Delete(tx)
	store.Outputs(id).Delete(tx)
	store.Errors(id).Delete(tx)
	tx.DeleteLedger(id)
}

func trimCall(tx *store.Tx, call *record.Call) {
	store.Call(call.ID).Delete(tx)
	for asked := 1; asked <= call.Asked; asked++ {
		card := record.CardID(call.ID, asked)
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
