package bot

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/assent-bot/assent/bot/internal/cards"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
)

const howToReply = "Assent cannot tell which run that is for, so no agent has read it. To answer an agent, tap Reply on its message, " +
	"or write in that message's thread; in a channel, mention the app there. `/assent note AGENT TEXT` leaves a note for every later run, and `/assent help` lists the rest"

const editUnread = "No agent has read that edit, since a reply is passed on as soon as it is sent. Send the correction as a new message"

// typedMessage is a message that a person wrote to the app: in a direct message, or with a mention in a channel.
type typedMessage struct {
	user, text string
	place      record.Place
	thread     string // the ts of the message that it is under, if any
	edited     string // when the person last changed it, if they have
	direct     bool
}

// readTyped reads an event. It reports false for any other, such as the app's own messages and a link's preview.
func readTyped(payload gjson.Result) (typedMessage, bool) {
	event := payload.Get("event")
	message, changed := event, event.Get("subtype").Str == "message_changed"
	if changed {
		message = event.Get("message")
	}
	typed := typedMessage{
		user: message.Get("user").Str, place: record.Place{Channel: event.Get("channel").Str, TS: message.Get("ts").Str},
		thread: message.Get("thread_ts").Str, edited: message.Get("edited.ts").Str,
		direct: event.Get("type").Str == "message" && event.Get("channel_type").Str == "im",
	}
	self := payload.Get("authorizations.0.user_id").Str
	typed.text = plainText(message.Get("text").Str, self)
	byPerson := cards.IsUserID(typed.user) && typed.user != self && message.Get("bot_id").Str == "" && (!changed || typed.edited != "") &&
		slices.Contains([]string{"", "file_share", "thread_broadcast", "me_message"}, message.Get("subtype").Str)
	return typed, byPerson && (typed.direct || event.Get("type").Str == "app_mention")
}

var markup = regexp.MustCompile(`<([^<>|]*)(?:\|([^<>]*))?>`)

// plainText undoes what Slack does to typed text, so that an address reaches the model as it was typed. It drops the app's own mention.
func plainText(marked, self string) string {
	return strings.TrimSpace(unescape.Replace(markup.ReplaceAllStringFunc(marked, func(whole string) string {
		parts := markup.FindStringSubmatch(whole)
		target, label := parts[1], parts[2]
		switch {
		case target == "@"+self:
			return ""
		case strings.HasPrefix(target, "#") && label != "":
			return "#" + label
		case strings.HasPrefix(target, "!"):
			return cmp.Or(label, "@"+target[1:])
		case label == "":
			return target
		case slices.Contains([]string{label, "mailto:" + label, "tel:" + label, "http://" + label, "https://" + label}, target):
			return label
		}
		return label + " (" + target + ")"
	})))
}

// markThread lets a reply in the thread of a posted message find its run.
func (b *Bot) markThread(tx *store.Tx, message string, place record.Place) {
	switch subject, _ := record.SplitMessage(message); subject {
	case record.CardSubject, record.ClosingSubject, record.ReportSubject, record.NoticeSubject, record.ReminderSubject, record.OpeningSubject:
		tx.MarkThread(place, message, b.settings.Retention)
	}
}

// typedTo takes a message in one of the app's threads as a reply to that run, and answers any other with how to send one.
func (b *Bot) typedTo(ctx context.Context, typed typedMessage) {
	from := b.sender(ctx, typed.user)
	said, taken := "", false
	err := b.store.Update(ctx, func(tx *store.Tx) (err error) {
		message := store.Thread(record.Place{Channel: typed.place.Channel, TS: typed.thread}).Peek(tx)
		switch {
		case !tx.Once(record.Hash("typed", typed.place.Channel, typed.place.TS, typed.edited)): // Slack sends an event again if its acknowledgement is late
			said, taken = "", false
		case message == nil:
			said, taken = howToReply, false
		case typed.edited != "":
			said, taken = editUnread, false
		default:
			said, err = b.reply(tx, *message, typed.text, from.actor())
			taken = true
		}
		return err
	})
	if err != nil {
		said, taken = "No agent has read that. "+from.whyNot(err), false
	}
	if couldBeNote(err, typed.text) {
		said += " To keep it for later runs, use `/assent note AGENT TEXT`, outside the thread."
	}
	if said != "" {
		b.answerTyped(ctx, typed, cards.Text(said, ""), taken)
	}
}

// threadRequest is a chatRequest for a thread.
type threadRequest struct {
	chatRequest
	Thread string `json:"thread_ts,omitempty"`
}

// answerTyped answers where the message was typed. In a channel, the others see only that a reply was taken.
func (b *Bot) answerTyped(ctx context.Context, typed typedMessage, answer cards.Message, taken bool) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*apiTimeout)
	defer cancel()
	request := threadRequest{chatRequest: messageRequest(answer), Thread: typed.thread}
	request.Channel = typed.place.Channel
	if typed.direct || taken {
		if _, err := b.send(ctx, "chat.postMessage", request); err == nil {
			return
		}
	}
	request.User = typed.user
	if _, err := b.send(ctx, "chat.postEphemeral", request); err != nil {
		b.log.Warn("a message to the app could not be answered", "user", typed.user, "error", err)
	}
}
