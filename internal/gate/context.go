package gate

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/rule"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/trace"
)

// inContext gives a call's arguments the rest of what rules and grants may look at: its folder, and what its run had seen.
// Nothing is read until a rule needs it, and the calls of one step share that read.
func inContext(tx *store.Tx, call *record.Call, args rule.Args) rule.Args {
	seen := store.Once(tx, "seen:"+record.StepOf(call.ID), func() *rule.Seen { return seenBefore(tx, call.Run(), stepNumber(call.ID)) })
	return args.In(rule.Context{Folder: call.Folder, At: call.At, Seen: seen})
}

// recalled is inContext for a past call. What its run had seen is unknown once retention may have deleted it.
func (g *Gate) recalled(tx *store.Tx, call *record.Call, args rule.Args) rule.Args {
	if kept := cmp.Or(g.settings.TranscriptRetention, g.settings.Retention); kept > 0 && call.At.Before(tx.Now().Add(-kept)) {
		return args.In(rule.Context{Folder: call.Folder, At: call.At})
	}
	return inContext(tx, call, args)
}

const afterEveryStep = math.MaxInt

// seenBefore reads a run's input, and the results that Assent fetched for its earlier steps and that were no errors.
func seenBefore(tx *store.Tx, run string, step int) *rule.Seen {
	return &rule.Seen{
		Input: func() string { return cmp.Or(store.Run(run).Peek(tx), &record.Run{}).Input },
		Results: func(wanted func(tool string) bool) []trace.Text {
			earlier := slices.DeleteFunc(store.Outputs(run).Names(tx), func(id string) bool { return record.RunOf(id) != run || stepNumber(id) >= step })
			var ids []string
			for _, call := range store.PeekAll(tx, store.Call, earlier) {
				if call.State == record.Done && !call.CallerRuns() && wanted(call.Tool) {
					ids = append(ids, call.ID)
				}
			}
			return results(tx, run, store.Outputs(run).Some(tx, ids))
		},
	}
}

func stepNumber(call string) int {
	_, digits, _ := strings.Cut(record.StepOf(call), ".")
	number, _ := strconv.Atoi(digits) // a call with no id yet has no earlier steps
	return number
}
