package bot

import (
	"context"
	"errors"

	"github.com/assent-bot/assent/bot/internal/cards"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
)

// keepTicks stores a change to a batch's boxes. It draws nothing and tells nobody: the person sees their own boxes,
// and hears of a refusal when they tap a button.
func (t *tap) keepTicks(ctx context.Context) {
	block := t.in.Actions[0].Block
	card, from, to, known := cards.BoxesOf(block)
	boxes, reported := t.state()[block][cards.Tick]
	if !known || !reported {
		return
	}
	var ticked []string
	for _, option := range boxes.SelectedOptions {
		ticked = append(ticked, option.Value)
	}
	err := t.store.Update(ctx, func(tx *store.Tx) error { return t.gate.KeepTicks(tx, card, t.answerer(card), from, to, ticked) })
	if _, refused := errors.AsType[*record.Refusal](err); err != nil && !refused {
		t.log.Warn("a batch's ticks could not be stored", "card", card, "error", err)
	}
}
