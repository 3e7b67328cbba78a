package slack_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/assent-bot/assent/cmd/internal/e2e/rig"
	slacksim "github.com/assent-bot/assent/internal/sim/slack"
)

func TestAnEditRunsAsTypedAndTheModelIsTold(t *testing.T) {
	o := open(t, rig.Options{}, "")
	run, card := o.ask("a.txt")
	const typed = "R&D <final>\n“quoted”"
	if mistakes := o.submit(o.choose(card, "Edit"), map[string]string{"path": "b.txt", "content": typed}); len(mistakes) > 0 {
		t.Fatal(mistakes)
	}
	has(t, o.Finish(run)[0], "edited", "b.txt")
	o.wrote("b.txt")
	if got := o.file("b.txt"); got != typed {
		t.Errorf("the file holds %q", got)
	}
	answered := o.Becomes(card, "It ran.").Shown()
	has(t, answered, "Edited and approved by <@"+rig.Owner+">", "b.txt")
	lacks(t, answered, "a.txt")
}

func TestAnEditIsJudgedAfreshAndItsMistakesShowBesideTheField(t *testing.T) {
	o := open(t, rig.Options{}, "rules:\n  - {tool: office.refund, when: {amount: {min: 500}}, action: block, reason: too much}")
	run := o.Start(rig.Step{rig.Call("refund", `{"order":9007199254740993,"amount":20}`)})
	form := o.choose(o.Card("9007199254740993"), "Edit")
	for typed, want := range map[string]string{"1,200": "plain number", "ten": "plain number", "900": "too much"} {
		if mistakes := o.submit(form, map[string]string{"amount": typed}); len(mistakes) != 1 || !strings.Contains(mistakes["amount"], want) {
			t.Errorf("%q gave %q, want %q beside amount", typed, mistakes, want)
		}
	}
	if o.undecided(run); len(o.Calls("refund")) > 0 {
		t.Fatal("a refused edit reached the tool")
	}
	o.submit(form, map[string]string{"amount": " 12.50 "})
	o.Ended(run)
	if calls := o.Calls("refund"); len(calls) != 1 || string(calls[0].Args) != `{"order":9007199254740993,"amount":12.50}` {
		t.Errorf("the tool got orders %q and amounts %q", o.Ran("refund", "order"), o.Ran("refund", "amount"))
	}
}

func TestSecretsAndListsAreNeverInAnInput(t *testing.T) {
	o := open(t, rig.Options{}, "tools:\n  office.send: {secret: [api_key]}")
	const key = "key-that-must-stay-hidden"
	body := "the token is " + slacksim.BotToken
	run := o.Start(rig.Step{rig.Call("send", fmt.Sprintf(`{"to":["ana@partner.example"],"subject":"Hi","body":%q,"api_key":%q}`, body, key))})
	card := o.Card("ana@partner.example")
	form := o.choose(card, "Edit")
	if len(form.Inputs) != 1 || form.Inputs[0].Label != "subject" {
		t.Errorf("the inputs are %+v, want only subject", form.Inputs)
	}
	lacks(t, string(card.Blocks)+string(form.Blocks)+string(o.choose(card, "Details").Blocks), key, slacksim.BotToken)
	o.submit(form, map[string]string{"subject": "Hello"})
	o.Ended(run)
	if got := slices.Concat(o.Ran("send", "subject"), o.Ran("send", "body"), o.Ran("send", "api_key")); !slices.Equal(got, []string{"Hello", body, key}) {
		t.Errorf("the tool got %q", got)
	}
	lacks(t, string(o.Becomes(card, "It ran.").Blocks), key, slacksim.BotToken)
}

func TestAnEditThatComesTooLateOrFromAFormerOwnerRunsNothing(t *testing.T) {
	o := open(t, rig.Options{}, "")
	run, card := o.ask("a.txt")
	form := o.choose(card, "Edit")
	o.Agent("owners: [" + rig.Second + "]")
	o.submit(form, map[string]string{"path": "b.txt"})
	o.modal("Only the owners of bea")
	o.undecided(run)

	o.Agent("")
	form = o.choose(card, "Edit")
	o.Must(o.Slack.As(rig.Second).Decline(o.Ctx, card, "no"))
	o.submit(form, map[string]string{"path": "b.txt"})
	o.modal("already declined by <@" + rig.Second + ">")
	o.Ended(run)
	o.wrote()
}

func TestALongValueIsReadPageByPageAndOnlyByOwners(t *testing.T) {
	o := open(t, rig.Options{}, "")
	o.Start(rig.Step{rig.Mail("ana@partner.example", strings.Repeat("line of text\n", 3000)+"THE END")})
	card := o.Card("in Details")
	lacks(t, card.Shown(), "THE END")
	o.Must(o.Slack.As(rig.Owner).TapView(o.Ctx, o.choose(card, "Details"), "next_page"))
	o.Must(o.Slack.As(rig.Owner).TapView(o.Ctx, o.modal("THE END"), "previous_page"))
	o.modal("Page 1 of 2")

	o.Must(o.Slack.As(rig.Stranger).Tap(o.Ctx, card, "more", slacksim.Choose("Details")))
	o.told(rig.Stranger, "Only the owners")
	if _, opened := o.Slack.Modal(rig.Stranger); opened {
		t.Error("a stranger was shown the details")
	}
}

func TestApprovingABatchWithNothingTickedDecidesNothing(t *testing.T) {
	o := open(t, rig.Options{}, "")
	run := o.Start(writes(12))
	card := o.Card("file-11.txt")
	o.Tap(card, "approve", slacksim.Untick(card.Values("tick")...))
	o.told(rig.Owner, "No call is ticked")
	o.undecided(run)
	o.Tap(card, "approve", slacksim.Untick(card.Values("tick")[1:11]...))
	o.Ended(run)
	o.wrote("file-00.txt", "file-11.txt")
}

func TestAnEditKeepsWhatWasTypedWhileTheFileIsBroken(t *testing.T) {
	o := open(t, rig.Options{}, "")
	run, card := o.ask("a.txt")
	form := o.choose(card, "Edit")
	o.Write("bea", "owners: [")
	if mistakes := o.submit(form, map[string]string{"path": "b.txt"}); !strings.Contains(mistakes["path"], "cannot be read") {
		t.Fatalf("the form says %q", mistakes)
	}
	o.undecided(run)
	o.Agent("")
	o.submit(form, map[string]string{"path": "b.txt"})
	o.Ended(run)
	o.wrote("b.txt")
}

func TestAnEditOfWhatIsLookedUpGetsANewCardAndThenItsNameInTheClosingMessage(t *testing.T) {
	o := open(t, rig.Options{}, `tools:
  office.read: {reversibility: read, reach: private}
  office.refund: {title: 'refund {preview.customer}', preview: {tool: office.read, args: {path: '{args.order}'}}}`)
	for order, customer := range map[string]string{"A-1": "Initech", "A-2": "Globex"} {
		o.Must(os.WriteFile(filepath.Join(o.Files, order), fmt.Appendf(nil, `{"customer":%q}`, customer), 0o644))
	}
	run := o.Start(slices.Repeat(rig.Step{rig.Call("read", `{"path":"A-1"}`)}, 15), rig.Step{rig.Call("refund", `{"order":"A-1","amount":20}`)})
	old := o.Card("refund Initech")
	o.submit(o.choose(old, "Edit"), map[string]string{"order": "A-2"})
	fresh := o.Card("refund Globex")
	o.Tap(old, "approve")
	o.told(rig.Owner, "asked again on a new card")
	if len(o.Calls("refund")) > 0 {
		t.Fatal("the edit ran before its preview was seen")
	}
	o.Tap(fresh, "approve")
	o.Ended(run)
	if orders := o.Ran("refund", "order"); !slices.Equal(orders, []string{"A-2"}) {
		t.Errorf("refunded %q", orders)
	}
	closing := o.Showing("has finished")
	inOrder(t, closing.Shown(), "has finished\nRan (1)\nrefund Globex\n", "It also read, in 15 calls.")
	has(t, closing.Text, "refund Globex")
	if out, errs, code := o.CLI("verify", run); code != 0 {
		t.Errorf("verify exits %d: %s%s", code, out, errs)
	}
}

func TestAnEditSendsNoStraySpaceAndNoEmptiedArgument(t *testing.T) {
	o := open(t, rig.Options{}, "")
	run := o.Start(rig.Step{rig.Call("send", `{"to":"ana@partner.example","subject":"Hi","body":"Hello","bcc":"eve@partner.example"}`)})
	o.submit(o.choose(o.Card("ana@partner.example"), "Edit"), map[string]string{"to": "kim@partner.example ", "subject": "Hi there\n", "bcc": ""})
	o.Ended(run)
	if calls := o.Calls("send"); len(calls) != 1 || string(calls[0].Args) != `{"to":"kim@partner.example","subject":"Hi there","body":"Hello"}` {
		t.Errorf("the tool got %+v", calls)
	}
}
