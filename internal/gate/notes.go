package gate

import (
	"slices"
	"strings"

	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/view"
)

// tell leaves something for an agent's model to hear once.
func tell(tx *store.Tx, name string, news record.News) {
	state := store.Agent(name).OrNew(tx)
	state.News = appendNew(state.News, news)
	store.Agent(name).Put(tx, state)
}

// remember keeps a decline's reason for every later run.
func remember(tx *store.Tx, q *question, decision record.Decision) {
	name, id := q.card.Agent, record.Hash(q.card.ID, decision.Reason)[:12]
	state := store.Agent(name).OrNew(tx)
	if slices.ContainsFunc(state.Notes, func(note record.Note) bool { return note.ID == id }) {
		return
	}
	state.Notes = append(state.Notes, record.Note{ID: id, By: decision.By, At: decision.At, About: view.Titles(q.calls), Text: decision.Reason})
	store.Agent(name).Put(tx, state)
}

// MaxNotes is how many of an agent's notes, the newest, a run is told.
const MaxNotes = 100

// AddNote has every later run of an agent told an owner's words, and returns the note's id. The same words make one note.
func (g *Gate) AddNote(tx *store.Tx, name, words string, actor record.Actor) (string, error) {
	if err := g.CheckOwner(name, actor); err != nil {
		return "", err
	}
	words = strings.TrimSpace(words)
	if err := CheckWords("note", words); err != nil {
		return "", err
	}
	state, id := store.Agent(name).OrNew(tx), record.Hash(name, words)[:12]
	if slices.ContainsFunc(state.Notes, func(note record.Note) bool { return note.ID == id }) {
		return id, nil
	}
	if len(state.Notes) >= MaxNotes {
		return "", record.Refuse(record.AtLimit, "%s has %d notes, and a run is told no more than %d. Remove one first", name, len(state.Notes), MaxNotes)
	}
	state.Notes = append(state.Notes, record.Note{ID: id, By: actor.ID, At: tx.Now(), Text: words})
	store.Agent(name).Put(tx, state)
	return id, nil
}

// RemoveNote makes later runs of an agent no longer hear a note.
func (g *Gate) RemoveNote(tx *store.Tx, name, id string, actor record.Actor) error {
	if err := g.CheckOwner(name, actor); err != nil {
		return err
	}
	state := store.Agent(name).OrNew(tx)
	at := slices.IndexFunc(state.Notes, func(note record.Note) bool { return note.ID == id })
	if at < 0 {
		return record.Refuse(record.NotFound, "%s has no note %q", name, id)
	}
	state.Notes = slices.Delete(state.Notes, at, at+1)
	store.Agent(name).Put(tx, state)
	return nil
}
