package bot

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/slack-go/slack"

	"github.com/assent-bot/assent/bot/internal/cards"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/text"
	"github.com/assent-bot/assent/internal/view"
)

// command answers /assent privately.
func (b *Bot) command(command slack.SlashCommand) handler {
	return func(ctx context.Context) any {
		from := b.sender(ctx, command.UserID).named(command.UserName)
		if verb, rest := firstWord(unescape.Replace(command.Text)); strings.EqualFold(verb, "note") {
			b.postEphemeral(ctx, command.ResponseURL, command.ChannelID, from.id, from.noteCommand(ctx, rest))
			return nil
		}
		var reply cards.Message
		err := b.store.Update(ctx, func(tx *store.Tx) (err error) {
			reply, err = b.runCommand(tx, from, command)
			return err
		})
		if err != nil {
			reply = from.explain(err)
		}
		b.postEphemeral(ctx, command.ResponseURL, command.ChannelID, from.id, reply)
		return nil
	}
}

var unescape = strings.NewReplacer("&lt;", "<", "&gt;", ">", "&amp;", "&")

func firstWord(text string) (word, rest string) {
	text = strings.TrimSpace(text)
	if end := strings.IndexFunc(text, unicode.IsSpace); end >= 0 {
		return text[:end], strings.TrimSpace(text[end:])
	}
	return text, ""
}

func (b *Bot) runCommand(tx *store.Tx, from *sender, command slack.SlashCommand) (cards.Message, error) {
	verb, rest := firstWord(unescape.Replace(command.Text))
	target, input := firstWord(rest)
	actor, owned := from.actor(), from.owned()
	verb = strings.ToLower(verb)
	switch verb { // phones capitalise the first word
	case "asks", "agents", "grants", "notes", "stats":
		return cards.Listing(from.desk(tx, cards.Desk{}, cards.List(verb)), cards.List(verb)), nil
	case "", "help":
		return cards.Help(""), nil
	case "run", "pause", "resume", "stop":
	default:
		return cards.Help(fmt.Sprintf("%q is not something that /assent does", verb)), nil
	}

	if verb == "stop" && target != "" && store.Run(target).Exists(tx) {
		return cards.Text("Stopped run "+target+". What had not started is cancelled", ""), b.runner.Stop(tx, target, actor)
	}
	agent, err := choose(owned, verb, target)
	if err != nil {
		return cards.Message{}, err
	}
	var note string
	switch verb {
	case "run":
		if note, err = b.beginRun(tx, command.TriggerID, actor, agent, input); note == "" {
			note = "That request has already started " + agent
		}
	case "pause":
		note, err = "Paused "+agent+". It starts no new runs; a live one goes on", b.runner.SetPaused(tx, agent, true, actor)
	case "resume":
		note, err = "Resumed "+agent, b.runner.SetPaused(tx, agent, false, actor)
	case "stop":
		note, err = b.stopAll(tx, agent, actor)
	}
	return cards.Text(note, ""), err
}

// choose finds the named agent among those that the person owns.
func choose(owned []string, verb, name string) (string, error) {
	if slices.Contains(owned, name) {
		return name, nil
	}
	if at := slices.IndexFunc(owned, func(agent string) bool { return strings.EqualFold(agent, name) }); at >= 0 {
		return owned[at], nil
	}
	if len(owned) == 0 {
		return "", record.Refuse(record.NotAllowed, "You own no agent, so nothing was changed")
	}
	return "", record.Refuse(record.NotFound, "Name one of your agents, as in /assent %s %s. You own %s", verb, owned[0], text.List(owned[:min(len(owned), listed)]))
}

func (b *Bot) stopAll(tx *store.Tx, agent string, actor record.Actor) (string, error) {
	live := store.LiveRuns(agent).Members(tx)
	if len(live) == 0 {
		return view.Capital(agent) + " has no live run", nil
	}
	stopped := 0
	for _, run := range live {
		switch err := b.runner.Stop(tx, run, actor); {
		case err == nil:
			stopped++
		case !record.IsRefusal(err, record.TooLate):
			return "", err
		}
	}
	return fmt.Sprintf("Stopped %s of %s. What had not started is cancelled", text.Count(stopped, "run"), agent), nil
}
