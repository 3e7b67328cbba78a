package gate

import (
	"crypto/rand"
	"fmt"
	"slices"
	"strings"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/mask"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/rule"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/text"
	"github.com/assent-bot/assent/internal/view"
)

// step is the judging of calls that arrive together.
type step struct {
	*agent
	tx       *store.Tx
	run      string
	memory   *record.Memory
	open     []*record.Call // of earlier steps
	briefID  string
	brief    *record.Brief
	learning *record.Learning
	masker   *mask.Masker
}

// candidate is a call being judged, with what was worked out on the way.
type candidate struct {
	*record.Call
	tool    record.Tool
	args    rule.Args
	facts   config.ToolFacts
	rule    *config.Rule // the one that decided or that lets it through
	repeats precedent
	claims  []claim
	lacking []string // what its review lacks
}

// Judge judges every call of a run's next step, whether or not its earlier calls are over. Those let through are queued,
// asks go out together, and the run's driver is woken once no call is open.
func (g *Gate) Judge(tx *store.Tx, run, brief string, requests []record.Request) error {
	memory := store.Memory(run).Get(tx)
	if memory == nil || memory.Sealed || memory.Stopped != "" {
		return fmt.Errorf("run %q takes no more calls", run)
	}
	// Read before the file: an accepted rule leaves Redis only after the file has it.
	learning := store.Learning(memory.Agent).OrNew(tx)
	a, err := g.agent(memory.Agent)
	if err != nil {
		return err
	}
	s := &step{agent: a, tx: tx, run: run, memory: memory, briefID: brief, brief: tx.Brief(brief), learning: learning}
	s.open = advance(tx, run, memory, len(requests))

	calls := make([]*candidate, 0, len(requests))
	for i, request := range requests {
		if !s.writesMemo(request) {
			calls = append(calls, s.admit(i+1, request))
		}
	}
	s.masker = g.masker(memory)
	s.takeMemos(requests)
	var grants []store.Named
	for _, c := range calls {
		s.describe(c)
		if c.Scope != nil {
			grants = append(grants, store.Grant(grantID(c.Call)))
		}
	}
	tx.Load(grants...)
	before := slices.Clone(s.open)
	for _, c := range standing(calls) {
		c.repeats, before = precedentOf(c.Call, memory, before), append(before, c.Call)
		s.decide(c)
	}
	s.applyRunLimits(standing(calls))
	s.applyCeilings(standing(calls))
	s.applyLimits(standing(calls))
	s.vetAsks(standing(calls))
	s.reserveForAsks(calls)
	s.commit(calls)
	return nil
}

// Prefetch names the records that Judge reads, for a caller that wants them in its own round trip.
func (g *Gate) Prefetch(run *record.Run) []store.Named {
	keys := []store.Named{store.Memory(run.ID), store.Learning(run.Agent), store.Secret}
	if step := len(run.Steps); step > 0 {
		for _, id := range record.CallIDs(run.ID, step, run.Steps[step-1]) {
			keys = append(keys, store.Call(id))
		}
	}
	return keys
}

// standing leaves out the calls that have been refused.
func standing(calls []*candidate) []*candidate {
	return slices.DeleteFunc(slices.Clone(calls), func(c *candidate) bool { return c.State == record.Refused })
}

// decide gives a sound call the state that its verdict, the accepted rules and the grants give it.
func (s *step) decide(c *candidate) {
	startBy := s.tx.Now().Add(s.AskTimeout)
	// A person's no outranks every kind of standing permission.
	if c.repeats.declined != nil {
		c.Decision = c.repeats.declined
		refuse(c.Call, record.DeclinedBefore, "the same call was declined earlier in this run")
		return
	}
	withhold(c.Call)
	switch config.Action(c.Verdict.Action) {
	case config.Allow, config.Notify:
		kind := record.ByLane
		if c.rule != nil {
			kind = record.ByRule
		}
		permit(c.Call, kind, c.Verdict.Rule, startBy)
		if c.Verdict.Action == string(config.Notify) && !c.holds() {
			if problem := s.revertProblem(c); problem != "" {
				c.escalate("It could not be reverted: " + problem + ".")
			}
		}
	case config.Ask:
		if learned, id := s.learned(s.learning, c.Verdict.Rule, c.tool, c.args); learned != nil {
			c.rule = learned
			permit(c.Call, record.ByLearned, id, startBy)
		} else if grant := liveGrant(s.tx, c.Call); grant != nil {
			permit(c.Call, record.ByGrant, grant.ID, startBy)
		}
	}
}

// holds reports whether the call is let through only after a wait in which it can be cancelled.
func (c *candidate) holds() bool { return c.State == record.Ready && c.rule != nil && c.rule.Hold > 0 }

// escalate makes a call ask, whatever had let it through.
func (c *candidate) escalate(why string) {
	withhold(c.Call)
	if c.Escalated == "" {
		c.Escalated = why
	}
}

// vetAsks turns back the asks that nobody should be disturbed by.
func (s *step) vetAsks(calls []*candidate) {
	spent := s.AskBudget != nil && s.memory.Raised >= *s.AskBudget
	for _, c := range calls {
		switch {
		case c.State != record.Waiting:
		case spent:
			refuse(c.Call, record.OverBudget, fmt.Sprintf("it needs an owner's yes, and the run has used its budget of %d cards", *s.AskBudget))
		case s.Review == config.ReviewRequired && len(c.lacking) > 0:
			refuse(c.Call, record.Invalid, incompleteReview(c))
		}
	}
}

// commit stores the calls, queues those that are ready and raises cards for the rest.
func (s *step) commit(calls []*candidate) {
	var asks []ask
	var ready []*record.Call
	for _, c := range calls {
		if c.State == record.Ready {
			s.countUse(c)
		}
		switch {
		case c.holds():
			withhold(c.Call)
			asks = append(asks, ask{Call: c.Call, hold: c.rule.Hold})
		case c.State == record.Waiting:
			s.annotate(c)
			asks = append(asks, ask{Call: c.Call})
		case c.State == record.Ready:
			if c.Permit.Kind != record.ByGrant { // Start checks a grant against it again
				c.Scope = nil
			}
			ready = append(ready, c.Call)
		}
	}
	// Previews go first, so that the cards do not wait for the step's own calls to a server that takes one at a time.
	previews := s.previews(calls)
	for _, preview := range previews {
		enter(s.tx, s.agent, preview)
	}
	for _, c := range calls {
		enter(s.tx, s.agent, c.Call)
	}
	raise(s.tx, s.agent, s.memory, asks, s.awaitPreviews(previews))
	for _, row := range view.SparedRows(ready, s.learning) {
		store.Stats(s.Name).Add(s.tx, row, s.tx.Now())
	}
	if len(asks)+len(ready)+len(s.open) == 0 && !s.memory.Outside {
		wake(s.tx, s.run, s.Name)
	}
}

// annotate adds what an ask's card says beyond the call itself.
func (s *step) annotate(c *candidate) {
	if c.Scope == nil {
		s.scope(c)
	}
	c.Grantable = c.Verdict.Action == string(config.Ask) && c.Escalated == "" && !onlyRepeats(c.Call, *c.Scope)
	if c.repeats.failed != "" {
		remark := "This same call has already FAILED"
		if failed := store.Call(c.repeats.failed).Peek(s.tx); failed != nil { // else retention has taken it
			remark += `: "` + text.Cut(strings.Join(strings.Fields(failed.Excerpt), " "), 200) + `"`
		}
		c.Remarks = append(c.Remarks, remark+".")
	}
	if miss := s.inForce(s.learning).NearMiss(c.tool, c.args); miss != "" && c.Escalated == "" {
		c.Remarks = append(c.Remarks, "Near miss: "+miss+".")
	}
	if c.Masked != "" && c.Masked != s.policy.Mask(c.tool, c.args, s.agent.masker).Raw() {
		c.Remarks = append(c.Remarks, "Part of this call is masked because the agent has used the same text as a secret argument. Decline if you need to see it.")
	}
	if earlier := s.memory.Tool(c.Tool).LastDecline; earlier != nil {
		remark := "A different call of this tool was declined earlier in this run"
		if earlier.Reason != "" {
			remark += `: "` + text.Cut(s.masker.Text(earlier.Reason), 200) + `"`
		}
		c.Remarks = append(c.Remarks, remark+".")
	}
}

func (s *step) scope(c *candidate) {
	scope := s.policy.Scope(c.tool, c.args, s.masker, hashKey(s.tx))
	c.Scope = &scope
}

func hashKey(tx *store.Tx) []byte {
	secret := store.Secret.Get(tx)
	if secret == nil {
		secret = &record.Secret{Key: []byte(rand.Text())}
		store.Secret.Put(tx, secret)
	}
	return secret.Key
}
