package gate

import (
	"fmt"
	"slices"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/rule"
	"github.com/assent-bot/assent/internal/store"
)

// applyRunLimits makes a call ask because of what its run has already done or promised.
func (s *step) applyRunLimits(calls []*candidate) {
	tallies := map[string]*rule.Tally{}
	count := func(call *record.Call) *rule.Tally {
		if seen := s.memory.Tool(call.Tool); tallies[call.Tool] == nil {
			tallies[call.Tool] = &rule.Tally{Calls: seen.Calls, Objects: seen.Objects}
		}
		tally := tallies[call.Tool]
		tally.Calls++
		tally.Objects += call.Effect.Objects
		return tally
	}
	for _, call := range s.open {
		count(call)
	}
	for _, c := range calls {
		seen := s.memory.Tool(c.Tool)
		s.watchStops(c, seen, count(c.Call))
		if seen.Tripped != "" {
			c.escalate(pastStop(seen.Tripped))
			c.PastStop = seen.OnErrors
		}
		if c.repeats.twin != nil {
			c.Twin = c.repeats.twin.ID
		}
		switch {
		case c.repeats.inherited && c.repeats.unknown:
			c.escalate("The same call was sent before this reply, and its outcome is unknown. It may already have happened.")
		case c.repeats.inherited && c.repeats.failed != "":
			c.escalate("The same call was already sent before this reply. It failed, but may have taken effect first.")
		case c.repeats.inherited:
			c.escalate("The same call was already sent before this reply, or was about to be. Approving may do it twice.")
		case c.repeats.unknown:
			c.escalate("The same call was sent earlier in this run and its outcome is unknown. It may already have happened.")
		case c.repeats.final:
			c.escalate("This repeats a call of the same run, and it cannot be undone.")
		}
	}
}

// watchStops adopts a call's stop conditions, and trips the first that the call crosses.
func (s *step) watchStops(c *candidate, seen *record.ToolMemory, tally *rule.Tally) {
	if c.Review != nil && (s.Review != config.ReviewRequired || len(c.lacking) == 0 || c.State == record.Ready) {
		for _, stop := range c.Review.StopConditions {
			seen.Stops = appendNew(seen.Stops, stop)
		}
	}
	if seen.Tripped == "" && tally.Errors == 0 && slices.ContainsFunc(seen.Stops, watchesErrors) {
		tally.Errors = int(store.Errors(s.run).Get(s.tx, c.Tool))
	}
	for _, stop := range seen.Stops {
		if seen.Tripped == "" {
			seen.Tripped = s.masker.Text(rule.Tripped(stop, *tally, c.args))
			seen.OnErrors = seen.Tripped != "" && watchesErrors(stop)
		}
	}
}

func watchesErrors(stop record.Stop) bool { return stop.Signal == record.SignalErrors }

func pastStop(tripped string) string {
	return "The agent's own stop condition tripped: " + tripped + "."
}

// stopOnErrors asks again about a run's calls of one tool that are ready, once too many of them have failed.
// It reports whether it did.
func stopOnErrors(tx *store.Tx, a *agent, memory *record.Memory, call *record.Call) bool {
	seen := memory.Tool(call.Tool)
	if call.Kind != "" || call.PastStop || !slices.ContainsFunc(seen.Stops, watchesErrors) {
		return false
	}
	tally, tripped := rule.Tally{Errors: int(store.Errors(call.Run()).Get(tx, call.Tool))}, ""
	for _, stop := range seen.Stops {
		if tripped == "" && watchesErrors(stop) {
			tripped = rule.Tripped(stop, tally, rule.Args{})
		}
	}
	if tripped == "" {
		return false
	}
	var asks []ask
	for _, other := range openCalls(tx, call.Run(), memory) {
		if other.Tool == call.Tool && other.State == record.Ready && other.Kind == "" && !other.PastStop {
			redrawCardOf(tx, memory, other)
			askAgain(tx, other)
			other.Escalated, other.PastStop, other.Grantable = pastStop(tripped), true, false
			asks = append(asks, ask{Call: other})
		}
	}
	seen.Tripped, seen.OnErrors = tripped, true
	raise(tx, a, memory, asks, false)
	store.Memory(call.Run()).Put(tx, memory)
	return true
}

// ceiling returns the limit that counts a ready call, and the name it is counted under. Zero is no limit.
func (s *step) ceiling(c *candidate) (name string, limit int) {
	switch {
	case c.State != record.Ready:
		return "", 0
	case c.Permit.Kind == record.ByRule || c.Permit.Kind == record.ByLearned:
		return c.Permit.Ref, c.rule.Ceiling
	case c.facts.Reversibility == config.Read:
		return "", 0
	}
	return "agent", s.Ceiling
}

// applyCeilings reserves what each call touches. Where a step would cross a ceiling, its calls of that tool ask together.
func (s *step) applyCeilings(calls []*candidate) {
	type counter struct{ tool, name string }
	wanted, limits := map[counter]int{}, map[counter]int{}
	for _, c := range calls {
		if name, limit := s.ceiling(c); limit > 0 {
			wanted[counter{c.Tool, name}] += c.Effect.Objects
			limits[counter{c.Tool, name}] = limit
		}
	}
	crossed := map[string]string{}
	for count, objects := range wanted {
		if total := s.memory.Tool(count.tool).Passed[count.name] + objects; total > limits[count] {
			crossed[count.tool] = fmt.Sprintf("This would make %d objects for %s in one run, past its ceiling of %d.", total, count.tool, limits[count])
		}
	}
	for _, c := range calls {
		name, limit := s.ceiling(c)
		seen := s.memory.Tool(c.Tool)
		switch {
		case limit == 0:
		case crossed[c.Tool] != "":
			c.escalate(crossed[c.Tool])
		case seen.Passed == nil:
			seen.Passed = map[string]int{name: c.Effect.Objects}
		default:
			seen.Passed[name] += c.Effect.Objects
		}
	}
}
