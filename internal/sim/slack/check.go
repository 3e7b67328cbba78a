package slacksim

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
)

const (
	maxUpdateChars = 4000
	maxPostChars   = 40000
	maxBlockChars  = 12000
	maxViewBytes   = 250_000
)

// apiError is a refusal, by Slack's name for it.
type apiError struct {
	code      string
	details   []string
	malformed bool // the app's own mistake, and so listed by Rejected
}

func (e *apiError) Error() string {
	if len(e.details) == 0 {
		return e.code
	}
	return e.code + ": " + strings.Join(e.details, "; ")
}

func refused(code string) error { return &apiError{code: code} }

func malformed(code, format string, args ...any) error {
	return &apiError{code: code, details: []string{fmt.Sprintf(format, args...)}, malformed: true}
}

// CheckMessage reports why a message could not be both posted and updated.
// blocks is a JSON array, or empty.
func CheckMessage(text string, blocks []byte) error {
	_, err := acceptMessage(text, blocks, maxUpdateChars)
	return err
}

// CheckView reports why a modal or a Home tab would be refused.
func CheckView(view []byte) error {
	_, err := acceptView(view)
	return err
}

// acceptMessage checks a message and returns its blocks as Slack would store them.
func acceptMessage(text string, blocks []byte, maxText int) (json.RawMessage, error) {
	if n := length(text); n > maxText {
		return nil, malformed("msg_too_long", "text must be at most %d characters, has %d", maxText, n)
	}
	var items []any
	if len(blocks) > 0 {
		if err := decodeOpen(blocks, &items); err != nil {
			return nil, malformed("invalid_blocks_format", "blocks must be a JSON array: %v", err)
		}
	}
	if len(items) == 0 {
		if text == "" {
			return nil, malformed("no_text", "a message needs text or blocks")
		}
		return nil, nil
	}
	var c checker
	if messageRule(&c, "/blocks", items); len(c.faults) > 0 {
		return nil, &apiError{code: "invalid_blocks", details: c.faults, malformed: true}
	}
	if c.characters > maxBlockChars {
		return nil, malformed("msg_blocks_too_long", "blocks must hold at most %d characters, have %d", maxBlockChars, c.characters)
	}
	fillIDs(items)
	return encode(items), nil
}

// acceptView checks a view and returns it without an id or a hash.
func acceptView(raw []byte) (View, error) {
	if len(raw) > maxViewBytes {
		return View{}, malformed("view_too_large", "a view must be at most %d bytes, has %d", maxViewBytes, len(raw))
	}
	var view object
	if err := decodeOpen(raw, &view); err != nil {
		return View{}, malformed("invalid_arguments", "view must be a JSON object: %v", err)
	}
	var c checker
	if viewRule(&c, "/view", view); len(c.faults) > 0 {
		return View{}, &apiError{code: "invalid_arguments", details: c.faults, malformed: true}
	}
	fillIDs(view["blocks"].([]any))
	return newView(view)
}

// fillIDs names the checked blocks and controls that the app left unnamed, as Slack does.
func fillIDs(blocks []any) {
	for i, item := range blocks {
		block := item.(object)
		if !has(block, "block_id") {
			block["block_id"] = fmt.Sprintf("=b%d", i)
		}
		controls := []any{block["accessory"], block["element"]}
		if block["type"] == "actions" {
			controls = block["elements"].([]any)
		}
		for j, item := range controls {
			if control, ok := item.(object); ok && !has(control, "action_id") {
				control["action_id"] = fmt.Sprintf("=a%d", j)
			}
		}
	}
}

func decodeOpen(raw []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	if err := decoder.Decode(into); err != nil {
		return err
	}
	if rest := bytes.TrimSpace(raw[decoder.InputOffset():]); len(rest) > 0 {
		return fmt.Errorf("%d bytes follow the value", len(rest))
	}
	return nil
}

// encode is for values built in this package, which always have a JSON form.
func encode(value any) json.RawMessage {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(err)
	}
	return bytes.TrimSpace(out.Bytes())
}
