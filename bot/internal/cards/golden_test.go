package cards

import (
	"flag"
	"os"
	"path/filepath"
	"testing"

	"github.com/slack-go/slack"

	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/view"
)

var update = flag.Bool("update", false, "rewrite the golden files")

// golden is one file of named drawings, each of which Slack must accept.
type golden struct {
	t    *testing.T
	text string
}

func goldenFile(t *testing.T, name string, draw func(*golden)) {
	t.Parallel()
	g, path := &golden{t: t}, filepath.Join("testdata", name+".golden")
	draw(g)
	if *update {
		if err := os.WriteFile(path, []byte(g.text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if want, err := os.ReadFile(path); err != nil || string(want) != g.text {
		t.Errorf("%s differs (%v); if that is meant, run with -update. Drawn now:\n%s", path, err, g.text)
	}
}

func (g *golden) add(name, heading string, blocks []slack.Block) {
	if g.text != "" {
		g.text += "\n"
	}
	g.text += "=== " + name + "\n" + heading + "\n" + sketch(g.t, blocks) + "\n"
}

func (g *golden) message(name string, message Message) {
	accepted(g.t, message)
	g.add(name, "push: "+message.Text, message.Blocks)
}

func (g *golden) modal(name string, modal slack.ModalViewRequest) {
	acceptedView(g.t, modal, modal.Blocks)
	heading := "modal: " + modal.Title.Text
	if modal.Submit != nil {
		heading += " [" + modal.Submit.Text + "]"
	}
	g.add(name, heading, modal.Blocks.BlockSet)
}

func (g *golden) home(name string, desk Desk) {
	home := Home(desk)
	acceptedView(g.t, home, home.Blocks)
	g.add(name, "home", home.Blocks.BlockSet)
}

func TestOpenCardsLookAsRecorded(t *testing.T) {
	goldenFile(t, "open", func(g *golden) {
		reviewed := cardOf(with(mail(), func(call *view.Call) {
			call.Review = &record.Review{
				Evidence: "Ana asked for it.", RejectedOptions: []string{"wait"}, MissingEvidence: "the total", Reversibility: "It cannot be unsent.",
				StopConditions: []record.Stop{{Signal: record.SignalCalls, Over: 2}},
			}
		}))
		reviewed.Of, reviewed.NextRun = 2, morning.AddDate(0, 0, 1)
		g.message("a grave ask, with the agent's account", Ask(reviewed, owners))
		edit := view.Call{
			ID: "run1.1.1", Tool: "files.edit", State: record.Waiting, Fields: []view.Field{{Name: "path", Value: "prices\u202e.md", Pinned: true}},
			Effect:  record.Effect{Title: "edit the prices", Reversibility: "costly", Reach: "private"},
			Preview: &record.Preview{State: record.Done, Text: "-20 a month\n+24 a month\n"},
		}
		g.message("a preview, and a hidden character", Ask(cardOf(edit), owners))
		edit.Preview, edit.Remarks = &record.Preview{State: record.Failed, Text: "no such file"}, []string{"A call like it was declined in this run."}
		edit.Escalated, edit.Why = true, "A stop condition tripped: more than 2 calls."
		g.message("a failed preview, past a stop condition", Ask(cardOf(edit), owners))
		g.message("a batch", Ask(cardOf(refunds(3)...), owners))
		g.message("a hold", Ask(held(cardOf(mail())), owners))
		g.message("a held batch", Ask(held(cardOf(refunds(2)...)), owners))
	})
}

func TestAnsweredCardsLookAsRecorded(t *testing.T) {
	goldenFile(t, "answered", func(g *golden) {
		ran := view.Ending{Verb: "Approved", By: owner, Rest: "It ran."}
		declined := view.Ending{Verb: "Declined", By: "cli:ops", Reason: "Not today.", Rest: "It did not run."}
		calls := refunds(3)
		g.message("approved", Ask(cardOf(ended(calls[0], record.Done, ran)), owners))
		g.message("declined from a shell", Ask(cardOf(ended(calls[0], record.Declined, declined)), owners))
		g.message("expired", Ask(cardOf(ended(calls[0], record.Expired, view.Ending{Verb: "Expired", Rest: "It did not run."})), owners))
		g.message("a batch", Ask(cardOf(ended(calls[0], record.Done, ran), ended(calls[1], record.Declined, declined), ended(calls[2], record.Done, ran)), owners))
	})
}

func TestReportsLookAsRecorded(t *testing.T) {
	goldenFile(t, "reports", func(g *golden) {
		g.message("a closing message", Closing(&view.Closing{
			Run: view.Run{ID: "run1", Agent: "bea", State: record.RunDone, Answer: "All sorted.", Tokens: 1840, Spending: view.Spending{Input: 700, Cached: 1000, Output: 140, Cost: "0.0029"}},
			Groups: []view.Group{
				{Name: "Expired", Lines: []view.Line{{Title: "refund A-1", Detail: "nobody answered"}, {Title: "refund A-2", Detail: "nobody answered"}}},
				{Name: "Declined", Lines: []view.Line{{Title: "write to Ana", Detail: "not today"}}},
			},
		}, owners))
		g.message("a failed run", Closing(&view.Closing{Run: view.Run{ID: "run1", Agent: "bea", State: record.RunFailed, Why: "the key was refused"}, Failing: 3}, owners))
		g.message("a notice", Notice(new(notice())))
		g.message("a notice being reverted", Notice(new(with(notice(), func(n *view.Notice) { n.Reverting, n.RevertedBy = true, owner }))))
		g.message("a revert that failed", Notice(new(with(notice(), func(n *view.Notice) {
			n.RevertedBy, n.Failure, n.Revertible, n.Calls[0].Problem, n.Calls[1].Reverted = owner, "a.pdf is gone", 0, "REVERT FAILED", true
		}))))
		g.message("a reminder", Reminder([]view.Card{*cardOf(mail())}, owners, false))
		g.message("the start of the owners' hours", Reminder([]view.Card{*cardOf(mail())}, owners, true))
		g.message("a private reply", Text("This was already approved", owner))
	})
}

func TestProposalsLookAsRecorded(t *testing.T) {
	goldenFile(t, "proposals", func(g *golden) {
		g.message("open", Proposal(proposal()))
		g.message("accepted", Proposal(with(proposal(), func(p *view.Proposal) { p.State, p.By, p.Taken, p.Written = record.Accepted, "U0ADMIN", p.Wider, true })))
		g.message("dismissed", Proposal(with(proposal(), func(p *view.Proposal) { p.State, p.By = record.Dismissed, "U0ADMIN" })))
	})
}

func TestModalsLookAsRecorded(t *testing.T) {
	goldenFile(t, "modals", func(g *golden) {
		card := cardOf(mail())
		g.modal("decline", DeclineForm(card, card.ID))
		g.modal("edit", EditForm(card, card.ID))
		g.modal("details", Page("card/"+card.ID, card.Details(), 0))
		g.modal("an outcome", Outcome(Text("This ask has expired; nothing ran", "")))
	})
}

func TestHomeLooksAsRecorded(t *testing.T) {
	goldenFile(t, "home", func(g *golden) {
		g.home("an owner who is an admin", desk())
		g.home("an admin with nothing to do", Desk{Admin: true, Banner: new(Text("The rule is revoked", ""))})
		g.home("a stranger", Desk{})
	})
}

func TestPlainForms(t *testing.T) {
	goldenFile(t, "plain", func(g *golden) {
		owners := []string{"U0OWNER"}
		g.message("an ask", Plain(Ask(cardOf(mail()), owners)))
		g.message("a batch", Plain(Ask(cardOf(refunds(6)...), owners)))
		g.message("a hold", Plain(Ask(held(cardOf(mail())), owners)))
	})
}

func TestHomeSaysWhatHasEnded(t *testing.T) {
	goldenFile(t, "ended", func(g *golden) {
		grant, rule := desk().Grants[0], desk().Rules[0]
		grant.Ended, rule.Revoked = "its tool's rules changed", true
		g.home("a grant that ended, and a revoked rule that is still in a file", Desk{Owned: 1, Admin: true, Grants: []view.Grant{grant}, Rules: []view.Rule{rule}})
	})
}
