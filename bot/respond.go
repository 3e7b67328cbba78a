package bot

import (
	"context"
	"errors"
	"runtime/debug"
	"time"

	"github.com/slack-go/slack"
	"github.com/slack-go/slack/slackevents"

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

// respond runs a handler, and returns in time for the acknowledgement even if it has not finished.
// Acknowledging after the work lets Slack show a failure when this process dies in between.
func (b *Bot) respond(ctx context.Context, handle handler) any {
	answered := make(chan any, 1)
	b.handling.Go(func() {
		defer close(answered)
		defer func() {
			if cause := recover(); cause != nil {
				b.log.Error("handling a tap panicked", "cause", cause, "stack", string(debug.Stack()))
			}
		}()
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), handleWithin)
		defer cancel()
		answered <- handle(ctx)
	})
	select {
	case response := <-answered:
		return response
	case <-time.After(ackWithin):
		return nil
	}
}

func (b *Bot) interaction(callback *slack.InteractionCallback) handler {
	return func(ctx context.Context) any {
		switch actions := callback.ActionCallback.BlockActions; {
		case callback.Type == slack.InteractionTypeBlockActions && len(actions) > 0:
			b.tapped(ctx, callback, actions[0])
		case callback.Type == slack.InteractionTypeViewSubmission:
			if response := b.submitted(ctx, callback); response != nil {
				return response
			}
		}
		return nil
	}
}

func (b *Bot) event(event slackevents.EventsAPIEvent) handler {
	return func(ctx context.Context) any {
		if check, ok := event.Data.(*slackevents.EventsAPIURLVerificationEvent); ok {
			return map[string]string{"challenge": check.Challenge}
		}
		if opened, ok := event.InnerEvent.Data.(*slackevents.AppHomeOpenedEvent); ok && opened.Tab == "home" {
			b.publishHome(ctx, opened.User, nil)
		}
		return nil
	}
}

const notStored = "Assent could not store that, so do not count on it. Try again in a moment. An ask that stays unanswered is a no"

// explain words an error for the person who ran into it.
func (b *Bot) explain(user string, err error) cards.Message {
	if refusal, ok := errors.AsType[*record.Refusal](err); ok {
		text := b.gate.MaskAll(refusal.Text)
		if refusal.Kind == record.NotAllowed {
			b.log.Warn("refused someone who may not do that", "user", user)
			if b.people.inDoubt() {
				text += ". Slack could not say just now who is who, so if you should be let in, try again in a moment"
			}
		}
		return cards.Text(text, refusal.By)
	}
	b.log.Error("a tap could not be stored", "user", user, "error", err)
	return cards.Text(notStored, "")
}

// whisper replies to one person, and never in place of the message that they tapped.
func (b *Bot) whisper(ctx context.Context, responseURL, channel, user string, message cards.Message) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*apiTimeout)
	defer cancel()
	err := slack.PostWebhookCustomHTTPContext(ctx, responseURL, b.http, &slack.WebhookMessage{
		ResponseType: slack.ResponseTypeEphemeral, Text: message.Text, Blocks: &slack.Blocks{BlockSet: message.Blocks}, Parse: "none",
	})
	if err == nil {
		return
	}
	err = b.call(ctx, "chat.postEphemeral", func() error {
		_, err := b.api.PostEphemeralContext(ctx, channel, user, options(message)...)
		return err
	})
	if err != nil {
		b.log.Warn("a private reply could not be sent", "user", user, "error", err)
	}
}
