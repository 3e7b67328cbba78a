package view

import (
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
)

// Rerun is what an expired card says of Run again.
type Rerun struct {
	Impossible bool   // the agent runs elsewhere
	Run, By    string // once an owner has tapped it
}

// RerunOf says whether a run can be, or has been, run again.
func RerunOf(tx *store.Tx, id string) Rerun {
	run := store.Run(id).OrNew(tx)
	rerun := Rerun{Impossible: run.Origin == record.FromOutside, Run: run.Rerun}
	if rerun.Run != "" {
		rerun.By = store.Run(rerun.Run).OrNew(tx).By
	}
	return rerun
}

// ExpiredCards returns the cards of a run that offer Run again.
func ExpiredCards(tx *store.Tx, run string) []string {
	var calls, cards []string
	for _, event := range tx.Ledger(run) {
		if event.State == record.Expired {
			calls = append(calls, event.Call)
		}
	}
	seen := map[string]bool{}
	for _, call := range store.PeekAll(tx, store.Call, calls) {
		if !seen[call.Card] {
			seen[call.Card], cards = true, append(cards, call.Card)
		}
	}
	return cards
}
