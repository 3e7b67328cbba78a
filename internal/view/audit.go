package view

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"time"

	"github.com/assent-bot/assent/internal/mask"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
)

// AuditRow is one call, with who or what answered for it.
type AuditRow struct {
	At          time.Time         `json:"at"`
	Agent       string            `json:"agent"`
	Call        string            `json:"call"`
	Kind        record.CallKind   `json:"kind,omitempty"`
	Tool        string            `json:"tool"`
	Title       string            `json:"title"`
	Args        json.RawMessage   `json:"args,omitempty"`
	PermittedBy record.PermitKind `json:"permitted_by,omitempty"`
	Permit      string            `json:"permit,omitempty"` // which rule or grant, or the call that it undoes or previews
	Answers     []AuditAnswer     `json:"answers"`
	Reason      string            `json:"reason,omitempty"`
	Outcome     string            `json:"outcome"`
}

// AuditAnswer is one person's answer to a call.
type AuditAnswer struct {
	ID     string        `json:"id"`
	Name   string        `json:"name,omitempty"`
	Choice record.Choice `json:"choice"`
	At     time.Time     `json:"at"`
}

// Audit picks the calls made from Since up to Until, by one agent or by all. A zero time leaves that end open.
type Audit struct {
	Agent        string
	Since, Until time.Time
	Masker       func(*store.Tx, *record.Run) (masker *mask.Masker, complete bool)
}

// Rows yields the calls run by run, oldest first. It holds the runs' ids and one page of calls at a time.
func (a Audit) Rows(ctx context.Context, s *store.Store) iter.Seq2[AuditRow, error] {
	return func(yield func(AuditRow, error) bool) {
		runs, err := store.Read(ctx, s, func(tx *store.Tx) []string { return store.Runs(a.Agent).All(tx, store.Span{To: a.Until}) })
		for skip := 0; err == nil && len(runs) > 0; {
			var page auditPage
			page, err = store.Read(ctx, s, func(tx *store.Tx) auditPage { return a.page(tx, runs[0], skip) })
			for _, row := range page.rows {
				if !yield(row, nil) {
					return
				}
			}
			if skip = page.next; skip == 0 {
				runs = runs[1:]
			}
		}
		if err != nil {
			yield(AuditRow{}, err)
		}
	}
}

type auditPage struct {
	rows []AuditRow
	next int // how many events to skip for the run's next page; zero after its last
}

func (a Audit) page(tx *store.Tx, id string, skip int) (page auditPage) {
	run := store.Run(id).Peek(tx)
	if run == nil || run.State != record.RunLive && run.Ended.Before(a.Since) {
		return page
	}
	events, more := tx.LedgerPage(id, skip)
	if more {
		page.next = skip + len(events)
	}
	var ids []string
	for _, event := range events {
		if event.Kind == record.EventRequested && !event.At.Before(a.Since) && (a.Until.IsZero() || event.At.Before(a.Until)) {
			ids = append(ids, event.Call)
		}
	}
	masker, _ := a.Masker(tx, run) // each call was masked by its agent's file, but a later one may have shown a value to be a secret
	for _, call := range store.PeekAll(tx, store.Call, ids) {
		row := auditRow(run, call)
		row.Title, row.Args, row.Reason = masker.Text(row.Title), masker.Value(row.Args), masker.Text(row.Reason)
		page.rows = append(page.rows, row)
	}
	return page
}

func auditRow(run *record.Run, call *record.Call) AuditRow {
	row := AuditRow{
		At: call.At, Agent: call.Agent, Call: call.ID, Kind: call.Kind, Tool: call.Tool, Title: call.Effect.Title,
		Args: json.RawMessage(call.Shown()), Answers: []AuditAnswer{}, Reason: call.Why, Outcome: string(call.State),
	}
	if permit := call.Permit; permit != nil {
		row.PermittedBy, row.Permit = permit.Kind, permit.Ref
		switch kind := permit.Kind; {
		case (kind == record.ByRule || kind == record.ByHold) && call.Verdict.Line > 0:
			row.Permit = fmt.Sprintf("line %d", call.Verdict.Line)
		case kind == record.ByRevert || kind == record.ByPreview:
			row.Permit = call.Of
		}
	}
	for _, yes := range call.Agreed {
		row.Answers = append(row.Answers, AuditAnswer{ID: yes.By, Name: yes.Name, Choice: record.Approve, At: yes.At})
	}
	if by := call.EditedBy; by != nil {
		row.Answers = append(row.Answers, AuditAnswer{ID: by.By, Name: by.Name, Choice: "edit", At: by.At})
	}
	if call.Kind == record.UndoCall {
		row.Answers = append(row.Answers, AuditAnswer{ID: run.By, Choice: "revert", At: run.Began})
		row.Reason = cmp.Or(row.Reason, run.Words)
	}
	if d := call.Decision; d != nil && call.State != record.Refused { // a refused repeat holds the decision about an earlier call
		row.Reason = cmp.Or(d.Reason, row.Reason)
		if len(call.Agreed) == 0 || d.Choice != record.Approve { // the last agreement is also the decision
			row.Answers = append(row.Answers, AuditAnswer{ID: d.By, Name: d.Name, Choice: d.Choice, At: d.At})
		}
	}
	return row
}
