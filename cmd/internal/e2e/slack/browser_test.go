package slack_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/assent-bot/assent/cmd/internal/e2e/rig"
	modelsim "github.com/assent-bot/assent/internal/sim/model"
	slacksim "github.com/assent-bot/assent/internal/sim/slack"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/testkit/browsertest"
	"github.com/assent-bot/assent/internal/view"
)

var describedTools = farSchedule + `
max_live_runs: 9
tools:
  office.send: {title: 'send "{args.subject}" to {args.to}', reversibility: irreversible, reach: external}
  office.write: {title: 'rewrite {args.path}', reversibility: costly, reach: private, preview: {tool: office.read, args: {path: change.diff}}}
  office.refund: {title: 'refund {args.amount} of order {args.order}', reversibility: irreversible, reach: external}
  office.label: {title: 'label mail as {args.name}', objects: ids, reversibility: free, reach: team}
  office.read: {reversibility: read, reach: private}
  office.move:
    title: 'move {args.source} to {args.destination}'
    reversibility: free
    reach: team
    undo: {tool: office.move, args: {source: "{args.destination}", destination: "{args.source}"}}
rules:
  - {tool: office.label, action: notify, hold: 2h}
`

const reviewedMail = `{"to":"ana@partner.example","subject":"Re: March invoice","body":"Hi Ana,\nthe corrected invoice is attached. The total is now 1,840.\nBest, Bea",
"_review":{"evidence":"Ana asked for a corrected invoice on Monday.","rejected_options":["wait for accounts to answer"],
"missing_evidence":"whether the new total was agreed","stop_conditions":[{"signal":"calls","over":2}],"reversibility":"It cannot be unsent."}}`

// phone is the local Slack's page, 390 pixels wide.
type phone struct {
	t   testing.TB
	ctx context.Context
}

func (o office) phone(user string) phone {
	return phone{o.T, browsertest.Open(o.T, o.Slack.URL()+"?user="+user)}
}

func (p phone) until(condition string, args ...any) {
	p.t.Helper()
	condition = fmt.Sprintf(condition, args...)
	if _, err := chromedp.Run(p.ctx, chromedp.Poll[bool]("Boolean("+condition+")")); err != nil {
		text, _ := chromedp.Run(p.ctx, chromedp.Evaluate[string]("document.body.innerText"))
		p.t.Fatalf("waiting for %s: %v\n%s", condition, err, text)
	}
}

func (p phone) shows(text string) {
	p.t.Helper()
	p.until("document.body.innerText.includes(%q)", text)
}

// tap uses the button with a label, within a selector, once it is there.
func (p phone) tap(within, label string) {
	p.t.Helper()
	p.until(`(b => b && (b.click(), true))([...document.querySelectorAll(%q)].find(b => b.checkVisibility() && b.innerText.trim() === %q))`, within+" button", label)
}

func (p phone) fill(label, text string) {
	p.t.Helper()
	p.until(`(f => f && (f.value = %q, f.dispatchEvent(new Event("input"))))([...document.querySelectorAll("#modal label")].find(l => l.innerText.trim() === %q)?.control)`, text, label)
}

// fits checks that nothing needs scrolling sideways, and saves a screenshot if ASSENT_SCREENSHOTS names a folder.
func (p phone) fits(name string) {
	p.t.Helper()
	wide, err := chromedp.Run(p.ctx, chromedp.Evaluate[string](`[...document.querySelectorAll("html, dialog[open], dialog[open] .body, .block, pre")]
		.filter(e => e.scrollWidth > e.clientWidth + 1).map(e => e.innerText).join("\n")`))
	if err != nil || wide != "" {
		p.t.Errorf("%s is wider than a phone (%v): %s", name, err, wide)
	}
	if dir := os.Getenv("ASSENT_SCREENSHOTS"); dir != "" {
		browsertest.Screenshot(p.t, p.ctx, filepath.Join(dir, name+".png"))
	}
}

func article(message slacksim.Message) string { return "#p" + strings.ReplaceAll(message.TS, ".", "") }

// look scrolls to a message once the page has it as it is now.
func (p phone) look(message slacksim.Message, showing, name string) {
	p.t.Helper()
	p.until(`(a => a?.innerText.includes(%q) && (a.scrollIntoView({block: "center"}), true))(document.querySelector(%q))`, showing, article(message))
	p.fits(name)
}

func TestHomeWorksOnAPhone(t *testing.T) {
	o := open(t, rig.Options{}, describedTools)
	o.Asks(rig.Mail("raj@partner.example", "Paid, thanks."), "approve_grant")
	run := o.Start(rig.Step{rig.Call("send", reviewedMail)})
	o.Card("March invoice")

	p := o.phone(rig.Owner)
	p.tap("header", "Home")
	p.shows("Waiting for you")
	p.fits("home")
	p.tap("#home", "Approve")
	p.tap("dialog.confirm", "Approve")
	o.Ended(run)
	has(t, strings.Join(o.Ran("send", "to"), " "), "ana@partner.example")
	p.shows("Nothing is waiting.")
	p.fits("home-answered")
	p.tap("#home", "Pause")
	p.shows("Paused by")
	p.tap("#home", "Revoke")
	p.tap("dialog.confirm", "Revoke")
	p.shows("The grant is revoked.")
}

func TestEditWorksOnAPhone(t *testing.T) {
	o := open(t, rig.Options{}, describedTools)
	run := o.Start(rig.Step{rig.Call("refund", `{"order":"A-1042","amount":1840}`)})
	card := o.Card("A-1042")

	p := o.phone(rig.Owner)
	p.tap(article(card), "⋯")
	p.tap("dialog.menu", "Edit")
	p.fill("amount (optional)", "1,200 EUR")
	p.tap("#modal", "Approve edited")
	p.until(`document.querySelector("#modal [aria-invalid]")?.value === "1,200 EUR"`)
	p.shows("Write a plain number")
	p.fits("edit")
	p.fill("amount (optional)", "1200")
	p.tap("#modal", "Approve edited")
	o.Ended(run)
	if amounts := o.Ran("refund", "amount"); len(amounts) != 1 || amounts[0] != "1200" {
		t.Errorf("refunded %q, want 1200 once", amounts)
	}
	p.look(card, "It ran.", "edited")
}

func TestAProposalWorksOnAPhone(t *testing.T) {
	o := open(t, rig.Options{}, describedTools)
	proposal := o.propose()

	p := o.phone(rig.Admin)
	p.look(proposal, "Stop asking?", "proposal")
	p.tap(article(proposal), "Accept wider rule")
	p.until(`document.querySelector("dialog.confirm")`)
	p.fits("proposal-confirm")
	p.tap("dialog.confirm", "Accept wider rule")
	p.look(proposal, "these lines are in the agent's file", "proposal-accepted")
	if o.Asks(rig.Mail("lee@partner.example", "Hello"), "decline") {
		t.Error("the accepted rule did not cover another address at the domain")
	}
}

func TestEveryKindOfCardFitsAPhone(t *testing.T) {
	o := open(t, rig.Options{}, describedTools)
	const diff = "--- prices.md\n+++ prices.md\n@@ -3,2 +3,2 @@\n-Standard: 20 a month\n+Standard: 24 a month\n Team: 90 a month\n"
	o.Must(os.WriteFile(filepath.Join(o.Files, "change.diff"), []byte(diff), 0o600))
	o.Must(os.WriteFile(filepath.Join(o.Files, "scan.pdf"), nil, 0o600))
	p := o.phone(rig.Owner)

	o.Play("bea", func(c modelsim.Conversation) modelsim.Reply {
		if len(c.Results) > 0 {
			return modelsim.Reply{Text: "I filed the scan and answered Ana. The price list is as it was."}
		}
		return modelsim.Reply{Calls: rig.Step{
			rig.Call("send", reviewedMail), rig.Call("write", `{"path":"prices.md","content":"Standard: 24 a month\nTeam: 90 a month"}`),
			rig.Call("move", `{"source":"scan.pdf","destination":"2026-03-rent.pdf"}`),
		}}
	})
	mail, rewrite := o.Card("March invoice"), o.Card("prices.md")
	p.look(rewrite, "+Standard: 24", "preview")
	p.look(o.Offering("revert", ""), "rent.pdf", "notice")
	p.look(mail, "NOT REVERSIBLE", "ask")
	p.tap(article(mail), "⋯")
	p.tap("dialog.menu", "Details")
	p.shows("Why it asks")
	p.fits("details")
	p.tap("#modal", "Close")
	p.until(`!document.querySelector("dialog[open]")`)
	p.tap(article(mail), "Approve")
	p.shows("This cannot be undone")
	p.fits("confirm")
	p.tap("dialog.confirm", "Approve")
	o.Decline(rewrite, "Prices change in April, not now.")
	p.look(mail, "It ran.", "answered")
	p.look(o.Showing("has finished"), "Declined", "closing")

	var refunds rig.Step
	for i := range 7 {
		refunds = append(refunds, rig.Call("refund", fmt.Sprintf(`{"order":"A-10%d","amount":%d}`, i, 20+i*i*i*5)))
	}
	o.Start(refunds)
	batch := o.Card("A-106")
	p.look(batch, "Approve ticked", "batch")
	o.Advance(31 * time.Minute)
	p.look(batch, "Expired", "expired")
	o.Start(rig.Step{rig.Call("label", `{"ids":["m1","m2","m3"],"name":"newsletters"}`)})
	p.look(o.Offering("cancel", ""), "unless you cancel", "hold")
}

func TestAPlainCardWorksOnAPhone(t *testing.T) {
	o := open(t, rig.Options{}, describedTools)
	o.Slack.Fail("chat.postMessage", slacksim.Fault{Error: "invalid_blocks"})
	run := o.Start(rig.Step{rig.Call("send", reviewedMail)})
	card := o.Card("March invoice")

	p := o.phone(rig.Owner)
	p.look(card, "ana@partner.example", "plain")
	p.tap(article(card), "Approve")
	p.tap("dialog.confirm", "Approve")
	o.Ended(run)
	has(t, strings.Join(o.Ran("send", "to"), " "), "ana@partner.example")
}

func TestAnEndedGrantCanBeRemovedOnAPhone(t *testing.T) {
	o := open(t, rig.Options{}, describedTools)
	o.Asks(rig.Mail("raj@partner.example", "Paid, thanks."), "approve_grant")
	o.Agent(describedTools + "  - {tool: office.send, action: always_ask}")
	o.Until("the grant to end", func() bool {
		grants := rig.Read(o.Rig, func(tx *store.Tx) []view.Grant { return view.Grants(tx, "bea", 1) })
		return len(grants) == 1 && grants[0].Ended != ""
	})

	p := o.phone(rig.Owner)
	p.tap("header", "Home")
	p.shows("has ended")
	p.fits("home-ended")
	p.tap("#home", "Remove")
	p.shows("The grant is revoked.")
}
