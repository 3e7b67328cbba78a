package slacksim_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/slack-go/slack"

	slacksim "github.com/assent-bot/assent/internal/sim/slack"
)

func TestTokensAndScopes(t *testing.T) {
	a := start(t, slacksim.Options{Scopes: []string{"chat:write", "commands"}})
	if got := must(a.AuthTest()); got.TeamID != slacksim.TeamID || got.Header.Get("X-OAuth-Scopes") != "chat:write,commands" {
		t.Errorf("auth.test gave %+v", got)
	}
	a.refused(second(a.GetUserInfo(owner)), "missing_scope")
	for token, code := range map[string]string{"": "not_authed", "xoxb-other": "invalid_auth", slacksim.AppToken: "not_allowed_token_type"} {
		a.Client = slack.New(token, slack.OptionAPIURL(a.sim.APIURL()))
		a.refused(second(a.tryPost(channel, "x")), code)
	}
	if len(a.sim.Messages()) != 0 {
		t.Error("a refused post was stored")
	}
}

func TestPostUpdateAndDelete(t *testing.T) {
	a := start(t, slacksim.Options{})
	watched := make(chan slacksim.Message, 10)
	a.sim.Watch(func(m slacksim.Message) { watched <- m })

	card := must(a.tryPost(owner, "Waiting", slack.MsgOptionBlocks(buttons("ask-1"))))
	if card.Channel != slacksim.ChannelID(owner) || card.Channel[0] != 'D' || card.Value("approve") != "ask-1" {
		t.Fatalf("posted %+v", card)
	}
	a.refused(a.update(slacksim.Message{Channel: owner, TS: card.TS}, slack.MsgOptionText("x", false)), "channel_not_found")
	a.refused(a.update(card, slack.MsgOptionText(xs(4001), false)), "msg_too_long")
	a.refused(a.update(card, slack.MsgOptionBlocks(section(xs(3001)))), "invalid_blocks")
	a.ok(a.update(card, slack.MsgOptionText("Done", false)))
	if now := a.sim.Current(card); now.Has("approve") || now.Edits != 1 || !card.Has("approve") {
		t.Errorf("text alone must remove the blocks, and leave the snapshot: %+v", now)
	}
	if first, next := <-watched, <-watched; first.Text != "Waiting" || next.Text != "Done" {
		t.Errorf("watched %q, then %q", first.Text, next.Text)
	}

	reply := must(a.tryPost(card.Channel, "Done too", slack.MsgOptionTS(card.TS)))
	newest := must(a.sim.Await(a.ctx, func(m slacksim.Message) bool { return strings.HasPrefix(m.Text, "Done") }))
	if newest.TS != reply.TS || reply.ThreadTS != card.TS {
		t.Errorf("the newest is %+v, and the reply %+v", newest, reply)
	}
	if link := must(a.GetPermalink(&slack.PermalinkParameters{Channel: card.Channel, Ts: card.TS})); !strings.HasPrefix(link, a.sim.URL()) {
		t.Errorf("the permalink is %q", link)
	}
	_, _, err := a.DeleteMessage(card.Channel, card.TS)
	a.ok(err)
	a.refused(a.update(card, slack.MsgOptionText("x", false)), "message_not_found")
	_, _, err = a.PostMessage("#ops-team", slack.MsgOptionText("x", false))
	a.ok(err)
	if all := a.sim.Messages(); len(all) != 2 || all[1].Channel != slacksim.ChannelID("#ops-team") {
		t.Errorf("messages are %+v", all)
	}
	a.rejected("not a channel id", "msg_too_long", "/blocks/0/text/text", "unfurl_links")
}

func TestLinksInTextAreLiveUnlessParsingIsOff(t *testing.T) {
	a := start(t, slacksim.Options{})
	m := must(a.tryPost(channel, "@here https://a.example", slack.MsgOptionParse(false)))
	a.ok(a.update(m, slack.MsgOptionText(m.Text, false)))
	if after := a.sim.Current(m).Live(); len(m.Live()) != 0 || !slices.Equal(after, []string{"https://a.example"}) {
		t.Errorf("live: %q, and %q once an update has left parse out", m.Live(), after)
	}
}

func TestEphemeralsArePrivateAndFinal(t *testing.T) {
	a := start(t, slacksim.Options{})
	must(a.PostEphemeral(channel, owner, slack.MsgOptionText("Psst", false)))
	private := a.sim.Private(owner)
	if len(private) != 1 || len(a.sim.Private(admin))+len(a.sim.Messages()) != 0 {
		t.Fatalf("the owner sees %+v, and everyone %+v", private, a.sim.Messages())
	}
	a.refused(a.update(private[0], slack.MsgOptionText("x", false)), "message_not_found")
	a.refused(second(a.PostEphemeral(slacksim.ChannelID(admin), owner, slack.MsgOptionText("x", false))), "user_not_in_channel")
}

func TestLookups(t *testing.T) {
	a := start(t, slacksim.Options{Groups: []slacksim.Group{{ID: "S0OPS", Handle: "ops", Members: []string{owner}}}})
	if got := must(a.GetUserByEmail("Owner@acme.example")); got.ID != owner {
		t.Errorf("found %+v", got)
	}
	a.refused(second(a.GetUserByEmail("nobody@acme.example")), "users_not_found")
	must(a.GetUserInfo("W0ANYONE"))
	a.sim.RemoveUser("W0ANYONE")
	a.refused(second(a.GetUserInfo("W0ANYONE")), "user_not_found")

	if got := must(a.GetUserGroups(slack.GetUserGroupsOptionIncludeUsers(true))); len(got) != 1 || got[0].Handle != "ops" || got[0].Users[0] != owner {
		t.Errorf("groups are %+v", got)
	}
	a.sim.SetGroup(slacksim.Group{ID: "S0OPS", Members: []string{admin}})
	if got := must(a.GetUserGroupMembers("S0OPS")); !slices.Equal(got, []string{admin}) {
		t.Errorf("members are %q", got)
	}
	a.refused(second(a.GetUserGroupMembers("S0NONE")), "no_such_subteam")
	if got, _, _, err := a.OpenConversation(&slack.OpenConversationParameters{Users: []string{owner}}); err != nil || got.ID != slacksim.ChannelID(owner) {
		t.Errorf("opened %+v, %v", got, err)
	}
}

func TestChannelErrors(t *testing.T) {
	a := start(t, slacksim.Options{})
	card := a.post(section("x"))
	a.sim.SetChannelError(channel, "not_in_channel")
	a.refused(second(a.tryPost(channel, "x")), "not_in_channel")
	if must(a.GetConversationInfo(&slack.GetConversationInfoInput{ChannelID: channel})).IsMember {
		t.Error("the bot is still a member")
	}
	a.sim.SetChannelError(channel, "is_archived")
	a.refused(a.update(card, slack.MsgOptionText("x", false)), "is_inactive")
	a.sim.SetChannelError(channel, "")
	a.ok(second(a.tryPost(channel, "x")))
	a.rejected()
}

func TestFaults(t *testing.T) {
	const post = "chat.postMessage"
	a := start(t, slacksim.Options{})
	a.sim.Fail(post, slacksim.Fault{Error: "service_unavailable", Times: 2})
	a.sim.Fail(post, slacksim.Fault{Status: 503})
	a.sim.Fail(post, slacksim.Fault{LoseReply: true})
	a.sim.Fail(post, slacksim.Fault{LoseReply: true, Error: "internal_error"})
	for i, want := range []struct {
		failure string
		stored  int
	}{{"service_unavailable", 0}, {"service_unavailable", 0}, {"503", 0}, {"EOF", 1}, {"internal_error", 2}} {
		_, err := a.tryPost(channel, "x")
		if stored := len(a.sim.Messages()); err == nil || !strings.Contains(err.Error(), want.failure) || stored != want.stored {
			t.Fatalf("call %d: %v with %d stored, want %+v", i, err, stored, want)
		}
	}
	a.sim.Fail(post, slacksim.Fault{Error: "token_revoked", Times: -1})
	for range 3 {
		a.refused(second(a.tryPost(channel, "x")), "token_revoked")
	}
	a.sim.Heal(post)
	a.ok(second(a.tryPost(channel, "x")))
	a.sim.SetFaults(func(method string) *slacksim.Fault { return &slacksim.Fault{Error: "no_" + method} })
	a.refused(second(a.AuthTest()), "no_auth.test")
	if got := a.sim.Calls(post); got != 9 {
		t.Errorf("%d calls, want 9", got)
	}
	a.rejected()
}

func TestA429HoldsUntilRetryAfter(t *testing.T) {
	a := start(t, slacksim.Options{})
	a.sim.Fail("chat.postMessage", slacksim.Fault{RetryAfter: time.Hour})
	for range 3 {
		var limited *slack.RateLimitedError
		if _, err := a.tryPost(channel, "x"); !errors.As(err, &limited) || limited.RetryAfter < 59*time.Minute {
			t.Fatalf("got %v, want a 429", err)
		}
	}
	a.sim.Fail("auth.test", slacksim.Fault{RetryAfter: time.Nanosecond})
	if first, next := second(a.AuthTest()), second(a.AuthTest()); first == nil || next != nil || a.sim.Early() != 2 {
		t.Errorf("another method gave %v, then %v, with %d early calls", first, next, a.sim.Early())
	}
}

func TestRateLimitsArePerChannel(t *testing.T) {
	a := start(t, slacksim.Options{RateLimits: true})
	var err error
	for i := 0; err == nil && i < 100; i++ {
		_, err = a.tryPost(channel, "x")
	}
	if limited := new(*slack.RateLimitedError); !errors.As(err, limited) || len(a.sim.Messages()) < 10 {
		t.Fatalf("got %v after %d posts", err, len(a.sim.Messages()))
	}
	a.ok(second(a.tryPost(owner, "x")))
}
