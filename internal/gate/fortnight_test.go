package gate

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/assent-bot/assent/internal/record"
)

// The fortnight is MADE UP: no real mailbox, model or owner is behind it. Only the gate is real.
//
// An inbox agent runs at 08:00 and 16:00 for 14 days, and finds 4 to 10 new messages, which it takes one at a time.
// It reads and labels each. Then it archives newsletters (35%), leaves notices (25%), answers one of eight regular
// correspondents (25%, a few far more often than the rest), answers a stranger (10%) or declines an invitation (5%).
// The owner objects to 5% of the answers to regulars, and to 25% of the rest.
const (
	fortnightRuns = 28
	inboxFacts    = `tools:
  mail.search: {reversibility: read, reach: private}
  mail.read: {reversibility: read, reach: private}
  mail.label: {reversibility: free, reach: private}
  mail.archive: {reversibility: free, reach: private}
  mail.send: {reversibility: irreversible, reach: external}
  mail.decline_event: {reversibility: irreversible, reach: external}
`
)

// errand is one call of the fortnight, and what the owner thinks of it.
type errand struct {
	record.Request
	target   string // of a call that is irreversible and external: its recipient or event
	regular  bool
	unwanted bool
}

func madeUpRun(dice *rand.Rand, run int) [][]errand {
	steps := [][]errand{{{Request: request("search", `{"query":"is:unread"}`)}}}
	for i := range 4 + dice.IntN(7) {
		id := fmt.Sprintf("m%d-%d", run, i)
		acts := []errand{{Request: request("label", `{"id":%q,"name":"sorted"}`, id)}}
		switch kind := dice.IntN(100); {
		case kind < 35:
			acts = append(acts, errand{Request: request("archive", `{"id":%q}`, id)})
		case kind < 60:
		case kind < 85:
			to := fmt.Sprintf("regular%d@partner.example", min(dice.IntN(8), dice.IntN(8)))
			acts = append(acts, errand{Request: mail(to, "About "+id), target: to, regular: true, unwanted: dice.IntN(100) < 5})
		case kind < 95:
			to := fmt.Sprintf("someone@%s.example", id)
			acts = append(acts, errand{Request: mail(to, "About "+id), target: to, unwanted: dice.IntN(100) < 25})
		default:
			acts = append(acts, errand{Request: request("decline_event", `{"id":%q}`, id), target: id, unwanted: dice.IntN(100) < 25})
		}
		steps = append(steps, []errand{{Request: request("read", `{"id":%q}`, id)}}, acts)
	}
	return steps
}

// habits say what the installation uses. With grants, the owner takes the 24h button for regulars.
// With rules, an admin accepts the narrowest rule of any open proposal each evening.
type habits struct {
	name          string
	keys          string
	grants, rules bool
}

var allHabits = []habits{
	{name: "everything_asks", keys: "rules:\n  - {tool: '*', action: always_ask}"},
	{name: "lanes", keys: inboxFacts},
	{name: "lanes+grants", keys: inboxFacts, grants: true},
	{name: "lanes+grants+rules", keys: inboxFacts, grants: true, rules: true},
}

// fortnight keeps its own books of what people agreed to, to check the gate against.
type fortnight struct {
	*desk
	habits
	targets  map[string]string    // of each call that the owner approved
	granted  map[string]time.Time // by target
	accepted map[string]bool      // by target

	cards                      [2]int // by week
	byGrant, byRule            int    // irreversible external calls that ran unasked
	declined, slipped, outside int
}

func playFortnight(t testing.TB, h habits, seed uint64) *fortnight {
	f := &fortnight{desk: newDesk(t, h.keys), habits: h, targets: map[string]string{}, granted: map[string]time.Time{}, accepted: map[string]bool{}}
	dice := rand.New(rand.NewPCG(seed, 0))
	for n := range fortnightRuns {
		run := f.begin()
		for _, errands := range madeUpRun(dice, n) {
			f.cards[2*n/fortnightRuns] += f.play(run, errands)
		}
		if evening := n%2 == 1; evening {
			f.review()
			f.ahead.Add(int64(8 * time.Hour))
		}
		f.ahead.Add(int64(8*time.Hour + time.Minute))
	}
	return f
}

// play takes one step, and returns how many cards it raised.
func (f *fortnight) play(run string, errands []errand) int {
	var requests []record.Request
	for _, e := range errands {
		requests = append(requests, e.Request)
	}
	cards := map[string]bool{}
	for i, call := range f.step(run, requests...) {
		e, asked := errands[i], call.State == record.Waiting
		if asked {
			cards[call.Card] = true
			f.decide(call, e)
		}
		started := f.send(call)
		if wanted := !asked || !e.unwanted; started != wanted {
			f.t.Errorf("%s %s: started is %v", e.Tool, e.Args, started)
		}
		if started && !asked && e.target != "" {
			f.audit(e)
		}
	}
	return len(cards)
}

func (f *fortnight) decide(call *record.Call, e errand) {
	choice := record.Approve
	switch {
	case e.unwanted:
		choice = record.Decline
		f.declined++
	case f.grants && e.regular:
		choice, f.granted[e.target] = record.ApproveGrant, f.store.Now().Add(24*time.Hour)
	}
	if !e.unwanted {
		f.targets[call.ID] = e.target
	}
	f.answer(call, choice)
}

func (f *fortnight) audit(e errand) {
	switch {
	case f.accepted[e.target]:
		f.byRule++
	case f.store.Now().Before(f.granted[e.target]):
		f.byGrant++
	default:
		f.outside++
		f.t.Errorf("%s %s ran unasked, outside every approved scope", e.Tool, e.Args)
	}
	if e.unwanted {
		f.slipped++
	}
}

func (f *fortnight) review() {
	if !f.rules {
		return
	}
	for _, proposal := range f.proposals() {
		f.accept(proposal)
		for _, approval := range proposal.Approvals {
			for _, id := range approval.Calls {
				f.accepted[f.targets[id]] = true
			}
		}
	}
}

func TestInAMadeUpFortnightEveryIrreversibleExternalCallIsAskedOrInsideAnApprovedScope(t *testing.T) {
	t.Parallel()
	f := playFortnight(t, allHabits[len(allHabits)-1], 1)
	if f.byGrant == 0 || f.byRule == 0 || f.declined == 0 {
		t.Errorf("the fortnight shows too little: %d calls under a grant, %d under a rule, %d declined", f.byGrant, f.byRule, f.declined)
	}
}

// BenchmarkMadeUpFortnight counts cards, averaged over five seeds. Its time means nothing.
// "unwanted" is how many calls of a fortnight ran inside an approved scope although the owner would have declined them.
func BenchmarkMadeUpFortnight(b *testing.B) {
	const seeds = 5
	for _, h := range allHabits {
		b.Run(h.name, func(b *testing.B) {
			for b.Loop() {
				var first, second, slipped, outside float64
				for seed := range uint64(seeds) {
					f := playFortnight(b, h, seed+1)
					first, second = first+float64(f.cards[0]), second+float64(f.cards[1])
					slipped, outside = slipped+float64(f.slipped), outside+float64(f.outside)
				}
				b.ReportMetric((first+second)/seeds/fortnightRuns, "cards/run")
				b.ReportMetric(second/seeds/(fortnightRuns/2), "cards/run-in-week-2")
				b.ReportMetric(slipped/seeds, "unwanted")
				b.ReportMetric(outside, "outside-scope")
			}
		})
	}
}
