package bot

import (
	"context"
	"errors"
	"runtime/debug"
	"time"

	"github.com/slack-go/slack"

	"github.com/assent-bot/assent/bot/internal/cards"
	"github.com/assent-bot/assent/internal/record"
)

const (
	ackWithin    = 2500 * time.Millisecond // Slack allows three seconds
	submitWithin = 2200 * time.Millisecond // a modal can be answered only in the acknowledgement
	handleWithin = 20 * time.Second
)

// handler deals with one payload, whichever transport brought it. It returns the acknowledgement's open JSON, or nil.
type handler func(context.Context) any

func ignore(context.Context) any { return nil }

// start runs a handler, and counts its payload as in hand until it returns.
// response waits for its result, but returns in time for the acknowledgement even if there is none yet.
// Acknowledging after the work lets Slack show a failure when this process dies in between.
func (b *Bot) start(ctx context.Context, handle handler) (response func() any) {
	answered, done := make(chan any, 1), b.liveness.take()
	b.handling.Go(func() {
		defer done()
		defer close(answered)
		defer func() {
			if cause := recover(); cause != nil {
				b.log.Error("handling a tap panicked", "cause", cause, "stack", string(debug.Stack()))
				b.liveness.doubt(b.store.Now())
			}
		}()
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), handleWithin)
		defer cancel()
		answered <- handle(ctx)
	})
	return func() any {
		select {
		case result := <-answered:
			return result
		case <-time.After(ackWithin):
			return nil
		}
	}
}

const notStored = "Assent could not store that, so do not count on it. Try again in a moment. An ask that stays unanswered is a no"

// explain words an error for the person who ran into it.
func (s *sender) explain(err error) cards.Message {
	if !s.settles(err) {
		s.liveness.doubt(s.store.Now()) // it may have been meant to stop a held call
	}
	refusal, refused := errors.AsType[*record.Refusal](err)
	if !refused {
		s.log.Error("a tap could not be stored", "user", s.id, "error", err)
		return cards.Text(notStored, "")
	}
	text := s.gate.MaskAll(refusal.Text)
	if refusal.Kind == record.NotAllowed {
		s.log.Warn("refused someone who may not do that", "user", s.id)
		if s.unsure {
			text += ". " + directoryDown
		}
	}
	return cards.Reply(record.Aside{Text: text, By: refusal.By, After: s.gate.MaskAll(refusal.After)})
}

// postEphemeral replies to one person, and never in place of the message that they tapped.
func (b *Bot) postEphemeral(ctx context.Context, responseURL, channel, user string, message cards.Message) {
	if b.respond(ctx, responseURL, message, false) == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), apiTimeout)
	defer cancel()
	request := messageRequest(message)
	request.Channel, request.User = channel, user
	if _, err := b.send(ctx, "chat.postEphemeral", request); err != nil {
		b.log.Warn("a private reply could not be sent", "user", user, "error", err)
	}
}

// respond sends a private message to the address that came with a tap or a command. With replace, it takes the place of the tapped one.
func (b *Bot) respond(ctx context.Context, responseURL string, message cards.Message, replace bool) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), apiTimeout)
	defer cancel()
	return slack.PostWebhookCustomHTTPContext(ctx, responseURL, b.http, &slack.WebhookMessage{
		ResponseType: slack.ResponseTypeEphemeral, ReplaceOriginal: replace, Text: message.Text, Blocks: &slack.Blocks{BlockSet: message.Blocks}, Parse: "none",
	})
}
