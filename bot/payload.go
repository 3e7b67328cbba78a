package bot

import (
	"cmp"
	"context"
	"errors"

	quickjson "github.com/segmentio/encoding/json"
	"github.com/slack-go/slack"
	"github.com/tidwall/gjson"

	"github.com/assent-bot/assent/bot/internal/cards"
)

// The kinds of payload, as Socket Mode names them.
const (
	interactionPayload = "interactive"
	commandPayload     = "slash_commands"
	eventPayload       = "events_api"
)

// interaction is what Assent reads of a tap or a submitted form. Slack also sends back the whole message or view,
// which is most of the payload, may hold blocks that the Slack library cannot decode, and is never to be trusted.
type interaction struct {
	Type        slack.InteractionType `json:"type"`
	TriggerID   string                `json:"trigger_id"`
	ResponseURL string                `json:"response_url"`
	User        struct {
		ID       string `json:"id"`
		Name     string `json:"name"`
		Username string `json:"username"`
	} `json:"user"`
	Container struct {
		Channel   string `json:"channel_id"`
		TS        string `json:"message_ts"`
		Ephemeral bool   `json:"is_ephemeral"`
	} `json:"container"`
	Actions []action        `json:"actions"`
	State   slack.ViewState `json:"state"`
	View    shownView       `json:"view"`
}

// action is the control that was used.
type action struct {
	ID       string `json:"action_id"`
	Block    string `json:"block_id"`
	Value    string `json:"value"`
	Selected struct {
		Value string `json:"value"`
	} `json:"selected_option"`
}

// shownView is the modal or the Home tab that an interaction came from, if any.
type shownView struct {
	ID       string          `json:"id"`
	Type     slack.ViewType  `json:"type"`
	Callback string          `json:"callback_id"`
	Metadata string          `json:"private_metadata"`
	State    slack.ViewState `json:"state"`
	Blocks   []struct {
		Type slack.MessageBlockType `json:"type"`
		ID   string                 `json:"block_id"`
	} `json:"blocks"`
}

func readInteraction(payload []byte) (*interaction, error) {
	var in interaction
	err := quickjson.Unmarshal(payload, &in)
	if err == nil && in.Type == slack.InteractionTypeBlockActions && len(in.Actions) == 0 {
		err = errors.New("it names no action")
	}
	return &in, err
}

// handlerFor picks the handler of a payload.
func (b *Bot) handlerFor(kind string, payload []byte) handler {
	var err error
	switch kind {
	case eventPayload:
		return b.event(gjson.ParseBytes(payload))
	case commandPayload:
		var command slack.SlashCommand
		if err = quickjson.Unmarshal(payload, &command); err == nil {
			return b.command(command)
		}
	case interactionPayload:
		var in *interaction
		if in, err = readInteraction(payload); err == nil {
			return b.interaction(in)
		}
	default:
		return ignore
	}
	return b.unreadable(gjson.ParseBytes(payload), err)
}

func (b *Bot) interaction(in *interaction) handler {
	return func(ctx context.Context) any {
		switch in.Type {
		case slack.InteractionTypeBlockActions:
			b.tapped(ctx, in)
		case slack.InteractionTypeViewSubmission:
			if response := b.formHandler(in.View.Callback)(ctx, in); response != nil {
				return response
			}
		}
		return nil
	}
}

func (b *Bot) formHandler(callback string) func(context.Context, *interaction) *slack.ViewSubmissionResponse {
	switch callback {
	case cards.ReplyToRun:
		return b.replySubmitted
	case cards.RevertSome:
		return b.revertSubmitted
	}
	return b.submitted
}

func (b *Bot) event(payload gjson.Result) handler {
	return func(ctx context.Context) any {
		if payload.Get("type").Str == "url_verification" {
			return map[string]string{"challenge": payload.Get("challenge").Str}
		}
		if event := payload.Get("event"); event.Get("type").Str == "app_home_opened" && event.Get("tab").Str == "home" {
			b.publishHome(ctx, event.Get("user").Str, nil)
		} else if typed, ok := readTyped(payload); ok {
			b.typedTo(ctx, typed)
		}
		return nil
	}
}

// lost logs a payload that cannot be read. It may have been a Cancel, so holds start again.
func (b *Bot) lost(cause error) {
	b.log.Error("a payload from Slack could not be read", "error", cause)
	b.liveness.doubt(b.store.Now())
}

const notRead = "Assent could not read what Slack sent, so nothing was changed. Try again, or answer from a shell with `assent asks`"

// unreadable tells the person that nothing was done, as far as the payload says who and where they are.
func (b *Bot) unreadable(payload gjson.Result, cause error) handler {
	return func(ctx context.Context) any {
		b.lost(cause)
		user, reply := payload.Get("user.id").Str, cards.Text(notRead, "")
		switch {
		case payload.Get("type").Str == string(slack.InteractionTypeViewSubmission):
			input := payload.Get(`view.blocks.#(type=="input").block_id`).Str
			return slack.NewErrorsViewSubmissionResponse(map[string]string{input: notRead}) // what was typed stays
		case payload.Get("view.type").Str == string(slack.VTHomeTab):
			b.publishHome(ctx, user, &reply)
		default:
			b.postEphemeral(ctx, payload.Get("response_url").Str, cmp.Or(payload.Get("container.channel_id").Str, user), user, reply)
		}
		return nil
	}
}
