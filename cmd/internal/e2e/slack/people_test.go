package slack_test

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/assent-bot/assent/cmd/internal/e2e/rig"
	slacksim "github.com/assent-bot/assent/internal/sim/slack"
)

func workspace() slacksim.Options {
	return slacksim.Options{
		Users: []slacksim.User{
			{ID: rig.Owner, Email: "owner@acme.example"}, {ID: rig.Admin, Email: "admin@acme.example"},
			{ID: rig.Second, Email: "left@acme.example", Deactivated: true},
		},
		Groups: []slacksim.Group{{ID: "S0OPS", Handle: "ops", Members: []string{rig.Owner}}, {ID: "S0LEADS", Handle: "leads", Members: []string{rig.Admin}}},
	}
}

func TestOwnersAndAdminsMayBeEmailsOrGroups(t *testing.T) {
	t.Parallel()
	for owner, admin := range map[string]string{"owner@acme.example": "admin@acme.example", "S0OPS": "S0LEADS", "@ops": "@leads"} {
		t.Run(owner, func(t *testing.T) {
			o := open(t, rig.Options{Slack: workspace(), Admins: `["` + admin + `"]`}, "# no channel\nowners: [\""+owner+"\"]")
			run, card := o.ask("a.txt")
			if card.Channel != slacksim.ChannelID(rig.Owner) {
				t.Errorf("the card went to %s", card.Channel)
			}
			o.Must(o.Slack.As(rig.Admin).Tap(o.Ctx, card, "approve"))
			o.told(rig.Admin, "Only the owners")
			o.undecided(run)
			o.Tap(card, "approve")
			o.Ended(run)
			o.wrote("a.txt")

			proposal := o.propose()
			o.Must(o.Slack.As(rig.Admin).Tap(o.Ctx, proposal, "accept_rule"))
			o.Becomes(proposal, "Accepted by")
		})
	}
}

func TestWhileTheDirectoryIsDownOnlyThoseLookedUpForTheCardMayAnswer(t *testing.T) {
	t.Parallel()
	for entry, method := range map[string]string{"owner@acme.example": "users.lookupByEmail", "S0OPS": "usergroups.users.list", "@ops": "usergroups.list"} {
		t.Run(entry, func(t *testing.T) {
			o := open(t, rig.Options{Slack: workspace()}, "owners: [\""+entry+"\"]")
			run, card := o.ask("a.txt")
			o.delivered(card)
			o.Slack.Fail(method, slacksim.Fault{Status: 503, Times: -1})
			o = o.restart() // so that nothing is remembered but what was stored

			o.Must(o.Slack.As(rig.Stranger).Tap(o.Ctx, card, "approve"))
			o.told(rig.Stranger, "could not say just now who is who")
			o.undecided(run)
			has(t, o.command(rig.Owner, "run bea"), "could not say just now who is who")
			has(t, o.home(rig.Owner, "a.txt").Shown(), "may be missing")
			has(t, o.choose(card, "Details").Shown(), "a.txt")
			o.Tap(card, "approve")
			o.Ended(run)
			o.wrote("a.txt")
		})
	}
}

func TestWhoeverIsKnownToHaveLeftStaysOutWhileTheDirectoryIsDown(t *testing.T) {
	o := open(t, rig.Options{Slack: workspace()}, "owners: [S0OPS]")
	run, card := o.ask("a.txt")
	o.delivered(card)
	o.Slack.SetGroup(slacksim.Group{ID: "S0OPS", Handle: "ops", Members: []string{rig.Admin}})
	o.Advance(2 * time.Minute)
	o.home(rig.Admin, "a.txt")
	o.Slack.Fail("usergroups.users.list", slacksim.Fault{Status: 503, Times: -1})
	o.Advance(2 * time.Minute)
	o.Tap(card, "approve")
	o.told(rig.Owner, "Only the owners")
	o.undecided(run)
}

func TestAFailedLookUpKeepsATypedReason(t *testing.T) {
	o := open(t, rig.Options{Slack: workspace()}, "owners: [S0OPS]")
	run, card := o.ask("a.txt")
	o.delivered(card)
	o.Slack.SetGroup(slacksim.Group{ID: "S0LEADS", Handle: "leads", Members: []string{rig.Owner}})
	o.Agent("owners: [S0LEADS]") // of which the card knows nothing
	form, err := o.Slack.As(rig.Owner).Open(o.Ctx, card, "decline")
	o.Must(err)
	label := form.Inputs[0].Label
	typed := map[string]string{label: "use the archive"}
	o.Slack.Fail("usergroups.users.list", slacksim.Fault{Status: 503, Times: -1})
	o = o.restart()
	has(t, o.submit(form, typed)[label], "Try again")
	o.undecided(run)

	o.Slack.Heal("usergroups.users.list")
	o.Advance(time.Minute)
	o.submit(form, typed)
	has(t, o.Finish(run)[0], "use the archive")
	o.wrote()
}

func TestADeclinesFormOpensHoweverSlowlyOwnersAreLookedUp(t *testing.T) {
	t.Parallel()
	for name, delay := range map[string]time.Duration{"slow": 350 * time.Millisecond, "hung": time.Hour} {
		t.Run(name, func(t *testing.T) {
			var people slacksim.Options
			var owners []string
			for _, id := range []string{"U01", "U02", "U03", "U04", "U05", "U06", "U07", "U08", "U09", rig.Owner} {
				email := strings.ToLower(id) + "@acme.example"
				people.Users, owners = append(people.Users, slacksim.User{ID: id, Email: email}), append(owners, email)
			}
			o := open(t, rig.Options{Slack: people}, "owners: ["+strings.Join(owners, ", ")+"]")
			run, card := o.ask("a.txt")
			o.delivered(card)
			o.Slack.Fail("users.lookupByEmail", slacksim.Fault{Delay: delay, Times: -1})
			o.Advance(2 * time.Minute)
			o.Decline(card, "use the archive")
			has(t, o.Finish(run)[0], "use the archive")
			o.wrote()
		})
	}
}

func TestACardsOwnersCanDeclineWhenItsFileIsBrokenRenamedOrGone(t *testing.T) {
	t.Parallel()
	for name, spoil := range map[string]func(office){
		"broken":  func(o office) { o.Write("bea", "max_stepz: 3") },
		"renamed": func(o office) { o.Must(os.Rename(o.AgentPath("bea"), o.AgentPath("cal"))) },
		"gone":    func(o office) { o.Must(os.Remove(o.AgentPath("bea"))) },
	} {
		t.Run(name, func(t *testing.T) {
			o := open(t, rig.Options{}, "")
			o.Slack.Fail("chat.postMessage", slacksim.Fault{Status: 503, Times: -1})
			o.askUnseen("a.txt")
			spoil(o)
			o = o.restart()
			o.Slack.Heal("chat.postMessage")
			card := o.Card("a.txt")
			if card.Channel != rig.Channel {
				t.Errorf("the card went to %s", card.Channel)
			}
			o.home(rig.Owner, "a.txt")
			lacks(t, o.home(rig.Stranger, "You own no agent").Shown(), "a.txt")
			o.Must(o.Slack.As(rig.Admin).Tap(o.Ctx, card, "decline"))
			o.told(rig.Admin, "Only the owners")
			o.Tap(card, "approve")
			o.told(rig.Owner, "cannot be read")
			has(t, o.choose(card, "Details").Shown(), "a.txt")
			o.Decline(card, "not now")
			o.Becomes(card, "Declined by")
			o.wrote()
		})
	}
}

func TestASoundFileThatDropsAnOwnerShutsThemOut(t *testing.T) {
	o := open(t, rig.Options{}, "")
	run, card := o.ask("a.txt")
	o.Agent("owners: [" + rig.Second + "]")
	lacks(t, o.home(rig.Owner, "You own no agent").Shown(), "a.txt")
	o.Tap(card, "approve")
	o.Write("bea", "max_stepz: 3")
	o.Tap(card, "decline")
	o.Tap(card, "more", slacksim.Choose("Details"))
	o.Until("three refusals", func() bool { return len(o.Slack.Private(rig.Owner)) == 3 })
	for _, reply := range o.Slack.Private(rig.Owner) {
		has(t, reply.Shown(), "Only the owners")
	}
	o.undecided(run)
}

func TestWhoeverLeftAGroupOrTheWorkspaceCannotDecide(t *testing.T) {
	o := open(t, rig.Options{Slack: workspace()}, `owners: ["@ops", left@acme.example, nobody@acme.example]`)
	run, card := o.ask("a.txt")
	if alert := o.Showing("nobody@acme.example"); alert.Channel != slacksim.ChannelID(rig.Admin) {
		t.Errorf("an owner who cannot be found was reported in %s", alert.Channel)
	}
	o.Slack.SetGroup(slacksim.Group{ID: "S0OPS", Handle: "ops", Members: []string{rig.Admin}})
	o.Advance(61 * time.Second)
	for _, user := range []string{rig.Owner, rig.Second} {
		o.Must(o.Slack.As(user).Tap(o.Ctx, card, "approve"))
		o.told(user, "Only the owners")
	}
	o.undecided(run)
}

func TestOnlyTheUsersIDCountsWhateverTheTeam(t *testing.T) {
	o := open(t, rig.Options{}, "")
	stranger, owner := o.Slack.As(rig.Stranger), o.Slack.As(rig.Owner)
	run, card := o.ask("a.txt")
	for _, outsider := range []slacksim.Person{stranger.External(), stranger.NoTeam()} {
		for _, action := range []string{"approve", "approve_grant", "decline"} {
			o.Must(outsider.Tap(o.Ctx, card, action))
		}
	}
	o.Until("six private refusals", func() bool { return len(o.Slack.Private(rig.Stranger)) == 6 })
	o.undecided(run)
	o.Must(owner.NoTeam().Decline(o.Ctx, card, "from the organisation"))
	has(t, o.Finish(run)[0], "from the organisation")

	run, card = o.ask("b.txt")
	o.Must(owner.External().Tap(o.Ctx, card, "approve"))
	o.Ended(run)
	o.wrote("b.txt")
}
