package view

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/assent-bot/assent/internal/record"
)

func TestWhichInvalidCallsCountAsCorrected(t *testing.T) {
	// Steps are split at commas, and a call that ends in ! is invalid.
	for run, want := range map[string][]string{
		"m.send!, m.send!, m.send":   {"r.1.1", "r.2.1"},
		"m.send!, m.read":            nil,
		"m.send! m.send":             nil,
		"m.send! m.send!, m.send":    {"r.1.1"},
		"m.send, m.send!":            nil,
		"m_send!, m.read, m.send":    {"r.1.1"},
		"m.send!, m.send, m.send!":   {"r.1.1"},
		"m.shred!, m.read m.archive": nil,
	} {
		var events []record.Event
		for step, calls := range strings.Split(run, ",") {
			for i, call := range strings.Fields(calls) {
				tool, invalid := strings.CutSuffix(call, "!")
				event := record.Event{Kind: record.EventJudged, Call: record.CallID("r", step+1, i+1), Tool: tool}
				if invalid {
					event.Cause = record.Invalid
				}
				events = append(events, event)
			}
		}
		if got := slices.Sorted(maps.Keys(correctedCalls(events))); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", run, got, want)
		}
	}
}
