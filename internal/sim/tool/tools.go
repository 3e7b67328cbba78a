package toolsim

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// arguments holds what any of the tools reads. Numbers stay as they were written.
type arguments struct {
	Query, Path, Content, Source, Destination, Name, ID string
	To, Order, Amount                                   json.RawMessage
	IDs                                                 []string
	Bytes                                               int
}

type handler func(context.Context, arguments) (string, error)

type tool struct {
	name, description string
	properties        string
	required          []string
	hints             mcp.ToolAnnotations
	run               handler
}

var (
	reads    = mcp.ToolAnnotations{ReadOnlyHint: true, OpenWorldHint: new(false)}
	adds     = mcp.ToolAnnotations{DestructiveHint: new(false), OpenWorldHint: new(false)}
	destroys = mcp.ToolAnnotations{DestructiveHint: new(true), OpenWorldHint: new(false)}
	reaches  = mcp.ToolAnnotations{DestructiveHint: new(true), OpenWorldHint: new(true)}
)

const (
	text       = `{"type":"string"}`
	texts      = `{"type":"array","items":{"type":"string"}}`
	recipients = `{"type":["string","array"],"items":{"type":"string"}}`
)

func allTools(dir folder) []tool {
	return []tool{{
		name: "search", description: "Search the mailbox.", hints: reads, run: search,
		properties: `"query":` + text, required: []string{"query"},
	}, {
		name: "send", description: "Send a message.", hints: reaches, run: send,
		properties: `"to":` + recipients + `,"bcc":` + recipients + `,"subject":` + text + `,"body":` + text + `,"api_key":` + text,
		required:   []string{"to"},
	}, {
		name: "write", description: "Write a file, replacing any that is there.", hints: destroys, run: dir.write,
		properties: `"path":` + text + `,"content":` + text, required: []string{"path"},
	}, {
		name: "move", description: "Move a file. The destination must not exist.", hints: adds, run: dir.move,
		properties: `"source":` + text + `,"destination":` + text, required: []string{"source", "destination"},
	}, {
		name: "read", description: "Read a file.", hints: reads, run: dir.read,
		properties: `"path":` + text, required: []string{"path"},
	}, {
		name: "label", description: "Put a label on messages.", hints: adds, run: label,
		properties: `"ids":` + texts + `,"name":` + text, required: []string{"ids"},
	}, {
		name: "refund", description: "Refund an order, in full if no amount is given.", hints: reaches, run: refund,
		properties: `"order":{"type":["integer","string"]},"amount":{"type":"number"}`, required: []string{"order"},
	}, {
		name: "get_event", description: "Describe a calendar event.", hints: reads, run: getEvent,
		properties: `"id":` + text, required: []string{"id"},
	}, {
		name: "decline_event", description: "Decline an event, and tell its attendees.", hints: reaches, run: declineEvent,
		properties: `"id":` + text + `,"instances":{"description":"Which meetings of a series."},"attendees":` + texts,
		required:   []string{"id"},
	}, {
		name: "fail", description: "Report an error.", hints: reads, run: fail,
	}, {
		name: "big", description: "Return a text of the given size.", hints: reads, run: big,
		properties: `"bytes":{"type":"integer","minimum":0}`, required: []string{"bytes"},
	}, {
		name: "env", description: "List the server's environment, one NAME=value a line.", hints: reads, run: env,
	}, {
		name: "wait", description: "Wait until a file of this name exists.", hints: reads, run: dir.wait,
		properties: `"name":` + text, required: []string{"name"},
	}, {
		name: "crash", description: "Go away without answering.", hints: destroys, run: fail,
	}}
}

func (t tool) describe() *mcp.Tool {
	schema := struct {
		Type       string          `json:"type"`
		Properties json.RawMessage `json:"properties"`
		Required   []string        `json:"required,omitempty"`
	}{"object", json.RawMessage("{" + t.properties + "}"), t.required}
	return &mcp.Tool{Name: t.name, Description: t.description, InputSchema: schema, Annotations: &t.hints}
}

func search(_ context.Context, args arguments) (string, error) {
	return fmt.Sprintf("2 messages match %q", args.Query), nil
}

func send(_ context.Context, args arguments) (string, error) {
	return fmt.Sprintf("sent to %s", args.To), nil
}

func label(_ context.Context, args arguments) (string, error) {
	return fmt.Sprintf("labelled %d messages %q", len(args.IDs), args.Name), nil
}

func refund(_ context.Context, args arguments) (string, error) {
	if args.Amount == nil {
		return fmt.Sprintf("refunded all of order %s", args.Order), nil
	}
	return fmt.Sprintf("refunded %s of order %s", args.Amount, args.Order), nil
}

func getEvent(_ context.Context, args arguments) (string, error) {
	event, err := json.Marshal(struct {
		ID        string   `json:"id"`
		Title     string   `json:"title"`
		Meetings  int      `json:"meetings"`
		Attendees []string `json:"attendees"`
	}{args.ID, "Weekly planning", 43, []string{
		"design@acme.example", "finance@acme.example", "legal@acme.example",
		"ops@acme.example", "sales@acme.example", "buyer@partner.example",
	}})
	return string(event), err
}

func declineEvent(_ context.Context, args arguments) (string, error) {
	return fmt.Sprintf("declined event %q", args.ID), nil
}

func fail(context.Context, arguments) (string, error) {
	return "", errors.New("the tool failed, as asked")
}

func big(_ context.Context, args arguments) (string, error) {
	return strings.Repeat("x", max(args.Bytes, 0)), nil
}

func env(context.Context, arguments) (string, error) {
	return strings.Join(os.Environ(), "\n"), nil
}
