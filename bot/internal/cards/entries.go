package cards

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/slack-go/slack"

	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/text"
	"github.com/assent-bot/assent/internal/view"
)

// The entries that Home and /assent both list. What an entry cuts is whole in its Details.
// A button that removes an entry asks first, since after one tap the next entry's button may lie under the finger.

// The subjects of an entry's Details.
const (
	GrantSubject record.Subject = "grant"
	NoteSubject  record.Subject = "note"
	RuleSubject  record.Subject = "rule"
)

const (
	mostPins   = 4
	longestPin = 100
)

var runStates = map[record.RunState]string{
	record.RunLive: "still going", record.RunDone: "finished", record.RunFailed: "FAILED", record.RunStopped: "stopped",
}

func entryDetails(subject record.Subject, agent, id string) slack.BlockElement {
	return button(Details, "Details", subject.Message(agent+"/"+id))
}

func homeGrant(grant view.Grant) []slack.Block {
	heading, end := grant.Agent+" may use "+grant.Tool, []inline{words(", until "), date(grant.Until)}
	remove := button(RevokeGrant, "Revoke", grant.ID).WithConfirm(confirm("Revoke this grant?", text.CutMiddle(view.OneLine(grant.Tool+": "+grant.Words), 200), "Revoke"))
	if grant.Ended != "" {
		heading, end = grant.Agent+"'s grant for "+grant.Tool+" has ended", []inline{words(", ended because " + text.Cut(view.OneLine(grant.Ended), itemLength))}
		remove = button(RevokeGrant, "Remove", grant.ID)
	}
	parts := append([]inline{bold(text.Cut(view.OneLine(heading), itemLength)), words("\n" + grantScope(grant) + "\nGranted by "), person(grant.By)}, end...)
	return []slack.Block{paragraph(parts...), actions("grant:"+grant.ID, remove, entryDetails(GrantSubject, grant.Agent, grant.ID))}
}

// grantScope keeps both ends of each value, since two paths or addresses often start alike.
func grantScope(grant view.Grant) string {
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(grant.Pinned)) {
		lines = append(lines, text.CutMiddle(view.OneLine(name+": "+grant.Pinned[name]), longestPin))
	}
	if len(lines) == 0 {
		return shortLine(grant.Words)
	}
	scope := joinLines(lines, mostPins, "Details")
	if len(grant.MayVary) > 0 {
		scope += "\n" + text.Cut(view.OneLine("any "+text.List(grant.MayVary)), longestPin)
	}
	return scope
}

func homeNote(note view.Note) []slack.Block {
	remove := button(RemoveNote, "Remove", note.Agent+" "+note.ID).WithConfirm(confirm("Remove this note?", `"`+text.Cut(view.OneLine(note.Text), 200)+`"`, "Remove"))
	return []slack.Block{
		paragraph(bold(shortLine(note.Agent)), words(` remembers "`+firstLines(note.Text, longestLine)+"\"\nFrom "), person(note.By), words(", "), date(note.At)),
		actions("note:"+note.Agent+":"+note.ID, remove, entryDetails(NoteSubject, note.Agent, note.ID)),
	}
}

func homeRule(rule view.Rule) []slack.Block {
	title, what := bold(shortLine(rule.Agent)), "\n"+text.Cut(ruleWords(rule.Words), 2*longestLine)
	elements := []slack.BlockElement{entryDetails(RuleSubject, rule.Agent, rule.ID)}
	if rule.Revoked {
		if len(rule.FileLines) > 0 {
			elements = slices.Insert(elements, 0, slack.BlockElement(button(RevokeRule, "Remove from file", rule.ID)))
		}
		return []slack.Block{
			paragraph(title, words(what+"\nRevoked by "), person(rule.By), words(", but still "+rule.Where()+". Delete the line there.")),
			actions("rule:"+rule.ID, elements...),
		}
	}
	revoke := button(RevokeRule, "Revoke", rule.ID).WithConfirm(confirm("Revoke this rule?", "It stops applying on every replica, and its lines leave the agent's file.", "Revoke"))
	return []slack.Block{
		paragraph(title, words(what+"\nAccepted by "), person(rule.By), words(fmt.Sprintf(", used %s, kept %s.", text.Count(rule.Uses, "time"), rule.Where()))),
		actions("rule:"+rule.ID, revoke, elements[0]),
	}
}

func homeLimit(limit view.Limit) []slack.Block {
	return []slack.Block{paragraph(bold(shortLine(limit.Agent+": "+limit.Tool)), words("\n"+shortLine(limit.Standing())+"."))}
}

func figures(f view.Figures) []slack.Block {
	lines := "\n" + f.Summary()
	if len(f.Warnings) > 0 {
		lines += "\nWARNING: " + strings.Join(f.Warnings, "\nWARNING: ")
	}
	return []slack.Block{paragraph(bold(shortLine(f.Name)), words(lines))}
}
