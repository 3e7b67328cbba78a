package cards

import (
	"encoding/json"
	"regexp"
	"strings"

	"github.com/slack-go/slack"
	"github.com/tidwall/gjson"

	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/text"
)

const plainShare = 3 * longestText

// Plain redraws a message whose blocks Slack has refused, with nothing but plain text and buttons.
// It works from the blocks, so it says the same as they do, whatever the message is about.
func Plain(message Message) Message {
	encoded, _ := json.Marshal(message.Blocks) // they hold only strings, numbers and booleans
	p := plainDrawing{room: plainShare}
	for _, block := range gjson.ParseBytes(encoded).Array() {
		p.add(block)
		if len(p.buttons) > 0 {
			p.flush()
		}
	}
	p.flush()
	return Message{Text: message.Text, Blocks: p.blocks}
}

type plainDrawing struct {
	blocks     []slack.Block
	room       int // characters
	text       strings.Builder
	buttons    []slack.BlockElement
	afterBoxes bool // the next small print explains boxes that are gone
}

// flush draws the text that has gathered, and the buttons that belong to it.
func (p *plainDrawing) flush() {
	rest := strings.TrimSpace(p.text.String())
	for rest != "" {
		start, after := text.Head(rest, longestText)
		p.room -= text.Length(start)
		if p.room < 0 {
			start, after = "… (+"+text.Count(len([]rune(rest)), "character")+", in Details)", ""
		}
		p.blocks, rest = append(p.blocks, slack.NewSectionBlock(plain(start), nil, nil, slack.SectionBlockOptionExpand(true))), after
	}
	if len(p.buttons) > 0 {
		p.blocks = append(p.blocks, actions("", p.buttons...))
	}
	p.text.Reset()
	p.buttons = nil
}

// markup matches what this package writes for a time or a mention, and captures the part to keep.
var markup = regexp.MustCompile(`<!date[^|>]*\|([^>]*)>|<@\w+>(?: ·)? ?`)

func (p *plainDrawing) add(node gjson.Result) {
	switch node.Get("type").Str {
	case "button":
		p.addButton(node)
	case "overflow":
		for _, option := range node.Get("options").Array() {
			action, value, _ := strings.Cut(option.Get("value").Str, " ")
			if action == Details {
				value = record.CardSubject.Message(value)
			}
			p.buttons = append(p.buttons, button(action, option.Get("text.text").Str, value))
		}
	case "checkboxes":
		p.afterBoxes = true
		for _, option := range node.Get("options").Array() {
			p.text.WriteString(strings.TrimSpace("- "+option.Get("text.text").Str+"  "+option.Get("description.text").Str) + "\n")
		}
	case "mrkdwn":
		p.text.WriteString(markup.ReplaceAllString(node.Get("text").Str, "$1"))
	case "link":
		p.text.WriteString(strings.TrimSpace(node.Get("text").Str + " " + node.Get("url").Str))
	case "plain_text":
		s := node.Get("text").Str
		if p.afterBoxes {
			s, p.afterBoxes = strings.Replace(s, untickedNote, "", 1), false
		}
		p.text.WriteString(s)
	case "text", "user", "date":
		p.text.WriteString(node.Get("text").Str + node.Get("user_id").Str + node.Get("fallback").Str)
	case "rich_text_preformatted", "rich_text_quote": // marked line by line, so that it cannot pass for the card's own words
		var quoted plainDrawing
		quoted.addChildren(node)
		p.text.WriteString("> " + strings.ReplaceAll(quoted.text.String(), "\n", "\n> "))
		p.endParagraph()
	default:
		p.addChildren(node)
		p.endParagraph()
	}
}

func (p *plainDrawing) addChildren(node gjson.Result) {
	for _, child := range append(node.Get("text").Array(), node.Get("elements").Array()...) {
		p.add(child)
	}
}

func (p *plainDrawing) endParagraph() {
	for !strings.HasSuffix(p.text.String(), "\n\n") {
		p.text.WriteString("\n")
	}
}

func (p *plainDrawing) addButton(node gjson.Result) {
	label, question := node.Get("text.text").Str, node.Get("confirm.text.text").Str
	if label == approveTicked { // without boxes to untick, a batch is approved whole
		label, question = "Approve all", strings.NewReplacer("ticked ", "", ", and decline the others", "").Replace(question)
	}
	element := button(node.Get("action_id").Str, label, node.Get("value").Str)
	if question != "" {
		element.WithConfirm(confirm(node.Get("confirm.title.text").Str, question, label))
	}
	p.buttons = append(p.buttons, element)
}
