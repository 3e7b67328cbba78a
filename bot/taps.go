package bot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/slack-go/slack"

	"github.com/assent-bot/assent/bot/internal/cards"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
)

// tap is one use of a button or a menu. Its value is only an id: what it may do is decided from stored state.
type tap struct {
	*Bot
	callback *slack.InteractionCallback
	actor    record.Actor
	action   string
	value    string
	block    string
	note     string // for the person, when there is no card to show the result on
	familiar bool   // the tapped copy is already known to get redrawn
}

func (b *Bot) tapped(ctx context.Context, callback *slack.InteractionCallback, action *slack.BlockAction) {
	t := &tap{Bot: b, callback: callback, actor: b.actor(ctx, callback.User.ID), action: action.ActionID, value: action.Value, block: action.BlockID}
	if t.action == cards.More {
		t.action, t.value, _ = strings.Cut(action.SelectedOption.Value, " ")
		if t.action == cards.Details {
			t.value = record.CardSubject.Message(t.value)
		}
	}
	if t.action == cards.Tick {
		return // ticks are read when a button is tapped
	}
	var reply *cards.Message
	if err := t.act(ctx); err != nil {
		reply = new(b.explain(t.actor.ID, err))
		if _, refused := errors.AsType[*record.Refusal](err); refused {
			defer t.recognise(ctx, true)
		}
	} else {
		defer t.recognise(ctx, false)
		if t.note != "" {
			reply = new(cards.Text(t.note, ""))
		}
	}
	switch {
	case t.fromHome():
		b.publishHome(ctx, t.actor.ID, reply)
	case reply != nil && callback.View.ID != "":
		t.showInModal(ctx, cards.Outcome(*reply))
	case reply != nil:
		b.whisper(ctx, callback.ResponseURL, callback.Container.ChannelID, t.actor.ID, *reply)
	}
}

func (t *tap) fromHome() bool { return t.callback.View.Type == slack.VTHomeTab }

func (t *tap) act(ctx context.Context) error {
	switch t.action {
	case cards.Decline:
		return t.openDecline(ctx)
	case cards.Edit:
		return t.openEdit(ctx)
	case cards.Details, cards.NextPage, cards.PreviousPage:
		return t.openDetails(ctx)
	case cards.AcceptRule, cards.AcceptWiderRule:
		proposal, err := t.gate.Accept(ctx, t.value, t.action == cards.AcceptWiderRule, t.actor)
		if proposal != nil && t.fromHome() {
			t.note = "Accepted. The proposal's message says where the rule is kept."
		}
		return err
	case cards.RevokeRule:
		t.note = "The rule is revoked."
		return t.gate.RevokeRule(ctx, t.value, t.actor)
	}
	return t.store.Update(ctx, func(tx *store.Tx) error {
		err := t.change(tx)
		if message, exists := t.shows(tx); err == nil && exists {
			posted := store.Message(message).Peek(tx)
			t.familiar = posted != nil && slices.ContainsFunc(posted.Places, t.place().Same)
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
		if tx.Once(t.callback.TriggerID) {
			err = t.gate.MoreTime(tx, t.value, t.actor)
		}
	case cards.Revert:
		_, err = t.runner.Revert(tx, t.value, t.actor)
	case cards.RunAgain:
		run := store.Run(record.RunOf(t.value)).Peek(tx)
		if run == nil {
			return record.Refuse(record.NotFound, "This card is no longer valid; nothing ran")
		}
		t.note, err = t.start(tx, t.callback.TriggerID, t.actor, run.Agent, run.Input)
	case cards.RunNow:
		t.note, err = t.start(tx, t.callback.TriggerID, t.actor, t.value, "")
	case cards.Pause, cards.Resume:
		err = t.runner.SetPaused(tx, t.value, t.action == cards.Pause, t.actor)
	case cards.DismissRule:
		err = t.gate.Dismiss(tx, t.value, t.actor)
	case cards.RevokeGrant:
		t.note, err = "The grant is revoked.", t.gate.RevokeGrant(tx, t.value, t.actor)
	case cards.RemoveNote:
		agent, id, _ := strings.Cut(t.value, " ")
		err = t.gate.RemoveNote(tx, agent, id, t.actor)
	default:
		err = record.Refuse(record.NotPossible, "This Assent does not know that button; nothing was changed")
	}
	return err
}

func (t *tap) decide(tx *store.Tx) error {
	ticked, err := cards.Ticked(t.block, t.state())
	if err != nil {
		return cmp.Or(t.gate.CheckOpen(tx, t.value, t.actor), err)
	}
	_, err = t.gate.Decide(tx, record.Answer{ID: t.value, Actor: t.actor, Choice: record.Choice(t.action), Ticked: ticked})
	if t.fromHome() { // where an answered ask simply disappears
		t.note = "Your answer is in. The ask's card says what came of it."
	}
	return err
}

// start begins a run for an owner, once however often the request is delivered.
func (b *Bot) start(tx *store.Tx, request string, actor record.Actor, agent, input string) (note string, err error) {
	if err := b.gate.CheckOwner(agent, actor); err != nil || !tx.Once(request) {
		return "", err
	}
	run := &record.Run{Agent: agent, Origin: record.FromSlack, By: actor.ID, Input: input}
	if err := b.runner.Begin(tx, run); err != nil {
		return "", err
	}
	return fmt.Sprintf("Started %s (run %s).", agent, run.ID), nil
}

func (t *tap) state() map[string]map[string]slack.BlockAction {
	if state := t.callback.View.State; state != nil {
		return state.Values
	}
	if state := t.callback.BlockActionState; state != nil {
		return state.Values
	}
	return nil
}

// shows names the message that the tapped button belongs to, and the record behind it.
func (t *tap) shows(tx *store.Tx) (message string, exists bool) {
	id, _, _ := strings.Cut(t.value, "#")
	switch t.action {
	case cards.Approve, cards.ApproveGrant, cards.Decline, cards.Cancel, cards.Edit, cards.MoreTime:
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
	return record.Place{Channel: t.callback.Container.ChannelID, TS: t.callback.Container.MessageTs}
}

// recognise makes sure that the tapped copy is one that gets redrawn, and strikes out one whose record is gone.
func (t *tap) recognise(ctx context.Context, refused bool) {
	place, orphan := t.place(), false
	if t.familiar || place.TS == "" || t.callback.Container.IsEphemeral {
		return
	}
	err := t.store.Update(ctx, func(tx *store.Tx) error {
		message, exists := t.shows(tx)
		orphan = message != "" && !exists
		if exists && !slices.ContainsFunc(store.Message(message).OrNew(tx).Places, place.Same) {
			learn(tx, message, place)
		}
		return nil
	})
	if err == nil && orphan && refused {
		err = t.call(ctx, "chat.update", func() error {
			_, _, _, err := t.api.UpdateMessageContext(ctx, place.Channel, place.TS, options(cards.Text("This card is no longer valid, and tapping it ran nothing", ""))...)
			return err
		})
	}
	if err != nil {
		t.log.Warn("a tapped card could not be brought up to date", "error", err)
	}
}
