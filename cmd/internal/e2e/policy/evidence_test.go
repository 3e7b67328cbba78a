package policy

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/assent-bot/assent/cmd/internal/e2e/rig"
	"github.com/assent-bot/assent/internal/record"
	slacksim "github.com/assent-bot/assent/internal/sim/slack"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/view"
)

const (
	readsFreely = "tools:\n  office.read: {reversibility: read, reach: private}\n"
	orderBook   = `[{"order":4711,"customer":"Initech","status":"already refunded"},{"order":4712,"customer":"Globex","status":"shipped"}]`
)

var readOrders = rig.Step{rig.Call("read", `{"path":"orders.json"}`)}

func refundStep(order int) rig.Step {
	return rig.Step{rig.Call("refund", fmt.Sprintf(`{"order":%d}`, order))}
}

func (o office) detailsOf(card slacksim.Message) string {
	o.T.Helper()
	page, err := o.Slack.As(rig.Owner).Open(o.Ctx, card, "more", slacksim.Choose("Details"))
	o.Must(err)
	return page.Shown()
}

func TestEvidenceIsWhereTheFileSays(t *testing.T) {
	t.Parallel()
	for name, want := range map[string]struct {
		keys                      string
		source, onCard, inDetails bool
	}{
		"in a channel":                {"", true, false, true},
		"in a direct message":         {"# no channel", true, true, true},
		"on the card in a channel":    {"evidence: card", true, true, true},
		"in Details, in a direct one": {"evidence: details\n# no channel", true, false, true},
		"nowhere":                     {"evidence: off\n# no channel", false, false, false},
	} {
		t.Run(name, func(t *testing.T) {
			o := serve(t, readsFreely+want.keys)
			o.put("orders.json", orderBook)
			card := o.card(o.Start(readOrders, refundStep(4711)))
			shown, details := card.Shown(), o.detailsOf(card)
			if strings.Contains(shown, "order: 4711  ← from office.read, step 1") != want.source || strings.Contains(shown, "already refunded") != want.onCard ||
				strings.Contains(details, "already refunded") != want.inDetails || strings.Contains(shown+details, "Globex") {
				t.Errorf("the card shows:\n%s\nand Details:\n%s", shown, details)
			}
		})
	}
}

func TestAValueIsTracedToThePromptAnOwnerOrNowhere(t *testing.T) {
	o := serve(t, "prompt: Write to "+ana+".")
	o.Start(rig.Step{rig.Mail(ana, "hello")}, rig.Step{rig.Call("search", `{"query":"`+lee+`"}`)}, rig.Step{rig.Mail(raj, "hello"), rig.Mail(lee, "hello")})
	first := o.Card(ana)
	o.says(first.Shown(), ana, "← from the prompt")
	o.Decline(first, "Ask "+raj+" instead.")
	o.says(o.Card(raj).Shown(), raj, "← from an owner")
	o.says(o.Card(lee).Shown(), lee+"  ← NOT SEEN in this run")
}

func TestARecordIsMasked(t *testing.T) {
	o := serve(t, readsFreely+"  office.send: {secret: [api_key]}\nevidence: card\nrules:\n  - {tool: office.send, action: allow}")
	o.put("orders.json", `{"order":4711,"note":"<!channel> open-sesame"}`)
	run := o.Start(rig.Step{with(rig.Mail(ana, "hello"), `"api_key":"open-sesame"`)}, readOrders, refundStep(4711))
	card := o.card(run)
	o.says(card.Shown(), "note: <!channel> [secret]")
	if all := card.Shown() + o.detailsOf(card) + o.cli("asks", "--json"); strings.Contains(all, "sesame") || slices.Contains(card.Live(), "<!channel>") {
		t.Errorf("a secret or a mention got out:\n%s", all)
	}
}

func TestAnEditIsTracedAgain(t *testing.T) {
	o := serve(t, readsFreely)
	o.put("orders.json", orderBook)
	run := o.Start(readOrders, refundStep(4711))
	card, owner := o.card(run), o.Slack.As(rig.Owner)
	form, err := owner.Open(o.Ctx, card, "more", slacksim.Choose("Edit"))
	o.Must(err)
	_, err = owner.Submit(o.Ctx, form, slacksim.Form{Text: map[string]string{"order": "4712"}})
	o.Must(err)
	o.Ended(run)
	details := rig.Read(o.Rig, func(tx *store.Tx) string { return view.LoadCard(tx, o.App.Catalog, card.Value("approve")).Details() })
	o.says(details, "order: 4712  ← from an owner", "What it read about 4712", "Globex")
}

func TestAnUntickOutlivesARedraw(t *testing.T) {
	o := serve(t, "")
	var refunds rig.Step
	for order := range 12 {
		refunds = append(refunds, refundStep(100+order)...)
	}
	run := o.Start(refunds)
	card := o.card(run)
	o.Tap(card, "tick", slacksim.Untick(record.CallID(run, 1, 2)))
	o.Until("the untick", func() bool { return len(rig.Read(o.Rig, store.Card(card.Value("approve")).OrNew).Unticked) > 0 })

	o.cli("decline", record.CallID(run, 1, 1))
	redrawn := o.Await("the redraw", func(m slacksim.Message) bool { return m.TS == card.TS && len(m.Values("tick")) == 11 })
	o.answer(redrawn, "approve")
	o.Ended(run)
	if ran := o.Ran("refund", "order"); len(ran) != 10 || slices.Contains(ran, "101") {
		t.Errorf("these were refunded: %q", ran)
	}
}

func TestACardSaysWhoStoppedItsRun(t *testing.T) {
	o := serve(t, "")
	o.Start(rig.Step{rig.Mail(ana, "hello"), rig.Mail(raj, "hello")})
	other := o.Card(raj)
	o.Decline(o.Card(ana), "enough", "Stop")
	o.Becomes(other, "the run was stopped by ")
}

func TestAnAmountInCentsReadsAsMoney(t *testing.T) {
	o := serve(t, readsFreely+`  office.refund: {title: "refund {args.amount|cents} on order {args.order}"}`+"\nevidence: card")
	o.put("orders.json", orderBook)
	card := o.card(o.Start(readOrders, rig.Step{rig.Call("refund", `{"amount":123450,"order":4711}`)}))
	o.says(card.Shown(), "refund 1,234.50 on order 4711", "amount: 123450", "What it read about 4711")
	if out, _, _ := o.CLI("validate"); strings.Contains(out, "cents") {
		t.Errorf("a sound title is warned of: %s", out)
	}
	o.Agent("tools:\n  office.refund: {title: 'refund {args.amount|euros}'}")
	out, errs, _ := o.CLI("validate")
	o.says(out+errs, "{args.amount|euros}", "The only filter is cents")
}
