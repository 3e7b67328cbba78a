package view

import (
	"time"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/calendar"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/text"
)

// Agent is an agent in a listing.
type Agent struct {
	Name     string        `json:"name"`
	Schedule []string      `json:"schedule"`
	Timezone string        `json:"timezone"`
	NextRun  time.Time     `json:"next_run,omitzero"`
	LastRun  *Run          `json:"last_run,omitempty"`
	Live     []string      `json:"live_runs"`
	PausedBy string        `json:"paused_by,omitempty"`
	Skipped  []record.Skip `json:"skipped_slots"` // the latest, oldest first
	Broken   string        `json:"broken,omitempty"`
	Outside  bool          `json:"outside,omitempty"` // it runs elsewhere, so Assent cannot start it
}

// AgentOf shows an agent. Its file may be broken, or may never have loaded.
func AgentOf(tx *store.Tx, catalog *config.Catalog, name string) Agent {
	shown := Agent{
		Name: name, Schedule: []string{}, PausedBy: store.Agent(name).OrNew(tx).PausedBy,
		Live: append([]string{}, store.LiveRuns(name).Members(tx)...), Skipped: store.Skips(name).All(tx),
	}
	shown.LastRun = lastRun(tx, name)
	if file := catalog.LastGood(name); file != nil {
		shown.Outside = file.Outside
	}
	file, err := catalog.Agent(name)
	if err != nil {
		shown.Broken = err.Error()
		return shown
	}
	shown.Schedule, shown.Timezone = append(shown.Schedule, file.Schedule...), file.Location.String()
	if shown.PausedBy == "" {
		shown.NextRun = nextRun(file, tx.Now())
	}
	return shown
}

// lastRun passes over reverts, which are an owner's doing and not the agent's.
func lastRun(tx *store.Tx, agent string) *Run {
	for page := range store.Runs(agent).Pages(tx, store.Span{NewestFirst: true}) {
		for _, id := range page {
			if run := store.Run(id).Peek(tx); run != nil && run.Origin != record.FromRevert {
				return new(RunOf(run))
			}
		}
	}
	return nil
}

func nextRun(agent *config.Agent, after time.Time) time.Time {
	schedule, err := calendar.ParseSchedule(agent.Schedule, agent.Location)
	if err != nil {
		return time.Time{}
	}
	return schedule.Next(after)
}

// Note is something that an owner has asked an agent to remember.
type Note struct {
	Agent string `json:"agent"`
	record.Note
}

// Notes lists an agent's notes, with mask applied to what people typed.
func Notes(tx *store.Tx, agent string, mask func(string) string) []Note {
	var notes []Note
	for _, note := range store.Agent(agent).OrNew(tx).Notes {
		note.Text = mask(note.Text)
		notes = append(notes, Note{Agent: agent, Note: note})
	}
	return notes
}

// Grant is a grant whose time is not yet up.
type Grant struct {
	ID      string            `json:"id"`
	Agent   string            `json:"agent"`
	Tool    string            `json:"tool"`
	Pinned  map[string]string `json:"pinned"`
	MayVary []string          `json:"may_vary"`
	Words   string            `json:"words"`
	By      string            `json:"by"`
	At      time.Time         `json:"at"`
	Until   time.Time         `json:"until"`
	Ended   string            `json:"ended,omitempty"` // why it no longer applies
}

// Grants returns up to limit grants, the last to end first, of one agent or of all.
func Grants(tx *store.Tx, agent string, limit int) []Grant {
	grants := []Grant{}
	for page := range store.Grants(agent).Pages(tx, store.Span{From: tx.Now().Add(time.Millisecond), NewestFirst: true, Limit: limit}) {
		for _, grant := range store.PeekAll(tx, store.Grant, page) {
			grants = append(grants, GrantOf(grant))
		}
	}
	return grants
}

// GrantOf shows a grant.
func GrantOf(grant *record.Grant) Grant {
	shown := Grant{
		ID: grant.ID, Agent: grant.Agent, Tool: grant.Tool, Pinned: map[string]string{},
		MayVary: append([]string{}, grant.Scope.Vary...), By: grant.By, At: grant.At, Until: grant.Until, Ended: grant.Ended,
	}
	var parts []string
	for _, pin := range grant.Scope.Pins {
		value := "[secret]"
		if pin.Hash == "" {
			value = textOf(pin.Value)
		}
		shown.Pinned[pin.Name], parts = value, append(parts, pin.Name+": "+text.CutMiddle(value, 80))
	}
	for _, name := range grant.Scope.Vary {
		parts = append(parts, "any "+name)
	}
	shown.Words = OneLine(text.List(parts))
	if len(parts) == 0 {
		shown.Words = "no arguments"
	}
	return shown
}
