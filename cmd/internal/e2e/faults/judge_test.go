package faults

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/assent-bot/assent/cmd/internal/e2e/rig"
	"github.com/assent-bot/assent/internal/record"
	slacksim "github.com/assent-bot/assent/internal/sim/slack"
	toolsim "github.com/assent-bot/assent/internal/sim/tool"
	"github.com/assent-bot/assent/internal/store"
)

// evidence is all that is known of one call.
type evidence struct {
	*planned
	*harness
	run    *plannedRun
	step   int
	ran    []toolsim.Call // the tool's record of it
	undid  []toolsim.Call // and of its inverse
	told   string
	cards  []slacksim.Message
	stored *record.Call // or else the edit that replaced it
	undo   *record.Call // the latest try
	events []record.Event
}

func (h *harness) judge() {
	received := map[string][]toolsim.Call{}
	for _, call := range h.Calls("") {
		mark := markPattern.FindString(string(call.Args))
		if received[mark] = append(received[mark], call); h.calls[mark] == nil {
			h.T.Errorf("the tool got a call that no model made: %s %s", call.Tool, call.Args)
		}
		h.tally.addIf(toolDeaths, call.Tool == "crash")
	}
	var channel strings.Builder
	for _, message := range h.Slack.Messages() {
		channel.WriteString(message.Shown())
	}
	for _, run := range h.runs {
		if ended := h.Ended(run.id); ended.State != record.RunDone || !strings.Contains(channel.String(), run.farewell) {
			h.T.Errorf("run %s is %s (%s), or its owners were not told", run.id, ended.State, ended.Why)
			continue
		}
		calls := h.gather(run, received)
		for i, e := range calls {
			e.count()
			e.countTeam()
			e.judge(calls[:i])
		}
		for _, revert := range rig.Read(h.Rig, store.Notice(record.NoticeID(run.id, "office.move")).OrNew).Reverts {
			h.Ended(revert)
		}
	}
	h.judgeSum()
	for _, job := range rig.Read(h.Rig, store.SetAside.All) {
		h.T.Errorf("a job was set aside: %+v", job)
	}
}

func (h *harness) gather(run *plannedRun, received map[string][]toolsim.Call) (all []evidence) {
	results, ledger := h.Heard(run.id).Results, rig.Read(h.Rig, func(tx *store.Tx) []record.Event { return tx.Ledger(run.id) })
	for step, calls := range run.steps {
		for i, call := range calls {
			e := evidence{planned: call, harness: h, run: run, step: step, told: results[step][i].Text, cards: h.people.cards(call), undo: &record.Call{}}
			if e.stored = rig.Read(h.Rig, store.Call(record.CallID(run.id, step+1, i+1)).OrNew); e.stored.Cause == record.Edited {
				e.stored = rig.Read(h.Rig, store.Call(record.EditID(e.stored.ID)).OrNew)
			}
			if e.stored.Undo != nil {
				e.undo = rig.Read(h.Rig, store.Call(e.stored.Undo.Call).OrNew)
			}
			for _, got := range received[call.mark] {
				if string(got.Args) == move(call.mark+moved, call.mark).Args {
					e.undid = append(e.undid, got)
				} else {
					e.ran = append(e.ran, got)
				}
			}
			e.events = slices.DeleteFunc(slices.Clone(ledger), func(event record.Event) bool { return event.Call != e.stored.ID })
			all = append(all, e)
		}
	}
	return all
}

func (e evidence) count() {
	ran := len(e.ran) > 0
	e.tally.add(callsThat(e.stored.State), 1)
	e.tally.addIf("calls that were started, not sent, and made ready again", !e.last(record.EventUnsent).IsZero())
	e.tally.addIf(timelyCancels, e.cancelledInTime())
	e.tally.addIf(releases, ran && e.fate.holds())
	e.tally.addIf(edits, ran && e.fate == edited)
	e.tally.addIf(undos, e.undone())
	e.tally.addIf(retriedUndos, len(e.undid) > 1)
	if e.fate == covered {
		e.tally.addIf(grantUses, ran && !e.run.standing.rule)
		e.tally.addIf(ruleUses, ran && e.run.standing.rule)
		e.tally.addIf("calls that a revoke overtook", e.stored.State == record.Cancelled)
	}
}

func (e evidence) judge(earlier []evidence) {
	breaches := []string{e.breach(), e.falseEffect(), e.wrongUndo(), e.disorder(earlier), e.loss()}
	for _, card := range e.cards {
		if shown := e.Slack.Current(card); !e.trueTo(shown) {
			breaches = append(breaches, "has a card that is not true:\n"+shown.Shown())
		}
	}
	for _, breach := range breaches {
		if breach != "" {
			e.T.Errorf("%s (%s; %s) %s\n%s", e.mark, e.stored.ID, e.fate, breach, e.history())
		}
	}
}

// breach says how the tool's record departs from what was permitted.
func (e evidence) breach() string {
	if len(e.ran) == 0 {
		return ""
	}
	want := e.Args
	if e.fate == edited {
		want = write(e.mark, retyped).Args
	}
	switch {
	case len(e.ran) > 1:
		return "ran twice"
	case !e.permittedAt(e.ran[0].At):
		return "ran without permission"
	case string(e.ran[0].Args) != want:
		return "ran with the arguments " + string(e.ran[0].Args)
	case e.cancelledInTime():
		return "ran although Cancel was tapped in time"
	// The tool cannot tell when a call started, but that was after the model made it, and the ledger's clock never leads.
	case e.fate == covered && (e.people.did(revoked, e.run.standing.friend, *e.made.Load()) || e.people.did(revoked, e.run.standing.friend, e.last(record.EventStarted))):
		return "started after its permission was revoked"
	}
	return ""
}

func (e evidence) permittedAt(at time.Time) bool {
	switch {
	case e.fate.holds():
		return len(e.cards) > 0 && at.After(e.holdEnd())
	case e.fate == joint || e.fate == halfAgreed:
		return e.people.did(saidYes, e.mark, at) && e.people.did(seconded, e.mark, at)
	case e.fate == covered && e.run.standing.rule:
		return e.people.did(saidYes, e.run.standing.friend, at)
	case e.fate == covered:
		return e.people.did(saidYes, e.run.steps[0][0].mark, at)
	}
	return e.fate.needsNoAnswer() || e.people.did(saidYes, e.mark, at)
}

// holdEnd is the earliest that a hold can end.
func (e evidence) holdEnd() time.Time { return e.cards[0].PostedAt.Add(holdFor) }

func (e evidence) cancelledInTime() bool {
	return len(e.cards) > 0 && e.people.did(cancelSent, e.mark, e.holdEnd())
}

// falseEffect says how Assent's account of a call departs from the tool's record and its files.
func (e evidence) falseEffect() string {
	done, written := e.stored.State == record.Done, e.Tool == "office.write"
	content := "text"
	if e.fate.holds() {
		content = "held"
	} else if e.fate == edited {
		content = retyped
	}
	switch {
	case len(e.ran) == 0 && (done || written && exists(e.Rig, e.mark) || exists(e.Rig, e.mark+moved)):
		return "had an effect that the tool has no record of"
	case len(e.ran) > 0 && !e.stored.State.Sent():
		return "ran, and is recorded as not sent"
	case done && written && e.Holds(e.mark, content)() != nil:
		return "is recorded as done, and its file does not hold " + content
	}
	return ""
}

// wrongUndo says how an undo ran unasked, or again after a try that had not failed.
func (e evidence) wrongUndo() string {
	tries := e.undid
	if e.fate == obstructed { // each of these failed
		tries = slices.DeleteFunc(slices.Clone(tries), func(try toolsim.Call) bool { return !e.people.did(cleared, e.mark, try.At) })
	}
	switch {
	case len(e.undid) > 0 && !e.people.did(saidYes, e.mark, e.undid[0].At):
		return "was undone unasked"
	case len(tries) > 1:
		return "was undone twice"
	}
	return ""
}

func (e evidence) undone() bool {
	return len(e.undid) > 0 && exists(e.Rig, e.mark) && !exists(e.Rig, e.mark+moved)
}

// disorder names an earlier call that reached the tool after this one. Steps are in order, and at a server that takes one call
// at a time so are the calls of a step that asked nobody. A call with an unknown outcome may still have been on its way.
func (e evidence) disorder(earlier []evidence) string {
	for _, other := range earlier {
		ordered := other.step < e.step || e.run.agent == orderly && len(other.cards)+len(e.cards) == 0
		if ordered && len(e.ran) > 0 && len(other.ran) > 0 && other.stored.State != record.Unknown && other.ran[0].At.After(e.ran[0].At) {
			return "ran before " + other.mark
		}
	}
	return ""
}

// loss says how an ask, or its answer, went missing.
func (e evidence) loss() string {
	state := e.stored.State
	lapsed := state == record.Cancelled && e.stored.Agent == hasty // its permissions are as brief as its asks
	letThrough := state == record.Done || state == record.Unknown || lapsed
	var right bool
	switch e.fate {
	case blocked:
		right = state == record.Refused
	case ignored:
		right = state == record.Expired
	case lastMoment:
		right = letThrough || state == record.Expired
	case declined, intruded, halfAgreed:
		right = state == record.Declined
	case contested, limited:
		right = letThrough || state == record.Declined
	case cancelled, cancelledLate:
		right = letThrough || e.stored.Cause == record.ByPerson
	case covered: // a grant holds until it is revoked; a rule may not yet be in this replica's file
		lost := e.step > 1 || e.run.standing.rule
		right = letThrough || lost && (state == record.Declined || state == record.Cancelled)
	default:
		right = letThrough
	}
	switch {
	case !right:
		return "did not end as its owners or its rule decided"
	case state == record.Declined && e.stored.Decision.Reason != "" && !strings.Contains(e.told, e.reason()),
		e.fate == edited && !strings.Contains(e.told, retyped):
		return "was answered in words that the model never got: " + e.told
	}
	return ""
}

// last is the time of the call's latest event of a kind.
func (e evidence) last(kind record.EventKind) (at time.Time) {
	for _, event := range e.events {
		if event.Kind == kind {
			at = event.At
		}
	}
	return at
}

// history merges what the ledger, the tool, Slack and people know of a call.
func (e evidence) history() string {
	var lines []string
	add := func(at time.Time, what ...any) {
		lines = append(lines, at.UTC().Format("15:04:05.000 ")+fmt.Sprintln(what...))
	}
	for _, event := range e.events {
		add(event.At, "ledger:", event.Kind, event.State, event.Permit, cmp.Or(event.By, event.Detail))
	}
	for _, call := range slices.Concat(e.ran, e.undid) {
		add(call.At, "tool:", call.Tool, string(call.Args))
	}
	for _, card := range e.cards {
		add(card.PostedAt, "Slack: a card is posted")
	}
	for act, at := range e.people.first {
		if act.about == e.mark || e.run.standing != nil && act.about == e.run.standing.friend {
			add(at, "people:", act.deed)
		}
	}
	slices.Sort(lines)
	return strings.Join(lines, "")
}
