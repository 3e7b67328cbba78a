package gate

import (
	"fmt"
	"slices"

	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/text"
)

// An outside agent's run takes no model steps. Its callers wait for single calls, and timers see to its end.

// adopt fits a new call to its caller.
func (c *candidate) adopt() {
	c.Digest = c.DigestOf(c.Digest)
	if c.CallerRuns() { // Assent has no way to run the caller's tools
		c.facts.Preview = nil
	}
}

// revertProblem says why a call that would only be reported could not be reverted, or is empty.
func (s *step) revertProblem(c *candidate) string {
	if c.CallerRuns() {
		return "its caller runs the tool, so Assent cannot run an undo"
	}
	return s.undoProblem(c)
}

func (s *step) maskCaller(c *candidate) {
	c.Folder, c.Client, c.Session = s.masker.Text(c.Folder), label(s.masker.Text(c.Client)), label(s.masker.Text(c.Session))
}

func label(name string) string { return text.Cut(name, 40) }

// followCaller does what an outside call's new state means for its caller and its run.
func followCaller(tx *store.Tx, call *record.Call) {
	run, final := call.Run(), call.State.Final()
	tx.SetTimer(record.IdleJob(run, call.Agent), tx.Now().Add(record.IdleLimit))
	if final && call.Session == "" { // a timer, since a commit that ends the run itself can take that back
		tx.SetTimer(record.EndJob(run, call.Agent), tx.Now())
	}
	if call.State == record.Refused {
		return
	}
	tie(tx, call)
	if turnedDown(call) && call.Decision.Reason != "" {
		keepReason(tx, call)
	}
	if !call.CallerRuns() {
		if final {
			tx.Signal(record.Unedited(call.ID))
		}
		return
	}
	lapse := record.Job{Kind: record.SessionJob, ID: call.ID, Agent: call.Agent}
	if call.State == record.Ready {
		tx.SetTimer(lapse, call.Permit.StartBy)
	} else {
		tx.StopTimer(lapse)
	}
	if call.Card != "" && call.State != record.Started { // nobody waits for a call that has not asked
		tx.Signal(record.Unedited(call.ID))
	}
}

// tie lists a call under the replica that its caller waits at, for as long as losing that replica would strand it.
func tie(tx *store.Tx, call *record.Call) {
	switch {
	case call.Replica == "":
	case call.State == record.Waiting || call.State == record.Ready:
		store.Tied(call.Replica).Add(tx, call.ID)
		store.TiedReplicas.Add(tx, call.Replica, tx.Now())
	default:
		store.Tied(call.Replica).Remove(tx, call.ID)
	}
}

// keepReason leaves an owner's reason for a later session, in case this call's caller never comes back for it.
func keepReason(tx *store.Tx, call *record.Call) {
	tell(tx, call.Agent, record.News{
		ID: record.ReasonID(call.ID), Run: call.Run(), Words: call.Decision.Reason,
		Text: fmt.Sprintf(`In an earlier session an owner declined a call to %s. Their reason: "%s". Act on the reason.`,
			text.Quote(call.Effect.Title), call.Decision.Reason),
	})
}

// Current returns a call, or the edit that replaced it. It is nil if there is no such call.
func Current(tx *store.Tx, id string) *record.Call {
	call := store.Call(id).Get(tx)
	for call != nil && call.Cause == record.Edited {
		call = store.Call(record.EditID(call.ID)).Get(tx)
	}
	return call
}

// Withdraw cancels a call, or its edit, because its caller no longer waits. It leaves one that has started or is final as it is.
func (g *Gate) Withdraw(tx *store.Tx, id, why string) {
	call := Current(tx, id)
	if call == nil || call.State != record.Waiting && call.State != record.Ready {
		return
	}
	call.Cause, call.Why = record.ByCaller, why
	conclude(tx, call, record.Cancelled, "", why)
	if call.Card != "" {
		for _, card := range store.GetAll(tx, store.Card, []string{call.Card}) {
			refresh(tx, card)
		}
	}
}

// EndLapsed cancels a ready call whose caller did not come for it in time.
func (g *Gate) EndLapsed(tx *store.Tx, job record.Job) {
	switch call := store.Call(job.ID).OrNew(tx); {
	case call.State != record.Ready:
	case tx.Now().Before(call.Permit.StartBy):
		tx.SetTimer(job, call.Permit.StartBy)
	default:
		g.Withdraw(tx, call.ID, "its caller did not come for it before its permission lapsed")
	}
}

// Busy reports whether an outside run has a call that waits, is ready, or is being sent by Assent.
func (g *Gate) Busy(tx *store.Tx, run string) bool {
	return slices.ContainsFunc(openCalls(tx, run, store.Memory(run).OrNew(tx)), func(call *record.Call) bool {
		return !call.State.Final() && !handedOut(call)
	})
}

// handedOut reports whether a call's caller has its yes, and has not said what came of it.
func handedOut(call *record.Call) bool { return call.State == record.Started && call.CallerRuns() }

const closePage = 500

// Close withdraws an outside run's calls that have not started, and gives up on the results that its caller has not reported.
// It reports whether none is open now. Otherwise Assent is still sending one, or there are too many for one commit.
func (g *Gate) Close(tx *store.Tx, run, why string) bool {
	memory := store.Memory(run).OrNew(tx)
	calls := openCalls(tx, run, memory) // with those of this commit, which the set lacks
	rest := store.OpenCalls(run).Members(tx)
	closed := len(rest) <= closePage
	for _, call := range append(calls, store.GetAll(tx, store.Call, rest[:min(len(rest), closePage)])...) {
		if handedOut(call) {
			conclude(tx, call, record.Unreported, "", "")
			redrawCardOf(tx, memory, call)
		} else if call.Outside() {
			g.Withdraw(tx, call.ID, why)
		}
		closed = closed && call.State.Final()
	}
	return closed
}
