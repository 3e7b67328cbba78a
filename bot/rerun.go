package bot

import (
	"fmt"

	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/view"
)

// runAgain begins a run with the input of one whose ask expired. A run is run again once, whichever of its cards is tapped.
func (t *tap) runAgain(tx *store.Tx) error {
	old := store.Run(record.RunOf(t.value)).Get(tx)
	if old == nil {
		return record.Refuse(record.NotFound, "This card is no longer valid, so no run was started")
	}
	if err := t.gate.CheckOwner(old.Agent, t.actor()); err != nil {
		return err
	}
	if earlier := view.RerunOf(tx, old.ID); earlier.Run != "" {
		return &record.Refusal{Kind: record.TooLate, Text: "This was already started again", By: earlier.By, After: ", as run " + earlier.Run}
	}
	run := &record.Run{Agent: old.Agent, Origin: record.FromSlack, By: t.id, Input: old.Input}
	if err := t.runner.Begin(tx, run); err != nil {
		return err
	}
	old.Rerun = run.ID
	store.Run(old.ID).Put(tx, old)
	for _, card := range view.ExpiredCards(tx, old.ID) {
		tx.Redraw(record.CardSubject, card)
	}
	t.note = started(run)
	return nil
}

func started(run *record.Run) string { return fmt.Sprintf("Started %s (run %s).", run.Agent, run.ID) }
