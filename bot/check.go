package bot

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/slack-go/slack"

	"github.com/assent-bot/assent/bot/internal/cards"
	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/rule"
	"github.com/assent-bot/assent/internal/text"
	"github.com/assent-bot/assent/internal/view"
)

const (
	reinstall = "Paste what `assent manifest` prints into the app's App Manifest page, and reinstall the app."
	tryAgain  = "Check slack.api_url and the network, and try again."

	rotatingToken = "the bot token starts with xoxe., so it expires 12 hours after it was issued, and Assent does not refresh it"
	lastingToken  = "Use the xoxb- token of an app without token rotation, such as one made from `assent manifest`."
)

func rotates(token string) bool { return strings.HasPrefix(token, "xoxe.") }

// checkup is one round of checks.
type checkup struct {
	*Bot
	report func(view.Check)
	self   string   // the bot's own user id
	scopes []string // nil where Slack did not list them
}

// Check reports on the tokens, the scopes, and each channel, owner and admin. Nobody is sent a message.
func (b *Bot) Check(ctx context.Context, report func(view.Check)) {
	defer b.http.CloseIdleConnections()
	c := &checkup{Bot: b, report: report}
	signedIn := c.checkBotToken(ctx)
	if rotates(c.settings.Slack.BotToken) {
		c.say("Slack token rotation", view.Doubtful, rotatingToken, lastingToken)
	}
	c.checkInbound(ctx)
	if !signedIn {
		c.say("Slack channels and people", view.Unchecked, "they need a bot token that works", "")
		return
	}
	entries := everyone(b.settings, b.catalog.Agents())
	c.checkScopes(scopesFor(entries))
	c.checkTyping()
	var channels []string
	for _, agent := range b.catalog.Agents() {
		for _, channel := range []string{agent.Channel, agent.ReportChannel} {
			if channel != "" && !slices.Contains(channels, channel) {
				channels = append(channels, channel)
				c.checkChannel(ctx, channel)
			}
		}
	}
	for _, entry := range entries {
		c.checkPerson(ctx, entry)
	}
	for _, agent := range b.catalog.Agents() {
		for _, quorum := range rule.Compile(agent).Under(b.settings).Quorums(nil) {
			c.checkQuorum(ctx, agent, quorum)
		}
	}
}

func (c *checkup) say(subject string, health view.Health, detail, fix string) {
	c.report(view.Check{Subject: subject, Health: health, Detail: detail, Fix: fix})
}

// refused reports an error, with the fix that applies if it is Slack's own answer.
func (c *checkup) refused(subject string, err error, fix string) {
	switch {
	case refusalCode(err) == "missing_scope" && subject != appTokenSubject:
		fix = reinstall
	case classify(err) == transient:
		fix = tryAgain
	}
	c.say(subject, view.Unhealthy, err.Error(), fix)
}

func (c *checkup) checkBotToken(ctx context.Context) bool {
	const subject = "Slack bot token"
	who, err := c.api.AuthTestContext(ctx)
	if err != nil {
		c.refused(subject, err, "Install the app, and copy SLACK_BOT_TOKEN from its OAuth & Permissions page.")
		return false
	}
	c.self = who.UserID
	if listed := who.Header.Get("X-OAuth-Scopes"); listed != "" {
		c.scopes = strings.Fields(strings.ReplaceAll(listed, ",", " "))
	}
	c.say(subject, view.Healthy, fmt.Sprintf("@%s in %s", who.User, who.Team), "")
	return true
}

const appTokenSubject = "Slack app token"

// checkInbound asks for a socket's address but does not dial it, since a socket would be handed taps.
func (c *checkup) checkInbound(ctx context.Context) {
	if c.settings.Slack.AppToken == "" {
		c.say("Slack signing secret", view.Unchecked, "only a request from Slack can prove it",
			"Start serve, and verify the Request URL on the app's Event Subscriptions page.")
		return
	}
	if _, _, err := c.api.StartSocketModeContext(ctx); err != nil {
		c.refused(appTokenSubject, err, "Under Basic Information, generate an app-level token with connections:write, and set SLACK_APP_TOKEN to it.")
		return
	}
	c.say(appTokenSubject, view.Healthy, "it may open Socket Mode connections", "")
}

func (c *checkup) checkScopes(needed []string) {
	const subject = "Slack scopes"
	missing := c.lacking(needed)
	switch {
	case c.scopes == nil:
		c.say(subject, view.Unchecked, "Slack did not list them; the app needs "+strings.Join(needed, ", "), "")
	case len(missing) > 0:
		c.say(subject, view.Unhealthy, "the bot token lacks "+strings.Join(missing, ", "), reinstall)
	default:
		c.say(subject, view.Healthy, strings.Join(needed, ", "), "")
	}
}

func (c *checkup) lacking(scopes []string) []string {
	return slices.DeleteFunc(slices.Clone(scopes), func(scope string) bool { return slices.Contains(c.scopes, scope) })
}

// checkTyping is no failure, since the Reply button works without these scopes. No token can read an app's events.
func (c *checkup) checkTyping() {
	const subject = "Slack replies in threads"
	switch missing := c.lacking(typingScopes); {
	case c.scopes == nil:
		c.say(subject, view.Unchecked, "Slack did not list the scopes; they need "+text.List(typingScopes), "")
	case len(missing) > 0:
		c.say(subject, view.Doubtful, "the bot token lacks "+text.List(missing)+
			", so the app gets no message.im and app_mention events and cannot hear what is typed to it. The Reply button works", reinstall)
	default:
		c.say(subject, view.Healthy, strings.Join(typingScopes, ", "), "")
	}
}

// checkChannel sends a message that only the bot itself could see, which takes no scope beyond chat:write.
func (c *checkup) checkChannel(ctx context.Context, channel string) {
	const invite = "Type /invite @assent in the channel, or change it in the agent's file. Until then, its messages go to the owners directly."
	subject := "Channel " + channel
	_, err := c.api.PostEphemeralContext(ctx, channel, c.self, slack.MsgOptionText("A check by assent doctor.", false))
	switch {
	case err == nil:
		c.say(subject, view.Healthy, "the app can write there", "")
	case refusalCode(err) == "user_not_in_channel":
		c.say(subject, view.Doubtful, "it exists, but the app does not seem to be a member", invite)
	case classify(err) == badDestination:
		c.say(subject, view.Unhealthy, err.Error(), invite)
	default:
		c.say(subject, view.Unchecked, fmt.Sprintf("Slack gave no clear answer (%v)", err), "Trigger a run, and see where its card arrives.")
	}
}

func (c *checkup) checkPerson(ctx context.Context, entry string) {
	subject := "Owner " + entry
	if slices.Contains(c.settings.Admins, entry) {
		subject = "Admin " + entry
	}
	if cards.IsUserID(entry) {
		c.checkMember(ctx, subject, entry)
		return
	}
	found := c.people.resolve(ctx, []string{entry})[0]
	switch ids, err := found.ids, found.err; {
	case refusalCode(err) == "plan_upgrade_required":
		c.refused(subject, err, "User groups need a paid Slack plan. List the people instead.")
	case err != nil:
		c.refused(subject, err, "Write the email address in their Slack profile, their member id, or a user group that exists.")
	case len(ids) == 0:
		c.say(subject, view.Unhealthy, "the group has no members", "Add someone to it, or name another.")
	default:
		c.say(subject, view.Healthy, text.List(ids), "")
	}
}

func (c *checkup) checkMember(ctx context.Context, subject, id string) {
	const copyID = "Compare it with Copy member ID in their Slack profile."
	if !slices.Contains(c.scopes, "users:read") {
		c.say(subject, view.Unchecked, "looking up an id takes users:read, which Assent does not otherwise need", copyID)
		return
	}
	switch user, err := c.api.GetUserInfoContext(ctx, id); {
	case err != nil:
		c.refused(subject, err, copyID)
	case user.Deleted || user.IsBot:
		c.say(subject, view.Unhealthy, user.Name+" is deactivated or a bot, and cannot answer", "Name someone else.")
	default:
		c.say(subject, view.Healthy, user.Name, "")
	}
}

// checkQuorum counts accounts, which the files cannot: a group may be small, and two entries may be one person.
func (c *checkup) checkQuorum(ctx context.Context, agent *config.Agent, quorum rule.Quorum) {
	subject, place := "Approvers of "+agent.Name, fmt.Sprintf("%s:%d", cmp.Or(quorum.File, agent.Path), quorum.Line)
	found := c.people.resolve(ctx, quorum.People)
	switch ids := memberIDs(found, nil); {
	case len(ids) >= quorum.Needed:
		c.say(subject, view.Healthy, fmt.Sprintf("%s needs %d people, and %d could approve", place, quorum.Needed, len(ids)), "")
	case slices.ContainsFunc(found, lookup.failed):
		c.say(subject, view.Unchecked, "Slack did not say who could approve under "+place, "")
	default:
		c.say(subject, view.Unhealthy, fmt.Sprintf("%s needs %d different people, but Slack has %s for %s, so its asks would all expire",
			place, quorum.Needed, text.Count(len(ids), "account"), text.List(quorum.People)), "Add people to the group, or list more under approvers.")
	}
}
