package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/text"
)

// Card is one question to the owners, open or answered.
type Card struct {
	ID        string    `json:"id"`
	Run       string    `json:"run"`
	Agent     string    `json:"agent"`
	Open      bool      `json:"open"`
	Hold      bool      `json:"hold,omitempty"` // it runs unless cancelled
	AskedAt   time.Time `json:"asked_at"`
	Deadline  time.Time `json:"deadline"`
	ReleaseAt time.Time `json:"release_at,omitzero"`
	Calls     []Call    `json:"calls"`

	Index, Of int            `json:"-"`
	Hidden    bool           `json:"-"`
	HoldFor   time.Duration  `json:"-"`
	GrantTTL  time.Duration  `json:"-"`
	NextRun   time.Time      `json:"-"`
	Rerun     Rerun          `json:"-"`
	Zone      *time.Location `json:"-"`

	// Evidence says where the records that were read are shown. Empty is in Details, until Private is called.
	Evidence config.Evidence `json:"-"`
}

// LoadCard returns a card, or nil. The catalog supplies its agent's time zone and next run.
func LoadCard(tx *store.Tx, catalog *config.Catalog, id string) *Card {
	tx.Load(store.Card(id), store.Call(record.FirstCall(id)))
	card := store.Card(id).Peek(tx)
	if card == nil {
		return nil
	}
	shown := &Card{
		ID: id, Run: record.RunOf(id), Agent: card.Agent, Hold: card.Hold > 0, AskedAt: card.AskedAt, Deadline: card.Deadline,
		ReleaseAt: card.ReleaseAt, Index: card.Index, Of: card.Of, Hidden: card.Hidden, HoldFor: card.Hold, GrantTTL: card.GrantTTL, Zone: time.UTC,
	}
	if agent := catalog.LastGood(card.Agent); agent != nil {
		shown.Zone, shown.NextRun, shown.Evidence = agent.Location, nextRun(agent, card.AskedAt), agent.Evidence
	}
	for _, stored := range store.PeekAll(tx, store.Call, card.Calls) {
		call := CallOf(stored, card, tx.Now())
		if shown.Evidence == config.EvidenceOff { // the file may have changed since the call was traced
			call.Evidence = nil
		}
		if stored.Card == id && stored.Why == runStopped {
			memory := store.Memory(shown.Run).OrNew(tx)
			call.Ending.StoppedBy, call.Ending.StoppedName = memory.Stopped, memory.StoppedName
		}
		shown.Calls = append(shown.Calls, call)
	}
	if len(shown.Calls) == 0 {
		return nil
	}
	shown.Open = len(shown.Waiting()) > 0
	if slices.ContainsFunc(shown.Calls, func(call Call) bool { return call.State == record.Expired }) {
		shown.Rerun = RerunOf(tx, shown.Run)
	}
	return shown
}

// runStopped is the gate's reason for cancelling the calls of a run that someone stopped.
const runStopped = "the run was stopped"

// Private returns the card for a place that only those who may answer it can see.
func (c *Card) Private() *Card {
	private := *c
	private.Evidence = cmp.Or(c.Evidence, config.EvidenceCard)
	return &private
}

// Asker says which client and session an outside agent's card comes from. It is empty for any other.
func (c *Card) Asker() string {
	var parts []string
	if client := c.Calls[0].Client; client != "" {
		parts = append(parts, client)
	}
	if session := c.Calls[0].Session; session != "" {
		parts = append(parts, "session "+session)
	}
	if parts == nil {
		return ""
	}
	return "Asked by " + OneLine(strings.Join(parts, ", ")) + "."
}

// Asks returns up to limit open cards, oldest first, of one agent or of all.
func Asks(tx *store.Tx, catalog *config.Catalog, agent string, limit int) []Card {
	return openCards(tx, catalog, store.Asks(agent).All(tx, store.Span{Limit: limit}))
}

// StepAsks returns the open cards of a run.
func StepAsks(tx *store.Tx, catalog *config.Catalog, run string) []Card {
	return openCards(tx, catalog, store.Memory(run).OrNew(tx).Cards)
}

func openCards(tx *store.Tx, catalog *config.Catalog, ids []string) []Card {
	cards := []Card{}
	for page := range slices.Chunk(ids, 100) {
		var keys []store.Named
		for _, id := range page {
			keys = append(keys, store.Card(id), store.Call(record.FirstCall(id)))
		}
		tx.Load(keys...)
		for _, id := range page {
			if card := LoadCard(tx, catalog, id); card != nil && card.Open && !card.Hidden {
				cards = append(cards, *card)
			}
		}
	}
	return cards
}

// Waiting returns the calls that can still be decided.
func (c *Card) Waiting() []Call {
	return slices.DeleteFunc(slices.Clone(c.Calls), func(call Call) bool { return call.State != record.Waiting })
}

// Batch reports whether the card is about several calls.
func (c *Card) Batch() bool { return len(c.Calls) > 1 }

// NeedsConfirm reports whether approving takes a confirmation: it cannot be undone, and is not known to stay inside.
func (c *Card) NeedsConfirm() bool {
	effect := c.Calls[0].Effect
	return effect.Reversibility == string(config.Irreversible) && (effect.Reach == string(config.External) || effect.Reach == "")
}

// Headline says who wants to do what to what.
func (c *Card) Headline() string {
	verb := " wants to "
	switch {
	case !c.Open:
		verb = " wanted to "
	case c.Hold:
		verb = " is about to "
	}
	calls := c.atStake()
	action := calls[0].Effect.Title
	if len(calls) > 1 {
		// It is only the first: a later call may be the one that matters.
		first, untitled := strings.CutPrefix(action, "use "+calls[0].Tool+" ")
		if !untitled {
			first = "to " + first
		}
		action = fmt.Sprintf("make %s of %s, the first %s", text.Count(len(calls), "call"), calls[0].Tool, first)
	}
	return Capital(c.Agent) + verb + OneLine(action)
}

// Stakes says what the card's calls would do.
func (c *Card) Stakes() string { return OneLine(Stakes(c.atStake())) }

// atStake returns the calls that are still open, or all once none is.
func (c *Card) atStake() []Call {
	if waiting := c.Waiting(); len(waiting) > 0 {
		return waiting
	}
	return c.Calls
}

// Notes lists why the card asks, and what else its reader should know, each once.
func (c *Card) Notes() []string {
	var notes []string
	for _, call := range c.Calls {
		for _, note := range append([]string{Claim(call.Effect)}, call.Remarks...) {
			if note != "" && !slices.Contains(notes, note) {
				notes = append(notes, note)
			}
		}
	}
	return notes
}

// Plain draws an open card for a terminal, whole: nothing is cut.
func (c *Card) Plain() string {
	var out strings.Builder
	fmt.Fprintf(&out, "%s\n%s\n", c.Headline(), c.Stakes())
	if first := c.Calls[0]; first.Escalated {
		fmt.Fprintln(&out, OneLine(first.Why))
	}
	for _, call := range c.Waiting() {
		if c.Batch() {
			fmt.Fprintf(&out, "- %s\n", call.ID)
		}
		out.WriteString(call.Plain(c.Agent))
	}
	c.writeNotes(&out)
	if covers := c.Calls[0].Covers; covers != "" && !c.Batch() {
		fmt.Fprintf(&out, "%s would cover: %s.\n", Span(c.GrantTTL), OneLine(covers))
	}
	fmt.Fprintf(&out, "No answer by %s means no.\n", c.Deadline.In(c.Zone).Format("Mon 15:04:05 MST"))
	return out.String()
}

func (c *Card) writeNotes(out *strings.Builder) {
	c.writeQuorum(out)
	for _, note := range append(c.Notes(), c.Asker()) {
		if note != "" {
			fmt.Fprintln(out, OneLine(note))
		}
	}
}

// Plain lists a call's arguments, preview, evidence and review.
func (c Call) Plain(agent string) string {
	var out strings.Builder
	writeValues(&out, c.Values())
	if c.Builtin.Edit {
		fmt.Fprintf(&out, "As a diff\n  | %s\n", Indent(c.Builtin.Diff, "  | "))
	}
	switch {
	case c.Preview == nil:
	case c.Preview.State == record.Done:
		fmt.Fprintf(&out, "Preview\n  | %s\n", Indent(c.Preview.Text, "  | "))
	default:
		fmt.Fprintf(&out, "PREVIEW FAILED: %s\n", OneLine(c.Preview.Text))
	}
	if read := c.Read(); read != nil {
		fmt.Fprintln(&out, ReadHeading, read.About)
		writeValues(&out, read.Values)
		if read.Text != "" {
			fmt.Fprintf(&out, "  | %s\n", Indent(read.Text, "  | "))
		}
		if read.Omitted > 0 {
			fmt.Fprintf(&out, "  … and %s. `assent log %s --full` has the whole result.\n", text.Count(read.Omitted, "more field"), record.RunOf(c.ID))
		}
	}
	if account := Account(c.Review); len(account) > 0 {
		fmt.Fprintf(&out, "%s's own account, unchecked\n", Capital(agent))
		for _, field := range account {
			fmt.Fprintf(&out, "  %s: %s\n", field.Name, Indent(field.Value, "  | "))
		}
	}
	return out.String()
}

func writeValues(out *strings.Builder, values []Value) {
	for _, value := range values {
		fmt.Fprintf(out, "  %s: %s%s\n", OneLine(value.Path), value.Shown("  | "), value.Label())
	}
}

// Indent marks each line after the first, so that a value cannot pass for the next argument.
func Indent(text, mark string) string { return strings.ReplaceAll(Visible(text), "\n", "\n"+mark) }
