package gate

import (
	"cmp"
	"slices"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/view"
)

// What a run has done is kept in two parts. Its memory sums up the calls that are final. Its open calls are
// the others: those of its latest step, and any from earlier steps that were not final when that step was judged.

// Open begins a run's memory and ledger.
func (g *Gate) Open(tx *store.Tx, run *record.Run) {
	store.Memory(run.ID).Put(tx, &record.Memory{Agent: run.Agent, Silent: run.Origin == record.FromTerminal, Outside: run.Origin == record.FromOutside})
	tx.Log(record.Event{Kind: record.EventBegan, Run: run.ID, By: run.By, Detail: string(run.Origin)})
	if run.Origin != record.FromRevert {
		store.Stats(run.Agent).Add(tx, record.Row{ID: run.ID}, tx.Now())
	}
}

// CarryOver gives a run that has just been opened all that the gate knew of one that takes no more calls:
// declines, unknown outcomes, calls that ran, ceilings, stop conditions and secrets. Its ask budget is its own.
func (g *Gate) CarryOver(tx *store.Tx, run, from string) {
	before, memory := store.Memory(from).OrNew(tx), store.Memory(run).OrNew(tx)
	memory.Tools, memory.Secrets = before.Tools, before.Secrets
	for _, call := range openCalls(tx, from, before) {
		fold(memory, call)
	}
	for tool, seen := range memory.Tools {
		if slices.ContainsFunc(seen.Stops, watchesErrors) {
			for range store.Errors(from).Get(tx, tool) {
				store.Errors(run).Add(tx, tool)
			}
		}
	}
	store.Memory(run).Put(tx, memory)
}

// Seal closes a run's ledger. No call of the run can start afterwards.
func (g *Gate) Seal(tx *store.Tx, run *record.Run) {
	memory := store.Memory(run.ID).OrNew(tx)
	if len(memory.Cards) > 0 { // a run that is ended from outside may still have asks
		cancelUnstarted(tx, run.ID, memory, "the run has ended")
	}
	stopReminders(tx, memory.Cards, nil)
	g.saveMemo(tx, run, memory)
	memory.Agent, memory.Sealed = run.Agent, true
	store.Memory(run.ID).Put(tx, memory)
	tx.Log(record.Event{Kind: record.EventSealed, Run: run.ID, Detail: string(run.State)})
}

// Stop cancels a run's waiting and ready calls, and lets it make no more. Calls that have started run to their end.
func (g *Gate) Stop(tx *store.Tx, run string, actor record.Actor) error {
	memory := store.Memory(run).Get(tx)
	if memory == nil {
		return record.Refuse(record.NotFound, "There is no run %q", run)
	}
	if err := g.CheckOwner(memory.Agent, actor); err != nil {
		return err
	}
	if memory.Sealed {
		return record.Refuse(record.TooLate, "Run %s has already ended", run)
	}
	stop(tx, run, memory, actor)
	return nil
}

func stop(tx *store.Tx, run string, memory *record.Memory, by record.Actor) {
	if memory.Stopped != "" {
		return
	}
	memory.Stopped, memory.StoppedName = by.ID, by.Name
	store.Memory(run).Put(tx, memory)
	tx.Log(record.Event{Kind: record.EventStopped, Run: run, By: by.ID})
	cancelUnstarted(tx, run, memory, "the run was stopped")
	if memory.Outside {
		tx.Queue(record.EndJob(run, memory.Agent))
	}
}

func cancelUnstarted(tx *store.Tx, run string, memory *record.Memory, why string) {
	var cards []string
	for _, call := range openCalls(tx, run, memory) {
		if call.State == record.Waiting || call.State == record.Ready {
			cancel(tx, call, why)
			if call.Card != "" {
				cards = appendNew(cards, call.Card)
			}
		}
	}
	for _, card := range store.GetAll(tx, store.Card, cards) {
		refresh(tx, card)
	}
}

// openCalls returns the calls that the memory does not sum up yet, oldest first. Some may be final by now.
func openCalls(tx *store.Tx, run string, memory *record.Memory) []*record.Call {
	return view.Calls(tx, slices.Concat(memory.Earlier, record.CallIDs(run, memory.Step, memory.Count)))
}

// advance begins a run's next step of count calls. It folds the final calls into the memory, and returns the rest.
func advance(tx *store.Tx, run string, memory *record.Memory, count int) []*record.Call {
	var open []*record.Call
	var earlier, cards []string
	for _, call := range openCalls(tx, run, memory) {
		if call.State.Final() || handedOut(call) { // its result may never come
			fold(memory, call)
			continue
		}
		open, earlier = append(open, call), append(earlier, call.ID)
		if call.State == record.Waiting {
			cards = appendNew(cards, call.Card)
		}
	}
	stopReminders(tx, memory.Cards, cards)
	memory.Step, memory.Count, memory.Earlier, memory.Cards = memory.Step+1, count, earlier, cards
	store.Memory(run).Put(tx, memory)
	return open
}

func fold(memory *record.Memory, call *record.Call) {
	if call.State == record.Refused {
		return
	}
	seen := memory.Tool(call.Tool)
	if call.State.Sent() {
		seen.Calls++
		seen.Objects += call.Effect.Objects
	}
	if (call.State == record.Done || call.State == record.Unreported || handedOut(call)) && irreversible(call) {
		seen.Done = appendNew(seen.Done, call.Digest)
	}
	switch call.State {
	case record.Failed:
		if seen.Failed == nil {
			seen.Failed = map[string]string{}
		}
		seen.Failed[call.Digest] = call.ID
	case record.Done:
		delete(seen.Failed, call.Digest)
	}
	// Format 1 left these two until now.
	if _, noted := seen.Declined[call.Digest]; turnedDown(call) && !noted {
		noteDecline(memory, call, *call.Decision)
	} else if call.State == record.Unknown {
		noteUnknown(memory, call)
	}
}

// A decline and an unknown outcome go into the memory at once, because they bind the calls that are still open.

func noteDecline(memory *record.Memory, call *record.Call, decision record.Decision) {
	seen := memory.Tool(call.Tool)
	if seen.Declined == nil {
		seen.Declined = map[string]record.Decision{}
	}
	seen.Declined[call.Digest], seen.LastDecline = decision, &decision
}

func noteUnknown(memory *record.Memory, call *record.Call) {
	seen := memory.Tool(call.Tool)
	seen.Unknown = appendNew(seen.Unknown, call.Digest)
}

// precedent is what a run has done with calls that are equal to one.
type precedent struct {
	declined  *record.Decision // an owner said no to one
	unknown   bool             // one was sent, and may or may not have happened
	final     bool             // one that cannot be undone has happened, or still may
	inherited bool             // one was sent by a run that this one, a reply, comes after
	failed    string           // the id of one that failed, if none has succeeded since
	twin      *record.Call     // the earliest that is not final
}

// precedentOf is the one answer to "does this repeat an earlier call?". It looks in the memory and among some open calls.
func precedentOf(call *record.Call, memory *record.Memory, open []*record.Call) precedent {
	var found precedent
	if seen := memory.Tools[call.Tool]; seen != nil {
		if decision, ok := seen.Declined[call.Digest]; ok {
			found.declined = &decision
		}
		found.unknown, found.final = slices.Contains(seen.Unknown, call.Digest), slices.Contains(seen.Done, call.Digest)
		found.inherited, found.failed = slices.Contains(seen.Inherited, call.Digest), seen.Failed[call.Digest]
	}
	for _, other := range open {
		if other.Digest != call.Digest || other.Tool != call.Tool || other.ID == call.ID {
			continue
		}
		switch {
		case turnedDown(other):
			found.declined = other.Decision
		case other.State == record.Unknown:
			found.unknown = true
		case other.State == record.Done:
			found.final = true
		case !other.State.Final():
			found.final, found.twin = true, cmp.Or(found.twin, other)
		}
	}
	found.final = found.final && irreversible(call)
	return found
}

// twinsOf returns the call's twin. In format 1 each call named the one just before it, so this looks past those that were cancelled.
func twinsOf(tx *store.Tx, call *record.Call) []*record.Call {
	var twins []*record.Call
	for id := call.Twin; id != ""; {
		twin := store.Call(id).OrNew(tx)
		twins, id = append(twins, twin), ""
		if twin.State == record.Cancelled {
			id = twin.Twin
		}
	}
	return twins
}

func irreversible(call *record.Call) bool {
	return call.Effect.Reversibility == string(config.Irreversible)
}

func turnedDown(call *record.Call) bool {
	return call.State != record.Refused && call.Decision != nil && (call.Decision.Choice == record.Decline || call.Decision.Choice == record.Cancel)
}
