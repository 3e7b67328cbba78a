package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
)

// Closing is what a run's owners are told at its end. Its lists come from the ledger and the calls' records, not from the model.
type Closing struct {
	Run
	Groups    []Group  `json:"groups"`
	Remarks   []string `json:"remarks,omitempty"` // what the groups do not show at a glance
	Trouble   bool     `json:"trouble"`           // something went otherwise than the agent and its owners meant
	StoppedBy string   `json:"stopped_by,omitempty"`
	stopper   string   // their name, where a mention cannot be drawn
	Failing   int      `json:"-"` // scheduled runs that have failed in a row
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
	Read   bool   `json:"read,omitempty"` // its tool is declared to only read

	minor bool // it needed no card, and is not known to change anything
}

// The groups, in the order in which JSON has them.
const (
	groupUnknown    = "Sent, outcome unknown"
	groupUnreported = "Allowed, outcome not reported"
	groupFailed     = "Failed"
	groupInvalid    = "Refused as invalid, and never corrected"
	groupUndone     = "Left undone, past the ask budget"
	groupExpired    = "Expired"
	groupDeclined   = "Declined"
	groupNotRun     = "Not run"
	groupRepeat     = "Refused, since it was declined before"
	groupCorrected  = "Refused as invalid, then corrected"
	groupRan        = "Ran"
	groupRead       = "Read" // only in Sections
)

var (
	groupOrder = []string{groupUnknown, groupFailed, groupInvalid, groupUndone, groupExpired, groupDeclined, groupNotRun, groupRepeat, groupCorrected, groupRan, groupUnreported}
	untroubled = []string{groupDeclined, groupRepeat, groupCorrected, groupRan, groupUnreported}
	changing   = []string{groupUnknown, groupRan, groupUnreported}
)

// LoadClosing sums up a run, or returns nil.
func LoadClosing(tx *store.Tx, id string) *Closing {
	run := store.Run(id).Peek(tx)
	if run == nil {
		return nil
	}
	events := tx.Ledger(id)
	var ids []string
	for _, event := range events {
		if event.Kind == record.EventRequested && event.Role != record.PreviewCall {
			ids = append(ids, event.Call)
		}
	}
	calls := map[string]*record.Call{}
	for _, call := range store.PeekAll(tx, store.Call, ids) {
		calls[call.ID] = call
	}
	closing := closingOf(run, events, calls)
	if closing.StoppedBy != "" {
		closing.stopper = store.Memory(id).OrNew(tx).StoppedName
	}
	if run.State == record.RunFailed && !run.Slot.IsZero() {
		closing.Failing = store.Agent(run.Agent).OrNew(tx).Failing
	}
	return closing
}

// ClosingOf sums up a run from its events alone, which is enough to tell whether there was trouble.
func ClosingOf(run *record.Run, events []record.Event) *Closing { return closingOf(run, events, nil) }

func closingOf(run *record.Run, events []record.Event, calls map[string]*record.Call) *Closing {
	closing := &Closing{Run: RunOf(run), Groups: []Group{}, Trouble: run.State == record.RunFailed}
	requests, lines, corrected := map[string]record.Event{}, map[string][]Line{}, correctedCalls(events)
	for _, event := range events {
		if event.Kind == record.EventRequested {
			requests[event.Call] = event
		} else if event.Kind == record.EventStopped && run.State == record.RunStopped {
			closing.StoppedBy = event.By
		} else if name := groupOf(event, corrected[event.Call]); name != "" {
			lines[name] = append(lines[name], lineOf(requests[event.Call], event, calls[event.Call]))
			closing.Trouble = closing.Trouble || !slices.Contains(untroubled, name) && event.Cause != record.ByPerson && event.Cause != record.ByCaller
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

// lineOf names a call as its card did. The ledger has its title from before the preview.
func lineOf(request, end record.Event, call *record.Call) Line {
	line := Line{Call: end.Call, Title: cmp.Or(request.Detail, end.Tool), Detail: end.Detail}
	if call != nil {
		line.Title = cmp.Or(call.Effect.Title, line.Title)
		line.Read = call.Effect.Reversibility == string(config.Read)
		line.minor = call.Card == "" && (line.Read || call.Effect.Reversibility == "")
	}
	return line
}

// Sections returns the groups as people are shown them: first what changed or may have, and then what did not.
// In each, the calls that had a card or are declared to change something lead. The reads that ran are set apart.
func (c *Closing) Sections() (groups []Group, reads Group) {
	reads.Name = groupRead
	var unchanged []Group
	for _, group := range c.Groups {
		var major, minor []Line
		for _, line := range group.Lines {
			switch {
			case line.Read && group.Name == groupRan:
				reads.Lines = append(reads.Lines, line)
			case line.minor:
				minor = append(minor, line)
			default:
				major = append(major, line)
			}
		}
		switch shown := (Group{Name: group.Name, Lines: append(major, minor...)}); {
		case len(shown.Lines) == 0:
		case slices.Contains(changing, group.Name):
			groups = append(groups, shown)
		default:
			unchanged = append(unchanged, shown)
		}
	}
	return append(groups, unchanged...), reads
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
	record.Cancelled: groupNotRun, record.Refused: groupNotRun, record.Done: groupRan, record.Unreported: groupUnreported,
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
	return OneLine(l.Title) + " (" + Indent(strings.TrimSpace(l.Detail), "  | ") + ")"
}

// Details gives the answer and every call.
func (c *Closing) Details() string {
	var out strings.Builder
	if c.StoppedBy != "" {
		fmt.Fprintln(&out, c.Headline(), "by", OneLine(cmp.Or(c.stopper, c.StoppedBy)))
	} else {
		fmt.Fprintln(&out, c.Headline())
	}
	if answer := strings.TrimSpace(c.Answer); answer != "" {
		fmt.Fprintf(&out, "| %s\n", Indent(answer, "| "))
	}
	for _, remark := range c.Remarks {
		fmt.Fprintln(&out, OneLine(remark))
	}
	groups, reads := c.Sections()
	if len(reads.Lines) > 0 {
		groups = append(groups, reads)
	}
	for _, group := range groups {
		fmt.Fprintf(&out, "%s (%d)\n", group.Name, len(group.Lines))
		for _, line := range group.Lines {
			fmt.Fprintf(&out, "  %s\n", line)
		}
	}
	fmt.Fprintln(&out, c.Footer())
	return out.String()
}
