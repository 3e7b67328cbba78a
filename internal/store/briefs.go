package store

import (
	"github.com/assent-bot/assent/internal/record"
)

// Brief returns a brief, which never changes and so is decoded once. It is empty if missing.
func (tx *Tx) Brief(id string) *record.Brief {
	if id == record.CallersBrief {
		return &record.Brief{AnyTool: true}
	}
	if known, ok := tx.store.briefs.Load(id); ok {
		return known.(*record.Brief)
	}
	brief := Brief(id).Peek(tx)
	if brief == nil {
		return &record.Brief{}
	}
	tx.store.briefs.Store(id, brief)
	return brief
}

// UseBrief stores a brief unless it is there, and keeps it for as long as the run is kept.
func (tx *Tx) UseBrief(run, id string, brief *record.Brief) {
	BriefUsers(id).Add(tx, run)
	if _, known := tx.store.briefs.Load(id); known && tx.optimistic {
		tx.check("exists", tx.key(string(Brief(id))))
		return
	}
	if Brief(id).Get(tx) == nil {
		Brief(id).Put(tx, brief)
	}
	tx.afterCommit = append(tx.afterCommit, func() { tx.store.briefs.Store(id, brief) })
}

// DropBriefIfUnused deletes a brief that no run uses.
func (tx *Tx) DropBriefIfUnused(id string) {
	if BriefUsers(id).Fewer(tx, 1) {
		Brief(id).Delete(tx)
	}
}

// ForgetBriefs frees this process's copies. Those that are still in use are read again.
func (s *Store) ForgetBriefs() { s.briefs.Clear() }
