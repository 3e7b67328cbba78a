package gate

import (
	"strings"
	"testing"

	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
)

func TestACardSaysThatTheSameCallHasFailedUntilItSucceeds(t *testing.T) {
	t.Parallel()
	d := newDesk(t, "")
	run, again := d.begin(), mail("ana@a.example", "Hello")
	says := func(call *record.Call, want bool) {
		t.Helper()
		if strings.Contains(strings.Join(call.Remarks, " "), `already FAILED: "mailbox full"`) != want {
			t.Errorf("call %s has the remarks %q", call.ID, call.Remarks)
		}
	}
	first := d.step(run, again)[0]
	d.answer(first, record.Approve)
	d.update(func(tx *store.Tx) error {
		tool, _ := d.brief.Tool(first.Tool)
		_, err := d.Start(tx, first.ID, tool)
		d.Finish(tx, first.ID, record.Outcome{State: record.Failed, Text: "mailbox\nfull"})
		return err
	})
	calls := d.step(run, again, mail("raj@a.example", "Hello"))
	says(calls[0], true)
	says(calls[1], false)
	d.answer(calls[0], record.Approve)
	d.send(calls[0])
	says(d.step(run, again)[0], false)
}
