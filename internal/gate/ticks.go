package gate

import (
	"slices"

	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
)

// KeepTicks notes which of a batch's calls, from one position up to another, a person has left ticked, so that a redraw
// ticks none of the others again. It decides nothing: an approval reads the boxes as they are when it is tapped.
func (g *Gate) KeepTicks(tx *store.Tx, id string, actor record.Actor, from, to int, ticked []string) error {
	if err := g.CheckOpen(tx, id, actor); err != nil {
		return err
	}
	card := store.Card(id).Get(tx)
	if card == nil {
		return nil
	}
	if card.Unticked == nil {
		card.Unticked = map[string][]string{}
	}
	var unticked []string
	for i, call := range card.Calls {
		if listed := i >= from && i < to; listed && !slices.Contains(ticked, call) || !listed && slices.Contains(card.Unticked[actor.ID], call) {
			unticked = append(unticked, call)
		}
	}
	card.Unticked[actor.ID] = unticked
	store.Card(id).Put(tx, card)
	return nil
}
