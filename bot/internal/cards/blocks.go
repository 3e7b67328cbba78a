// Package cards draws views as Slack blocks. It is pure: the same view always gives the same blocks.
//
// Text from a model, a tool or a person goes only into rich text and plain text, which Slack does not parse.
// Markup is used only for words written here.
package cards

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/slack-go/slack"

	"github.com/assent-bot/assent/internal/text"
	"github.com/assent-bot/assent/internal/view"
)

// Message is what is posted: the push text, and the blocks that replace it on screen.
type Message struct {
	Text   string
	Blocks []slack.Block
}

// The action ids. Cards that are already posted carry them, so they never change.
const (
	Approve         = "approve"
	ApproveGrant    = "approve_grant"
	Decline         = "decline"
	More            = "more"
	Tick            = "tick"
	Details         = "details"
	Edit            = "edit"
	MoreTime        = "more_time"
	Cancel          = "cancel"
	Revert          = "revert"
	RunAgain        = "run_again"
	AcceptRule      = "accept_rule"
	AcceptWiderRule = "accept_wider_rule"
	DismissRule     = "dismiss_rule"
	NextPage        = "next_page"
	PreviousPage    = "previous_page"
	RunNow          = "run_now"
	Pause           = "pause"
	Resume          = "resume"
	RevokeGrant     = "revoke_grant"
	RevokeRule      = "revoke_rule"
	RemoveNote      = "remove_note"
)

const (
	longestText = 2900 // of one element; Slack's limit is 3,000
	longestLine = 300
)

// excerpt keeps the first lines of text, up to limit, and says how much is left out.
func excerpt(s string, limit, lines int) string {
	start, rest := text.Head(s, limit)
	if kept := strings.SplitAfterN(start, "\n", lines+1); len(kept) > lines {
		start, rest = strings.TrimSuffix(strings.Join(kept[:lines], ""), "\n"), kept[lines]+rest
	}
	if rest == "" {
		return start
	}
	return fmt.Sprintf("%s… (+%s, in Details)", start, text.Count(len([]rune(rest)), "character"))
}

// shortLine makes untrusted text into one short line.
func shortLine(s string) string { return text.Cut(view.OneLine(s), longestLine) }

// fewLines is the start of an error's text. Its later lines are marked, so that they cannot pass for the card's own words.
func fewLines(s string) string {
	return excerpt(view.Indent(strings.TrimSpace(s), "| "), longestLine, 4)
}

// push makes text inert as a message's top-level text, which Slack parses and phones show.
func push(s string) string { return inert.Replace(text.Cut(s, 500)) }

var inert = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "://", ":\u200b//", "www.", "www\u200b.")

type inline = slack.RichTextSectionElement

func words(text string) inline { return slack.NewRichTextSectionTextElement(text, nil) }

func bold(text string) inline {
	return slack.NewRichTextSectionTextElement(text, &slack.RichTextSectionTextStyle{Bold: true})
}

var userID = regexp.MustCompile(`^[UW][A-Z0-9]+$`)

// IsUserID tells a Slack user's id from an email address, a group or someone at a shell.
func IsUserID(id string) bool { return userID.MatchString(id) }

// personName names someone for plain text, where a mention cannot be used.
func personName(id string) string {
	if name, ok := strings.CutPrefix(id, "cli:"); ok {
		return name + " (command line)"
	}
	return id
}

func person(id string) inline {
	if !IsUserID(id) {
		return words(shortLine(cmp.Or(personName(id), "someone")))
	}
	return slack.NewRichTextSectionUserElement(id, nil)
}

const dateFormat = "{date_short_pretty} at {time}"

func date(at time.Time) inline {
	return slack.NewRichTextSectionDateElement(at.Unix(), dateFormat, nil, new(at.UTC().Format("2 Jan 15:04 MST")))
}

// when is markup for a time, which Slack shows in the reader's own zone.
func when(at time.Time, zone *time.Location) string {
	return fmt.Sprintf("<!date^%d^%s|%s>", at.Unix(), dateFormat, at.In(zone).Format("Mon 2 Jan 15:04 MST"))
}

const mostMentions = 20

func mentions(ids []string) string {
	var marked []string
	for _, id := range ids[:min(len(ids), mostMentions)] {
		marked = append(marked, "<@"+id+">")
	}
	if left := len(ids) - mostMentions; left > 0 {
		marked = append(marked, "and "+text.Count(left, "other"))
	}
	return strings.Join(marked, " ")
}

// addressed starts a footnote's markup by mentioning people.
func addressed(ids []string, markup string) string {
	return strings.TrimPrefix(mentions(ids)+" · "+markup, " · ")
}

// pushTo is push with the mentions repeated, since Slack does not promise that one in small print notifies.
func pushTo(ids []string, text string) string {
	return strings.TrimSpace(push(strings.TrimSpace(text)) + " " + mentions(ids))
}

func section(parts ...inline) slack.RichTextElement { return slack.NewRichTextSection(parts...) }

func code(text string) slack.RichTextElement { return codeOf([]inline{words(text)}) }

func codeOf(parts []inline) slack.RichTextElement {
	return &slack.RichTextPreformatted{Type: slack.RTEPreformatted, Elements: parts}
}

func quote(parts ...inline) slack.RichTextElement {
	return &slack.RichTextQuote{Type: slack.RTEQuote, Elements: parts}
}

func rich(elements ...slack.RichTextElement) slack.Block {
	return slack.NewRichTextBlock("", elements...)
}

func paragraph(parts ...inline) slack.Block { return rich(section(parts...)) }

func plain(text string) *slack.TextBlockObject {
	return slack.NewTextBlockObject(slack.PlainTextType, text, false, false)
}

// footnote is small print. Its markup must be written here.
func footnote(markup string) slack.Block {
	return slack.NewContextBlock("", slack.NewTextBlockObject(slack.MarkdownType, markup, false, true))
}

func smallPrint(s string) slack.Block {
	return slack.NewContextBlock("", plain(text.Cut(s, longestText)))
}

func button(action, label, value string) *slack.ButtonBlockElement {
	return slack.NewButtonBlockElement(action, value, plain(label))
}

func confirm(title, s, yes string) *slack.ConfirmationBlockObject {
	return slack.NewConfirmationBlockObject(plain(title), plain(text.Cut(s, 300)), plain(yes), plain("Go back"))
}

func actions(id string, elements ...slack.BlockElement) slack.Block {
	return slack.NewActionBlock(id, elements...)
}

// Text is a plain message, such as a private reply or an alert. It ends by naming by, if that is set.
func Text(s, by string) Message {
	s = text.Cut(view.Visible(s), longestText)
	if by == "" {
		return Message{Text: push(s), Blocks: []slack.Block{paragraph(words(view.Sentence(s)))}}
	}
	return Message{Text: push(s + " by " + personName(by)), Blocks: []slack.Block{paragraph(words(s+" by "), person(by), words("."))}}
}
