package view

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/text"
)

// A message about a card's calls is worded here, from the records of all of them. One call does not stand for a batch,
// and a tap says what someone wanted, which may not be what happened.

// Outcome is what has become of a call so far.
type Outcome int

// The outcomes, in the order in which a message gives them: what was sent comes first.
const (
	Ran Outcome = iota
	Unreported
	OutcomeUnknown
	Failed
	Running
	Queued
	StillWaiting
	AskedAgain
	Declined
	Expired
	Cancelled
)

// outcomeWords completes "it …", "3 calls …" and, of an earlier moment, "it …" and "3 calls …".
var outcomeWords = map[Outcome][4]string{
	Ran:            {"ran", "ran", "had run", "had run"},
	Unreported:     {"was allowed (outcome not reported)", "were allowed (outcome not reported)", "had been allowed", "had been allowed"},
	OutcomeUnknown: {"was sent (outcome unknown)", "were sent (outcome unknown)", "had been sent (outcome unknown)", "had been sent (outcome unknown)"},
	Failed:         {"failed", "failed", "had failed", "had failed"},
	Running:        {"is running", "are running", "had been sent", "had been sent"},
	Queued:         {"is queued", "are queued", "was queued to run", "were queued to run"},
	StillWaiting:   {"is still waiting", "are still waiting", "was still waiting", "were still waiting"},
	AskedAgain:     {"was asked again on a new card", "were asked again on a new card", "had been asked again", "had been asked again"},
	Declined:       {"was declined", "were declined", "had been declined", "had been declined"},
	Expired:        {"expired", "expired", "had expired", "had expired"},
	Cancelled:      {"was cancelled", "were cancelled", "had been cancelled", "had been cancelled"},
}

var outcomeByState = map[record.State]Outcome{
	record.Done: Ran, record.Unreported: Unreported, record.Unknown: OutcomeUnknown, record.Failed: Failed, record.Started: Running, record.Ready: Queued,
	record.Waiting: StillWaiting, record.Declined: Declined, record.Expired: Expired, record.Cancelled: Cancelled, record.Refused: Cancelled,
}

// OutcomeOf says what has become of one of a card's calls. Past the deadline a waiting call has expired, whether or not its timer has fired.
func OutcomeOf(call *record.Call, card *record.Card, now time.Time) Outcome {
	switch {
	case call.State == record.Waiting && call.Card != card.ID:
		return AskedAgain
	case call.State == record.Waiting && !now.Before(card.Deadline):
		return Expired
	case call.State == record.Started && call.CallerRuns():
		return Unreported
	}
	return outcomeByState[call.State]
}

// Sent reports whether the tool may have received the call.
func (o Outcome) Sent() bool { return o <= Running }

// Outcomes is what has become of some calls of a card.
type Outcomes struct {
	calls []*record.Call
	by    map[Outcome][]*record.Call
}

// OutcomesOf sorts a card's calls by outcome. A call that was edited counts as its edit.
func OutcomesOf(tx *store.Tx, card *record.Card, ids []string) Outcomes {
	outcomes := Outcomes{calls: Calls(tx, ids), by: map[Outcome][]*record.Call{}}
	for _, call := range outcomes.calls {
		outcome := OutcomeOf(call, card, tx.Now())
		outcomes.by[outcome] = append(outcomes.by[outcome], call)
	}
	return outcomes
}

// Calls returns every call, in the card's order.
func (o Outcomes) Calls() []*record.Call { return o.calls }

// Count is the number of calls with any of these outcomes.
func (o Outcomes) Count(outcomes ...Outcome) (count int) {
	for _, outcome := range outcomes {
		count += len(o.by[outcome])
	}
	return count
}

// NothingRan reports whether no call was sent, and none will be.
func (o Outcomes) NothingRan() bool { return o.Count(Declined, Expired, Cancelled) == len(o.calls) }

// String gives "it ran", "all 8 calls ran" or "of its 8 calls, 7 ran and 1 was declined".
func (o Outcomes) String() string { return o.words(0) }

// Earlier is String for a reader who comes later, when a call that was running may have ended.
func (o Outcomes) Earlier() string { return o.words(2) }

func (o Outcomes) words(tense int) string {
	var parts []string
	for _, outcome := range slices.Sorted(maps.Keys(o.by)) {
		count := len(o.by[outcome])
		words := outcomeWords[outcome][tense+min(count-1, 1)]
		switch {
		case len(o.calls) == 1:
			return "it " + words
		case len(o.by) == 1:
			return "all " + text.Count(count, "call") + " " + words
		}
		parts = append(parts, text.Number(count)+" "+words)
	}
	return "of its " + text.Count(len(o.calls), "call") + ", " + text.List(parts)
}

// Sent returns the calls that the tool may have received.
func (o Outcomes) Sent() []*record.Call {
	return slices.DeleteFunc(slices.Clone(o.calls), func(call *record.Call) bool { return !call.State.Sent() })
}

const (
	mostTitles   = 8
	longestTitle = 150
)

// Titles names calls as their cards did, and counts those that there is no room for.
func Titles(calls []*record.Call) string {
	var titles []string
	for _, call := range calls[:min(len(calls), mostTitles)] {
		titles = append(titles, text.CutMiddle(OneLine(call.Effect.Title), longestTitle))
	}
	if left := len(calls) - mostTitles; left > 0 {
		titles = append(titles, "and "+text.Number(left)+" more")
	}
	return strings.Join(titles, "; ")
}
