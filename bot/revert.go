package bot

import (
	"context"

	"github.com/slack-go/slack"

	"github.com/assent-bot/assent/bot/internal/cards"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/text"
	"github.com/assent-bot/assent/internal/view"
)

func (t *tap) openRevert(ctx context.Context) error {
	notice, err := store.Read(ctx, t.store, func(tx *store.Tx) *view.Notice { return view.LoadNotice(tx, t.value) })
	if err != nil {
		return err
	}
	if notice == nil {
		return record.Refuse(record.NotFound, "This notice is no longer valid; nothing was reverted")
	}
	if err := t.gate.CheckOwner(notice.Agent, t.prompt()); err != nil {
		return err
	}
	switch {
	case notice.Reverting:
		return &record.Refusal{Kind: record.TooLate, Text: "A revert was already started", By: notice.RevertedBy}
	case notice.Revertible == 0:
		return record.Refuse(record.TooLate, "Nothing is left to revert: each call can be reverted once, within 24 hours")
	}
	if !t.showInModal(ctx, cards.RevertForm(notice)) {
		t.note = notOpened
	}
	return nil
}

// revertSubmitted takes a RevertForm. Unless a revert has begun, the form stays open, with its reason.
func (b *Bot) revertSubmitted(ctx context.Context, in *interaction) *slack.ViewSubmissionResponse {
	ctx, cancel := context.WithTimeout(ctx, submitWithin)
	defer cancel()
	from := b.sender(ctx, in.User.ID)
	request := record.Reversal{Notice: in.View.Metadata, Actor: from.prompt()}
	request.Calls, request.Reason = cards.ReadRevert(in.View.State.Values)
	if len(request.Calls) == 0 {
		return slack.NewErrorsViewSubmissionResponse(map[string]string{cards.ReasonBlock: "Tick the calls to revert."})
	}
	err := b.store.Update(ctx, func(tx *store.Tx) error {
		_, err := b.runner.Reverse(tx, request)
		return err
	})
	if err != nil {
		return slack.NewErrorsViewSubmissionResponse(map[string]string{cards.ReasonBlock: text.Cut(from.whyNot(err), longestFieldError)})
	}
	return nil
}
