package slack_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/assent-bot/assent/cmd/internal/e2e/rig"
	"github.com/assent-bot/assent/internal/record"
	modelsim "github.com/assent-bot/assent/internal/sim/model"
	slacksim "github.com/assent-bot/assent/internal/sim/slack"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/view"
)

// keepNotes gives bea the notes "note 00" and on, a minute apart. Each is too long for Home.
func (o office) keepNotes(count int) {
	o.Must(o.App.Store.Update(o.Ctx, func(tx *store.Tx) error {
		agent := store.Agent("bea").OrNew(tx)
		for i := range count {
			agent.Notes = append(agent.Notes, record.Note{
				ID: fmt.Sprint("n", i), By: rig.Owner, At: tx.Now().Add(time.Duration(i-count) * time.Minute),
				Text: fmt.Sprintf("note %02d. %sEnd of %02d", i, strings.Repeat("Check the total against the order first. ", 8), i),
			})
		}
		store.Agent("bea").Put(tx, agent)
		return nil
	}))
}

func (o office) notes() int { return len(rig.Read(o.Rig, store.Agent("bea").OrNew).Notes) }

func (o office) list(user, text string) slacksim.Message {
	o.T.Helper()
	reply, err := o.Slack.As(user).Command(o.Ctx, "/assent", text)
	o.Must(err)
	return reply
}

func inOrder(t testing.TB, text string, parts ...string) {
	t.Helper()
	rest := text
	for _, part := range parts {
		_, after, found := strings.Cut(rest, part)
		if !found {
			t.Errorf("%q is missing or out of order in:\n%s", part, text)
			return
		}
		rest = after
	}
}

func TestHomePagesNotesNewestFirstAndRepliesWhereOneWasRemoved(t *testing.T) {
	o := open(t, rig.Options{}, "")
	o.keepNotes(17)
	home := o.home(rig.Owner, "These are 1 to 12.")
	inOrder(t, home.Shown(), "note 16", "note 15", "note 05", "There are more.")
	lacks(t, home.Shown(), "note 04", "End of 16")
	o.tapHome(rig.Owner, home, "details", slacksim.Value("note/bea/n16"))
	o.Must(o.Slack.As(rig.Owner).Dismiss(o.Ctx, o.modal("End of 16")))
	o.tapHome(rig.Stranger, home, "details", slacksim.Value("note/bea/n16"))
	lacks(t, o.homeBecomes(rig.Stranger, "Only the owners").Shown(), "note 16")

	o.tapHome(rig.Owner, home, "list_next")
	second := o.homeBecomes(rig.Owner, "These are 13 to 17.")
	has(t, string(second.Blocks), "Remove this note?")
	o.tapHome(rig.Owner, second, "remove_note", slacksim.Value("bea n2"))
	inOrder(t, o.homeBecomes(rig.Owner, "The note is removed.").Shown(), "note 03", "The note is removed.", "note 01", "These are 13 to 16.")
	o.tapHome(rig.Owner, second, "remove_note", slacksim.Value("bea n2"))
	again := o.homeBecomes(rig.Owner, "already removed")
	if inOrder(t, again.Shown(), "note 03", "already removed", "note 01"); o.notes() != 16 {
		t.Errorf("two taps on one Remove left %d of 17 notes", o.notes())
	}
	o.tapHome(rig.Owner, again, "list_previous")
	o.homeBecomes(rig.Owner, "These are 1 to 12.")
}

func TestTheNewestOfManyGrantsIsFirstAndEachCanBeReadAndRevoked(t *testing.T) {
	o := open(t, rig.Options{}, "propose_after: 0")
	for i := range 13 {
		o.Asks(rig.Mail(fmt.Sprintf("%s.desk%02d.%s@partner.example", strings.Repeat("a", 60), i, strings.Repeat("b", 60)), "Hello"), "approve_grant")
		o.Advance(time.Second)
	}
	details := func(home slacksim.View, want string) {
		t.Helper()
		o.tapHome(rig.Owner, home, "details", slacksim.Value(home.Values("details")[0]))
		o.Must(o.Slack.As(rig.Owner).Dismiss(o.Ctx, o.modal(want)))
	}
	home := o.home(rig.Owner, "These are 1 to 12.")
	details(home, ".desk12.")
	o.tapHome(rig.Owner, home, "list_next")
	details(o.homeBecomes(rig.Owner, "These are 13 to 13."), ".desk00.")

	listing := o.list(rig.Owner, "grants")
	o.Tap(listing, "list_next")
	listing = o.Becomes(listing, "These are 11 to 13.")
	o.Tap(listing, "revoke_grant", slacksim.Value(listing.Values("revoke_grant")[1]))
	inOrder(t, o.Becomes(listing, "The grant is revoked").Shown(), "bea may use", "The grant is revoked", "bea may use", "These are 11 to 12.")
	left := rig.Read(o.Rig, func(tx *store.Tx) []view.Grant { return view.Grants(tx, "bea", 0) })
	if lacks(t, fmt.Sprint(left), ".desk01."); len(left) != 12 {
		t.Errorf("%d grants are left", len(left))
	}
}

func TestARefusalOnHomeStandsUnderWhatWasTapped(t *testing.T) {
	o := open(t, rig.Options{}, "")
	o.Named("cal", "")
	o.ask("a.txt")
	o.tapHome(rig.Owner, o.home(rig.Owner, "a.txt"), "run_now", slacksim.Value("bea"))
	inOrder(t, o.homeBecomes(rig.Owner, "max_live_runs").Shown(), "a.txt", "Your agents", "Run now", "max_live_runs", "\ncal\n")
}

func TestAHoldIsListedFirstWithItsOwnEndAndCancel(t *testing.T) {
	o := open(t, rig.Options{}, writesHold+"max_live_runs: 2")
	o.Start(rig.Step{rig.Mail("ana@partner.example", "Hello")})
	o.Card("ana@partner.example")
	h := o.hold()
	listing := o.list(rig.Owner, "asks")
	inOrder(t, listing.Shown(), "a.txt", "It runs after 5m ("+h.releaseAt().UTC().Format("2 Jan 15:04"), "Cancel", "ana@partner.example", "Open until")
	o.Tap(listing, "cancel")
	lacks(t, o.Becomes(listing, "it was cancelled").Shown(), "It runs after")
	o.Ended(h.run)
	o.wrote()
}

func TestSlackGivesTheFiguresOfTheCommandLineForABusyWeek(t *testing.T) {
	o := open(t, rig.Options{}, "")
	o.Asks(write("a.txt"), "approve")
	o.Asks(write("b.txt"), "decline")
	o.Advance(time.Minute)
	o.Must(o.App.Store.Update(o.Ctx, func(tx *store.Tx) error {
		for range 670 {
			store.Stats("bea").Add(tx, record.Row{ID: record.NewID()}, tx.Now())
		}
		return nil
	}))
	const figures = "2 asks in 672 runs (0.0 per run), 0 spared. 50% approved, 50% declined, 0% expired."
	out, _, _ := o.CLI("stats", "--since", "7d")
	for _, shown := range []string{out, o.command(rig.Owner, "stats"), o.command(rig.Admin, "stats"), o.home(rig.Owner, "7 days").Shown(), o.home(rig.Admin, "7 days").Shown()} {
		has(t, shown, figures)
	}
}

func TestARevertIsNotTheAgentsLastRun(t *testing.T) {
	o := open(t, rig.Options{}, describedTools)
	o.Asks(write("a.txt"), "approve")
	o.Ended(o.Start(rig.Step{rig.Call("move", `{"source":"a.txt","destination":"b.txt"}`)}))
	notice := o.Offering("revert", "b.txt")
	live, _ := o.ask("c.txt")
	o.Advance(time.Second)
	o.Tap(notice, "revert")
	o.Becomes(notice, "1 of 1 call undone")
	has(t, o.home(rig.Owner, "Last run").Shown(), "still going ("+live+")")
}

func TestHomeDoesNotOfferToRunAnOutsideAgent(t *testing.T) {
	o := open(t, rig.Options{}, "")
	o.Write("ci", "outside: true\nowners: ["+rig.Owner+"]\ntoken: a-token-that-is-long-enough-0123456789\n")
	o.Until("ci to be listed", func() bool { return strings.Contains(o.command(rig.Owner, "agents"), "Runs elsewhere") })
	if offered := o.home(rig.Owner, "Runs elsewhere").Values("run_now"); len(offered) != 1 || offered[0] != "bea" {
		t.Errorf("Run now is offered for %q", offered)
	}
}

func TestListsAndReportsWorkOnAPhone(t *testing.T) {
	o := open(t, rig.Options{}, describedTools)
	o.keepNotes(17)
	steps := modelsim.Steps(rig.Step{rig.Call("read", `{"path":"missing.txt"}`), rig.Call("refund", `{"order":"A-1042","amount":48}`)})
	run := o.Play("bea", func(conversation modelsim.Conversation) modelsim.Reply {
		reply := steps(conversation)
		if len(reply.Calls) == 0 {
			reply.Text = "## Refunds\n\n**One refund** went out:\n\n1. Initech, [order A-1042](https://shop.example/orders/A-1042)\n   - reason: `damaged`\n2. Globex is *still open*\n\n> Thanks, <!channel>"
		}
		return reply
	})
	o.Tap(o.Card("A-1042"), "approve")
	o.Ended(run)
	closing := o.Showing("has finished")
	inOrder(t, closing.Shown(), "Ran (1)", "refund 48 of order A-1042", "Failed (1)", "Refunds\n", "order A-1042 (https://shop.example/orders/A-1042)")
	if lacks(t, closing.Shown(), "**", "##"); len(closing.Live()) > 0 {
		t.Errorf("%q came alive", closing.Live())
	}

	p := o.phone(rig.Owner)
	p.look(closing, "One refund", "closing-markdown")
	p.tap("header", "Home")
	p.tap("#home", "Next")
	p.shows("These are 13 to 17.")
	p.tap("#home", "Remove")
	p.tap("dialog.confirm", "Remove")
	p.until(`(q => q && (q.scrollIntoView({block: "center"}), true))([...document.querySelectorAll("#home .block")].find(b => b.innerText.includes("The note is removed.")))`)
	p.fits("home-paged")
}
