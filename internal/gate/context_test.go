package gate

import (
	"fmt"
	"strings"
	"testing"

	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
)

func mailToSeen(source string) string {
	return "rules:\n  - {tool: mail.read, action: allow}\n  - {tool: mail.send, when: {to: {seen_in: '" + source + "'}}, action: allow}"
}

// reads makes a run's next step one call of mail.read, with this outcome.
func (d *desk) reads(run string, state record.State, result string) {
	d.t.Helper()
	call := d.step(run, request("read", `{"id":%q}`, record.NewID()))[0]
	tool, _ := d.brief.Tool(call.Tool)
	d.update(func(tx *store.Tx) error {
		_, err := d.Start(tx, call.ID, tool)
		return err
	})
	d.update(func(tx *store.Tx) error {
		d.Finish(tx, call.ID, record.Outcome{State: state, Text: result})
		return nil
	})
}

func TestSeenInIsJudgedAgainWhenACallStarts(t *testing.T) {
	t.Parallel()
	d := newDesk(t, mailToSeen("mail.read:from"))
	run := d.begin()
	d.reads(run, record.Done, `{"from":"a@a.example","reply_to":"b@b.example"}`)
	calls := d.step(run, mail("a@a.example", "one"), mail("a@a.example", "two"))
	if !d.send(calls[0]) {
		t.Error("a call whose value was seen did not start")
	}
	d.file(mailToSeen("mail.read:reply_to"))
	if d.send(calls[1]) {
		t.Error("a call started although the rule now names another field")
	}
}

func TestAnErrorIsNoSourceForSeenIn(t *testing.T) {
	t.Parallel()
	d := newDesk(t, mailToSeen("mail.read:from"))
	run := d.begin()
	d.reads(run, record.Failed, `{"from":"a@a.example"}`)
	if call := d.step(run, mail("a@a.example", "one"))[0]; call.State != record.Waiting {
		t.Errorf("the call is %s", call.State)
	}
}

// BenchmarkSeenIn judges a step of 20 mails after 5 MB of results from the tool that the rule names.
func BenchmarkSeenIn(b *testing.B) {
	for _, source := range []string{"mail.read:from", "mail.read"} {
		b.Run(source, func(b *testing.B) {
			d := newDesk(b, mailToSeen(source))
			run := d.begin()
			var mails []record.Request
			for i := range 50 {
				from := fmt.Sprintf("sender%d@a.example", i)
				d.reads(run, record.Done, fmt.Sprintf(`{"from":%q,"body":%q}`, from, strings.Repeat("some words ", 9000)))
				mails = append(mails, mail(from, "Thanks"))
			}
			for b.Loop() {
				d.must(d.store.View(b.Context(), func(tx *store.Tx) error { return d.Judge(tx, run, run, mails[30:]) }))
			}
		})
	}
}
