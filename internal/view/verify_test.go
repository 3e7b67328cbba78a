package view

import (
	"slices"
	"strings"
	"testing"

	"github.com/assent-bot/assent/internal/record"
)

func TestProveTellsAViolationFromADoubt(t *testing.T) {
	event := func(kind record.EventKind, state record.State, permit record.PermitKind, args string) record.Event {
		return record.Event{Kind: kind, Call: "r.1.1", State: state, Permit: permit, Args: args}
	}
	events := map[string]record.Event{
		"began":       {Kind: record.EventBegan},
		"sealed":      {Kind: record.EventSealed},
		"requested":   event(record.EventRequested, "", "", "shown"),
		"allowed":     event(record.EventJudged, record.Ready, record.ByRule, ""),
		"unpermitted": event(record.EventJudged, record.Ready, "", ""),
		"blocked":     event(record.EventJudged, record.Refused, "", ""),
		"asked":       event(record.EventAsked, record.Waiting, "", ""),
		"approved":    event(record.EventDecided, record.Ready, record.ByOwner, ""),
		"declined":    event(record.EventDecided, record.Declined, "", ""),
		"started":     event(record.EventStarted, record.Started, record.ByRule, "shown"),
		"swapped":     event(record.EventStarted, record.Started, record.ByRule, "other"),
		"done":        event(record.EventFinished, record.Done, "", ""),
		"unknown":     event(record.EventFinished, record.Unknown, "", ""),
		"foreign":     {Kind: record.EventStopped, Run: "another"},
	}
	for _, c := range []struct {
		ledger  string // "lost" is an event that was numbered and is gone
		verdict Verdict
		finding string
	}{
		{"began sealed", Proven, ""},
		{"began requested allowed started done sealed", Proven, ""},
		{"began requested asked approved started unknown sealed", Proven, ""},
		{"began requested asked declined sealed", Proven, ""},
		{"began requested asked started done sealed", Violated, "without permission"},
		{"began requested unpermitted started done sealed", Violated, "without permission"},
		{"began requested allowed asked started done sealed", Violated, "without permission"},
		{"began requested asked started", Violated, "without permission"},
		{"began requested blocked started done sealed", Violated, "after it was refused"},
		{"began requested asked declined approved started done sealed", Violated, "after it was declined"},
		{"began requested allowed started unknown started done sealed", Violated, "started twice"},
		{"began lost allowed started started done sealed", Violated, "started twice"},
		{"began requested allowed swapped done sealed", Violated, "other arguments"},
		{"began requested allowed done sealed", Violated, "without a recorded start"},
		{"", NotEstablished, "no ledger"},
		{"began requested asked lost started done sealed", NotEstablished, "event 5 follows event 3"},
		{"began requested allowed started done", NotEstablished, "not sealed"},
		{"began requested allowed started sealed", NotEstablished, "has no ending"},
		{"began sealed lost", NotEstablished, "3 events were written"},
		{"began sealed requested blocked sealed", NotEstablished, "follow the seal"},
		{"requested blocked sealed", NotEstablished, "does not open"},
		{"began foreign sealed", NotEstablished, "another run"},
	} {
		names := strings.Fields(c.ledger)
		var ledger []record.Event
		for i, name := range names {
			if next, kept := events[name]; kept {
				if next.N = i + 1; next.Run == "" {
					next.Run = "r"
				}
				ledger = append(ledger, next)
			}
		}
		proof := Prove("r", ledger, len(names))
		found := slices.ContainsFunc(proof.Findings, func(finding string) bool { return strings.Contains(finding, c.finding) })
		if proof.Verdict != c.verdict || found == (c.verdict == Proven) {
			t.Errorf("%q is %s with %q, want %s with %q", c.ledger, proof.Verdict, proof.Findings, c.verdict, c.finding)
		}
	}
}
