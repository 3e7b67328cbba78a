package cards

import (
	"strings"

	"github.com/slack-go/slack"

	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/text"
	"github.com/assent-bot/assent/internal/view"
)

// Reply tells one person why their answer changed nothing, or what else came of it.
func Reply(aside record.Aside) Message {
	if aside.By == "" || aside.After == "" {
		return Text(aside.Text+aside.After, aside.By)
	}
	before := text.Cut(view.Visible(aside.Text), longestLine) + " by "
	after := text.Cut(strings.TrimSuffix(view.Visible(aside.After), ".")+".", longestText)
	return Message{Text: push(before + personName(aside.By) + after), Blocks: []slack.Block{paragraph(words(before), person(aside.By), words(after))}}
}
