package view

import (
	"slices"
	"time"

	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
)

// Notice is what one tool did unasked in one run, and what has become of it.
type Notice struct {
	ID         string    `json:"id"`
	Agent      string    `json:"agent"`
	Tool       string    `json:"tool"`
	Calls      []Noticed `json:"calls"`
	At         time.Time `json:"at"` // of the latest call
	Revertible int       `json:"revertible"`
	Until      time.Time `json:"until,omitzero"`
	Reverts    int       `json:"reverts"`
	Reverting  bool      `json:"reverting"`
	RevertedBy string    `json:"reverted_by,omitempty"`
	Failure    string    `json:"failure,omitempty"` // of the latest revert
}

// Noticed is one call on a Notice.
type Noticed struct {
	Call       string `json:"call"`
	Title      string `json:"title"`
	Revertible bool   `json:"revertible"`
	Reverted   bool   `json:"reverted"`
	Problem    string `json:"problem,omitempty"` // why it cannot be, or was not, reverted
}

// LoadNotice returns a notice, or nil.
func LoadNotice(tx *store.Tx, id string) *Notice {
	notice := store.Notice(id).Peek(tx)
	if notice == nil {
		return nil
	}
	shown := &Notice{ID: id, Agent: notice.Agent, Tool: notice.Tool, Reverts: len(notice.Reverts)}
	if shown.Reverts > 0 {
		last := store.Run(notice.Reverts[shown.Reverts-1]).OrNew(tx)
		shown.Reverting, shown.RevertedBy, shown.Failure = last.State == record.RunLive, last.By, last.Why
	}
	calls := store.PeekAll(tx, store.Call, store.Noticed(id).All(tx))
	if len(calls) == 0 {
		return nil
	}
	var tried []string
	for _, call := range calls {
		if call.Undo.Call != "" {
			tried = append(tried, call.Undo.Call)
		}
	}
	store.PeekAll(tx, store.Call, tried)
	for _, call := range calls {
		shown.At = call.At
		line := Noticed{Call: call.ID, Title: call.Effect.Title}
		switch undo := call.Undo; {
		case undo.Problem != "":
			line.Problem = "cannot be reverted: " + undo.Problem
		case undo.Call != "":
			state := store.Call(undo.Call).OrNew(tx).State
			line.Reverted, line.Problem = state == record.Done, revertProblems[state]
		}
		if CanUndo(tx, call) && tx.Now().Before(call.Undo.Until) {
			line.Revertible = true
			shown.Revertible, shown.Until = shown.Revertible+1, call.Undo.Until
		}
		shown.Calls = append(shown.Calls, line)
	}
	return shown
}

// CanUndo reports whether a call has an inverse that is not spent. A try that did nothing does not spend it.
func CanUndo(tx *store.Tx, call *record.Call) bool {
	if call.Undo == nil || call.Undo.Problem != "" {
		return false
	}
	return call.Undo.Call == "" || slices.Contains([]record.State{record.Failed, record.Refused, record.Cancelled}, store.Call(call.Undo.Call).OrNew(tx).State)
}

var revertProblems = map[record.State]string{
	record.Failed: "REVERT FAILED", record.Refused: "REVERT FAILED", record.Cancelled: "REVERT FAILED", record.Unknown: "REVERT OUTCOME UNKNOWN",
}

// Notices returns the ids of a run's notices.
func Notices(tx *store.Tx, run string) []string {
	var ids []string
	seen := map[string]bool{}
	for _, event := range tx.Ledger(run) {
		if event.State == record.Done && !seen[event.Tool] {
			seen[event.Tool] = true
			if id := record.NoticeID(run, event.Tool); store.Notice(id).Exists(tx) {
				ids = append(ids, id)
			}
		}
	}
	return ids
}
