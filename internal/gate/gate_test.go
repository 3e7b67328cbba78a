package gate

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/testkit/need"
	"github.com/assent-bot/assent/internal/view"
)

const ana = "ana@partner.example"

func TestAChangedSchemaEndsAGrantAndCancelsWhatItLetThrough(t *testing.T) {
	t.Parallel()
	d := newDesk(t, "")
	d.answer(d.one(mail(ana, "one")), record.ApproveGrant)
	queued := d.one(mail(ana, "two"))
	if queued.State != record.Ready {
		t.Fatalf("under the grant the call is %s", queued.State)
	}
	for i := range d.brief.Tools {
		d.brief.Tools[i].Fingerprint = "second"
	}
	if d.send(queued) {
		t.Error("a call started on a tool that had changed")
	}
	if call := d.one(mail(ana, "three")); call.State != record.Waiting {
		t.Errorf("after the change the call is %s", call.State)
	}
}

func TestANarrowerGrantDoesNotReviveACallOfARevokedOne(t *testing.T) {
	t.Parallel()
	d := newDesk(t, "")
	d.answer(d.one(mail(ana, "one")), record.ApproveGrant)
	queued := d.one(mail(ana, "two"))
	d.update(func(tx *store.Tx) error { return d.RevokeGrant(tx, queued.Permit.Ref, owner) })
	d.answer(d.one(request("send", `{"to":%q,"subject":"No body"}`, ana)), record.ApproveGrant)
	if d.send(queued) {
		t.Error("a call with a body started under a grant that covers none")
	}
}

func TestDeclaringAToolIrreversibleEndsAGrantThatCouldOnlyRepeatIt(t *testing.T) {
	t.Parallel()
	d, decline := newDesk(t, ""), request("decline_event", `{"id":"e1"}`)
	d.answer(d.one(decline), record.ApproveGrant)
	d.file("tools:\n  mail.decline_event: {reversibility: irreversible}")
	if call := d.one(decline); call.State != record.Waiting {
		t.Errorf("the call is %s", call.State)
	}
}

func TestOnlyAnExplicitYesLetsACallStart(t *testing.T) {
	t.Parallel()
	d := newDesk(t, "")
	call := d.one(mail(ana, "one"))
	for _, choice := range []record.Choice{"", "yes", "APPROVE"} {
		err := d.store.Update(t.Context(), func(tx *store.Tx) error {
			_, err := d.Decide(tx, record.Answer{ID: call.Card, Actor: owner, Choice: choice})
			return err
		})
		if err == nil || d.send(call) {
			t.Errorf("%q was taken as an answer", choice)
		}
	}
}

// propose approves a call three times, and returns the proposal that follows.
func (d *desk) propose(call record.Request) *record.Proposal {
	d.t.Helper()
	for range 3 {
		d.answer(d.one(call), record.Approve)
	}
	open := d.proposals()
	if len(open) != 1 {
		d.t.Fatalf("%d proposals are open", len(open))
	}
	return open[0]
}

func (d *desk) accept(proposal *record.Proposal) {
	d.t.Helper()
	_, err := d.Accept(d.t.Context(), proposal.Ref(), false, owner)
	d.must(err)
}

func TestWhatARuleInRedisCoversIsNotProposedAgain(t *testing.T) {
	t.Parallel()
	d := newDesk(t, "")
	d.must(os.Chmod(d.path, 0o444))
	waiting := d.step(d.begin(), mail(ana, "a"), mail(ana, "b"), mail(ana, "c"))
	d.accept(d.propose(mail(ana, "one")))
	for _, call := range waiting {
		d.answer(call, record.Approve)
	}
	if open := d.proposals(); len(open) > 0 {
		t.Errorf("proposed again: %s", open[0].Narrow.Rules[0].YAML)
	}
}

func TestTheReadAndSendWarningCountsRulesThatAreOnlyInRedis(t *testing.T) {
	t.Parallel()
	d := newDesk(t, "tools:\n  mail.send: {reach: external}")
	d.must(os.Chmod(d.path, 0o444))
	reading := d.propose(request("read", `{"id":"m1"}`))
	if reading.Narrow.Leak != "" {
		t.Errorf("reading alone is warned of: %s", reading.Narrow.Leak)
	}
	d.accept(reading)
	if leak := d.propose(mail(ana, "one")).Narrow.Leak; !strings.Contains(leak, "read with mail.read and can reach outside with mail.send") {
		t.Errorf("the warning is %q", leak)
	}
}

func TestARuleDeletedByHandAndAcceptedAgainIsListedOnce(t *testing.T) {
	t.Parallel()
	d := newDesk(t, "")
	d.accept(d.propose(mail(ana, "one")))
	d.file("")
	again := d.propose(mail(ana, "one"))
	d.accept(again)
	d.one(mail(ana, "two"))
	rules := read(d, func(tx *store.Tx) []view.Rule { return d.Rules(tx, "bea") })
	if len(rules) != 1 || rules[0].ID != again.ID || rules[0].Uses != 1 {
		t.Errorf("the rules are %+v", rules)
	}
}

func TestARuleRevokedWhileItIsBeingWrittenDoesNotStayInTheFile(t *testing.T) {
	t.Parallel()
	d := newDesk(t, "")
	proposal := d.propose(mail(ana, "one"))
	d.update(func(tx *store.Tx) error {
		proposal = store.Proposal(proposal.ID).Get(tx)
		return d.lastGood("bea").accept(tx, proposal, false, owner)
	})
	d.must(d.RevokeRule(t.Context(), proposal.ID, owner))
	_, err := d.write(t.Context(), proposal)
	d.must(err)
	if call := d.one(mail(ana, "two")); call.State != record.Waiting {
		t.Errorf("the call is %s", call.State)
	}
}

// BenchmarkGrantLookup finds the grant that covers one call: a hash, a round trip to Redis and a comparison.
func BenchmarkGrantLookup(b *testing.B) {
	need.Program(b, "redis-server", "valkey-server")
	for _, live := range []int{10, 100_000} {
		b.Run(fmt.Sprintf("live=%d", live), func(b *testing.B) {
			d := newDesk(b, "")
			calls := d.grantMany(live)
			if count := read(d, store.Grants("bea").Count); count != live {
				b.Fatalf("%d grants are live", count)
			}
			for i := 0; b.Loop(); i++ {
				call := calls(i * 7919 % live)
				if read(d, func(tx *store.Tx) *record.Grant { return liveGrant(tx, call) }) == nil {
					b.Fatal("the grant was not found")
				}
			}
		})
	}
}

// grantMany makes n grants, each for another recipient, and returns a way to make a call that one of them covers.
func (d *desk) grantMany(n int) func(int) *record.Call {
	first := d.one(mail(ana, "one"))
	first.Decision = &record.Decision{By: owner.ID}
	nth := func(i int) *record.Call {
		call := *first
		call.Scope = &record.Scope{Pins: []record.Pin{{Name: "to", Value: fmt.Appendf(nil, `"%06d@partner.example"`, i)}}, Vary: first.Scope.Vary}
		return &call
	}
	const page = 250
	for from := 0; from < n; from += page {
		d.update(func(tx *store.Tx) error {
			var keys []store.Named
			for i := from; i < min(from+page, n); i++ {
				keys = append(keys, store.Grant(grantID(nth(i))))
			}
			tx.Load(keys...)
			for i := range keys {
				grant(tx, nth(from+i), 24*time.Hour)
			}
			return nil
		})
	}
	return nth
}
