package slacksim

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

var errNoControl = errors.New("no such control, or none with that value or choice")

// A TapOption changes what is tapped, or how the tap arrives.
type TapOption func(*tap)

type tap struct {
	actionID string
	blockID  string
	value    *string
	choice   string
	form     Form
	filled   entries // given by the page, in place of form
	twice    bool
	expired  bool
	replaced params
}

// Untick clears checkboxes first, each named by its value or the start of its label.
func Untick(options ...string) TapOption {
	return func(t *tap) { t.form.Untick = append(t.form.Untick, options...) }
}

// Tick ticks checkboxes first, named as for Untick.
func Tick(options ...string) TapOption {
	return func(t *tap) { t.form.Tick = append(t.form.Tick, options...) }
}

// Choose picks from an overflow menu, by the start of an option's text.
func Choose(optionText string) TapOption { return func(t *tap) { t.choice = optionText } }

// Value picks, among the controls with one action_id, the button or the menu option with this value.
func Value(v string) TapOption { return func(t *tap) { t.value = &v } }

// Twice delivers the same envelope again once it has been acknowledged.
func Twice() TapOption { return func(t *tap) { t.twice = true } }

// ExpiredTrigger sends a trigger_id that is already too old to open a modal.
func ExpiredTrigger() TapOption { return func(t *tap) { t.expired = true } }

// Replace sends this JSON in place of one of the payload's fields, as a later Slack might.
func Replace(field, value string) TapOption {
	return func(t *tap) { t.replaced = params{field: value} }
}

func newTap(actionID string, options []TapOption) tap {
	t := tap{actionID: actionID}
	for _, apply := range options {
		apply(&t)
	}
	return t
}

// Tap uses a control of the message as the snapshot shows it, even if the
// message has changed since. Any confirm dialog is accepted. It is never retried.
func (p Person) Tap(ctx context.Context, m Message, actionID string, options ...TapOption) error {
	_, err := p.tapMessage(ctx, m, newTap(actionID, options))
	return err
}

// TapView is Tap for a modal or a Home tab.
func (p Person) TapView(ctx context.Context, v View, actionID string, options ...TapOption) error {
	return p.tapView(ctx, v, newTap(actionID, options))
}

func (p Person) tapMessage(ctx context.Context, m Message, t tap) (*trigger, error) {
	s := p.server
	payload, err := p.blockActions(m.layout(), &t)
	if err != nil {
		return nil, fmt.Errorf("tapping %q in %q: %w", t.actionID, m.Shown(), err)
	}
	container := object{"type": "message", "channel_id": m.Channel, "message_ts": m.TS, "is_ephemeral": m.EphemeralTo != ""}
	if m.ThreadTS != "" {
		container["thread_ts"] = m.ThreadTS
	}
	if m.EphemeralTo == "" {
		payload["message"] = m.wire()
	}
	s.mu.Lock()
	payload["channel"] = object{"id": m.Channel, "name": s.channelName(m.Channel)}
	s.mu.Unlock()
	payload["container"], payload["state"] = container, t.filled.state(m.layout())
	payload["response_url"] = s.addressOf(s.newResponseURL(p.id, m.Channel, m.TS))
	return p.sendTap(ctx, payload, "", t)
}

func (p Person) tapView(ctx context.Context, v View, t tap) error {
	payload, err := p.blockActions(v.layout(), &t)
	if err != nil {
		return fmt.Errorf("tapping %q in %q: %w", t.actionID, v.Shown(), err)
	}
	payload["container"], payload["view"] = object{"type": "view", "view_id": v.ID}, v.wire(t.filled)
	_, err = p.sendTap(ctx, payload, v.ID, t)
	return err
}

func (p Person) sendTap(ctx context.Context, payload object, fromView string, t tap) (*trigger, error) {
	life := p.server.opts.Patience
	if t.expired {
		life = 0
	}
	trigger := p.server.newTrigger(p.id, fromView, life)
	payload["trigger_id"] = trigger.id
	for field, value := range t.replaced {
		payload[field] = json.RawMessage(value)
	}
	e := newEnvelope(kindInteraction, payload)
	_, err := p.server.deliver(ctx, e)
	if err == nil && t.twice {
		_, err = p.server.deliver(ctx, e)
	}
	if err != nil {
		return nil, fmt.Errorf("tapping %q: %w", t.actionID, err)
	}
	return trigger, nil
}

// blockActions starts the payload of a tap, and settles t.filled.
func (p Person) blockActions(l *layout, t *tap) (object, error) {
	if t.filled == nil {
		var err error
		if t.filled, err = t.form.fill(l); err != nil {
			return nil, err
		}
	}
	for _, c := range l.controls {
		action, ok := t.on(c)
		if !ok {
			continue
		}
		p.server.mu.Lock()
		action["action_ts"] = p.server.newTSLocked()
		p.server.mu.Unlock()
		action["type"], action["action_id"], action["block_id"] = c.Type, c.ActionID, c.block.BlockID
		payload := p.interaction("block_actions")
		payload["actions"] = []object{action}
		return payload, nil
	}
	return nil, fmt.Errorf("%w (its values are %q)", errNoControl, l.values(t.actionID))
}

// on returns what is particular to tapping c, if c is the control meant.
func (t *tap) on(c control) (object, bool) {
	if c.ActionID != t.actionID || c.block.Type == "input" || t.blockID != "" && t.blockID != c.block.BlockID {
		return nil, false
	}
	switch c.Type {
	case "button":
		return object{"text": c.Text, "value": c.Value}, t.choice == "" && (t.value == nil || *t.value == c.Value)
	case "checkboxes":
		return t.filled.of(c).state(c), true
	}
	i := slices.IndexFunc(c.Options, func(o option) bool {
		if t.value != nil && *t.value != o.Value {
			return false
		}
		return (t.value != nil || t.choice != "") && strings.HasPrefix(o.Text.Text, t.choice)
	})
	if i < 0 {
		return nil, false
	}
	return object{"selected_option": c.Options[i]}, true
}
