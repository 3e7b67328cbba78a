package faults

import (
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/assent-bot/assent/cmd/internal/e2e/rig"
	"github.com/assent-bot/assent/internal/record"
	slacksim "github.com/assent-bot/assent/internal/sim/slack"
	"github.com/assent-bot/assent/internal/store"
)

// awaitMessages waits until no message is marked as out of date.
func (h *harness) awaitMessages() {
	client := redis.NewClient(&redis.Options{Addr: h.redis.Addr()})
	defer client.Close()
	h.await("every message to be drawn", func() bool {
		marked, err := client.HLen(h.Ctx, "{"+h.App.Settings.Redis.Namespace+"}:marks").Result()
		return err == nil && marked == 0
	})
}

// tapStrays taps each copy of a card whose address Assent never learned, which is the only way for it to find out.
func (h *harness) tapStrays() {
	for _, call := range h.calls {
		for _, card := range h.people.cards(call) {
			action, subject := button(card), record.CardSubject
			if call.fate.moves() {
				subject = record.NoticeSubject
			}
			id, _, _ := strings.Cut(card.Value(action), "#")
			if slices.ContainsFunc(rig.Read(h.Rig, store.Message(subject.Message(id)).OrNew).Places, record.Place{Channel: card.Channel, TS: card.TS}.Same) {
				continue
			}
			h.tally.add("stray cards, true once tapped", 1)
			_ = h.Slack.As(rig.Owner).Tap(h.Ctx, card, action) // a late acknowledgement does no harm
			h.await("a stray card to close", func() bool { return !h.Slack.Current(card).Has(action) })
		}
	}
	h.awaitMessages()
}

// trueTo holds each claim on a card or a notice against what people did and the tool's record.
func (e evidence) trueTo(card slacksim.Message) bool {
	shown, state := card.Shown(), e.stored.State
	says := func(words string) bool { return strings.Contains(shown, words) }
	switch {
	case button(card) != "" || says(rig.Stranger):
		return false
	case e.fate.moves():
		return says("1 of 1 call undone") && e.undone() || says("REVERT OUTCOME UNKNOWN") && e.undo.State == record.Unknown
	case says("pproved") && !e.people.ever(saidYes, e.mark), says("Edited") != (e.fate == edited), says("Not cancelled") && !e.fate.holds():
		return false
	case says("Declined by"):
		return e.people.ever(saidNo, e.mark) && len(e.ran) == 0 && state == record.Declined
	case says("Cancelled by"):
		return e.people.ever(saidNo, e.mark) && len(e.ran) == 0 && state == record.Cancelled
	case says("It did not run"):
		return len(e.ran) == 0 && !state.Sent()
	case says("It ran"):
		return len(e.ran) == 1 && state == record.Done
	}
	return says("OUTCOME IS UNKNOWN") && state == record.Unknown
}
