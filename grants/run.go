package grants

import (
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
)

// Open begins a run's memory and ledger.
func (g *Gate) Open(tx *store.Tx, run *record.Run) {
	store.Memory(run.ID).Put(tx, &record.Memory{Agent: run.Agent, Silent: run.Origin == record.FromTerminal})
	tx.Log(record.Event{Kind: record.EventBegan, Run: run.ID, By: run.By, Detail: string(run.Origin)})
}

// Seal closes a run's ledger. No call of the run can start afterwards.
func (g *Gate) Seal(tx *store.Tx, run *record.Run) {
	memory := store.Memory(run.ID).OrNew(tx)
	stopReminders(tx, run.ID, memory)
	memory.Agent, memory.Sealed = run.Agent, true
	store.Memory(run.ID).Put(tx, memory)
	tx.Log(record.Event{Kind: record.EventSealed, Run: run.ID, Detail: string(run.State)})
}

// Stop cancels a run's waiting and ready calls, and lets it make no more. Calls that have started run to their end.
func (g *Gate) Stop(tx *store.Tx, run string, actor record.Actor) error {
	memory := store.Memory(run).Get(tx)
	if memory == nil {
		return record.Refuse(record.NotFound, "There is no run %q", run)
	}
	if err := g.CheckOwner(memory.Agent, actor); err != nil {
		return err
	}
	if memory.Sealed {
		return record.Refuse(record.TooLate, "Run %s has already ended", run)
	}
	stop(tx, run, memory, actor.ID)
	return nil
}

func stop(tx *store.Tx, run string, memory *record.Memory, by string) {
	if memory.Stopped != "" {
		return
	}
	memory.Stopped = by
	store.Memory(run).Put(tx, memory)
	tx.Log(record.Event{Kind: record.EventStopped, Run: run, By: by})
	for _, call := range stepCalls(tx, run, memory) {
		if call.State == record.Waiting || call.State == record.Ready {
			cancel(tx, call, "the run was stopped")
		}
	}
	for _, card := range store.GetAll(tx, store.Card, memory.Cards) {
		refresh(tx, card)
	}
}
