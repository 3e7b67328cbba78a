// Package view turns stored records into what people see: cards, lists, stats and proofs.
// Nothing here holds a secret. The JSON names are the commands' --json output: add to them, but change none.
package view

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/assent-bot/assent/internal/builtin"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/text"
)

// Call is a call as people may see it.
type Call struct {
	ID        string          `json:"id"`
	Tool      string          `json:"tool"`
	Args      json.RawMessage `json:"args"`
	State     record.State    `json:"state"`
	Effect    record.Effect   `json:"effect"`
	Why       string          `json:"why"` // it asks
	Escalated bool            `json:"escalated,omitempty"`
	Remarks   []string        `json:"remarks,omitempty"`
	Review    *record.Review  `json:"review,omitempty"`
	Preview   *record.Preview `json:"preview,omitempty"`
	Covers    string          `json:"grant_covers,omitempty"` // empty when it cannot be granted
	Ending    Ending          `json:"ending,omitzero"`
	Quorum    *Quorum         `json:"approvals,omitempty"`

	Evidence *record.Evidence `json:"evidence,omitempty"`
	Folder   string           `json:"folder,omitempty"` // in which an outside agent's client works
	Client   string           `json:"client,omitempty"`
	Session  string           `json:"session,omitempty"`

	Fields   []Field      `json:"-"`
	Builtin  builtin.Call `json:"-"` // empty but for a coding agent's own tools
	Unticked bool         `json:"-"`
}

// Field is one top-level argument.
type Field struct {
	Name     string
	Value    string // a string's own text, or else JSON
	Nested   bool   // it is a list or an object
	Pinned   bool
	Editable bool
}

// Ending says who decided a call and what then happened: "Verb by By. Rest".
type Ending struct {
	Verb   string    `json:"verb,omitempty"`
	By     string    `json:"by,omitempty"`
	ByName string    `json:"by_name,omitempty"` // the names of With and By, for where Slack cannot draw a mention
	With   string    `json:"with,omitempty"`    // those who agreed before By, with spaces between
	At     time.Time `json:"at,omitzero"`
	Reason string    `json:"reason,omitempty"`
	Rest   string    `json:"rest,omitempty"`

	StoppedBy   string `json:"stopped_by,omitempty"` // who stopped the run, where Rest ends by saying that it was
	StoppedName string `json:"stopped_name,omitempty"`
}

const longestEditable = 3000

// CallOf shows a call as it stands on a card.
func CallOf(call *record.Call, card *record.Card, now time.Time) Call {
	shown := Call{
		ID: call.ID, Tool: call.Tool, Args: argsOf(call), State: call.State, Effect: call.Effect,
		Why: cmp.Or(call.Escalated, Sentence(call.Verdict.Why)), Escalated: call.Escalated != "",
		Remarks: call.Remarks, Review: call.Review, Preview: call.Preview, Fields: fieldsOf(call),
		Quorum: QuorumOf(call), Evidence: call.Evidence, Folder: call.Folder, Client: call.Client, Session: call.Session,
	}
	shown.Builtin, _ = builtin.Read(call.Tool, call.Shown())
	for _, unticked := range card.Unticked {
		shown.Unticked = shown.Unticked || slices.Contains(unticked, call.ID)
	}
	if call.Grantable && call.Scope != nil {
		shown.Covers = Covers(*call.Scope)
	}
	switch {
	case call.Card != card.ID:
		shown.State, shown.Ending = record.Cancelled, Ending{Verb: "Asked again on a new card", Rest: call.Escalated}
	case call.State == record.Waiting && !now.Before(card.Deadline):
		shown.State, shown.Ending = record.Expired, Ending{Verb: "Expired", Rest: "Nobody answered in time. It did not run."}
	case call.State != record.Waiting:
		shown.Ending = endingOf(call, card)
	}
	return shown
}

func argsOf(call *record.Call) json.RawMessage { return json.RawMessage(cmp.Or(call.Shown(), "{}")) }

// fieldsOf lists the arguments in the model's order, the pinned ones first.
// A card has room for only so many, so those that say who is reached lead.
func fieldsOf(call *record.Call) []Field {
	fields := splitFields(call.Shown())
	whole := fields
	if call.Masked != "" {
		whole = splitFields(call.Args)
	}
	for i := range fields {
		field := &fields[i]
		field.Pinned = call.Scope == nil || !slices.Contains(call.Scope.Vary, field.Name)
		// What is masked or escaped cannot be typed back as it was.
		field.Editable = field.Editable && i < len(whole) && whole[i].Value == field.Value &&
			Visible(field.Value) == field.Value && text.Length(field.Value) <= longestEditable
	}
	reached := slices.Concat(call.Effect.People, call.Effect.Places)
	slices.SortStableFunc(fields, func(a, b Field) int { return rank(a, reached) - rank(b, reached) })
	return fields
}

func rank(field Field, reached []string) int {
	if !field.Pinned {
		return 2
	}
	value := strings.ToLower(field.Value)
	if slices.ContainsFunc(reached, func(name string) bool { return strings.Contains(value, strings.ToLower(name)) }) {
		return 0
	}
	return 1
}

func splitFields(object string) []Field {
	var fields []Field
	decoder := json.NewDecoder(bytes.NewBufferString(object))
	if _, err := decoder.Token(); err != nil {
		return nil
	}
	for decoder.More() {
		key, err := decoder.Token()
		var value json.RawMessage
		if err != nil || decoder.Decode(&value) != nil {
			break
		}
		name, _ := key.(string)
		scalar := value[0] == '"' || value[0] == '-' || value[0] >= '0' && value[0] <= '9'
		fields = append(fields, Field{Name: name, Value: textOf(value), Nested: value[0] == '{' || value[0] == '[', Editable: scalar})
	}
	return fields
}

func textOf(value json.RawMessage) string {
	var text string
	if len(value) > 0 && value[0] == '"' && json.Unmarshal(value, &text) == nil {
		return text
	}
	var compact bytes.Buffer
	if json.Compact(&compact, value) != nil {
		return string(value)
	}
	return compact.String()
}

func endingOf(call *record.Call, card *record.Card) Ending {
	var ending Ending
	if d := call.Decision; d != nil {
		ending = Ending{Verb: "Approved", By: d.By, ByName: d.Name, With: AgreedBefore(call), At: d.At}
		if ending.With != "" {
			ending.ByName = text.List(QuorumOf(call).names)
		}
		switch {
		case d.Choice == record.Decline:
			ending.Verb, ending.Reason = "Declined", call.Excerpt
		case d.Choice == record.Cancel:
			ending.Verb, ending.Reason = "Cancelled", call.Excerpt
		case d.Choice == record.ApproveGrant:
			ending.Verb = "Approved for " + Span(card.GrantTTL)
		case call.Kind == record.EditedCall && call.Asked == 1: // on a later card, the approver may not be the editor
			ending.Verb = "Edited and approved"
		}
	} else if call.Permit != nil {
		ending.Verb = "Not cancelled"
	}
	switch call.State {
	case record.Ready:
		ending.Rest = "It is queued, and has not been sent yet."
		if call.CallerRuns() {
			ending.Rest = "The agent has not picked up the answer yet."
		}
	case record.Started:
		ending.Rest = "Running now."
		if call.CallerRuns() {
			ending.Rest = "The agent was allowed to run it, and has not reported the outcome yet."
		}
	case record.Unreported:
		ending.Rest = "The agent was allowed to run it. The outcome was not reported."
	case record.Done:
		ending.Rest = "It ran."
		if call.CallerRuns() {
			ending.Rest = "It ran, as the agent reports."
		}
	case record.Failed:
		ending.Rest = "It FAILED: " + call.Excerpt
	case record.Unknown:
		ending.Rest = "It was sent, but the OUTCOME IS UNKNOWN, so check by hand. It will not be sent again. " + Sentence(call.Why)
	case record.Expired:
		ending.Verb, ending.Rest = "Expired", Sentence(call.Why)+" It did not run."
	default:
		if call.Cause == record.ByCaller {
			ending.Verb = cmp.Or(ending.Verb, "Withdrawn")
		}
		ending.Verb, ending.Rest = cmp.Or(ending.Verb, "Cancelled"), "It did not run."
		if call.Why != "" {
			ending.Rest = "It did not run: " + call.Why + "."
		}
	}
	return ending
}
