package record

import (
	"encoding/json"
	"errors"
	"fmt"
)

// Actor is a person who asks Assent to do something.
type Actor struct {
	ID   string
	Name string // as Slack gave it with the tap; anyone can choose their own
	// Among reports whether the person is one of these owners or admins. In doubt it says no.
	Among func(people []string) bool
}

// Operator is someone at a shell. They can reach Redis, so they may do anything.
func Operator(name string) Actor {
	return Actor{ID: "cli:" + name, Among: func([]string) bool { return true }}
}

// Request is one call as the model wrote it.
type Request struct {
	Tool string
	Args string
	Caller
}

// Choice is an answer to a card.
type Choice string

// The answers. Any other value decides nothing.
const (
	Approve      Choice = "approve"
	ApproveGrant Choice = "approve_grant"
	Decline      Choice = "decline"
	Cancel       Choice = "cancel"
)

// Answer is a person's reply to a card, or to one of its calls.
type Answer struct {
	ID     string // of the card or the call
	Actor  Actor
	Choice Choice
	Reason string

	Ticked   []string // when not nil, the calls of a batch to approve; its others are declined
	Siblings bool     // decline the step's other asks too
	Remember bool     // keep the reason for future runs
	Stop     bool     // stop the run
}

// Aside is what a person should be told of an answer that was stored. It is empty when the card will say it all.
type Aside struct {
	Text  string
	By    string // who had already decided, to follow Text
	After string // follows By, with its own punctuation
}

func (a Aside) String() string { return (&Refusal{Text: a.Text, By: a.By, After: a.After}).Error() }

// FieldErrors says what is wrong with an edit, by argument name.
type FieldErrors map[string]string

func (e FieldErrors) Error() string { return fmt.Sprint(map[string]string(e)) }

// Outcome is what came of sending a call.
type Outcome struct {
	State  State // Done, Failed or Unknown; Ready if it is certain that nothing was sent
	Text   string
	JSON   json.RawMessage
	Images []Image
}

// Refusal is a no that is worded for the person who asked. Nothing was changed.
type Refusal struct {
	Kind  RefusalKind
	Text  string
	By    string // who had already decided, to follow Text
	After string // follows By, with its own punctuation
}

// RefusalKind lets a caller branch on a Refusal.
type RefusalKind int

// The kinds of refusal.
const (
	NotPossible RefusalKind = iota
	NotAllowed
	NotFound
	TooLate
	AtLimit
	OnPause
	Busy     // too much work is queued
	OverCost // the agent has spent its max_cost for the day
)

// Refuse words a Refusal.
func Refuse(kind RefusalKind, format string, args ...any) *Refusal {
	return &Refusal{Kind: kind, Text: fmt.Sprintf(format, args...)}
}

func (r *Refusal) Error() string {
	if r.By != "" {
		return r.Text + " by " + r.By + r.After
	}
	return r.Text + r.After
}

// IsRefusal reports whether err is a Refusal of this kind.
func IsRefusal(err error, kind RefusalKind) bool {
	refusal, ok := errors.AsType[*Refusal](err)
	return ok && refusal.Kind == kind
}
