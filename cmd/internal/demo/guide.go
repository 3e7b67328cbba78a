package demo

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/view"
)

// What the page's banner and the terminal say to try next.
const (
	hintStart    = "Bea's first cron slot fires in a moment."
	hintDecline  = `Bea missed what the invoice mail says. Decline, with "` + suggestedReason + `". Approve the other for 24h.`
	hintTheOther = "Answer the other card too. Bea goes on once it has both answers."
	hintFollowed = "Bea read your reason and drafted again. Approve the new card."
	hintMoreMail = "That run is over. More mail is on its way."
	hintApprove  = "Approve this card. After three approvals in a row, Assent proposes a rule."
	hintGranted  = "Your 24h approval let one reply through with no card. This address is new: approve it too."
	hintExpired  = `Nobody answered, so that reply was not sent. Tap "Run again" on the expired card.`
	hintStopped  = "You stopped that run. Type /assent run bea to start another."
	hintPaused   = "Bea is paused. Resume it on the Home tab."
	hintProposal = `Three approvals in a row, so Assent proposes a rule. Set "You are" to Admin, and accept it.`
	hintAccepted = "The rule is in Bea's file; the terminal shows the diff. One more mail is on its way."
	hintLearned  = "Bea now replies without asking, but only where the rule says."
	hintNoRule   = "No rule was accepted, so Bea goes on asking."
	hintOutside  = "Next, a coding agent that runs elsewhere asks to run a command. Approve or decline it, as Owner."
	hintReply    = `Last, tap Reply on one of Bea's reports, and write "` + suggestedReply + `".`
	hintReplied  = "Bea went on from that conversation. The card says that the address came from an owner. Approve it."
	hintEnd      = "That is the demo: look at the Home tab, or press Ctrl-C in the terminal."
)

// guide moves the story on at the person's pace: it delivers mail only once a run is over.
type guide struct {
	*demo
	out    io.Writer
	moveOn <-chan struct{} // replaces the pause, if not nil
	said   string
	offer  string // the id of the latest proposal that was seen open
}

func (d *demo) guide(ctx context.Context, out io.Writer, moveOn <-chan struct{}) error {
	err := (&guide{demo: d, out: out, moveOn: moveOn}).tour(ctx)
	if ctx.Err() != nil {
		return nil //nolint:nilerr // ending the demo is no fault, wherever the tour had got to
	}
	return err
}

func (g *guide) say(hint string) {
	if hint == g.said || hint == "" {
		return
	}
	label := "The model is a script and the mail is made up."
	if g.Model != "" {
		label = "The model is " + g.Model + ". The mail is made up."
	}
	g.said = hint
	fmt.Fprintf(g.out, "\n> %s\n", hint)
	g.slack.SetBanner(label + "\n" + hint)
}

func (g *guide) tour(ctx context.Context) error {
	now, err := g.firstRun(ctx)
	for i := 0; err == nil && len(now.proposals)+len(now.rules) == 0 && i < len(customers) && !g.dismissed(ctx); i++ {
		post := []letter{customers[i]}
		if i == 0 {
			post = []letter{followUp, customers[i]}
		}
		g.say(hintMoreMail)
		now, err = g.nextRun(ctx, post...)
	}
	if err == nil && len(now.proposals) > 0 {
		g.say(hintProposal)
		now, err = g.until(ctx, func(m moment) bool { return len(m.proposals) == 0 })
	}
	switch {
	case err != nil:
		return err
	case len(now.rules) == 0:
		return g.finale(ctx, hintNoRule)
	}
	return g.showRule(ctx)
}

// dismissed reports whether the admin turned a proposal down while a run was still asking.
func (g *guide) dismissed(ctx context.Context) bool {
	proposal, err := store.Read(ctx, g.app.Store, store.Proposal(g.offer).Peek)
	return err == nil && proposal != nil && proposal.State == record.Dismissed
}

// firstRun lets the first slot fire, and then slows the schedule, so that the page stays still while it is read.
func (g *guide) firstRun(ctx context.Context) (moment, error) {
	g.say(hintStart)
	if now, err := g.until(ctx, func(m moment) bool { return m.runs > 0 }); err != nil {
		return now, err
	}
	if err := g.site.WriteAgent(agentName, g.file); err != nil {
		return moment{}, err
	}
	g.app.Catalog.Reload()
	return g.attend(ctx, func(m moment) string {
		switch {
		case len(m.asks) > 1:
			return hintDecline
		case m.asks[0].Of > 1:
			return hintTheOther
		case m.declined:
			return hintFollowed
		}
		return hintApprove
	})
}

// nextRun delivers mail, starts a run for it, and stays with that run.
func (g *guide) nextRun(ctx context.Context, post ...letter) (moment, error) {
	if err := g.pause(ctx); err != nil {
		return moment{}, err
	}
	if err := g.mail.deliver(post...); err != nil {
		return moment{}, err
	}
	if err := g.begin(ctx); err != nil {
		return moment{}, err
	}
	return g.attend(ctx, func(m moment) string {
		if len(post) > 1 && m.granted {
			return hintGranted
		}
		return hintApprove
	})
}

func (g *guide) pause(ctx context.Context) error {
	if g.moveOn != nil {
		return wait(ctx, g.moveOn)
	}
	return wait(ctx, time.After(g.Pause))
}

// begin starts a run, once the person's own pause or run is out of the way.
func (g *guide) begin(ctx context.Context) error {
	for {
		err := g.app.Store.Update(ctx, func(tx *store.Tx) error {
			return g.app.Runner.Begin(tx, &record.Run{Agent: agentName, Origin: record.FromTrigger})
		})
		if record.IsRefusal(err, record.OnPause) {
			g.say(hintPaused)
		} else if !record.IsRefusal(err, record.AtLimit) {
			return err
		}
		if err := wait(ctx, time.After(lookEvery)); err != nil {
			return err
		}
	}
}

// attend gives hints until a run has finished with every ask answered. After silence or a stop, the next move is the person's.
func (g *guide) attend(ctx context.Context, whileAsking func(moment) string) (moment, error) {
	now, err := g.until(ctx, func(m moment) bool {
		if len(m.proposals) > 0 {
			g.offer, _, _ = strings.Cut(m.proposals[0].ID, ".")
		}
		switch {
		case len(m.asks) > 0:
			g.say(whileAsking(m))
		case m.run.State == record.RunStopped:
			g.say(hintStopped)
		case m.expired:
			g.say(hintExpired)
		default:
			return m.idle()
		}
		return false
	})
	if err != nil {
		return now, err
	}
	// Proposals are drawn up beside the run, and a short one can finish first.
	return g.until(ctx, func(m moment) bool { return m.settled })
}

// showRule prints what accepting wrote, and has someone whom the rule covers write again.
func (g *guide) showRule(ctx context.Context) error {
	if _, err := g.until(ctx, moment.ruleWritten); err != nil {
		return err
	}
	changes, err := g.fileDiff()
	if err != nil {
		return err
	}
	fmt.Fprintf(g.out, "\n  agents/bea.yaml\n%s", changes)
	sent, err := g.mail.list(outbox)
	if err != nil {
		return err
	}
	for _, reply := range slices.Backward(sent) {
		if g.allowed(reply.To) {
			g.say(hintAccepted)
			if _, err := g.nextRun(ctx, writesAgain(reply.To)); err != nil {
				return err
			}
			return g.finale(ctx, hintLearned)
		}
	}
	return g.finale(ctx, hintNoRule)
}

// finale says how the story of the rule ended. It then shows an agent that runs elsewhere, and an owner's reply.
func (g *guide) finale(ctx context.Context, ending string) error {
	before, err := store.Read(ctx, g.app.Store, g.look)
	if err != nil {
		return err
	}
	g.say(ending + " " + hintOutside)
	if err := g.pause(ctx); err != nil {
		return err
	}
	answer, err := g.coder.work(ctx)
	if err != nil {
		return err
	}
	fmt.Fprintf(g.out, "\n  The coding agent was told: %s\n", view.OneLine(heard(answer)))
	g.say(hintReply)
	if _, err := g.until(ctx, func(m moment) bool { return m.runs > before.runs && m.run.Origin == record.FromReply }); err != nil {
		return err
	}
	if _, err := g.attend(ctx, func(moment) string { return hintReplied }); err != nil {
		return err
	}
	g.say(hintEnd)
	return nil
}

func (g *guide) allowed(to string) bool {
	g.app.Catalog.Reload()
	args, _ := json.Marshal(sendArgs{To: to}) // only strings
	verdict, err := g.app.Gate.Explain(nil, agentName, sendTool, string(args))
	return err == nil && verdict.Action == string(config.Allow)
}
