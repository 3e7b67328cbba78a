package faults

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/assent-bot/assent/cmd/internal/e2e/rig"
	"github.com/assent-bot/assent/internal/record"
	slacksim "github.com/assent-bot/assent/internal/sim/slack"
	"github.com/assent-bot/assent/internal/store"
)

const (
	tapAgainIn = 2 * time.Second
	mostTries  = 60 // after which the judge reports the card that stays open
	pollEvery  = 50 * time.Millisecond
)

// deed is a kind of thing that people do. A tap counts from when it was tried, since one that got no acknowledgement may still arrive.
type deed string

const (
	saidYes    deed = "said yes" // to a call, an edit, a revert or a rule
	saidNo     deed = "said no"
	cancelSent deed = "had their Cancel passed to a replica"
	cleared    deed = "took a file out of an undo's way"
	revoked    deed = "had their revoke confirmed"
)

type act struct {
	deed  deed
	about string // a mark, or a friend
}

// people answer cards as planned, and remember what they really did.
type people struct {
	*harness
	ctx    context.Context
	cancel context.CancelFunc
	acting sync.WaitGroup

	mutex     sync.Mutex
	copies    map[string][]slacksim.Message // by mark
	first     map[act]time.Time
	attending int
}

func newPeople(h *harness) *people {
	p := &people{harness: h, copies: map[string][]slacksim.Message{}, first: map[act]time.Time{}}
	p.ctx, p.cancel = context.WithCancel(h.Ctx)
	h.Slack.Watch(p.see)
	return p
}

// finished reports whether every file that was moved has had its notice, and every card its answer.
func (p *people) finished() bool {
	for _, run := range p.runs {
		for _, call := range slices.Concat(run.steps...) {
			if call.fate.moves() && len(p.cards(call)) == 0 && rig.Read(p.Rig, store.Notice(record.NoticeID(run.id, call.Tool)).Exists) {
				return false
			}
		}
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return p.attending == 0
}

func (p *people) dismiss() {
	p.mutex.Lock()
	p.cancel()
	p.mutex.Unlock()
	p.acting.Wait()
}

// button is the one that a card or notice offers while it is open, or is empty.
func button(message slacksim.Message) string {
	for _, action := range []string{"approve", "cancel", "revert"} {
		if message.Has(action) {
			return action
		}
	}
	return ""
}

func (p *people) see(message slacksim.Message) {
	if message.Edits > 0 || button(message) == "" {
		return
	}
	call := p.calls[markPattern.FindString(message.Shown())]
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.copies[call.mark] = append(p.copies[call.mark], message)
	if len(p.copies[call.mark]) > 1 || call.fate == ignored || call.fate == held || p.ctx.Err() != nil {
		return
	}
	p.attending++
	p.acting.Go(func() {
		p.attend(call, message.PostedAt)
		p.mutex.Lock()
		defer p.mutex.Unlock()
		p.attending--
	})
}

func (p *people) cards(call *planned) []slacksim.Message {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return p.copies[call.mark]
}

// attend answers the newest copy of a card until it shows an answer, as a person would.
func (p *people) attend(call *planned, posted time.Time) {
	wait := call.delay
	switch call.fate {
	case lastMoment:
		wait = hastyTimeout - call.delay
	case cancelledLate:
		wait = holdFor + 400*time.Millisecond - call.delay
	case obstructed:
		_ = touch(p.Rig, call.mark) // without it the undo only works at once
	}
	for tries := 0; tries < mostTries && pause(p.ctx, wait); tries++ {
		copies := p.cards(call)
		card := p.Slack.Current(copies[len(copies)-1])
		if button(card) != "" {
			p.answer(call, card)
		} else if !strings.Contains(card.Shown(), "Being reverted") {
			return
		}
		if wait = tapAgainIn; call.fate.holds() { // a second Cancel within the hold would hide the loss of the first
			wait = max(wait, time.Until(posted.Add(holdFor+time.Second)))
		}
	}
}

// watch returns a message once it has lost a button, or when it is time to tap again.
func (p *people) watch(card slacksim.Message, action string) slacksim.Message {
	ctx, cancel := context.WithTimeout(p.ctx, tapAgainIn)
	defer cancel()
	for card.Has(action) && pause(ctx, pollEvery) {
		card = p.Slack.Current(card)
	}
	return card
}

// answer makes one try. One that fails is made again, so errors matter only to the tally.
func (p *people) answer(call *planned, card slacksim.Message) {
	owner, second := p.Slack.As(rig.Owner), p.Slack.As(rig.Second)
	agree := func(who slacksim.Person, action string, options ...slacksim.TapOption) func() error {
		return func() error {
			p.note(saidYes, call.mark)
			return who.Tap(p.ctx, card, action, options...)
		}
	}
	decline := func() {
		p.note(saidNo, call.mark)
		_ = second.Decline(p.ctx, card, call.reason())
	}
	switch call.fate {
	case approved, lastMoment:
		_ = agree(owner, "approve")()
	case granted:
		_ = agree(owner, "approve_grant")()
	case joint, halfAgreed:
		p.answerJointly(call, card, decline)
	case declined, covered, limited:
		decline()
	case intruded:
		p.tally.addIf(strangersTaps, p.Slack.As(rig.Stranger).Tap(p.ctx, card, "approve") == nil)
		decline()
	case approvedAgain, reverted:
		p.tally.addIf(repeatedTaps, race(agree(owner, button(card), slacksim.Twice()), agree(second, button(card), slacksim.Twice())))
	case contested:
		p.note(saidNo, call.mark)
		if form, err := second.Open(p.ctx, card, "decline"); err == nil {
			p.tally.addIf(racingTaps, race(agree(owner, "approve"), func() error {
				_, err := second.Submit(p.ctx, form, slacksim.Form{Text: map[string]string{form.Inputs[0].BlockID: call.reason()}})
				return err
			}))
		}
	case edited:
		if form, err := owner.Open(p.ctx, card, "more", slacksim.Choose("Edit")); err == nil {
			p.note(saidYes, call.mark)
			_, _ = owner.Submit(p.ctx, form, slacksim.Form{Text: map[string]string{"content": retyped}})
		}
	case cancelled, cancelledLate:
		p.note(saidNo, call.mark)
		if err := owner.Tap(p.ctx, card, "cancel"); err == nil || errors.Is(err, slacksim.ErrNoAck) {
			p.note(cancelSent, call.mark)
		}
	case obstructed:
		if strings.Contains(card.Shown(), "REVERT FAILED") && p.note(cleared, call.mark) {
			_ = os.Remove(filepath.Join(p.Files, call.mark))
		}
		_ = agree(owner, "revert")()
	}
}

// race reports whether both acts, done at once, were acknowledged.
func race(one, other func() error) bool {
	first := make(chan error)
	go func() { first <- one() }()
	second := other()
	return <-first == nil && second == nil
}

// note records a deed, and reports whether this is the first time.
func (p *people) note(deed deed, about string) bool {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	_, before := p.first[act{deed, about}]
	if !before {
		p.first[act{deed, about}] = time.Now()
	}
	return !before
}

// did reports whether a deed was first done before some time.
func (p *people) did(deed deed, about string, before time.Time) bool {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	at, done := p.first[act{deed, about}]
	return done && at.Before(before)
}

func (p *people) ever(deed deed, about string) bool { return p.did(deed, about, time.Now()) }
