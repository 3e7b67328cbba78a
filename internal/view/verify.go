package view

import (
	"fmt"
	"slices"

	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
)

// Proof is what a ledger shows about the claim that no call started without permission, or twice.
type Proof struct {
	Run      string   `json:"run"`
	Verdict  Verdict  `json:"verdict"`
	Events   int      `json:"events"`
	Calls    int      `json:"calls"`
	Started  int      `json:"started"`
	Unknown  int      `json:"unknown"` // started, with no known outcome
	Findings []string `json:"findings"`
}

// Verdict is a Proof's conclusion.
type Verdict string

// The verdicts.
const (
	Proven         Verdict = "proven"
	Violated       Verdict = "violated"
	NotEstablished Verdict = "cannot be established"
)

// Verify judges a run's ledger.
func Verify(tx *store.Tx, run string) Proof {
	events := tx.Ledger(run)
	return Prove(run, events, tx.LedgerCount(run))
}

// trail is what the ledger has said of one call so far.
type trail struct {
	state     record.State
	args      string
	permitted bool
	starts    int
	needs     int      // the most approvals that any event has asked for
	agreed    []string // since its last card
}

// Prove judges events, of which written were ever numbered.
func Prove(run string, events []record.Event, written int) Proof {
	proof := Proof{Run: run, Verdict: Proven, Events: len(events), Findings: []string{}}
	doubts := gaps(run, events, written)
	whole := !slices.ContainsFunc(doubts, func(doubt doubt) bool { return doubt.missing })

	var order []string
	trails := map[string]*trail{}
	for _, event := range events {
		if event.Call == "" {
			continue
		}
		if trails[event.Call] == nil {
			trails[event.Call], order = &trail{}, append(order, event.Call)
		}
		if breach := trails[event.Call].follow(event, whole); breach != "" {
			proof.Verdict = Violated
			proof.Findings = append(proof.Findings, fmt.Sprintf("event %d: call %s %s", event.N, event.Call, breach))
		}
	}
	for _, id := range order {
		call := trails[id]
		proof.Calls, proof.Started = proof.Calls+1, proof.Started+min(call.starts, 1)
		switch {
		case call.state == record.Unknown:
			proof.Unknown++
		case len(doubts) == 0 && (call.state == "" || !call.state.Final()):
			doubts = append(doubts, doubt{text: "call " + id + " has no ending"})
		}
	}
	for _, doubt := range doubts {
		proof.Findings = append(proof.Findings, doubt.text)
	}
	if len(doubts) > 0 && proof.Verdict == Proven {
		proof.Verdict = NotEstablished
	}
	return proof
}

// follow takes the call's next event, and says how it breaks a promise. Only a whole ledger can show that permission is missing.
func (t *trail) follow(event record.Event, whole bool) (breach string) {
	t.needs = max(t.needs, event.Approvals)
	switch event.Kind {
	case record.EventAsked:
		t.agreed = nil
	case record.EventAgreed:
		if event.By != "" && !record.IsOperator(event.By) && !slices.Contains(t.agreed, event.By) {
			t.agreed = append(t.agreed, event.By)
		}
	case record.EventRequested:
		t.args = event.Args
	case record.EventStarted:
		t.starts++
		switch {
		case t.starts > 1:
			breach = "started twice"
		case t.state != "" && t.state.Final():
			breach = "started after it was " + string(t.state)
		case whole && !t.permitted:
			breach = "started without permission"
		case whole && t.needs > 1 && len(t.agreed) < t.needs:
			breach = fmt.Sprintf("started with %d of the %d approvals that it needs", len(t.agreed), t.needs)
		case whole && t.args != event.Args:
			breach = "started with other arguments than were requested"
		}
	case record.EventUnsent:
		if t.state == record.Started {
			t.starts--
		} else if whole {
			breach = "was made ready again without a start"
		}
	case record.EventFinished:
		if whole && t.starts == 0 {
			breach = "finished without a recorded start"
		}
	}
	if t.state == "" || !t.state.Final() { // no later event reopens a call
		t.state, t.permitted = event.State, event.State == record.Ready && event.Permit != ""
	}
	return breach
}

type doubt struct {
	text    string
	missing bool // an event may have been lost
}

func gaps(run string, events []record.Event, written int) []doubt {
	if len(events) == 0 {
		return []doubt{{"there is no ledger for this run; it never existed, or was trimmed", true}}
	}
	var doubts []doubt
	last := 0
	for i, event := range events {
		switch {
		case event.N != last+1:
			doubts = append(doubts, doubt{fmt.Sprintf("event %d follows event %d", event.N, last), true})
		case event.Run != run:
			doubts = append(doubts, doubt{fmt.Sprintf("event %d belongs to another run", event.N), true})
		case event.Kind == record.EventSealed && i < len(events)-1:
			doubts = append(doubts, doubt{text: fmt.Sprintf("events follow the seal, which is event %d", event.N)})
		}
		last = event.N
	}
	if events[0].Kind != record.EventBegan {
		doubts = append(doubts, doubt{"the ledger does not open with the run's beginning", true})
	}
	if events[len(events)-1].Kind != record.EventSealed {
		doubts = append(doubts, doubt{text: "the ledger is not sealed: the run has not ended, or its end is lost"})
	} else if last != written {
		doubts = append(doubts, doubt{text: fmt.Sprintf("%d events were written, but the last here is %d", written, last)})
	}
	return doubts
}
