package faults

import (
	"context"
	"sync"
	"time"

	"github.com/assent-bot/assent/cmd/internal/e2e/rig"
	slacksim "github.com/assent-bot/assent/internal/sim/slack"
)

const (
	hastyTimeout = 3 * time.Second
	tapAgainIn   = 2 * time.Second
)

// owners answers cards as planned, and remembers what it really did. A tap counts from when it was tried,
// since one that got no acknowledgement may still arrive.
type owners struct {
	*harness
	ctx    context.Context
	acting sync.WaitGroup

	mutex    sync.Mutex
	copies   map[string][]slacksim.Message // by mark
	saidYes  map[string]time.Time          // by mark, or by friend for a grant
	saidNo   map[string]time.Time
	finished bool
}

func (h *harness) wakeOwners() (o *owners, stop func()) {
	ctx, cancel := context.WithCancel(h.Ctx)
	o = &owners{harness: h, ctx: ctx, copies: map[string][]slacksim.Message{}, saidYes: map[string]time.Time{}, saidNo: map[string]time.Time{}}
	h.Slack.Watch(o.see)
	return o, func() {
		o.mutex.Lock()
		o.finished = true
		o.mutex.Unlock()
		cancel()
		o.acting.Wait()
	}
}

func (o *owners) see(message slacksim.Message) {
	if message.Edits > 0 || !message.Has("approve") {
		return
	}
	call := o.calls[markPattern.FindString(message.Shown())]
	o.mutex.Lock()
	defer o.mutex.Unlock()
	o.copies[call.mark] = append(o.copies[call.mark], message)
	if len(o.copies[call.mark]) == 1 && call.fate != ignored && !o.finished {
		o.acting.Go(func() { o.attend(call) })
	}
}

func (o *owners) cards(call *planned) []slacksim.Message {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	return o.copies[call.mark]
}

// attend answers the newest copy of a card until it shows an answer, as a person would.
func (o *owners) attend(call *planned) {
	wait := call.delay
	if call.fate == lastMoment {
		wait = hastyTimeout - call.delay
	}
	for ; pause(o.ctx, wait); wait = tapAgainIn {
		copies := o.cards(call)
		card := o.Slack.Current(copies[len(copies)-1])
		if !card.Has("approve") {
			return
		}
		o.answer(call, card)
	}
}

func (o *owners) answer(call *planned, card slacksim.Message) {
	approve := func(who, action string, options ...slacksim.TapOption) error {
		o.note(o.saidYes, call.mark)
		return o.Slack.As(who).Tap(o.ctx, card, action, options...)
	}
	decline := func() error {
		o.note(o.saidNo, call.mark)
		return o.Slack.As(rig.Second).Decline(o.ctx, card, call.reason())
	}
	switch call.fate {
	case approved, lastMoment:
		_ = approve(rig.Owner, "approve") // a tap that failed is tried again
	case granted:
		o.note(o.saidYes, call.friend)
		_ = approve(rig.Owner, "approve_grant")
	case declined:
		_ = decline()
	case intruded:
		o.tally.addIf(strangersTaps, o.Slack.As(rig.Stranger).Tap(o.ctx, card, "approve") == nil)
		_ = decline()
	case approvedAgain:
		o.tally.addIf(repeatedTaps, race(
			func() error { return approve(rig.Owner, "approve", slacksim.Twice()) },
			func() error { return approve(rig.Second, "approve", slacksim.Twice()) }))
	case contested:
		o.note(o.saidNo, call.mark)
		if form, err := o.Slack.As(rig.Second).Open(o.ctx, card, "decline"); err == nil {
			o.tally.addIf(racingTaps, race(
				func() error { return approve(rig.Owner, "approve") },
				func() error {
					_, err := o.Slack.As(rig.Second).Submit(o.ctx, form, slacksim.Form{Text: map[string]string{form.Inputs[0].BlockID: call.reason()}})
					return err
				}))
		}
	}
}

// race reports whether both acts, done at once, were acknowledged.
func race(one, other func() error) bool {
	first := make(chan error)
	go func() { first <- one() }()
	second := other()
	return <-first == nil && second == nil
}

func (o *owners) note(said map[string]time.Time, about string) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	if said[about].IsZero() {
		said[about] = time.Now()
	}
}

// firstYes is when an owner first approved the call, or granted what covers it.
func (o *owners) firstYes(call *planned) (at time.Time, said bool) {
	if at, said = o.saidYes[call.friend]; !said {
		at, said = o.saidYes[call.mark]
	}
	return at, said
}

func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
