package bot

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/slack-go/slack"

	"github.com/assent-bot/assent/bot/internal/cards"
	"github.com/assent-bot/assent/internal/gate"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/text"
	"github.com/assent-bot/assent/internal/view"
)

// What an owner types to an agent: a reply or a note. Whatever becomes of it, they are told, and keep their text.

const (
	wordsNotStored = "Assent could not store that. Send it again in a moment"
	alreadyTaken   = "Assent has already taken that"
)

func (t *tap) openReply(ctx context.Context) error {
	subject, id := record.SplitMessage(t.value)
	var run *record.Run
	err := t.store.View(ctx, func(tx *store.Tx) (err error) {
		run, err = t.runner.Conversation(tx, record.RunOf(id), t.prompt())
		return err
	})
	if err != nil {
		return err
	}
	channel := ""
	if agent := t.catalog.LastGood(run.Agent); agent != nil && subject == record.ReportSubject {
		channel = agent.ReportChannel
	}
	if !t.showInModal(ctx, cards.ReplyForm(run.Agent, channel, run.Agent+" "+t.value)) {
		t.note = notOpened
	}
	return nil
}

// prompt is actor for a form, which must be opened or answered within three seconds.
func (s *sender) prompt() record.Actor {
	return s.actorWith(answerLookUp, func() *record.Message { return nil })
}

// replySubmitted takes a ReplyForm. Unless its words were stored, the form stays open.
func (b *Bot) replySubmitted(ctx context.Context, in *interaction) *slack.ViewSubmissionResponse {
	ctx, cancel := context.WithTimeout(ctx, submitWithin)
	defer cancel()
	from := b.sender(ctx, in.User.ID)
	agent, message, _ := strings.Cut(in.View.Metadata, " ")
	typed, asNote := cards.ReadReply(in.View.State.Values)
	var said string
	err := b.store.Update(ctx, func(tx *store.Tx) (err error) {
		switch {
		case asNote:
			said, err = b.addNote(tx, agent, typed, from.prompt())
		case tx.Once(record.Hash("reply", in.View.ID, from.id, typed)):
			said, err = b.reply(tx, message, typed, from.prompt())
		default:
			said = alreadyTaken
		}
		return err
	})
	if err == nil {
		return slack.NewUpdateViewSubmissionResponse(new(cards.Outcome(cards.Text(said, ""))))
	}
	why := text.Cut(from.whyNot(err), longestFieldError)
	if !asNote && couldBeNote(err, typed) {
		why += " You can tick the box to keep it as a note."
	}
	return slack.NewErrorsViewSubmissionResponse(map[string]string{cards.ReplyBlock: why})
}

const longestFieldError = 200

func couldBeNote(err error, typed string) bool {
	refusal, refused := errors.AsType[*record.Refusal](err)
	return refused && refusal.Kind != record.NotAllowed && gate.CheckWords("note", typed) == nil
}

// whyNot says in plain text why someone's words were not taken.
func (s *sender) whyNot(err error) string {
	refusal, refused := errors.AsType[*record.Refusal](err)
	switch {
	case !refused:
		s.log.Error("an owner's words could not be stored", "user", s.id, "error", err)
		return view.Sentence(wordsNotStored)
	case refusal.Kind == record.NotAllowed && s.unsure:
		return view.Sentence(directoryDown)
	case refusal.Kind == record.NotAllowed:
		s.log.Warn("refused someone who may not do that", "user", s.id)
	}
	return view.Sentence(s.gate.MaskAll(refusal.Text))
}

// reply passes on what was typed in answer to a message, and says what will come of it.
func (b *Bot) reply(tx *store.Tx, message, typed string, actor record.Actor) (string, error) {
	subject, id := record.SplitMessage(message)
	run, began, err := b.runner.Reply(tx, record.Reply{Run: record.RunOf(id), Actor: actor, Text: typed, ToReport: subject == record.ReportSubject})
	switch {
	case err != nil:
		return "", err
	case began:
		return fmt.Sprintf("%s has your reply, and will answer in a new message (%s)", view.Capital(run.Agent), run.ID), nil
	}
	return fmt.Sprintf("%s is still at work, and reads your reply at its next step (%s). A reply answers no card: any that waits still needs a tap", view.Capital(run.Agent), run.ID), nil
}

func (b *Bot) addNote(tx *store.Tx, agent, typed string, actor record.Actor) (string, error) {
	_, err := b.gate.AddNote(tx, agent, typed, actor)
	return "Noted. Every later run of " + agent + " is told. `/assent notes` lists the notes, each with Remove", err
}

// noteCommand answers "/assent note AGENT TEXT", given the words after note.
func (s *sender) noteCommand(ctx context.Context, rest string) cards.Message {
	name, typed := firstWord(rest)
	var said string
	agent, err := choose(s.owned(), "note", name)
	if err == nil {
		err = s.store.Update(ctx, func(tx *store.Tx) (err error) {
			said, err = s.addNote(tx, agent, typed, s.actor())
			return err
		})
	}
	if err != nil {
		return cards.Unsent(cards.Text(s.whyNot(err), ""), s.gate.MaskAll(rest))
	}
	return cards.Text(said, "")
}
