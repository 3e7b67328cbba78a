package slacksim

import (
	"bytes"
	"encoding/json"
	"slices"
)

// node is a block or any element inside one, for reading.
type node struct {
	Type      string  `json:"type"`
	BlockID   string  `json:"block_id"`
	ActionID  string  `json:"action_id"`
	Text      label   `json:"text"`
	Verbatim  bool    `json:"verbatim"`
	Fields    []label `json:"fields"`
	Elements  []node  `json:"elements"`
	Accessory *node   `json:"accessory"`
	Value     string  `json:"value"`
	URL       string  `json:"url"`

	Element        *node    `json:"element"`
	Label          label    `json:"label"`
	Hint           label    `json:"hint"`
	Optional       bool     `json:"optional"`
	Options        []option `json:"options"`
	InitialOptions []option `json:"initial_options"`
	InitialValue   string   `json:"initial_value"`
	MinLength      int      `json:"min_length"`
	MaxLength      int      `json:"max_length"`
	MinValue       string   `json:"min_value"`
	MaxValue       string   `json:"max_value"`
	Decimal        bool     `json:"is_decimal_allowed"`

	UserID   string `json:"user_id"`
	Name     string `json:"name"`
	Format   string `json:"format"`
	Fallback string `json:"fallback"`
}

// label is a text object, or the bare string that some elements have in its place.
type label struct {
	Type     string `json:"type"`
	Text     string `json:"text"`
	Verbatim bool   `json:"verbatim,omitempty"`
}

func (l *label) UnmarshalJSON(raw []byte) error {
	if raw[0] == '"' {
		return json.Unmarshal(raw, &l.Text)
	}
	type fieldsOnly label
	return json.Unmarshal(raw, (*fieldsOnly)(l))
}

type option struct {
	Text        label  `json:"text"`
	Value       string `json:"value"`
	Description label  `json:"description,omitzero"`
	URL         string `json:"url,omitempty"`
}

// control is an element that a person can act on, with the block that holds it.
type control struct {
	*node
	block *node
}

func (c control) key() string { return c.block.BlockID + "/" + c.ActionID }

func (c control) takesText() bool { return c.Type == "plain_text_input" || c.Type == "number_input" }

// layout is parsed blocks. It never changes, so snapshots share it.
type layout struct {
	source   []byte
	blocks   []node
	controls []control
}

func parseLayout(blocks []byte) *layout {
	l := &layout{source: slices.Clone(blocks)}
	if json.Unmarshal(blocks, &l.blocks) != nil {
		l.blocks = nil // no blocks, or ones that were never accepted
	}
	for i := range l.blocks {
		block := &l.blocks[i]
		switch {
		case block.Accessory != nil:
			l.controls = append(l.controls, control{block.Accessory, block})
		case block.Element != nil:
			l.controls = append(l.controls, control{block.Element, block})
		case block.Type == "actions":
			for j := range block.Elements {
				l.controls = append(l.controls, control{&block.Elements[j], block})
			}
		}
	}
	return l
}

// of returns l, unless the snapshot was built or changed by hand.
func (l *layout) of(blocks []byte) *layout {
	if l != nil && bytes.Equal(l.source, blocks) {
		return l
	}
	return parseLayout(blocks)
}

func (l *layout) has(actionID string) bool {
	return slices.ContainsFunc(l.controls, func(c control) bool { return c.ActionID == actionID })
}

func (l *layout) values(actionID string) []string {
	var values []string
	for _, c := range l.controls {
		if c.ActionID != actionID {
			continue
		}
		if c.Type == "button" {
			values = append(values, c.Value)
		}
		for _, o := range c.Options {
			values = append(values, o.Value)
		}
	}
	return values
}

func (l *layout) value(actionID string) string {
	if values := l.values(actionID); len(values) > 0 {
		return values[0]
	}
	return ""
}
