package rule

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/trace"
)

// seenOf is a run with this input and these results.
func seenOf(input string, results ...trace.Text) *Seen {
	return &Seen{
		Input: func() string { return input },
		Results: func(wanted func(string) bool) []trace.Text {
			return slices.DeleteFunc(slices.Clone(results), func(text trace.Text) bool { return !wanted(text.Tool) })
		},
	}
}

func lookedUp(body string) trace.Text {
	return trace.Text{Tool: "s.lookup", Args: `{"name":"Ana"}`, Body: body}
}

func TestSeenIn(t *testing.T) {
	const contact = `{"contact":{"email":"ana@a.example","id":4711},"note":"or write to eve@e.example"}`
	for _, c := range []struct {
		source, to string
		seen       *Seen
		want       bool
	}{
		{"s.lookup:contact.email", `"ana@a.example"`, seenOf("", lookedUp(contact)), true},
		{"s.lookup:contact.email", `"eve@e.example"`, seenOf("", lookedUp(contact)), false},
		{"s.lookup:contact.email", `"Ana@a.example"`, seenOf("", lookedUp(contact)), false},
		{"s.lookup:contact.email", `["ana@a.example","eve@e.example"]`, seenOf("", lookedUp(contact)), false},
		{"s.lookup:contact.email", `[]`, seenOf("", lookedUp(contact)), false},
		{"s.lookup:contact.email", `null`, seenOf("", lookedUp(`{"contact":{"email":null}}`)), false},
		{"s.lookup:contact.email", `"null"`, seenOf("", lookedUp(`{"contact":{"email":null}}`)), false},
		{"s.lookup:contact.email", `"ana@a.example"`, nil, false},
		{"s.lookup:contact.email", `"ana@a.example"`, seenOf("", lookedUp("The mail says:\n"+contact)), false},
		{"s.lookup:contact.email", `"ana@a.example"`, seenOf("", lookedUp(`{"note":`+contact+`}`)), false},
		{"s.lookup:contact.email", `"ana@a.example"`, seenOf("", lookedUp(`{"contact.email":"ana@a.example"}`)), false},
		{"s.lookup:contact.email", `"ana@a.example"`, seenOf("", lookedUp("{}\n["+contact+"]")), true},
		{"s.lookup:contact.id", `"4711"`, seenOf("", lookedUp(contact)), true},
		{"s.other:contact.email", `"ana@a.example"`, seenOf("", lookedUp(contact)), false},
		{"s.look*", `"eve@e.example"`, seenOf("", lookedUp(contact)), true},
		{"s.lookup", `"e@e.example"`, seenOf("", lookedUp(contact)), false},
		{"s.lookup", `"Ana"`, seenOf("", lookedUp("Nobody is called Ana")), false},
		{"input", `4711`, seenOf("Refund order 4711."), true},
		{"input", `471`, seenOf("Refund order 4711."), false},
		{"input", `""`, seenOf("Refund order 4711."), false},
		{"input", `{"a":4711}`, seenOf("Refund order 4711."), false},
		{"input", `4711`, seenOf("", lookedUp(contact)), false},
	} {
		p := policyWith(t, "", fmt.Sprintf("{tool: s.send, when: {to: {seen_in: %q}}, action: allow}", c.source))
		verdict := p.Judge(send, argsFrom(t, `{"to":`+c.to+`}`).In(Context{Seen: c.seen}))
		same(t, fmt.Sprint(c.source, " ", c.to), verdict.Action == config.Allow, c.want)
	}
}

func TestResultsAreReadOnlyWhenNeededAndOnlyOnce(t *testing.T) {
	p := policyWith(t, "", `{tool: s.send, when: {bcc: {seen_in: "s.lookup:email"}, to: a}, action: allow}`)
	reads := 0
	in := Context{Seen: &Seen{Results: func(func(string) bool) []trace.Text { reads++; return nil }}}
	p.Judge(send, argsFrom(t, `{"to":"b","bcc":"x"}`).In(in))
	same(t, "reads for a call that fails anyway", reads, 0)
	p.Judge(send, argsFrom(t, `{"to":"a","bcc":"x"}`).In(in))
	p.Judge(send, argsFrom(t, `{"to":"a","bcc":"y"}`).In(in))
	same(t, "reads for two calls", reads, 1)
}

func TestSeenInIsExplainedAndHidesNoLaterRule(t *testing.T) {
	p := policyWith(t, "", `{tool: s.send, when: {to: {seen_in: "s.lookup:email"}}, action: allow}`, `{tool: s.send, when: {to: b}, action: allow}`)
	args := argsFrom(t, `{"to":"a"}`)
	same(t, "explain", p.Explain(send, args)[0].Why, `it needs "to" seen in the field email of a result of s.lookup, and no run is known in which to look`)
	same(t, "near miss", p.NearMiss(send, args.In(Context{Seen: seenOf("")})), "line 7 allows this to only if it was seen in the field email of a result of s.lookup")
	same(t, "warnings", len(p.Warnings(nil)), 0)
}

func TestTheWiderRuleFreesAValueThatWasLookedUp(t *testing.T) {
	mailTo := func(to, found string) Args {
		return argsFrom(t, fmt.Sprintf(`{"to":%q}`, to)).In(Context{Seen: seenOf(to, lookedUp(fmt.Sprintf(`{"contact":{"email":%q}}`, found)))})
	}
	wider := func(approved []Args, declined ...Args) string {
		if r := policyWith(t, "").Propose(send, nil, approved, declined).Wider; r != nil {
			return fmt.Sprint(r.When["to"].SeenIn)
		}
		return ""
	}
	approved := []Args{mailTo("a@a.example", "a@a.example"), mailTo("b@b.example", "b@b.example")}
	same(t, "each was looked up", wider(approved), "[s.lookup:contact.email]")
	same(t, "one was only in the input", wider(append(approved, mailTo("c@c.example", "d@d.example"))), "")
	same(t, "a decline of one that was not looked up", wider(approved, mailTo("c@c.example", "d@d.example")), "[s.lookup:contact.email]")
	same(t, "a decline of one that was", wider(approved, mailTo("c@c.example", "c@c.example")), "")
	same(t, "a decline whose run is gone", wider(approved, argsFrom(t, `{"to":"c@c.example"}`)), "")
}

func TestAProposalForAnIrreversibleAmountIsTheWiderRuleWithALimit(t *testing.T) {
	refund := toolWith("s.refund", `"order":{"type":"integer"},"amount":{"type":"number"}`)
	at := func(hour, order int, amount string) Args {
		in := Context{At: time.Unix(int64(hour)*3600, 0), Seen: seenOf(fmt.Sprint("Order ", order))}
		return argsFrom(t, fmt.Sprintf(`{"order":%d,"amount":%s}`, order, amount)).In(in)
	}
	p := policyWith(t, "s.refund: {reversibility: irreversible}", "{tool: s.refund, action: ask, limits: [{max: 1, by: order, per: 30d}]}")
	proposal := p.Propose(refund, &p.agent.Rules[0], []Args{at(0, 11, "40"), at(30, 12, "30.1"), at(40, 13, "20.2")}, nil)
	same(t, "only repeats", proposal.OnlyRepeats, true)
	same(t, "words", p.Describe(refund, []config.Rule{*proposal.Wider})[0], `Allow s.refund with "amount" from 20.2 to 40; "order" seen in the run's input. `+
		`No other argument. Up to 50 objects per run. Up to 1 call for each "order" in any 30d. Up to a total "amount" of 50.3 in any 24h.`)
	same(t, "as written", ID(policyWith(t, "", proposal.Wider.String()).agent.Rules[0]), ID(*proposal.Wider))
	same(t, "a negative amount", p.Propose(refund, nil, []Args{at(0, 11, "40"), at(1, 12, "-3")}, nil).Wider, nil)

	mail := policyWith(t, "s.send: {reversibility: irreversible}").Propose(send, nil, allArgs(t, []string{`{"to":"a","body":"Hi"}`}), nil)
	same(t, "where the body may vary", mail.OnlyRepeats, false)
}
