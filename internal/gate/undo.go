package gate

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/rule"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/view"
)

const revertWindow = 24 * time.Hour

// undoProblem says why a call has no real inverse, as far as can be told before it runs.
func (s *step) undoProblem(c *candidate) string {
	template := c.facts.Undo
	if template == nil || !rule.CanFill(*template, c.args) {
		return "its undo needs an argument that the call lacks"
	}
	if args, err := rule.Fill(*template, c.args, nil); err == nil {
		return s.hostCall(s.tx, &record.Call{Tool: template.Tool}, s.brief, args, s.masker).Why
	}
	if tool, known := s.brief.Tool(template.Tool); !known || s.policy.Hidden(tool) {
		return fmt.Sprintf("its undo tool %s is missing or blocked", template.Tool)
	}
	return ""
}

// offerRevert works out the inverse of a call that has run, and adds it to its tool's notice.
func (g *Gate) offerRevert(tx *store.Tx, memory *record.Memory, call *record.Call, result json.RawMessage) {
	call.Undo = &record.Inverse{Until: tx.Now().Add(revertWindow), Problem: "the agent's file no longer says how"}
	tool, _ := tx.Brief(call.Brief).Tool(call.Tool)
	if a := g.lastGood(call.Agent); a != nil && a.policy.Facts(tool).Undo != nil {
		call.Undo.Tool, call.Undo.Problem = a.policy.Facts(tool).Undo.Tool, ""
		args, err := rule.Parse(call.Args)
		if err == nil {
			args, err = rule.Fill(*a.policy.Facts(tool).Undo, args, result)
		}
		if err != nil {
			call.Undo.Problem = g.masker(memory).Text(err.Error())
		} else {
			call.Undo.Args = args.Raw()
		}
	} else if call.Card != "" { // a hold needs no inverse, and its card has told the owners
		call.Undo = nil
		return
	}

	id := record.NoticeID(call.Run(), call.Tool)
	first := store.Notice(id).Get(tx) == nil
	if first {
		store.Notice(id).Put(tx, &record.Notice{ID: id, Agent: call.Agent, Tool: call.Tool})
	}
	store.Noticed(id).Append(tx, call.ID)
	if memory.Silent {
		return
	}
	if first {
		tx.Post(record.NoticeSubject, id)
	} else {
		tx.Redraw(record.NoticeSubject, id)
	}
	tx.SetTimer(touchJob(record.NoticeSubject, id), call.Undo.Until) // to take the button away
}

// OpenRevert is OpenReversal for all of a notice's calls, with no reason.
func (g *Gate) OpenRevert(tx *store.Tx, ref string, actor record.Actor, run *record.Run) error {
	return g.OpenReversal(tx, record.Reversal{Notice: ref, Actor: actor}, run)
}

// OpenReversal fills in a run that undoes a notice's calls, newest first.
func (g *Gate) OpenReversal(tx *store.Tx, request record.Reversal, run *record.Run) error {
	id, seen, counted := strings.Cut(request.Notice, "#")
	seenReverts, seenCalls, _ := strings.Cut(seen, "#")
	notice := store.Notice(id).Get(tx)
	if notice == nil {
		return record.Refuse(record.NotFound, "This notice is no longer valid; nothing was reverted")
	}
	if err := g.CheckOwner(notice.Agent, request.Actor); err != nil {
		return err
	}
	if _, err := g.agentOrRefuse(notice.Agent); err != nil {
		return err
	}
	run.Words = strings.TrimSpace(request.Reason)
	if run.Words != "" {
		if err := CheckWords("reason", run.Words); err != nil {
			return err
		}
	}
	if count := len(notice.Reverts); count > 0 {
		last := store.Run(notice.Reverts[count-1]).OrNew(tx)
		if last.State == record.RunLive || counted && seenReverts != fmt.Sprint(count) {
			return &record.Refusal{Kind: record.TooLate, Text: "A revert was already started", By: last.By}
		}
	}
	calls := store.Noticed(id).All(tx)
	if counted && request.Calls == nil && seenCalls != fmt.Sprint(len(calls)) {
		return record.Refuse(record.TooLate, "The agent has made more such calls since this notice was drawn: %d in all. Nothing was reverted; tap again once it shows them", len(calls))
	}
	for _, picked := range request.Calls {
		if !slices.Contains(calls, picked) {
			return record.Refuse(record.NotFound, "%s is not among the calls of %s that this run can have reverted. Nothing was reverted", picked, notice.Tool)
		}
	}
	for _, call := range slices.Backward(store.GetAll(tx, store.Call, calls)) {
		switch picked := slices.Contains(request.Calls, call.ID); {
		case request.Calls != nil && !picked:
		case view.CanUndo(tx, call) && tx.Before(call.Undo.Until):
			run.Undoes = append(run.Undoes, call.ID)
		case picked:
			return record.Refuse(record.TooLate, "Call %s (%s) cannot be reverted: each call can be once, within 24 hours. Nothing was reverted", call.ID, call.Effect.Title)
		}
	}
	if len(run.Undoes) == 0 {
		return record.Refuse(record.TooLate, "Nothing is left to revert: each call can be reverted once, within 24 hours")
	}
	run.Agent, run.Notice = notice.Agent, id
	notice.Reverts = append(notice.Reverts, run.ID)
	store.Notice(id).Put(tx, notice)
	tx.Redraw(record.NoticeSubject, id)
	return nil
}

// LogReason puts an owner's reason in the ledger of a revert that has just been opened.
func (g *Gate) LogReason(tx *store.Tx, run *record.Run) {
	if run.Words != "" {
		g.logReply(tx, run.ID, store.Memory(record.RunOf(run.Notice)).OrNew(tx), run.By, run.Words)
	}
}

// Undo makes the inverse of one call the next step of a revert.
func (g *Gate) Undo(tx *store.Tx, run, callID string) error {
	memory, original := store.Memory(run).OrNew(tx), store.Call(callID).Get(tx)
	if original == nil || !view.CanUndo(tx, original) {
		return fmt.Errorf("call %q cannot be reverted any more", callID)
	}
	a, err := g.agent(original.Agent)
	if err != nil {
		return err
	}
	args, err := rule.Parse(original.Undo.Args)
	if err != nil {
		return err
	}
	memory.Secrets = memoryOf(tx, original).Secrets
	advance(tx, run, memory, 1)

	undo := a.hostCall(tx, &record.Call{
		ID: record.CallID(run, memory.Step, 1), Kind: record.UndoCall, Of: callID, Tool: original.Undo.Tool, At: tx.Now(), Brief: original.Brief,
	}, tx.Brief(original.Brief), args, g.masker(memory))
	original.Undo.Call = undo.ID
	store.Call(callID).Put(tx, original)
	if undo.State == record.Refused {
		wake(tx, run, a.Name)
	} else {
		permit(undo, record.ByRevert, "", tx.Now().Add(a.AskTimeout))
	}
	enter(tx, a, undo)
	return nil
}
