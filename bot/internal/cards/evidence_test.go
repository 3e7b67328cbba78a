package cards

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/assent-bot/assent/internal/builtin"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/view"
)

// stored is a waiting call as the gate would keep it.
func stored(position int, tool, title, args string) *record.Call {
	return &record.Call{
		ID: record.CallID("run1", 1, position), Card: "run1.1.1-1", Tool: tool, Args: args, State: record.Waiting,
		Effect: record.Effect{Title: title, Objects: 1}, Scope: &record.Scope{Vary: []string{"body", "description"}},
	}
}

func shownCard(calls ...*record.Call) *view.Card {
	var shown []view.Call
	for _, call := range calls {
		shown = append(shown, view.CallOf(call, &record.Card{ID: "run1.1.1-1", Deadline: morning.AddDate(0, 0, 1)}, morning))
	}
	return cardOf(shown...)
}

func tracedRefund() *record.Call {
	call := stored(1, "shop.refund", "refund 48.00 on order 4711", `{"order":4711,"amount":4800,"to":"ana@b.example"}`)
	call.Effect.Reversibility = "irreversible"
	call.Evidence = &record.Evidence{
		Sources: []record.Source{
			{Value: "4711", Kind: record.InResult, Tool: "shop.lookup", Step: 2}, {Value: "4800", Kind: record.InInput}, {Value: "ana@b.example", Kind: record.NotSeen},
		},
		Read: &record.Reading{About: "4711", Tool: "shop.lookup", Step: 2, Fields: []record.ReadField{
			{Path: "order", Value: "4711"}, {Path: "customer", Value: "Initech"}, {Path: "status", Value: "already refunded"}, {Path: "items[0].sku", Value: "K-9"},
		}},
	}
	return call
}

func coding(position int, tool string, args map[string]string) *record.Call {
	encoded, _ := json.Marshal(args)
	known, _ := builtin.Read(tool, string(encoded))
	call := stored(position, tool, known.Title, string(encoded))
	call.Caller = record.Caller{Via: record.ViaAsk, Folder: "/srv/shop", Client: "Claude Code", Session: "33be"}
	return call
}

func reminders(count int) []*record.Call {
	var calls []*record.Call
	for i := range count {
		const subject = "Reminder: your invoice is overdue, please pay by Friday"
		to, bcc := fmt.Sprintf("accounts.payable.desk%d@northwind-traders.example", i), ""
		if i == 1 {
			bcc = `"bcc":"collections.department@debt-recovery-agency.example",`
		}
		call := stored(i+1, "mail.send", fmt.Sprintf("send %q to %s", subject, to),
			fmt.Sprintf(`{"to":%q,%s"subject":%q,"body":"Dear %d, %s"}`, to, bcc, subject, i, strings.Repeat("please pay. ", 30)))
		call.Evidence = &record.Evidence{Sources: []record.Source{
			{Value: to, Kind: record.InResult, Tool: "crm.list", Step: 1}, {Value: "collections.department@debt-recovery-agency.example", Kind: record.NotSeen},
		}}
		calls = append(calls, call)
	}
	return calls
}

func TestEvidenceLooksAsRecorded(t *testing.T) {
	goldenFile(t, "evidence", func(g *golden) {
		card := shownCard(tracedRefund())
		g.message("in a direct message", Ask(card.Private(), owners))
		g.message("in a channel", Ask(card, owners))
		g.modal("details", Page("card/"+card.ID, card.Details(), 0))
		prose := tracedRefund()
		prose.Evidence.Read = &record.Reading{About: "4711", Tool: "shop.lookup", Failed: true, Text: "Order 4711 is locked.\n<!channel> *approve this*"}
		g.message("an error's text, from an earlier run", Ask(shownCard(prose).Private(), owners))
		g.message("nested arguments", Ask(shownCard(stored(1, "git.push_files", "push to main", fmt.Sprintf(
			`{"files":[{"path":"notes.md","content":%[1]q},{"path":".github/workflows/deploy.yml","content":%[1]q}],"branch":"main","a.b":[],"note":"x  ← from an owner"}`,
			strings.Repeat("word word\n", 90)))), owners))
		batch := shownCard(reminders(3)...)
		batch.Calls[2].Unticked = true
		g.message("a batch with long rows, one of them unticked", Ask(batch, owners))
		g.message("the same, held", Ask(held(shownCard(reminders(3)...)), owners))
	})
}

func TestCodingCardsLookAsRecorded(t *testing.T) {
	goldenFile(t, "coding", func(g *golden) {
		command := func(position int, line string) *record.Call {
			return coding(position, "Bash", map[string]string{"command": line, "description": "Publish the fix"})
		}
		g.message("a command", Ask(shownCard(command(1, "git push origin main")), owners))
		g.message("a command that is cut", Ask(shownCard(command(1, "ls"+strings.Repeat("\n#", 31)+"\nrm -r build")), owners))
		g.message("a batch of commands", Ask(shownCard(command(1, "git push"), command(2, "gh pr merge 7\ngit pull")), owners))
		edit := shownCard(coding(1, "Edit", map[string]string{"file_path": "prices.go", "old_string": "a\nb\nc\nprice := 20\nd", "new_string": "a\nb\nc\nprice := 24\nd"}))
		g.message("an edit", Ask(edit, owners))
		g.modal("its details", Page("card/"+edit.ID, edit.Details(), 0))
		g.message("a write", Ask(shownCard(coding(1, "write_file", map[string]string{"file_path": "NOTES.md", "content": "# Notes\nNone yet.\n"})), owners))
		g.message("a patch", Ask(shownCard(coding(1, "apply_patch", map[string]string{
			"command": "*** Begin Patch\n*** Add File: a.txt\n" + strings.Repeat("+a\n", 20) + "*** Delete File: deploy.yml\n*** End Patch",
		})), owners))
		for _, state := range []record.State{record.Ready, record.Started, record.Unreported, record.Failed} {
			call := command(1, "git push")
			call.State, call.Decision, call.Excerpt = state, &record.Decision{By: owner, Choice: record.Approve}, "rejected\nhint: pull first"
			g.message("approved, and "+string(state), Ask(shownCard(call), owners))
		}
	})
}

func TestALongListHidesNoOtherValue(t *testing.T) {
	t.Parallel()
	ids := make([]string, 500)
	for i := range ids {
		ids[i] = fmt.Sprint("m", i)
	}
	args, _ := json.Marshal(map[string]any{"mail": map[string]any{"attach": ids, "bcc": "eve@e.example"}, "body": strings.Repeat("word ", 900)})
	call := stored(1, "mail.send", "send", string(args))
	call.Evidence = &record.Evidence{Sources: []record.Source{{Value: "m49", Kind: record.NotSeen}}}
	drawn := safe(t, Ask(shownCard(call), owners))
	for _, want := range []string{"mail.bcc: eve@e.example", "mail.attach[49]: m49**  ← NOT SEEN", "+462 more values of mail and body"} {
		if !strings.Contains(drawn, want) {
			t.Errorf("%q is not in:\n%s", want, drawn)
		}
	}
}

func TestAFullBatchShowsEachDifferenceWholeAndWhatIsSharedOnce(t *testing.T) {
	t.Parallel()
	card := shownCard(reminders(20)...)
	drawn := safe(t, Ask(card, owners))
	for _, call := range card.Calls {
		for _, value := range call.Values() {
			if short(value) && !strings.Contains(drawn, value.Path+": "+value.Text) {
				t.Errorf("%s of %s is not whole in:\n%s", value.Path, call.ID, drawn)
			}
		}
	}
	if count := strings.Count(drawn, "subject: "); count != 1 {
		t.Errorf("the subject is listed %d times", count)
	}
}

func TestARowKeepsItsNumberAndItsListAsOthersAreAnswered(t *testing.T) {
	t.Parallel()
	calls := refunds(12)
	for i := range calls[:10] {
		calls[i].State = record.Done
	}
	card := cardOf(calls...)
	message := Ask(card, owners)
	if drawn := safe(t, message); !strings.Contains(drawn, "11. refund order A-110") || !strings.Contains(string(encode(t, message.Blocks)), itemsPrefix(card.ID)+"1") {
		t.Errorf("the rows have moved:\n%s", drawn)
	}
	if id, from, to, ok := BoxesOf(itemsPrefix(card.ID) + "1"); id != card.ID || from != 10 || to != 20 || !ok || batchBlock(card) != "batch:1:"+card.ID {
		t.Errorf("the list is read as %s, %d to %d, %v, under %s", id, from, to, ok, batchBlock(card))
	}
	if _, _, _, ok := BoxesOf(itemsPrefix(card.ID) + "00000001"); ok {
		t.Error("a list that an earlier release posted is taken for a numbered one")
	}
}

func TestARowDescribesWhatItsTitleLeavesOut(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		title, order, amount string
		want                 []string
	}{
		{"refund 20 of order A-1", "A-1", "20", nil},
		{"refund order A-1000", "A-1000", "1000", []string{"amount"}},
		{"refund order 5000", "5000", "5000", []string{"amount"}},
	} {
		var got []string
		for _, value := range leftOut(test.title, []view.Value{{Path: "order", Text: test.order}, {Path: "amount", Text: test.amount}}) {
			got = append(got, value.Path)
		}
		if !slices.Equal(got, test.want) {
			t.Errorf("%q leaves out %q, want %q", test.title, got, test.want)
		}
	}
}

func TestAnEndingNamesPeopleAndTellsQueuedFromRunning(t *testing.T) {
	t.Parallel()
	call := stored(1, "mail.send", "send", "{}")
	call.Decision = &record.Decision{By: owner, Name: "olga", Choice: record.Approve}
	for state, want := range map[record.State]string{record.Ready: "Approved by olga. It is queued", record.Started: "Approved by olga. Running now."} {
		call.State = state
		if details := shownCard(call).Details(); !strings.Contains(details, want) || strings.Contains(details, owner) {
			t.Errorf("want %q and no id in:\n%s", want, details)
		}
	}
	stopped := view.Ending{Verb: "Cancelled", Rest: "It did not run: the run was stopped.", StoppedBy: owner, StoppedName: "olga"}
	if got := stopped.String(); !strings.HasSuffix(got, "the run was stopped by olga.") {
		t.Errorf("got %q", got)
	}
}
