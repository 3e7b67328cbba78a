package gate

import (
	"strings"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/text"
	"github.com/assent-bot/assent/internal/view"
)

// CheckWords refuses an owner's reply, note or reason that is blank or too long. It is named by what.
func CheckWords(what, words string) error {
	switch length := text.Length(words); {
	case strings.TrimSpace(words) == "":
		return record.Refuse(record.NotPossible, "The %s is empty", what)
	case length > maxReason:
		return record.Refuse(record.NotPossible, "The %s has %s, and the limit is %s", what, text.Count(length, "character"), text.Number(maxReason))
	}
	return nil
}

// Inherit is CarryOver for a reply, which also asks before it repeats what its run or a later one has sent.
func (g *Gate) Inherit(tx *store.Tx, reply, from *record.Run) error {
	if store.Memory(from.ID).Get(tx) == nil {
		return record.Refuse(record.NotPossible, "Some records of run %s are missing from Redis, so nothing can go on from it", from.ID)
	}
	g.CarryOver(tx, reply.ID, from.ID)
	memory := store.Memory(reply.ID).OrNew(tx)
	for _, call := range callsSince(tx, from) {
		// A call that failed may have taken effect first, and one that is open still may.
		if (call.State.Sent() || !call.State.Final()) && !harmlessToRepeat(call) {
			seen := memory.Tool(call.Tool)
			seen.Inherited = appendNew(seen.Inherited, call.Digest)
			if call.State != record.Failed { // its card must not speak only of a try that failed
				delete(seen.Failed, call.Digest)
			}
		}
	}
	store.Memory(reply.ID).Put(tx, memory)
	g.logReply(tx, reply.ID, memory, reply.By, reply.Words)
	return nil
}

const laterRuns = 50

// callsSince returns the calls of a run, and of the agent's next runs, which may have taken up what it left undone.
// It looks from the conversation's first run too, since one that was live at an earlier reply may have gone on.
func callsSince(tx *store.Tx, from *record.Run) []*record.Call {
	first := from
	for earlier := from; earlier != nil; earlier = store.Run(earlier.Continues).Peek(tx) {
		first = earlier
	}
	var ids []string
	runs := []string{from.ID}
	for _, since := range []*record.Run{first, from} {
		for _, id := range store.Runs(from.Agent).All(tx, store.Span{From: since.Began, Limit: 1 + laterRuns}) {
			runs = appendNew(runs, id)
		}
	}
	for _, run := range store.PeekAll(tx, store.Run, runs) {
		for step, count := range run.Steps {
			ids = append(ids, record.CallIDs(run.ID, step+1, count)...)
		}
	}
	return view.Calls(tx, ids)
}

// harmlessToRepeat is false for a tool that is not declared, since "try again" invites a repeat of whatever it does.
func harmlessToRepeat(call *record.Call) bool {
	return call.Effect.Reversibility == string(config.Read) || call.Effect.Reversibility == string(config.Free)
}

// PassOn has a live run hear an owner's reply at its next step. It answers none of the run's asks.
func (g *Gate) PassOn(tx *store.Tx, run string, actor record.Actor, words string) error {
	memory := store.Memory(run).OrNew(tx)
	if memory.Stopped != "" {
		return record.Refuse(record.TooLate, "Run %s is being stopped. Send this again once it has ended", run)
	}
	tell(tx, memory.Agent, record.News{ID: record.NewID(), Run: run, Text: `An owner has written to you: "` + words + `"`, Words: words, Reply: true})
	g.logReply(tx, run, memory, actor.ID, words)
	return nil
}

func (g *Gate) logReply(tx *store.Tx, run string, memory *record.Memory, by, words string) {
	tx.Log(record.Event{Kind: record.EventReplied, Run: run, By: by, Detail: g.masker(memory).Text(words)})
}
