package bot

import (
	"context"
	"slices"
	"time"

	"github.com/assent-bot/assent/bot/internal/cards"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/text"
)

const (
	answerLookUp  = 1500 * time.Millisecond // leaves time to open a form, which Slack allows three seconds
	longestName   = 80
	directoryDown = "Slack could not say just now who is who, so if you should be let in, try again in a moment"
)

// sender is the person behind one tap, form or command.
type sender struct {
	*Bot
	ctx     context.Context
	id      string
	name    string // as Slack gave it, for the record
	arrived time.Time
	unsure  bool // they were turned away while a look-up that might have let them in had failed
}

func (b *Bot) sender(ctx context.Context, id string) *sender {
	return &sender{Bot: b, ctx: ctx, id: id, arrived: time.Now()}
}

// named notes what the sender is called.
func (s *sender) named(name string) *sender {
	s.name = text.Cut(name, longestName)
	return s
}

// actor is the sender as the gate sees them. A look-up that fails does not let them in.
func (s *sender) actor() record.Actor {
	return s.actorWith(apiTimeout, func() *record.Message { return nil })
}

// answerer is actor for answering a card. If a look-up fails, the members that were stored with the card count.
func (s *sender) answerer(card string) record.Actor {
	return s.actorWith(answerLookUp, func() *record.Message {
		posted, _ := store.Read(s.ctx, s.store, store.Message(record.CardSubject.Message(card)).Peek) // nil lets no one in
		return posted
	})
}

// actorWith waits for look-ups until patience has passed since the request arrived. It calls posted only if one fails.
func (s *sender) actorWith(patience time.Duration, posted func() *record.Message) record.Actor {
	return record.Actor{ID: s.id, Name: s.name, Among: func(entries []string) bool {
		if !cards.IsUserID(s.id) {
			return false
		}
		if slices.Contains(entries, s.id) {
			return true
		}
		ctx, cancel := context.WithDeadline(s.ctx, s.arrived.Add(patience))
		defer cancel()
		lookups := s.people.resolve(ctx, entries)
		among := slices.Contains(memberIDs(lookups, nil), s.id)
		if !among && slices.ContainsFunc(lookups, lookup.failed) {
			among = slices.Contains(memberIDs(lookups, posted()), s.id)
			s.unsure = s.unsure || !among
		}
		return among
	}}
}
