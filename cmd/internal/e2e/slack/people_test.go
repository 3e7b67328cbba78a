package slack_test

import (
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

func TestAFailedLookUpLetsNoOneIn(t *testing.T) {
	t.Parallel()
	for entry, method := range map[string]string{"owner@acme.example": "users.lookupByEmail", "S0OPS": "usergroups.users.list", "@ops": "usergroups.list"} {
		t.Run(entry, func(t *testing.T) {
			o := open(t, rig.Options{Slack: workspace()}, "owners: [\""+entry+"\"]")
			run, card := o.ask("a.txt")
			o.Slack.Fail(method, slacksim.Fault{Status: 503, Times: -1})
			o.Advance(2 * time.Minute) // what was looked up for the card is now too old
			o.Tap(card, "approve")
			o.told(rig.Owner, "could not say just now who is who")
			o.undecided(run)

			o.Slack.Heal(method)
			o.Advance(time.Minute)
			o.Tap(card, "approve")
			o.Ended(run)
			o.wrote("a.txt")
		})
	}
}

func TestAFailedLookUpKeepsATypedReason(t *testing.T) {
	o := open(t, rig.Options{Slack: workspace()}, "owners: [S0OPS]")
	run, card := o.ask("a.txt")
	form, err := o.Slack.As(rig.Owner).Open(o.Ctx, card, "decline")
	o.Must(err)
	label := form.Inputs[0].Label
	typed := map[string]string{label: "use the archive"}
	o.Slack.Fail("usergroups.users.list", slacksim.Fault{Status: 503, Times: -1})
	o.Advance(2 * time.Minute)
	has(t, o.submit(form, typed)[label], "Try again")
	o.undecided(run)

	o.Slack.Heal("usergroups.users.list")
	o.Advance(time.Minute)
	o.submit(form, typed)
	has(t, o.Finish(run)[0], "use the archive")
	o.wrote()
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
