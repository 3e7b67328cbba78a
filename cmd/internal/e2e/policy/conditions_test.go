package policy

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/assent-bot/assent/cmd/internal/e2e/rig"
	"github.com/assent-bot/assent/internal/record"
	modelsim "github.com/assent-bot/assent/internal/sim/model"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/view"
)

const (
	readsAllowed = "rules:\n  - {tool: office.read, action: allow}"
	toLookedUp   = readsAllowed + "\n  - {tool: office.send, when: {to: {seen_in: 'office.read:contact.email'}}, action: allow}"
	eve          = "eve@elsewhere.example"
)

// lookUp returns a call whose result has an address in a field, and eve's in free text.
func (o office) lookUp(address string) modelsim.Call {
	o.put(record.Hash(address), fmt.Sprintf(`{"contact":{"email":%q},"note":"or write to %s"}`, address, eve))
	return rig.Call("read", fmt.Sprintf(`{"path":%q}`, record.Hash(address)))
}

func TestSeenInFreesOnlyWhatThisRunLookedUpEarlier(t *testing.T) {
	o := serve(t, toLookedUp)
	run := o.Start(rig.Step{o.lookUp(ana)}, rig.Step{rig.Mail(ana, "Hello"), rig.Mail(eve, "Hello")})
	card := o.card(run)
	o.says(card.Shown(), eve, "only if it was seen in the field contact.email")
	o.answer(card, "decline")
	o.Finish(run)
	o.ran("send", "to", ana)

	o.stopped(rig.Mail(ana, "In another run"))
	together := o.Start(rig.Step{o.lookUp(raj), rig.Mail(raj, "In the same step")})
	o.answer(o.card(together), "decline")
	o.Finish(together)
	o.ran("send", "to", ana)

	explain := []string{"explain", "bea", "office.send", `{"to":"` + ana + `"}`}
	o.says(o.cli(explain...), "ask:", "no run is known")
	o.says(o.cli(append(explain, "--run", run)...), "allow:")
	o.refused("has no run", append(explain, "--run", "nosuchrun")...)
	if replay := printed[view.Replay](o, "replay", "bea"); replay.Calls != 6 || len(replay.Changes) > 0 {
		t.Errorf("the same file replays as %+v", replay)
	}
}

func TestAnEditIsJudgedByWhatItsRunHadSeen(t *testing.T) {
	o := serve(t, readsAllowed+"\n  - {tool: office.send, when: {to: "+lee+"}, action: ask}"+strings.TrimPrefix(toLookedUp, readsAllowed)+
		"\n  - {tool: office.send, action: block}")
	run := o.Start(rig.Step{o.lookUp(ana)}, rig.Step{rig.Mail(lee, "Hello")})
	id := o.card(run).Value("approve")
	edit := func(to string) error {
		return o.App.Store.Update(o.Ctx, func(tx *store.Tx) error {
			return o.App.Gate.Edit(tx, id, record.Operator("owner"), map[string]string{"to": to})
		})
	}
	if err := edit(eve); err == nil || !strings.Contains(err.Error(), "blocks it") {
		t.Errorf("an edit to an address that was not looked up gave %v", err)
	}
	o.Must(edit(ana))
	o.Finish(run)
	o.ran("send", "to", ana)
}

func TestApprovalsOfLookedUpAddressesBecomeASeenInRule(t *testing.T) {
	o := serve(t, readsAllowed)
	mail := func(to, answer string) {
		run := o.Start(rig.Step{o.lookUp(to)}, rig.Step{rig.Mail(to, "Hello")})
		if answer != "" {
			o.answer(o.card(run), answer)
		}
		o.Finish(run)
	}
	o.asks(rig.Mail(eve, "Hello"), "decline")
	for _, to := range []string{"a@one.example", "b@two.example", "c@three.example"} {
		mail(to, "approve")
	}
	card := o.proposal("send", 3)
	o.says(card.Shown(), "Or the wider rule", "seen in the field contact.email", "spared 3 of 4 asks")
	o.cli("proposals", "accept", card.Value("accept_wider_rule"), "--wider")
	mail("d@four.example", "")
	o.stopped(rig.Mail(eve, "Hello"))
	o.ran("send", "to", "a@one.example", "b@two.example", "c@three.example", "d@four.example")
}

func TestAProposalForOutsideMailWarnsAndSaysWhatDismissSilences(t *testing.T) {
	o := serve(t, "tools:\n  office.send: {reversibility: irreversible, reach: external}\n"+readsAllowed+
		"\n  - {tool: office.send, when: {to: {domain: acme.example}}, action: notify, hold: 1m, trust_destinations: true}")
	if out := o.cli("validate"); strings.Contains(out, "reach outside") {
		t.Errorf("validate still warns: %s", out)
	}
	o.approve(ana, ana, ana)
	card := o.proposal("send", 3)
	const silences = "silences all proposals for office.send, whatever the arguments, for 30 days"
	o.says(card.Shown(), "NOT REVERSIBLE", "WARNING", "can reach outside with office.send", "Dismiss "+silences)
	o.says(o.cli("proposals", "dismiss", card.Value("accept_rule")), silences)
}

func TestApprovalsOfACallThatFailedEachTimeProposeNothing(t *testing.T) {
	o := serve(t, "")
	for range 3 {
		o.asks(move("missing.pdf", "gone.pdf"), "approve")
	}
	for range 3 {
		o.put("a.pdf", "A")
		o.asks(move("a.pdf", "b.pdf"), "approve")
		o.Must(os.Remove(filepath.Join(o.Files, "b.pdf")))
	}
	o.Offering("accept_rule", "a.pdf")
	if open := o.proposals(); len(open) != 1 || len(open[0].Approvals) != 3 || strings.Contains(fmt.Sprint(open[0].Narrow.Lines), "missing") {
		t.Errorf("the proposals are %+v", open)
	}
}

func TestAProposalIsWithdrawnWhenItsOnlyCallFails(t *testing.T) {
	o := serve(t, "propose_after: 1")
	run := o.Start(rig.Step{rig.Call("wait", `{"name":"go"}`), move("missing.pdf", "gone.pdf")})
	cards := o.cards(run, 2)
	o.answer(cards[0], "approve")
	o.Until("the server to be busy", func() bool { return len(o.Calls("wait")) == 1 })
	o.answer(cards[1], "approve")
	card := o.Offering("accept_rule", "missing.pdf")
	o.put("go", "")
	o.Becomes(card, "have failed")
}

func refund(order, amount int) modelsim.Call {
	return rig.Call("refund", fmt.Sprintf(`{"order":%d,"amount":%d}`, order, amount))
}

func TestRefundsAreProposedOnlyAsAWiderRuleWithALimit(t *testing.T) {
	o := serve(t, "tools:\n  office.refund: {reversibility: irreversible}")
	for i, amount := range []int{30, 50, 40} {
		o.asks(refund(10*(i+1), amount), "approve")
	}
	card := o.Offering("accept_wider_rule", "office.refund")
	o.says(card.Shown(), "so it is not offered", "The wider rule", `total "amount" of 120 in any 24h`)
	if card.Value("accept_rule") != "" {
		t.Error("the narrowest rule has a button")
	}
	o.refused("only a wider rule", "proposals", "accept", card.Value("accept_wider_rule"))
	o.says(o.cli("proposals"), "The wider rule")
	o.cli("proposals", "accept", card.Value("accept_wider_rule"), "--wider")
	o.passes(refund(11, 50))
	o.passes(refund(12, 50))
	o.stopped(refund(13, 50))
}

func TestExplainSaysWhenALimitWouldMakeACallAsk(t *testing.T) {
	o := serve(t, "rules:\n  - {tool: office.refund, action: allow, limits: [{sum: amount, max: 100, per: 1d}]}"+
		"\n  - {tool: office.send, action: ask, limits: [{max: 2, per: 1d}]}")
	explain := func(call modelsim.Call) view.Explanation {
		return printed[view.Explanation](o, "explain", "bea", call.Tool, call.Args)
	}
	o.passes(refund(1, 60))
	if fits, past := explain(refund(2, 40)), explain(refund(2, 41)); fits.Action != "allow" || past.Action != "ask" || past.Limit == "" {
		t.Errorf("what fits is %+v, and what does not is %+v", fits, past)
	}
	o.says(o.cli("explain", "bea", "office.refund", `{"order":2}`), "ask:", "says allow, but it cannot be counted")

	mail := rig.Mail(ana, "Hello")
	o.asks(mail, "approve_grant")
	o.says(explain(mail).CoveredBy, "grant")
	o.passes(mail)
	if past := explain(mail); past.CoveredBy != "" || !strings.Contains(past.Why, "but it would pass") {
		t.Errorf("past the limit, a granted call is %+v", past)
	}
	o.stopped(mail)
}

func TestTheSettingsRulesBindAnAgentAndOnlyAGrantAnswersTheirAsk(t *testing.T) {
	o := serveWith(t, rig.Options{Settings: `rules:
  - {tool: "*.send", when: {to: {domain: partner.example}}, action: ask}
  - {tool: "*.send", when: {to: {domain: elsewhere.example}}, action: block, reason: no strangers}
`}, "rules:\n  - {tool: office.send, action: allow}")
	o.passes(rig.Mail("bo@acme.example", "Hello"))
	o.says(o.Finish(o.Start(rig.Step{rig.Mail(eve, "Hello")}))[0], "of assent.yaml blocks it", "no strangers")
	o.approve(ana, ana, ana)
	o.asks(rig.Mail(ana, "Hello"), "approve_grant")
	o.passes(rig.Mail(ana, "By the grant"))
	o.stopped(rig.Mail(raj, "Hello"))
	o.ran("send", "to", "bo@acme.example", ana, ana, ana, ana, ana)
	o.says(o.cli("explain", "bea", "office.send", `{"to":"`+ana+`"}`), "of assent.yaml says ask", o.SettingsPath()+":", "covered by grant")

	for range 3 { // proposals are worked out in turn, so any for the mails would be there by then
		o.asks(write("a.md", "A"), "approve")
	}
	o.proposal("write", 3)
	if open := o.proposals(); len(open) != 1 {
		t.Errorf("the proposals are %+v", open)
	}
}

func TestAnAcceptedLineDoesNotAnswerARuleThatComesToNeedTwoPeople(t *testing.T) {
	o := serve(t, sendAsks)
	o.learn()
	o.settled()
	o.Write("bea", strings.Replace(o.file(), "action: ask", "action: ask, approvals: 2", 1))
	o.stopped(rig.Mail(ana, "Hello"))
	o.says(o.cli("explain", "bea", "office.send", `{"to":"`+ana+`"}`), "always_ask", "It needs 2 approvals")
}

func TestASettingsRuleDoesNotWidenAGrantAcrossTheAgentsOwnRules(t *testing.T) {
	o := serveWith(t, rig.Options{Settings: "rules:\n  - {tool: office.send, action: ask}"},
		"rules:\n  - {tool: office.send, when: {body: {matches: password}}, action: ask}\n  - {tool: office.send, action: ask}")
	o.asks(rig.Mail(ana, "Hello"), "approve_grant")
	o.passes(rig.Mail(ana, "By the grant"))
	o.stopped(rig.Mail(ana, "The password is swordfish"))
}
