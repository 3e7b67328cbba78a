package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/text"
)

// Closing is what a run's owners are told at its end. Its lists come from the ledger, not from the model.
type Closing struct {
	Run
	Groups  []Group  `json:"groups"`
	Remarks []string `json:"remarks,omitempty"` // what the groups do not show at a glance
	Trouble bool     `json:"trouble"`           // something went otherwise than the agent and its owners meant
	Failing int      `json:"-"`                 // scheduled runs that have failed in a row
}

// Group is the calls that ended one way.
type Group struct {
	Name  string `json:"name"`
	Lines []Line `json:"calls"`
}

// Line is one call in a Group.
type Line struct {
	Call   string `json:"call"`
	Title  string `json:"title"`
	Detail string `json:"detail,omitempty"`
}

// The groups, in the order in which they are shown.
const (
	groupUnknown   = "Sent, outcome unknown"
	groupFailed    = "Failed"
	groupInvalid   = "Refused as invalid, and never corrected"
	groupUndone    = "Left undone, past the ask budget"
	groupExpired   = "Expired"
	groupDeclined  = "Declined"
	groupNotRun    = "Not run"
	groupRepeat    = "Refused, since it was declined before"
	groupCorrected = "Refused as invalid, then corrected"
	groupRan       = "Ran"
)

var (
	groupOrder = []string{groupUnknown, groupFailed, groupInvalid, groupUndone, groupExpired, groupDeclined, groupNotRun, groupRepeat, groupCorrected, groupRan}
	untroubled = []string{groupDeclined, groupRepeat, groupCorrected, groupRan}
)

// LoadClosing sums up a run, or returns nil.
func LoadClosing(tx *store.Tx, id string) *Closing {
	run := store.Run(id).Peek(tx)
	if run == nil {
		return nil
	}
	closing := ClosingOf(run, tx.Ledger(id))
	if run.State == record.RunFailed && !run.Slot.IsZero() {
		closing.Failing = store.Agent(run.Agent).OrNew(tx).Failing
	}
	return closing
}

// ClosingOf sums up a run from its events.
func ClosingOf(run *record.Run, events []record.Event) *Closing {
	closing := &Closing{Run: RunOf(run), Groups: []Group{}, Trouble: run.State == record.RunFailed}
	requests, lines, corrected := map[string]record.Event{}, map[string][]Line{}, correctedCalls(events)
	for _, event := range events {
		if event.Kind == record.EventRequested {
			requests[event.Call] = event
		} else if name := groupOf(event, corrected[event.Call]); name != "" {
			lines[name] = append(lines[name], Line{Call: event.Call, Title: cmp.Or(requests[event.Call].Detail, event.Tool), Detail: event.Detail})
			closing.Trouble = closing.Trouble || !slices.Contains(untroubled, name) && event.Cause != record.ByPerson
		}
	}
	for _, name := range groupOrder {
		if len(lines[name]) > 0 {
			closing.Groups = append(closing.Groups, Group{Name: name, Lines: lines[name]})
		}
	}
	closing.Remarks = repeatedFailures(lines[groupFailed], requests)
	return closing
}

// groupOf is empty for an event that ends no call, or ends a preview or a call that an edit replaced.
func groupOf(event record.Event, corrected bool) string {
	switch {
	case event.Role == record.PreviewCall, event.Cause == record.Edited:
		return ""
	case corrected:
		return groupCorrected
	case event.Cause == record.Invalid && event.Role == "":
		return groupInvalid
	case event.Cause == record.DeclinedBefore:
		return groupRepeat
	case event.Cause == record.OverBudget:
		return groupUndone
	}
	return groupByState[event.State]
}

var groupByState = map[record.State]string{
	record.Unknown: groupUnknown, record.Failed: groupFailed, record.Expired: groupExpired, record.Declined: groupDeclined,
	record.Cancelled: groupNotRun, record.Refused: groupNotRun, record.Done: groupRan,
}

// Headline says how the run ended.
func (c *Closing) Headline() string {
	subject := Capital(c.Agent)
	if c.Origin == record.FromRevert {
		subject = "A revert for " + c.Agent
	}
	switch c.State {
	case record.RunFailed:
		return subject + " FAILED: " + OneLine(c.Why)
	case record.RunStopped:
		return subject + " was stopped"
	}
	return subject + " has finished"
}

func (l Line) String() string {
	if l.Detail == "" {
		return OneLine(l.Title)
	}
	return OneLine(l.Title + " (" + l.Detail + ")")
}

// Details gives the answer and every call.
func (c *Closing) Details() string {
	var out strings.Builder
	fmt.Fprintln(&out, c.Headline())
	if answer := strings.TrimSpace(c.Answer); answer != "" {
		fmt.Fprintf(&out, "| %s\n", Indent(answer, "| "))
	}
	for _, remark := range c.Remarks {
		fmt.Fprintln(&out, OneLine(remark))
	}
	for _, group := range c.Groups {
		fmt.Fprintf(&out, "%s (%d)\n", group.Name, len(group.Lines))
		for _, line := range group.Lines {
			fmt.Fprintf(&out, "  %s\n", line)
		}
	}
	fmt.Fprintf(&out, "%s, run %s\n", text.Count(c.Tokens, "token"), c.ID)
	return out.String()
}
