package gate

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/testkit/property"
	"github.com/assent-bot/assent/internal/view"
)

// claims matches what a message says of some calls: how many, and the words for their state.
var claims = regexp.MustCompile(`\b(it|all \d+ calls|\d+) (?:is |are |was |were |had been |had )?(ran|running|run|failed|queued|declined|expired|cancelled|sent \(outcome unknown\)|sent)`)

var stateByClaim = map[string]record.State{
	"ran": record.Done, "run": record.Done, "failed": record.Failed, "running": record.Started, "sent": record.Started, "queued": record.Ready,
	"declined": record.Declined, "expired": record.Expired, "cancelled": record.Cancelled, "sent (outcome unknown)": record.Unknown,
}

func claimed(message string) map[record.State]int {
	counts := map[record.State]int{}
	for _, match := range claims.FindAllStringSubmatch(message, -1) {
		count, _ := strconv.Atoi(strings.TrimSuffix(strings.TrimPrefix(match[1], "all "), " calls"))
		counts[stateByClaim[match[2]]] += max(count, 1)
	}
	return counts
}

// batch is one card, and the checks of what is said of it.
type batch struct {
	*desk
	rt        *rapid.T
	run, card string
	ids       []string
	overdue   bool
}

// stored returns the calls' records and counts their states. A call that waits past its deadline has expired.
func (b *batch) stored() ([]*record.Call, map[record.State]int) {
	calls, counts := read(b.desk, func(tx *store.Tx) []*record.Call { return store.GetAll(tx, store.Call, b.ids) }), map[record.State]int{}
	for _, call := range calls {
		if call.State == record.Waiting && b.overdue {
			call.State = record.Expired
		}
		counts[call.State]++
	}
	return calls, counts
}

func (b *batch) decide(answer record.Answer) (aside record.Aside, err error) {
	err = b.store.Update(b.t.Context(), func(tx *store.Tx) (err error) {
		aside, err = b.Decide(tx, answer)
		return err
	})
	if refusal, ok := errors.AsType[*record.Refusal](err); ok && refusal.Kind == record.TooLate {
		return record.Aside{Text: refusal.Text, By: refusal.By, After: refusal.After}, nil
	}
	return aside, err
}

// move takes one call a step further, if it can go on.
func (b *batch) move(call *record.Call) {
	tool, _ := b.brief.Tool(call.Tool)
	switch call.State {
	case record.Ready:
		b.update(func(tx *store.Tx) error { _, err := b.Start(tx, call.ID, tool); return err })
	case record.Started:
		state := rapid.SampledFrom([]record.State{record.Done, record.Done, record.Failed, record.Unknown}).Draw(b.rt, "outcome")
		b.update(func(tx *store.Tx) error {
			b.Finish(tx, call.ID, record.Outcome{State: state, Text: "said the tool"})
			return nil
		})
	}
}

func (b *batch) agrees(what, message string, namesSent bool) {
	calls, counts := b.stored()
	none := counts[record.Declined]+counts[record.Expired]+counts[record.Cancelled] == len(calls)
	if strings.Contains(message, "nothing ran") {
		if !none {
			b.rt.Fatalf("%s says %q of %v", what, message, counts)
		}
	} else if !maps.Equal(claimed(message), counts) {
		b.rt.Fatalf("%s says %q, which is %v, of %v", what, message, claimed(message), counts)
	}
	sent := counts[record.Started] + counts[record.Done] + counts[record.Failed] + counts[record.Unknown]
	_, named, _ := strings.Cut(message, "What was sent: ")
	for _, call := range calls {
		if want := call.State.Sent() && sent < len(calls); namesSent && strings.Contains(named, call.Effect.Title) != want {
			b.rt.Fatalf("%s says %q, and %q is %s", what, message, call.Effect.Title, call.State)
		}
	}
}

// answerLate gives an answer that comes too late, and checks what the person and the model are told.
func (b *batch) answerLate(number int) {
	answer := record.Answer{ID: b.card, Actor: record.Operator("late"), Choice: rapid.SampledFrom([]record.Choice{record.Approve, record.Decline}).Draw(b.rt, "late")}
	if answer.Choice == record.Decline && rapid.Bool().Draw(b.rt, "with a reason") {
		answer.Reason, answer.Stop = fmt.Sprint("reason ", b.run, number), rapid.Bool().Draw(b.rt, "stop")
	}
	aside, err := b.decide(answer)
	b.must(err)
	b.agrees("the reply", aside.String(), true)
	calls, _ := b.stored()
	for _, call := range calls {
		d := call.Decision
		if d != nil && (aside.By != "" && aside.By != d.By || d.Choice == record.Decline && strings.Contains(aside.Text, "approved") || d.Choice == record.Approve && strings.Contains(aside.Text, "declined")) ||
			d == nil && strings.HasPrefix(aside.Text, "This was already") {
			b.rt.Fatalf("the reply says %q, and a call's decision is %+v", aside, d)
		}
	}
	if answer.Reason != "" {
		news := read(b.desk, store.Agent("bea").OrNew).News
		if b.agrees("the model's news", news[len(news)-1].Text, true); !strings.Contains(news[len(news)-1].Text, answer.Reason) {
			b.rt.Fatalf("the model is told %q", news[len(news)-1].Text)
		}
	}
}

// reportsAgree checks the card and the closing message.
func (b *batch) reportsAgree() {
	calls, _ := b.stored()
	card := read(b.desk, func(tx *store.Tx) *view.Card { return view.LoadCard(tx, b.catalog, b.card) })
	closing := read(b.desk, func(tx *store.Tx) *view.Closing { return view.LoadClosing(tx, b.run) })
	groups, _ := closing.Sections()
	names := map[record.State]string{
		record.Done: "Ran", record.Failed: "Failed", record.Unknown: "Sent, outcome unknown", record.Declined: "Declined", record.Expired: "Expired", record.Cancelled: "Not run",
	}
	for i, call := range calls {
		end := card.Calls[i].Ending.String()
		if strings.Contains(end, "It ran") != (call.State == record.Done) || strings.Contains(end, "did not run") != (call.State.Final() && !call.State.Sent()) {
			b.rt.Fatalf("the card says %q of a call that is %s", end, call.State)
		}
		var in []string
		for _, group := range groups {
			if slices.ContainsFunc(group.Lines, func(line view.Line) bool { return line.Title == call.Effect.Title }) {
				in = append(in, group.Name)
			}
		}
		if strings.Join(in, " and ") != names[call.State] {
			b.rt.Fatalf("the closing message lists a call that is %s under %q", call.State, in)
		}
	}
}

func TestEveryMessageAboutABatchAgreesWithItsCalls(t *testing.T) {
	t.Parallel()
	d := newDesk(t, "propose_after: 0\ntools:\n  mail.send: {title: 'write to {args.to}'}")
	property.Check(t, func(rt *rapid.T) {
		b := &batch{desk: d, rt: rt, run: d.begin()}
		d.update(func(tx *store.Tx) error {
			store.Run(b.run).Put(tx, &record.Run{ID: b.run, Agent: "bea", State: record.RunLive})
			store.Agent("bea").Delete(tx)
			return nil
		})
		var requests []record.Request
		for i := range rapid.SampledFrom([]int{1, 6, 8}).Draw(rt, "calls") {
			requests = append(requests, mail(fmt.Sprintf("%c@a.example", 'a'+i), "Hello"))
		}
		for _, call := range d.step(b.run, requests...) {
			b.ids, b.card = append(b.ids, call.ID), call.Card
		}
		person := rapid.Map(rapid.SampledFrom([]string{"first", "first", "second"}), record.Operator)
		choice := rapid.SampledFrom([]record.Choice{record.Approve, record.Approve, record.Decline})
		for _, id := range rapid.SliceOfN(rapid.SampledFrom(b.ids), 0, 4).Draw(rt, "answered one by one") {
			_, err := b.decide(record.Answer{ID: id, Actor: person.Draw(rt, "by"), Choice: choice.Draw(rt, "choice")})
			d.must(err)
		}
		switch rapid.SampledFrom([]string{"tap", "tap", "silence", "stop"}).Draw(rt, "the rest") {
		case "tap":
			ticked := rapid.SliceOfN(rapid.SampledFrom(b.ids), 1, 12).Draw(rt, "ticked")
			_, err := b.decide(record.Answer{ID: b.card, Actor: person.Draw(rt, "by"), Choice: choice.Draw(rt, "choice"), Ticked: ticked})
			d.must(err)
		case "silence":
			b.overdue = true
			d.ahead.Add(int64(31 * time.Minute))
		case "stop":
			d.update(func(tx *store.Tx) error { return d.Stop(tx, b.run, owner) })
		}
		for round := range 3 {
			calls, _ := b.stored()
			for _, call := range calls {
				if rapid.IntRange(0, 3).Draw(rt, "stays") < 3 {
					b.move(call)
				}
			}
			b.answerLate(round)
		}
		d.update(func(tx *store.Tx) error { d.expire(tx, b.card); return nil })
		b.reportsAgree()
	})
}

func TestALateDeclineNamesTheCallThatRanBeforeTheRestExpired(t *testing.T) {
	t.Parallel()
	d := newDesk(t, "tools:\n  mail.send: {title: 'write to {args.to}'}")
	var requests []record.Request
	for i := range 6 {
		requests = append(requests, mail(fmt.Sprint(i, "@a.example"), "Hello"))
	}
	first := d.step(d.begin(), requests...)[0]
	d.answer(first, record.Approve)
	d.send(first)
	d.ahead.Add(int64(time.Hour))
	aside, err := (&batch{desk: d}).decide(record.Answer{ID: first.Card, Actor: owner, Choice: record.Decline})
	const want = "Part of this was already approved by cli:owner; of its 6 calls, 1 ran and 5 expired. What was sent: write to 0@a.example"
	if err != nil || aside.String() != want {
		t.Errorf("got %q, %v", aside, err)
	}
}
