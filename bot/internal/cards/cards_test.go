package cards

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	quickjson "github.com/segmentio/encoding/json"
	"github.com/slack-go/slack"

	slacksim "github.com/assent-bot/assent/internal/sim/slack"
	"github.com/assent-bot/assent/internal/testkit/property"
)

func TestMain(m *testing.M) {
	property.Seed(150)
	os.Exit(m.Run())
}

// failer is what testing.TB and rapid.T share.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

func encode[T any](t failer, value T) []byte {
	t.Helper()
	encoded, err := json.Marshal(value)
	if err != nil {
		t.Fatalf("encoding: %v", err)
	}
	// The bot sends what the faster library writes.
	if quick, err := quickjson.Marshal(value); err != nil || string(quick) != string(encoded) {
		t.Fatalf("the encoders differ (%v):\n%s\n%s", err, encoded, quick)
	}
	return encoded
}

// accepted checks a message as the local Slack would, and returns it as posted.
func accepted(t failer, message Message) slacksim.Message {
	t.Helper()
	blocks := encode(t, message.Blocks)
	if err := slacksim.CheckMessage(message.Text, blocks); err != nil {
		t.Fatalf("Slack would refuse the message: %v", err)
	}
	if plain := Plain(message); slacksim.CheckMessage(plain.Text, encode(t, plain.Blocks)) != nil {
		t.Fatalf("Slack would refuse the plain form of the message: %s", encode(t, plain.Blocks))
	}
	return slacksim.Message{Text: message.Text, Blocks: blocks}
}

func acceptedView[V slack.ModalViewRequest | slack.HomeTabViewRequest](t failer, request V, blocks slack.Blocks) slacksim.View {
	t.Helper()
	if err := slacksim.CheckView(encode(t, request)); err != nil {
		t.Fatalf("Slack would refuse the view: %v", err)
	}
	return slacksim.View{Blocks: encode(t, blocks)}
}

// node is any part of a block, read back from its JSON.
type node struct {
	Type, Value, Fallback string
	ActionID              string `json:"action_id"`
	UserID                string `json:"user_id"`
	Initial               string `json:"initial_value"`
	Text, Style           json.RawMessage
	Title, Label, Hint    *node
	Description           *node
	Element, Confirm      *node
	Elements, Options     []node
	Ticked                []node `json:"initial_options"`
}

// sketch writes blocks as a person would see them, with each control's action and value.
func sketch(t failer, blocks []slack.Block) string {
	var nodes []node
	if err := json.Unmarshal(encode(t, blocks), &nodes); err != nil {
		t.Fatalf("decoding: %v", err)
	}
	return sketchAll(nodes, "\n")
}

func sketchAll(nodes []node, between string) string {
	var parts []string
	for _, n := range nodes {
		parts = append(parts, n.sketch())
	}
	return strings.Join(parts, between)
}

func (n *node) text() string {
	var inner node
	var text string
	if n != nil && json.Unmarshal(n.Text, &text) != nil && json.Unmarshal(n.Text, &inner) == nil {
		return inner.text()
	}
	return text
}

func margin(mark, text string) string { return mark + strings.ReplaceAll(text, "\n", "\n"+mark) }

func (n *node) sketch() string {
	switch n.Type {
	case "text":
		if n.Style != nil {
			return "**" + n.text() + "**"
		}
	case "user":
		return "@" + n.UserID
	case "date":
		return "{" + n.Fallback + "}"
	case "header":
		return "# " + n.text()
	case "divider":
		return "---"
	case "rich_text", "actions":
		return sketchAll(n.Elements, "\n")
	case "rich_text_section":
		return sketchAll(n.Elements, "")
	case "rich_text_list":
		return margin("• ", sketchAll(n.Elements, "\n"))
	case "rich_text_quote":
		return margin("> ", sketchAll(n.Elements, ""))
	case "rich_text_preformatted":
		return margin("    ", sketchAll(n.Elements, ""))
	case "context":
		return margin("~ ", sketchAll(n.Elements, " "))
	case "input":
		return strings.TrimSpace(n.Label.text()+": "+n.Hint.text()) + "\n" + n.Element.sketch()
	case "plain_text_input":
		return fmt.Sprintf("[input %q]", n.Initial)
	case "button":
		drawn := fmt.Sprintf("[%s] %s %s", n.text(), n.ActionID, n.Value)
		if n.Confirm != nil {
			drawn += fmt.Sprintf("\n  asks first: %s / %s", n.Confirm.Title.text(), n.Confirm.text())
		}
		return drawn
	case "overflow", "checkboxes":
		drawn := fmt.Sprintf("[%s, %d ticked] %s", n.Type, len(n.Ticked), n.ActionID)
		for _, option := range n.Options {
			drawn += strings.TrimSuffix(fmt.Sprintf("\n  (%s) %s / %s", option.Value, option.text(), option.Description.text()), " / ")
		}
		return drawn
	}
	return n.text()
}
