package policy

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/assent-bot/assent/cmd/internal/e2e/rig"
	"github.com/assent-bot/assent/internal/record"
	slacksim "github.com/assent-bot/assent/internal/sim/slack"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/view"
)

const sendAsks = "rules:\n  - {tool: office.send, action: ask}"

func (o office) approve(recipients ...string) {
	o.T.Helper()
	for _, to := range recipients {
		o.asks(rig.Mail(to, "Hello"), "approve")
	}
}

// proposal waits for the admin's card about a tool, once it has so many approvals behind it.
func (o office) proposal(tool string, approvals int) slacksim.Message {
	o.T.Helper()
	return o.Offering("accept_rule", fmt.Sprintf("office.%s was approved %d times", tool, approvals))
}

func (o office) admin(card slacksim.Message, action string) {
	o.T.Helper()
	o.Must(o.Slack.As(rig.Admin).Tap(o.Ctx, card, action))
}

func (o office) proposals() []view.Proposal {
	o.T.Helper()
	return printed[[]view.Proposal](o, "proposals")
}

// proposesOnlyRaj approves three mails to raj, and checks that they alone are behind the proposal.
// So it shows that whatever came before them did not count.
func (o office) proposesOnlyRaj() {
	o.T.Helper()
	o.approve(raj, raj, raj)
	o.Offering("accept_rule", raj)
	if open := o.proposals(); len(open) != 1 || len(open[0].Approvals) != 3 || strings.Contains(fmt.Sprint(open[0].Narrow.Lines), ana) {
		o.T.Errorf("the proposals are %+v", open)
	}
}

func TestThreeApprovalsBecomeARuleThatAllowsOnlyWhatWasApproved(t *testing.T) {
	o := serve(t, sendAsks)
	before := o.file()
	o.asks(rig.Mail("eve@elsewhere.example", "Hello"), "decline")
	o.approve(ana, raj, ana)
	card := o.proposal("send", 3)
	if card.Channel != slacksim.ChannelID(rig.Admin) {
		t.Errorf("the proposal went to %s", card.Channel)
	}
	o.says(card.Shown(), ana, "spared 3 of 4 asks", "covers no declined call (1 checked)", "- {tool: office.send")
	o.says(card.Shown(), rig.Owner, "UTC: use office.send", "of 3 approvals took under 2 seconds")
	o.says(card.Shown(), "Or the wider rule", "address at partner.example")

	o.Tap(card, "accept_rule")
	o.Showing("Only an admin")
	o.stopped(rig.Mail(ana, "Not yet"))
	o.admin(card, "accept_rule")
	o.Becomes(card, "these lines are in the agent's file")
	o.says(o.file(), "# Accepted by "+rig.Admin+" on ", ana, raj, "action: allow", "action: ask")
	o.onlyGained(before, 3) // a rule for each, since "to" may be a list and both together were never approved

	o.passes(rig.Mail(ana, "Anything"))
	o.passes(rig.Mail(raj, "Anything"))
	o.stopped(rig.Mail(lee, "Hello"))
	o.stopped(with(rig.Mail(ana, "Hello"), `"bcc":"`+raj+`"`))
	o.says(o.cli("rules"), "used 2 times", fmt.Sprint("at line ", o.line(ana)), rig.Admin)
}

// onlyGained checks that bea's file is as before, but for some more lines.
func (o office) onlyGained(before string, lines int) {
	o.T.Helper()
	old, now := strings.SplitAfter(before, "\n"), strings.SplitAfter(o.file(), "\n")
	gained := len(now) - len(old)
	for _, line := range now {
		if len(old) > 0 && line == old[0] {
			old = old[1:]
		}
	}
	if len(old) > 0 || gained != lines {
		o.T.Errorf("the file gained %d lines, want %d, and lost %q:\n%s", gained, lines, old, o.file())
	}
}

func TestAnOpenProposalIsRedrawnAndOnlyTheVersionSeenCanBeAccepted(t *testing.T) {
	o := serve(t, sendAsks)
	before := o.file()
	o.approve(ana, ana, ana)
	seen := o.proposal("send", 3)
	o.approve(ana)
	if same := o.proposal("send", 4); same.Value("accept_rule") != seen.Value("accept_rule") {
		t.Error("the version changed although the rule did not")
	}
	o.approve(raj)
	redrawn := o.proposal("send", 5)
	if redrawn.TS != seen.TS || len(o.proposals()) != 1 {
		t.Error("a second proposal was opened")
	}
	o.admin(seen, "accept_rule")
	o.Showing("Only the version that you have read")
	o.refused("Only the version", "proposals", "accept", seen.Value("accept_rule"))
	o.onlyGained(before, 0)
	o.stopped(rig.Mail(raj, "Not yet"))
	o.cli("proposals", "accept", redrawn.Value("accept_rule"))
	o.passes(rig.Mail(raj, "Now"))
}

func TestADeclineWithdrawsAProposalAndResetsTheCount(t *testing.T) {
	o := serve(t, sendAsks)
	o.approve(ana, ana, ana)
	card := o.proposal("send", 3)
	o.asks(rig.Mail(lee, "Hello"), "decline")
	o.Becomes(card, "Withdrawn")
	o.admin(card, "accept_rule")
	o.Showing("already withdrawn")
	o.stopped(rig.Mail(ana, "Hello"))
	o.proposesOnlyRaj()
}

func TestNoProposedRuleCoversADeclinedCall(t *testing.T) {
	o := serve(t, sendAsks)
	o.asks(rig.Mail(ana, "Rude"), "decline")
	o.approve(ana, ana, ana)
	o.proposesOnlyRaj()
	o.approve(lee)
	if card := o.proposal("send", 4); card.Has("accept_wider_rule") {
		t.Error("the whole domain is on offer, although a mail to it was declined")
	}
	o.refused("no wider rule", "proposals", "accept", o.proposals()[0].ID, "--wider")
}

func TestDismissingSilencesAProposalForThirtyDays(t *testing.T) {
	o := serve(t, sendAsks)
	o.approve(ana, ana, ana)
	card := o.proposal("send", 3)
	o.admin(card, "dismiss_rule")
	o.Becomes(card, "Dismissed")
	o.Advance(29 * 24 * time.Hour)
	o.approve(raj, raj, raj)
	for range 3 { // a later proposal, of another tool, shows that those approvals have been looked at
		o.asks(write("a", "one"), "approve")
	}
	o.cli("proposals", "dismiss", o.proposal("write", 3).Value("dismiss_rule"))
	if open := o.proposals(); len(open) > 0 {
		t.Errorf("on day 29 there is %+v", open)
	}
	o.Advance(25 * time.Hour)
	o.approve(raj)
	o.proposal("send", 4)
}

func TestWithNoAdminsAProposalWaitsOnTheCommandLine(t *testing.T) {
	o := serveWith(t, rig.Options{Admins: "[]"}, sendAsks)
	o.says(o.cli("validate"), "no admins are set")
	o.approve(ana, ana, ana)
	o.Until("the proposal", func() bool { return len(o.proposals()) == 1 })
	o.says(o.cli("proposals"), "The narrowest rule", ana, "spared 3 of 3 asks", rig.Owner)
	o.says(o.cli("proposals", "accept", o.proposals()[0].ID), "Accepted", ana)
	o.passes(rig.Mail(ana, "Now"))
}

func TestWhatDoesNotCountTowardAProposal(t *testing.T) {
	t.Parallel()
	hello := rig.Mail(ana, "Hello")
	for name, c := range map[string]struct {
		keys string
		do   func(office)
	}{
		"an approval from over 30 days ago": {sendAsks, func(o office) {
			o.approve(ana, ana)
			o.Advance(30*24*time.Hour + time.Minute)
		}},
		"an expiry, or a tap after it": {sendAsks, func(o office) {
			run := o.Start(rig.Step{hello})
			card := o.card(run)
			o.Advance(31 * time.Minute)
			o.Tap(card, "approve_grant")
			o.Showing("This ask has expired")
			o.Ended(run)
		}},
		"an edited call": {sendAsks, func(o office) {
			run := o.Start(rig.Step{hello})
			id := o.card(run).Value("approve")
			o.Must(o.App.Store.Update(o.Ctx, func(tx *store.Tx) error {
				return o.App.Gate.Edit(tx, id, record.Operator("owner"), map[string]string{"body": "Hi"})
			}))
			o.Ended(run)
			o.ran("send", "body", "Hi")
		}},
		"a call with a secret": {"tools:\n  office.send: {secret: [api_key]}\n" + sendAsks, func(o office) {
			o.asks(with(hello, `"api_key":"key-0123456789"`), "approve")
		}},
		"a call past a ceiling": {"rules:\n  - {tool: office.send, when: {to: " + ana + "}, action: allow, ceiling: 1}", func(o office) {
			run := o.Start(rig.Step{hello, hello})
			o.answer(o.card(run), "approve")
			o.Ended(run)
		}},
		"always_ask": {"rules:\n  - {tool: office.send, when: {to: " + ana + "}, action: always_ask}", func(o office) { o.approve(ana, ana, ana) }},
	} {
		t.Run(name, func(t *testing.T) {
			o := serve(t, c.keys)
			c.do(o)
			o.proposesOnlyRaj()
		})
	}
}

func TestATapCountsOnceHoweverManyCallsItLetsThrough(t *testing.T) {
	o := serve(t, sendAsks)
	var step rig.Step
	for i := range 6 {
		step = append(step, rig.Mail(ana, fmt.Sprint("Part ", i)))
	}
	run := o.Start(step)
	o.answer(o.card(run), "approve")
	o.Ended(run)
	o.asks(rig.Mail(ana, "Hello"), "approve_grant")
	o.passes(rig.Mail(ana, "Again"))
	o.passes(rig.Mail(ana, "And again"))
	o.approve(raj)
	o.Offering("accept_rule", raj)
	shown := o.proposal("send", 3).Shown()
	o.says(shown, "spared 8 of 8 asks")
	o.says(shown, "and 5 more")
}

func TestAProposalLapsesWhenItsAskingRuleChanges(t *testing.T) {
	o := serve(t, sendAsks)
	o.approve(ana, ana, ana)
	card := o.proposal("send", 3)
	o.Agent("rules:\n  - {tool: office.send, action: always_ask}")
	before := o.file()
	o.refused("withdrawn", "proposals", "accept", card.Value("accept_rule"))
	o.Becomes(card, "Withdrawn")
	o.onlyGained(before, 0)
	o.stopped(rig.Mail(ana, "Hello"))
}

func TestTheWiderRuleTakesOneStepOut(t *testing.T) {
	o := serve(t, "")
	for _, day := range []string{"mon", "tue", "wed"} {
		o.asks(write("reports/"+day+".md", "Figures"), "approve")
	}
	card := o.proposal("write", 3)
	o.says(card.Shown(), "Or the wider rule", ".md file directly in reports/")
	o.admin(card, "accept_wider_rule")
	o.Becomes(card, "Accepted")
	o.passes(write("reports/thu.md", "Figures"))
	for _, path := range []string{"reports/thu.sh", "reports/old/thu.md", "reports/../thu.md", "thu.md"} {
		o.stopped(write(path, "Figures"))
		o.Must(o.Absent(path)())
	}
}

func TestAProposalWarnsWhenItWouldLetDataLeave(t *testing.T) {
	o := serve(t, "tools:\n  office.search: {reversibility: read, reach: private}\n  office.send: {reach: external}\n"+sendAsks)
	const warning = "can read with office.search and can reach outside with office.send"
	if out := o.cli("validate"); strings.Contains(out, warning) {
		t.Errorf("while every send asks, validate says %s", out)
	}
	o.approve(ana, ana, ana)
	card := o.proposal("send", 3)
	o.says(card.Shown(), "WARNING", warning)
	o.cli("proposals", "accept", card.Value("accept_rule"))
	o.says(o.cli("validate"), warning)
}
