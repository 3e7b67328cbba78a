package slacksim

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
)

// View is a snapshot of a modal or a Home tab.
type View struct {
	ID              string
	Title           string
	CallbackID      string
	PrivateMetadata string
	Blocks          json.RawMessage
	Inputs          []Input
	Edits           int

	sent          object
	parsed        *layout
	hash          string
	externalID    string
	isHome        bool
	canSubmit     bool
	notifyOnClose bool
	clearOnClose  bool
}

// Input is one input block of a view.
type Input struct {
	BlockID  string
	ActionID string
	Label    string
	Type     string // plain_text_input, number_input or checkboxes
	Initial  string
	Options  []string // the labels of its checkboxes
	Optional bool
}

func newView(checked object) (View, error) {
	var w struct {
		Type            string          `json:"type"`
		Title           label           `json:"title"`
		CallbackID      string          `json:"callback_id"`
		PrivateMetadata string          `json:"private_metadata"`
		ExternalID      string          `json:"external_id"`
		Blocks          json.RawMessage `json:"blocks"`
		NotifyOnClose   bool            `json:"notify_on_close"`
		ClearOnClose    bool            `json:"clear_on_close"`
	}
	if err := json.Unmarshal(encode(checked), &w); err != nil {
		return View{}, malformed("invalid_arguments", "reading the view: %v", err)
	}
	v := View{
		Title: w.Title.Text, CallbackID: w.CallbackID, PrivateMetadata: w.PrivateMetadata, Blocks: w.Blocks,
		sent: checked, parsed: parseLayout(w.Blocks), externalID: w.ExternalID, isHome: w.Type == "home",
		canSubmit: has(checked, "submit"), notifyOnClose: w.NotifyOnClose, clearOnClose: w.ClearOnClose,
	}
	for _, c := range v.parsed.controls {
		if c.block.Type != "input" {
			continue
		}
		input := Input{
			BlockID: c.block.BlockID, ActionID: c.ActionID, Label: c.block.Label.Text,
			Type: c.Type, Initial: c.InitialValue, Optional: c.block.Optional,
		}
		for _, o := range c.Options {
			input.Options = append(input.Options, o.Text.Text)
		}
		v.Inputs = append(v.Inputs, input)
	}
	return v, nil
}

func (v View) layout() *layout { return v.parsed.of(v.Blocks) }

func (v View) read() *reading {
	var r reading
	r.say(v.Title)
	r.nodes(v.layout().blocks)
	return &r
}

// Shown is the title and then all that the blocks say, as for a Message.
func (v View) Shown() string { return v.read().shown() }

// Live lists what Slack would make live, as for a Message.
func (v View) Live() []string { return v.read().live }

// Has reports whether the view has a control with this action_id.
func (v View) Has(actionID string) bool { return v.layout().has(actionID) }

// Value is the first of Values, or empty.
func (v View) Value(actionID string) string { return v.layout().value(actionID) }

// Values lists the values of the buttons, or of the options, under an action_id.
func (v View) Values(actionID string) []string { return v.layout().values(actionID) }

func (v View) wire(filled entries) object {
	o := object{
		"id": v.ID, "hash": v.hash, "team_id": TeamID, "app_id": appID, "bot_id": botID,
		"state": filled.state(v.layout()),
	}
	maps.Copy(o, v.sent)
	o["callback_id"], o["private_metadata"] = v.CallbackID, v.PrivateMetadata
	return o
}

// AwaitView waits until the modal in front of a user matches.
func (s *Server) AwaitView(ctx context.Context, user string, match func(View) bool) (View, error) {
	return s.awaitView(ctx, "a modal for "+user, match, func() View { return s.front[user].top() })
}

// AwaitHome waits until a user's Home tab matches.
func (s *Server) AwaitHome(ctx context.Context, user string, match func(View) bool) (View, error) {
	return s.awaitView(ctx, "the Home tab of "+user, match, func() View { return s.homes[user] })
}

// Modal is the modal in front of a user, if there is one.
func (s *Server) Modal(user string) (View, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	v := s.front[user].top()
	return v, v.ID != ""
}

func (s *Server) awaitView(ctx context.Context, what string, match func(View) bool, pickLocked func() View) (View, error) {
	var v View
	err := s.until(ctx, func() bool {
		s.mu.Lock()
		v = pickLocked()
		s.mu.Unlock()
		return v.ID != "" && match(v)
	})
	if err != nil {
		return View{}, fmt.Errorf("awaiting %s, which shows %q: %w%s", what, v.Shown(), err, s.lastRejection())
	}
	return v, nil
}
