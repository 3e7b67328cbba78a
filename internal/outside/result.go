package outside

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/assent-bot/assent/internal/outside/wire"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/text"
)

// report stores what a caller says came of a call. Saying it again changes nothing.
func (d *Driver) report(ctx context.Context, result wire.Result, find func(*store.Tx) (*record.Call, error)) (recorded wire.Recorded, err error) {
	err = d.store.Update(ctx, func(tx *store.Tx) error {
		call, err := find(tx)
		switch {
		case err != nil:
			return err
		case call.State == record.Unreported:
			return record.Refuse(record.TooLate, "This call's run has ended, so its result can no longer be recorded. To report results, ask in a session")
		case !call.State.Sent():
			return record.Refuse(record.TooLate, "No yes was handed out for this call, which is %s, so it can have no result", call.State)
		}
		outcome := record.Outcome{State: record.Failed, Text: text.Cut(d.gate.Mask(tx, call.Run(), result.Text), wire.MaxText)}
		if *result.OK {
			outcome.State = record.Done
		}
		d.gate.Finish(tx, call.ID, outcome)
		recorded = wire.Recorded{Call: record.Unedited(call.ID), State: string(call.State)}
		return nil
	})
	return recorded, err
}

// reportedCall finds the call that a session's result is about.
func reportedCall(tx *store.Tx, agent, session string, result wire.SessionResult) (*record.Call, error) {
	if result.ID != "" {
		ref := store.AskRef(agent, session, result.ID).Peek(tx)
		if ref == nil {
			return nil, noSuchCall()
		}
		return callersCall(tx, agent, ref.Call)
	}
	ref := store.SessionRef(agent, session).Peek(tx)
	if ref == nil {
		return nil, noSuchCall()
	}
	open, wanted := store.OpenCalls(ref.Run).Members(tx), digest(string(result.Args))
	slices.SortFunc(open, func(a, b string) int { return cmp.Compare(stepNumber(b), stepNumber(a)) })
	for page := range slices.Chunk(open, 16) { // newest first, since older ones may never be reported
		for _, call := range store.PeekAll(tx, store.Call, page) {
			if call.State == record.Started && call.CallerRuns() && call.Tool == result.Tool && digest(call.Args) == wanted {
				return call, nil
			}
		}
	}
	return nil, record.Refuse(record.NotFound, "No call of this session with that tool and those arguments awaits a result")
}

func stepNumber(call string) int {
	_, step, _ := strings.Cut(record.StepOf(call), ".")
	number, _ := strconv.Atoi(step) // the id is ours
	return number
}
