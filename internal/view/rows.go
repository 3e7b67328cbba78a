package view

import (
	"slices"
	"time"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
)

// rowsSince returns an agent's rows. Until the runs of format 1 have been given theirs, it works those out from their calls.
func rowsSince(tx *store.Tx, agent string, since time.Time, filledIn bool) []record.Row {
	rows := store.Stats(agent).Since(tx, since)
	if !filledIn {
		learning := store.Learning(agent).OrNew(tx)
		for run, calls := range History(tx, agent, since) {
			rows = append(rows, RowsOf(run.ID, calls, learning)...)
		}
	}
	type name struct{ id, tool string }
	seen := map[name]bool{}
	return slices.DeleteFunc(rows, func(row record.Row) bool {
		repeated := seen[name{row.ID, row.Tool}]
		seen[name{row.ID, row.Tool}] = true
		return repeated
	})
}

// RowsOf works out the rows of a run from its calls.
func RowsOf(run string, calls []*record.Call, learning *record.Learning) []record.Row {
	rows, byCard := append(SparedRows(calls, learning), record.Row{ID: run}), map[string][]*record.Call{}
	for _, call := range calls {
		if hold := call.Verdict.Action == string(config.Notify) && call.Escalated == ""; call.Card != "" && !hold {
			byCard[call.Card] = append(byCard[call.Card], call)
		}
	}
	for card, listed := range byCard {
		rows = append(rows, AskRow(card, listed))
	}
	return rows
}

// SparedRows counts, by step and tool, the calls that a grant, an accepted rule, a notify rule or a lane let through, reads aside.
// Held calls are counted by card, since each hold ends by itself.
func SparedRows(calls []*record.Call, learning *record.Learning) []record.Row {
	var rows []record.Row
	for _, call := range calls {
		if !spared(call, learning) {
			continue
		}
		id := record.StepOf(call.ID)
		if call.Permit.Kind == record.ByHold {
			id = call.Card
		}
		at := slices.IndexFunc(rows, func(row record.Row) bool { return row.ID == id && row.Tool == call.Tool })
		if at < 0 {
			at, rows = len(rows), append(rows, record.Row{ID: id, Tool: call.Tool})
		}
		rows[at].Spared++
	}
	return rows
}

func spared(call *record.Call, learning *record.Learning) bool {
	if call.Permit == nil {
		return false
	}
	switch call.Permit.Kind {
	case record.ByGrant, record.ByLearned, record.ByHold:
		return true
	case record.ByLane:
		return call.Effect.Reversibility != string(config.Read)
	case record.ByRule:
		return call.Verdict.Action == string(config.Notify) || wasAccepted(call.Permit.Ref, learning)
	}
	return false
}

// wasAccepted reports whether a rule came from a proposal, even if it has been revoked since.
func wasAccepted(id string, learning *record.Learning) bool {
	revoked := slices.ContainsFunc(learning.Revoked, func(mark record.Revocation) bool { return slices.Contains(mark.RuleIDs, id) })
	return revoked || slices.ContainsFunc(learning.Accepted, func(learned record.Learned) bool {
		return slices.ContainsFunc(learned.Rules, func(rule record.Rule) bool { return rule.ID == id })
	})
}

// OpenAskRow is the row of a card that still waits.
func OpenAskRow(card, tool string) record.Row {
	return record.Row{ID: card, Tool: tool, State: record.Waiting}
}

// AskRow says how a card stands. The strictest ending among its calls stands for it.
func AskRow(card string, calls []*record.Call) record.Row {
	row := record.Row{ID: card, Tool: calls[0].Tool, State: record.Cancelled}
	for _, call := range calls {
		if d := call.Decision; d != nil {
			row.By, row.Took = d.By, max(row.Took, d.Took)
		}
		switch {
		case call.State == record.Waiting && call.Card == card:
			return OpenAskRow(card, row.Tool)
		case call.State == record.Declined, call.State == record.Expired && row.State != record.Declined:
			row.State = call.State
		case (call.Decision != nil || call.Card != card) && row.State == record.Cancelled: // an edit can move on to a new card
			row.State = record.Ready
		}
	}
	return row
}
