package bot

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/slack-go/slack"

	"github.com/assent-bot/assent/bot/internal/cards"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/view"
)

// tap is one use of a button or a menu. Its value is only an id: what it may do is decided from stored state.
type tap struct {
	*sender
	in        *interaction
	action    string
	value     string
	note      string // for the person, when there is no card to show the result on
	copyKnown bool   // the tapped copy of the message is one that gets redrawn
}

func (b *Bot) tapped(ctx context.Context, in *interaction) {
	action := in.Actions[0]
	t := &tap{sender: b.senderOf(ctx, in), in: in, action: action.ID, value: action.Value}
	if t.action == cards.More {
		t.action, t.value, _ = strings.Cut(action.Selected.Value, " ")
		if t.action == cards.Details {
			t.value = record.CardSubject.Message(t.value)
		}
	}
	if t.action == cards.Tick {
		t.keepTicks(ctx)
		return
	}
	var reply *cards.Message
	err := t.act(ctx)
	if err != nil {
		reply = new(t.explain(err))
	} else if t.note != "" {
		reply = new(cards.Text(t.note, ""))
	}
	switch {
	case t.action == cards.Details && reply == nil: // nothing has changed
	case t.fromHome():
		t.redrawHome(ctx, reply)
	case t.redrawListing(ctx, reply):
	case reply != nil && in.View.ID != "":
		t.showInModal(ctx, cards.Outcome(*reply))
	case reply != nil:
		b.postEphemeral(ctx, in.ResponseURL, in.Container.Channel, t.id, *reply)
	}
	if refusal, refused := errors.AsType[*record.Refusal](err); err == nil || refused {
		t.trackCopy(ctx, refusal)
	}
}

// senderOf is the person behind a tap or a form.
func (b *Bot) senderOf(ctx context.Context, in *interaction) *sender {
	return b.sender(ctx, in.User.ID).named(cmp.Or(in.User.Name, in.User.Username))
}

func (t *tap) act(ctx context.Context) error {
	switch t.action {
	case cards.ListNext, cards.ListPrevious:
		return nil // the list is drawn after every tap
	case cards.Decline:
		return t.openDecline(ctx)
	case cards.Cancel:
		return t.cancel(ctx)
	case cards.Edit:
		return t.openEdit(ctx)
	case cards.ReplyToRun:
		return t.openReply(ctx)
	case cards.RevertSome:
		return t.openRevert(ctx)
	case cards.Details, cards.NextPage, cards.PreviousPage:
		return t.openDetails(ctx)
	case cards.AcceptRule, cards.AcceptWiderRule:
		proposal, err := t.gate.Accept(ctx, t.value, t.action == cards.AcceptWiderRule, t.actor())
		if proposal != nil && t.fromHome() {
			t.note = "Accepted. The proposal's message says where the rule is kept."
		}
		return err
	case cards.RevokeRule:
		return t.revokeRule(ctx)
	}
	return t.commit(ctx)
}

func (t *tap) revokeRule(ctx context.Context) error {
	if err := t.gate.RevokeRule(ctx, t.value, t.actor()); err != nil {
		return err
	}
	after, _ := store.Read(ctx, t.store, func(tx *store.Tx) string { return t.gate.AfterRevoke(tx, t.value) }) // it is revoked all the same
	t.note = strings.TrimSpace("The rule is revoked. " + after)
	return nil
}

func (t *tap) commit(ctx context.Context) error {
	return t.store.Update(ctx, func(tx *store.Tx) error {
		err := t.change(tx)
		if message, exists := t.shows(tx); err == nil && exists {
			posted := store.Message(message).Peek(tx)
			t.copyKnown = posted != nil && slices.ContainsFunc(posted.Places, t.place().Same)
		}
		return err
	})
}

// change is what a tap does in one commit.
func (t *tap) change(tx *store.Tx) (err error) {
	switch t.action {
	case cards.Approve, cards.ApproveGrant, cards.Cancel:
		return t.decide(tx)
	case cards.MoreTime:
		if tx.Once(t.in.TriggerID) {
			err = t.gate.MoreTime(tx, t.value, t.answerer(t.value))
		}
	case cards.Revert:
		_, err = t.runner.Revert(tx, t.value, t.actor())
	case cards.RunAgain:
		err = t.runAgain(tx)
	case cards.RunNow:
		t.note, err = t.beginRun(tx, t.in.TriggerID, t.actor(), t.value, "")
	case cards.Pause, cards.Resume:
		err = t.runner.SetPaused(tx, t.value, t.action == cards.Pause, t.actor())
	case cards.DismissRule:
		err = t.gate.Dismiss(tx, t.value, t.actor())
	case cards.RevokeGrant:
		t.note = strings.TrimSpace("The grant is revoked. " + t.gate.AfterRevoke(tx, t.value)) // while it is there to be read
		err = t.gate.RevokeGrant(tx, t.value, t.actor())
	case cards.RemoveNote:
		agent, id, _ := strings.Cut(t.value, " ")
		t.note, err = "The note is removed.", t.gate.RemoveNote(tx, agent, id, t.actor())
		if record.IsRefusal(err, record.NotFound) {
			err = record.Refuse(record.NotFound, "That note was already removed")
		}
	default:
		err = record.Refuse(record.NotPossible, "This Assent does not know that button; nothing was changed")
	}
	return err
}

func (t *tap) decide(tx *store.Tx) error {
	ticked, err := cards.Ticked(t.in.Actions[0].Block, t.state())
	if err != nil {
		return cmp.Or(t.gate.CheckOpen(tx, t.value, t.answerer(t.value)), err)
	}
	_, err = t.gate.Decide(tx, record.Answer{ID: t.value, Actor: t.answerer(t.value), Choice: record.Choice(t.action), Ticked: ticked})
	if err == nil && (t.fromHome() || t.in.Container.Ephemeral) { // where an answered ask simply disappears
		t.note = answerIsIn(tx, t.value)
	}
	return err
}

// answerIsIn stands in for a card where nothing is redrawn later, so it gives only outcomes that are final.
func answerIsIn(tx *store.Tx, id string) string {
	card := store.Card(id).OrNew(tx)
	outcomes := view.OutcomesOf(tx, card, card.Calls)
	if len(card.Calls) == 0 || outcomes.Count(view.Running, view.Queued, view.StillWaiting, view.AskedAgain) > 0 {
		return "Your answer is in. The ask's card says what came of it."
	}
	return "Your answer is in: " + outcomes.String() + "."
}

// beginRun begins a run for an owner, once however often the request is delivered.
func (b *Bot) beginRun(tx *store.Tx, request string, actor record.Actor, agent, input string) (note string, err error) {
	if err := b.gate.CheckOwner(agent, actor); err != nil || !tx.Once(request) {
		return "", err
	}
	run := &record.Run{Agent: agent, Origin: record.FromSlack, By: actor.ID, Input: input}
	if err := b.runner.Begin(tx, run); err != nil {
		return "", err
	}
	return started(run), nil
}

func (t *tap) state() map[string]map[string]slack.BlockAction {
	if t.in.View.ID != "" {
		return t.in.View.State.Values
	}
	return t.in.State.Values
}

// shows names the message that the tapped button belongs to, and the record behind it.
func (t *tap) shows(tx *store.Tx) (message string, exists bool) {
	id, _, _ := strings.Cut(t.value, "#")
	switch t.action {
	case cards.Approve, cards.ApproveGrant, cards.Decline, cards.Cancel, cards.Edit, cards.MoreTime, cards.RunAgain:
		message = record.CardSubject.Message(id)
		tx.Load(store.Message(message), store.Card(id))
		return message, store.Card(id).Exists(tx)
	case cards.Revert:
		return record.NoticeSubject.Message(id), store.Notice(id).Exists(tx)
	case cards.AcceptRule, cards.AcceptWiderRule, cards.DismissRule:
		id, _, _ = strings.Cut(id, ".")
		return record.ProposalSubject.Message(id), store.Proposal(id).Exists(tx)
	}
	return "", false
}

func (t *tap) place() record.Place {
	return record.Place{Channel: t.in.Container.Channel, TS: t.in.Container.TS}
}

// trackCopy makes sure that the tapped copy is one that gets redrawn, and strikes out one whose record is gone.
// A tap that comes too late has its copy drawn again, since that copy may be out of date.
func (t *tap) trackCopy(ctx context.Context, refusal *record.Refusal) {
	tooLate := refusal != nil && refusal.Kind == record.TooLate
	place, orphan := t.place(), false
	if t.copyKnown || place.TS == "" || t.in.Container.Ephemeral {
		return
	}
	err := t.store.Update(ctx, func(tx *store.Tx) error {
		message, exists := t.shows(tx)
		orphan = message != "" && !exists
		if exists && (tooLate || !slices.ContainsFunc(store.Message(message).OrNew(tx).Places, place.Same)) {
			rememberCopy(tx, message, place)
		}
		return nil
	})
	if err == nil && orphan && refusal != nil {
		request := messageRequest(cards.Text("This card is no longer valid, and tapping it ran nothing", ""))
		request.Channel, request.TS = place.Channel, place.TS
		_, err = t.send(ctx, "chat.update", request)
	}
	if err != nil {
		t.log.Warn("a tapped card could not be brought up to date", "error", err)
	}
}
