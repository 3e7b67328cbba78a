package cards

import (
	"fmt"
	"time"

	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/view"
)

const owner = "U0OWNER"

var (
	morning = time.Date(2027, 3, 1, 8, 0, 0, 0, time.UTC)
	owners  = []string{owner}
)

func mail() view.Call {
	return view.Call{
		ID: "run1.1.1", Tool: "mail.send", State: record.Waiting, Why: "No rule covers it.", Covers: `exactly this "to", any "body"`,
		Effect: record.Effect{
			Title: `send "March invoice" to ana@partner.example`, Objects: 1, Reversibility: "irreversible", Reach: "external", People: []string{"ana@partner.example"},
		},
		Fields: []view.Field{
			{Name: "to", Value: "ana@partner.example", Pinned: true, Editable: true},
			{Name: "api_key", Value: "[secret]", Pinned: true},
			{Name: "body", Value: "Hi Ana,\nit is attached.", Editable: true},
		},
	}
}

func refunds(count int) []view.Call {
	var calls []view.Call
	for i := range count {
		order, amount := fmt.Sprint("A-", 100+i), fmt.Sprint(20*(i+1))
		calls = append(calls, view.Call{
			ID: record.CallID("run1", 1, i+1), Tool: "shop.refund", State: record.Waiting,
			Effect: record.Effect{Title: "refund order " + order, Objects: 1, Reversibility: "irreversible"},
			Fields: []view.Field{{Name: "order", Value: order, Pinned: true}, {Name: "amount", Value: amount, Pinned: true}},
		})
	}
	return calls
}

func cardOf(calls ...view.Call) *view.Card {
	card := &view.Card{
		ID: "run1.1.1-1", Run: "run1", Agent: "bea", Calls: calls, Index: 1, Of: 1,
		AskedAt: morning, Deadline: morning.Add(30 * time.Minute), GrantTTL: 24 * time.Hour, Zone: time.UTC,
	}
	card.Open = len(card.Waiting()) > 0
	return card
}

// with returns a value after a change to it.
func with[T any](value T, change func(*T)) T {
	change(&value)
	return value
}

func ended(call view.Call, state record.State, ending view.Ending) view.Call {
	call.State, call.Ending = state, ending
	return call
}

func held(card *view.Card) *view.Card {
	card.Hold, card.HoldFor, card.ReleaseAt = true, time.Minute, morning.Add(time.Minute)
	for i := range card.Calls {
		card.Calls[i].Covers = ""
	}
	return card
}

func proposal() view.Proposal {
	const leak = "bea can read mail and send it, both without asking"
	return view.Proposal{
		ID: "p1.v1", Agent: "bea", Tool: "mail.send", State: record.Open, AboveLine: 12, Asks: 4, Quick: 1,
		Approvals: []view.Approval{{By: owner, At: morning, Title: "write to Ana", Calls: 1}, {By: "cli:ops", At: morning, Title: "write to Raj", Calls: 2}},
		Narrow:    view.Option{Words: []string{"allow mail to Ana or Raj"}, Lines: []string{"- {when: {to: {in: [ana, raj]}}}"}, Spared: 3, Leak: leak},
		Wider: &view.Option{
			Words: []string{"allow mail to partner.example"}, Lines: []string{"- {when: {to: {domain: partner.example}}}"},
			More: "any address at partner.example", Spared: 4, Leak: leak,
		},
	}
}

func notice() view.Notice {
	return view.Notice{
		ID: "run1.ab", Agent: "bea", Tool: "files.move", Revertible: 2, Until: morning.Add(24 * time.Hour),
		Calls: []view.Noticed{{Title: "move a.pdf to 2027"}, {Title: "move b.pdf to 2027"}},
	}
}

func desk() Desk {
	return Desk{
		Owned: 3, Admin: true, Asks: []view.Card{*cardOf(mail())}, Proposals: []view.Proposal{with(proposal(), func(p *view.Proposal) { p.Wider = nil })},
		Agents: []view.Agent{
			{Name: "bea", NextRun: morning, LastRun: &view.Run{ID: "run1", Began: morning, State: record.RunLive}},
			{Name: "cal", PausedBy: owner}, {Name: "dot", Broken: "dot.yaml:3: unknown key"},
		},
		Grants: []view.Grant{{ID: "g1", Agent: "bea", Tool: "mail.send", Words: "to: raj@partner.example and any body", By: owner, Until: morning}},
		Notes:  []view.Note{{Agent: "bea", Note: record.Note{ID: "n1", By: owner, At: morning, Text: "Never on Fridays"}}},
		Rules:  []view.Rule{{ID: "p0", Agent: "bea", Words: []string{"allow labels"}, By: "U0ADMIN", Uses: 5, FileLines: []int{9}}},
		Week:   []view.Figures{{Name: "bea", Runs: 2, Asks: 4, AsksPerRun: 2, Approved: 4, ApprovalRate: 1, Warnings: []string{"Nothing is ever declined."}}},
	}
}
