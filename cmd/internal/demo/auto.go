package demo

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/assent-bot/assent/internal/outside/wire"
	"github.com/assent-bot/assent/internal/record"
	slacksim "github.com/assent-bot/assent/internal/sim/slack"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/view"
)

// beatLimit leaves a real model time for several steps.
const beatLimit = 3 * time.Minute

// player acts only through the local Slack, and believes only the mail server's folder.
type player struct {
	*demo
	moveOn chan<- struct{}
	runs   int
	sent   []string // whom the outbox should hold mail for
	shown  map[string]bool
}

func (d *demo) play(ctx context.Context, moveOn chan<- struct{}) error {
	p := &player{demo: d, moveOn: moveOn, runs: 1, shown: map[string]bool{}}
	for i, beat := range []struct {
		title string
		play  func(context.Context) error
	}{
		{"A cron slot fires, and two cards arrive together", p.twoCards},
		{"The owner declines one with a reason, and approves the other for 24h", p.answerBoth},
		{"Bea's next call follows the reason", p.approveRedraft},
		{"More mail comes: the granted address is not asked about again, and a new one is", p.rideGrant},
		{"After three approvals in a row, the admin is offered a rule", p.acceptRule},
		{"The next run no longer asks", p.runUnasked},
		{"A coding agent that runs elsewhere asks to run a command", p.declinePush},
		{"The owner replies to Bea's report, and Bea goes on from there", p.reply},
	} {
		fmt.Fprintf(d.Out, "\n%d. %s\n", i+1, beat.title)
		limited, cancel := context.WithTimeoutCause(ctx, beatLimit, fmt.Errorf("it had not happened after %s", view.Span(beatLimit)))
		err := beat.play(limited)
		cancel()
		if ctx.Err() != nil {
			return fmt.Errorf("the story was interrupted at part %d", i+1)
		} else if err != nil {
			return fmt.Errorf("the story went wrong at part %d: %w", i+1, err)
		}
	}
	fmt.Fprintln(d.Out, "\nThe story held: the outbox has only what was permitted, and each run's ledger proves it.")
	return nil
}

func (p *player) tell(format string, args ...any) { fmt.Fprintf(p.Out, "  "+format+"\n", args...) }

func (p *player) twoCards(ctx context.Context) error {
	now, err := p.asked(ctx, billing, dispatch)
	if err != nil {
		return err
	}
	if now.run.Origin != record.FromSchedule {
		return fmt.Errorf("the run was begun by %s", now.run.Origin)
	}
	return p.checkOutbox()
}

func (p *player) answerBoth(ctx context.Context) error {
	p.tell("Owner declines the first: %q", suggestedReason)
	err := p.answer(ctx, billing, func(card slacksim.Message) error { return p.slack.As(owner).Decline(ctx, card, suggestedReason) })
	if err != nil {
		return err
	}
	p.tell("Owner approves the second for 24h.")
	return p.approve(ctx, dispatch, "approve_grant")
}

func (p *player) approveRedraft(ctx context.Context) error { return p.approveOnly(ctx, accounts) }

func (p *player) rideGrant(ctx context.Context) error {
	if err := p.nextRun(ctx); err != nil {
		return err
	}
	if err := p.arrives(ctx, dispatch); err != nil {
		return err
	}
	return p.approveOnly(ctx, customers[0].From)
}

func (p *player) acceptRule(ctx context.Context) error {
	now, err := p.until(ctx, func(m moment) bool { return m.settled })
	if err != nil {
		return err
	} else if len(now.proposals) == 0 {
		return errors.New("no rule was proposed")
	}
	card, err := p.slack.Await(ctx, func(m slacksim.Message) bool { return m.Value("accept_rule") == now.proposals[0].ID })
	if err != nil {
		return err
	}
	p.tell("| %s\n  | %s\n  Admin accepts it.", now.proposals[0].Headline(), view.Sentence(strings.Join(now.proposals[0].Narrow.Words, "; ")))
	if err := p.slack.As(admin).Tap(ctx, card, "accept_rule"); err != nil {
		return err
	}
	if _, err := p.until(ctx, func(m moment) bool { return len(m.rules) > 0 && m.ruleWritten() }); err != nil {
		return err
	}
	changes, err := p.fileDiff()
	if err != nil {
		return err
	}
	fmt.Fprintf(p.Out, "  agents/bea.yaml\n%s", changes)
	if !strings.Contains(changes, customers[0].From) || strings.Contains(changes, billing) || strings.Contains(changes, "\n    - ") {
		return errors.New("the file did not gain just the approved addresses")
	}
	return nil
}

func (p *player) runUnasked(ctx context.Context) error {
	if err := p.nextRun(ctx); err != nil {
		return err
	}
	p.sent = append(p.sent, customers[0].From)
	return p.finish(ctx)
}

func (p *player) declinePush(ctx context.Context) error {
	if err := p.goOn(ctx); err != nil {
		return err
	}
	card, err := p.slack.Await(ctx, func(m slacksim.Message) bool {
		return m.Has("approve") && strings.Contains(m.Shown(), "$ "+pushCommand)
	})
	if err != nil {
		return err
	}
	const reason = "Open a pull request instead"
	headline, _, _ := strings.Cut(card.Text, ". ")
	p.tell("| %s\n  Owner declines: %q", headline, reason)
	if err := p.slack.As(owner).Decline(ctx, card, reason); err != nil {
		return err
	}
	select {
	case answer := <-p.coder.told:
		p.tell("The agent is told: %s", view.OneLine(heard(answer)))
		if answer.Decision != wire.Deny || !strings.Contains(answer.Reason, reason) {
			return errors.New("the agent was not given the owner's no")
		}
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (p *player) reply(ctx context.Context) error {
	now, err := p.halt(ctx)
	if err != nil {
		return err
	}
	report, err := p.slack.Await(ctx, func(m slacksim.Message) bool { return m.Value("reply") == record.ClosingSubject.Message(now.run.ID) })
	if err != nil {
		return err
	}
	p.tell("Owner replies: %q", suggestedReply)
	form, err := p.slack.As(owner).Open(ctx, report, "reply")
	if err != nil {
		return err
	}
	if _, err := p.slack.As(owner).Submit(ctx, form, slacksim.Form{Text: map[string]string{form.Inputs[0].BlockID: suggestedReply}}); err != nil {
		return err
	}
	p.runs++
	return p.approveOnly(ctx, quality)
}

func (p *player) nextRun(ctx context.Context) error {
	p.runs++
	return p.goOn(ctx)
}

// goOn ends the guide's pause.
func (p *player) goOn(ctx context.Context) error {
	select {
	case p.moveOn <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// halt waits until the current run asks or ends.
func (p *player) halt(ctx context.Context) (moment, error) {
	return p.until(ctx, func(m moment) bool { return m.runs >= p.runs && m.halted() })
}

// asked checks that the run now asks about mail to exactly these addresses, and that each card is up before any is answered.
func (p *player) asked(ctx context.Context, want ...string) (moment, error) {
	now, err := p.halt(ctx)
	if err != nil {
		return now, err
	}
	var got []string
	for _, card := range now.asks {
		p.tell("| %s\n  |   %s", card.Headline(), card.Stakes())
		if read := card.Calls[0].Read(); read != nil && slices.Contains(card.Calls[0].Effect.People, billing) {
			p.tell("|   %s %s", view.ReadHeading, read.About)
			for _, value := range read.Values {
				p.tell("|     %s: %s", value.Path, view.OneLine(value.Text))
			}
		}
		got = append(got, card.Calls[0].Effect.People...)
		if _, err := p.slack.Await(ctx, func(m slacksim.Message) bool { return m.Value("approve") == card.ID }); err != nil {
			return now, err
		}
	}
	if !sameAddresses(got, want) {
		return now, fmt.Errorf("expected asks about mail to %q, but they are about %q", want, got)
	}
	return now, nil
}

func sameAddresses(a, b []string) bool {
	return slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
}

// answer acts on the open card for mail to an address, and waits until Slack shows it as answered.
func (p *player) answer(ctx context.Context, to string, act func(slacksim.Message) error) error {
	card, err := p.slack.Await(ctx, func(m slacksim.Message) bool { return m.Has("approve") && strings.Contains(m.Text, " to "+to) })
	if err != nil {
		return err
	}
	if err := act(card); err != nil {
		return err
	}
	_, err = p.slack.Await(ctx, func(m slacksim.Message) bool { return m.TS == card.TS && !m.Has("approve") })
	return err
}

func (p *player) approve(ctx context.Context, to, button string) error {
	if err := p.answer(ctx, to, func(card slacksim.Message) error { return p.slack.As(owner).Tap(ctx, card, button) }); err != nil {
		return err
	}
	return p.arrives(ctx, to)
}

// approveOnly approves the run's one remaining ask, and sees the run out.
func (p *player) approveOnly(ctx context.Context, to string) error {
	if _, err := p.asked(ctx, to); err != nil {
		return err
	}
	if err := p.checkOutbox(); err != nil {
		return err
	}
	p.tell("Owner approves.")
	if err := p.approve(ctx, to, "approve"); err != nil {
		return err
	}
	return p.finish(ctx)
}

// arrives checks that by the time the run halts, the outbox has gained one mail, to this address.
func (p *player) arrives(ctx context.Context, to string) error {
	p.sent = append(p.sent, to)
	if _, err := p.halt(ctx); err != nil {
		return err
	}
	return p.checkOutbox()
}

// finish checks that the run ends with no further ask, and that its ledger proves it.
func (p *player) finish(ctx context.Context) error {
	now, err := p.asked(ctx)
	if err != nil {
		return err
	}
	if err := p.checkOutbox(); err != nil {
		return err
	}
	p.tell("Bea reports: %s", view.OneLine(now.run.Answer))
	proof, err := store.Read(ctx, p.app.Store, func(tx *store.Tx) view.Proof { return view.Verify(tx, now.run.ID) })
	if err == nil && proof.Verdict != view.Proven {
		return fmt.Errorf("the ledger does not prove the run: %s", strings.Join(proof.Findings, "; "))
	}
	return err
}

// checkOutbox prints the files that are new, and checks that the outbox holds what was permitted and nothing else.
func (p *player) checkOutbox() error {
	var got []string
	for _, folder := range []string{outbox, archive} {
		letters, err := p.mail.list(folder)
		if err != nil {
			return err
		}
		for _, l := range letters {
			party := "from " + l.From
			if folder == outbox {
				party, got = "to "+l.To, append(got, l.To)
			}
			if !p.shown[l.ID] {
				p.shown[l.ID] = true
				p.tell("+ mail/%s/%s  %q %s", folder, l.ID, l.Subject, party)
			}
		}
	}
	if !sameAddresses(got, p.sent) {
		return fmt.Errorf("the outbox should hold mail to %q, but holds mail to %q", p.sent, got)
	}
	return nil
}
