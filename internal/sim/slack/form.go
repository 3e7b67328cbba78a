package slacksim

import (
	"cmp"
	"fmt"
	"math/big"
	"slices"
	"strings"
)

// Form is what a person changes in a modal. The rest keeps its initial value.
type Form struct {
	Text   map[string]string // by an input's label or block_id
	Tick   []string          // checkboxes, by value or the start of the label
	Untick []string
}

// entry is what one control holds.
type entry struct {
	Text   string   `json:"text"`
	Ticked []string `json:"ticked"`
}

// entries holds, by key, the controls that a person has changed.
type entries map[string]entry

func (es entries) of(c control) entry {
	if e, changed := es[c.key()]; changed {
		return e
	}
	e := entry{Text: c.InitialValue}
	for _, o := range c.InitialOptions {
		e.Ticked = append(e.Ticked, o.Value)
	}
	return e
}

// state is the "state" of a payload.
func (es entries) state(l *layout) object {
	values := map[string]object{}
	for _, c := range l.controls {
		if c.Type != "checkboxes" && !c.takesText() {
			continue
		}
		if values[c.block.BlockID] == nil {
			values[c.block.BlockID] = object{}
		}
		values[c.block.BlockID][c.ActionID] = es.of(c).state(c)
	}
	return object{"values": values}
}

func (e entry) state(c control) object {
	switch {
	case c.Type == "checkboxes":
		unticked := func(o option) bool { return !slices.Contains(e.Ticked, o.Value) }
		return object{"type": c.Type, "selected_options": slices.DeleteFunc(slices.Clone(c.Options), unticked)}
	case e.Text == "":
		return object{"type": c.Type, "value": nil}
	}
	return object{"type": c.Type, "value": e.Text}
}

func (f Form) fill(l *layout) (entries, error) {
	es := entries{}
	for name, text := range f.Text {
		i := slices.IndexFunc(l.controls, func(c control) bool {
			return c.takesText() && (c.block.BlockID == name || c.block.Label.Text == name)
		})
		if i < 0 {
			return nil, fmt.Errorf("no text input has the label or block_id %q", name)
		}
		es[l.controls[i].key()] = entry{Text: text}
	}
	for i, name := range slices.Concat(f.Tick, f.Untick) {
		c, value, ok := l.checkbox(name)
		if !ok {
			return nil, fmt.Errorf("no checkbox has the value or label %q", name)
		}
		ticked := slices.DeleteFunc(es.of(c).Ticked, func(v string) bool { return v == value })
		if i < len(f.Tick) {
			ticked = append(ticked, value)
		}
		es[c.key()] = entry{Ticked: ticked}
	}
	return es, nil
}

// checkbox finds an option by its value or, failing that, the start of its label.
func (l *layout) checkbox(name string) (found control, value string, ok bool) {
	for _, c := range l.controls {
		if c.Type != "checkboxes" {
			continue
		}
		for _, o := range c.Options {
			if o.Value == name {
				return c, o.Value, true
			}
			var text reading
			text.label(o.Text)
			if !ok && strings.HasPrefix(text.shown(), name) {
				found, value, ok = c, o.Value, true
			}
		}
	}
	return found, value, ok
}

// problems are the field errors that Slack's own client shows without asking the app.
func (es entries) problems(l *layout) map[string]string {
	found := map[string]string{}
	for _, c := range l.controls {
		if problem := es.of(c).problem(c); c.block.Type == "input" && problem != "" {
			found[c.block.BlockID] = problem
		}
	}
	return found
}

func (e entry) problem(c control) string {
	switch n := length(e.Text); {
	case n == 0 && len(e.Ticked) == 0 && !c.block.Optional:
		return "Please complete this required field."
	case n == 0:
		return ""
	case n < c.MinLength:
		return fmt.Sprintf("Enter at least %d characters.", c.MinLength)
	case c.MaxLength > 0 && n > c.MaxLength:
		return fmt.Sprintf("Enter at most %d characters.", c.MaxLength)
	case c.Type != "number_input":
		return ""
	case !numeralPattern.MatchString(e.Text):
		return "Enter a number."
	case !c.Decimal && strings.Contains(e.Text, "."):
		return "Enter a whole number."
	case less(e.Text, cmp.Or(c.MinValue, e.Text)):
		return "Enter " + c.MinValue + " or more."
	case less(cmp.Or(c.MaxValue, e.Text), e.Text):
		return "Enter " + c.MaxValue + " or less."
	}
	return ""
}

func less(a, b string) bool {
	x, okX := new(big.Rat).SetString(a)
	y, okY := new(big.Rat).SetString(b)
	return okX && okY && x.Cmp(y) < 0
}
