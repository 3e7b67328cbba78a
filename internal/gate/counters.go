package gate

import (
	"fmt"
	"math/big"
	"slices"
	"strings"
	"time"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/rule"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/view"
)

// Limits over time. Every call of a tool counts against the limits of every rule that names the tool.
// A call reserves its shares when it is judged or let through, and settles them when it is final.

// A counter is kept this long past its window, which covers a call's wait and a window that is later made longer.
const counterGrace = 31 * 24 * time.Hour

// claim is what a call would take of one limit, for one value of its by argument.
type claim struct {
	view.Limit
	counter string // empty if the call gives no such value
	amount  *big.Rat
	doubt   string
}

// limitsOn lists the limits that count a tool's calls, each once.
func (a *agent) limitsOn(learning *record.Learning, tool string) []config.Limit {
	all := a.limits.On(tool)
	for _, accepted := range learning.Accepted {
		if !accepted.InFile && accepted.Tool == tool {
			all = append(all, rule.CompileLimits(contents(accepted.Rules)).On(tool)...)
		}
	}
	var limits []config.Limit
	for _, limit := range all {
		limits = appendNew(limits, limit)
	}
	return limits
}

// binding picks the limits that a call must stay within to run unasked. A rule that a person wrote answers only
// for its own. A grant, a learned rule, a preview and an undo must stay within all.
func binding(all []config.Limit, learning *record.Learning, kind record.PermitKind, decider *config.Rule, ruleID string) []config.Limit {
	accepted := func(learned record.Learned) bool { return slices.Contains(ruleIDs(learned.Rules), ruleID) }
	switch {
	case kind != record.ByRule && kind != record.ByHold && kind != record.ByLane, slices.ContainsFunc(learning.Accepted, accepted):
		return all
	case decider == nil:
		return nil
	}
	return decider.Limits
}

func limitsHash(limits []config.Limit) string { return record.Hash(fmt.Sprint(limits))[:16] }

func (a *agent) counterName(tool string, limit config.Limit, value string) string {
	return a.Name + ":" + record.Hash(tool, limit.Sum, limit.By, value)
}

func (a *agent) showLimit(tool record.Tool, limit config.Limit) view.Limit {
	title := strings.ReplaceAll(a.policy.Facts(tool).Title, " ", "")
	return view.Limit{Limit: limit, Agent: a.Name, Tool: tool.Name, Cents: strings.Contains(title, "{args."+limit.Sum+"|cents}")}
}

func (a *agent) claims(limits []config.Limit, tool record.Tool, args rule.Args) []claim {
	var claims []claim
	for _, limit := range limits {
		usage := rule.UsageOf(limit, tool, args)
		c := claim{Limit: a.showLimit(tool, limit), amount: usage.Amount, doubt: usage.Doubt}
		if len(usage.Values) == 0 {
			claims = append(claims, c)
		}
		for _, value := range usage.Values {
			c.counter = a.counterName(tool.Name, limit, value)
			claims = append(claims, c)
		}
	}
	return claims
}

// claimsOf is claims for a stored call, against all the limits on its tool.
func (a *agent) claimsOf(tx *store.Tx, call *record.Call) []claim {
	limits := a.limitsOn(store.Learning(a.Name).OrNew(tx), call.Tool)
	if len(limits) == 0 {
		return nil
	}
	tool, args := readCall(tx, call)
	return a.claims(limits, tool, args)
}

// readCall returns a stored call's tool and arguments. Arguments that are damaged come back empty, and Start cancels their call.
func readCall(tx *store.Tx, call *record.Call) (record.Tool, rule.Args) {
	tool, _ := tx.Brief(call.Brief).Tool(call.Tool)
	tool.Name = call.Tool
	args, _ := rule.Parse(call.Args)
	return tool, inContext(tx, call, args)
}

// used is how much of a claim's limit is taken, apart from some shares.
func (c claim) used(tx *store.Tx, apart []record.Share) *big.Rat {
	counter := tx.Counter(c.counter)
	used := counter.Used(c.Per)
	return used.Sub(used, counter.Holds(apart))
}

// problem says why a claim cannot be met, or is empty. The shares are those that its call already has, or takes over.
func (c claim) problem(tx *store.Tx, own []record.Share) string {
	if c.doubt != "" {
		return fmt.Sprintf("it cannot be counted against %s, since %s", c.Name(), c.doubt)
	}
	if total := c.used(tx, own); total.Add(total, c.amount).Cmp(c.Most()) > 0 {
		return "it would pass " + c.Name()
	}
	return ""
}

func firstProblem(tx *store.Tx, claims []claim, own []record.Share) string {
	for _, c := range claims {
		if why := c.problem(tx, own); why != "" {
			return why
		}
	}
	return ""
}

// reserve gives a call the shares that it lacks, whether or not they fit. The caller stores the call.
func reserve(tx *store.Tx, call *record.Call, claims []claim) {
	windows := map[string]time.Duration{}
	for _, c := range claims {
		windows[c.counter] = max(windows[c.counter], c.Per)
	}
	for _, c := range claims {
		held := slices.ContainsFunc(call.Shares, func(share record.Share) bool { return share.Counter == c.counter })
		if !held && c.counter != "" && c.amount.Sign() > 0 {
			call.Shares = append(call.Shares, tx.Counter(c.counter).Reserve(c.amount, windows[c.counter]+counterGrace))
		}
	}
}

// count makes sure that a call that has been let through is counted, by whatever and past whichever limit.
func (a *agent) count(tx *store.Tx, call *record.Call) {
	if call.Handout == "" { // else its first start has spent its shares
		reserve(tx, call, a.claimsOf(tx, call))
	}
}

// settle spends a final call's shares, or gives them back if it was never sent.
func settle(tx *store.Tx, call *record.Call) {
	for _, share := range call.Shares {
		tx.Settle(share, call.State.Sent())
	}
	call.Shares = nil
}

// applyLimits reserves for the calls that are let through, in their order. One that does not fit asks.
func (s *step) applyLimits(calls []*candidate) {
	var counters []store.Named
	for _, c := range calls {
		c.claims = s.claims(s.limitsOn(s.learning, c.Tool), c.tool, c.args)
		for _, claim := range c.claims {
			counters = append(counters, store.CounterRecord(claim.counter))
		}
	}
	s.tx.Load(counters...)
	for _, c := range calls {
		if c.State != record.Ready || len(c.claims) == 0 {
			continue
		}
		limits := binding(s.limitsOn(s.learning, c.Tool), s.learning, c.Permit.Kind, c.rule, c.Verdict.Rule)
		if why := firstProblem(s.tx, s.claims(limits, c.tool, c.args), nil); why != "" {
			c.escalate(view.Sentence(why))
			continue
		}
		c.Limits = limitsHash(limits)
		reserve(s.tx, c.Call, c.claims)
	}
}

// reserveForAsks has each of a step's asks say where its limits stand.
func (s *step) reserveForAsks(calls []*candidate) {
	asks := slices.DeleteFunc(slices.Clone(calls), func(c *candidate) bool { return c.State != record.Waiting })
	for _, c := range asks { // first, so that the calls of a batch give one figure
		for i := range c.claims {
			c.claims[i].measure(s.tx, nil)
		}
	}
	for _, c := range asks {
		reserveForAsk(s.tx, c.Call, c.claims, nil)
	}
}

func (c *claim) measure(tx *store.Tx, apart []record.Share) {
	if c.counter != "" {
		counter := tx.Counter(c.counter)
		c.Used, c.Open = c.used(tx, apart), new(big.Rat).Sub(counter.Reserved(), counter.Holds(apart))
	}
}

// reserveForAsk reserves what fits, so that a yes cannot pass a limit that its card showed room in.
// What does not fit is said on the card and reserved only by a yes, so that a large ask holds up no other call.
func reserveForAsk(tx *store.Tx, call *record.Call, claims []claim, replaced []record.Share) {
	var past, within, full []string
	for _, c := range claims {
		why := view.Sentence(c.problem(tx, replaced))
		if why != "" || c.Used == nil {
			c.measure(tx, replaced)
		}
		standing := c.Standing() + " when this asked."
		if why == "" {
			within = appendNew(within, standing)
			continue
		}
		full = append(full, c.counter)
		if call.Escalated == "" {
			call.Escalated = why
		} else if call.Escalated != why {
			past = appendNew(past, why)
		}
		if c.Used != nil {
			past = appendNew(past, standing)
		}
	}
	call.Remarks = slices.Concat(past, within, call.Remarks)
	reserve(tx, call, slices.DeleteFunc(slices.Clone(claims), func(c claim) bool { return slices.Contains(full, c.counter) }))
}

// limitObjection says which limit a ready call no longer fits, or is empty. What was reserved holds, so it is checked
// again only if the limits have changed. An owner's yes passes any limit.
func (a *agent) limitObjection(tx *store.Tx, learning *record.Learning, call *record.Call, verdict rule.Verdict, tool record.Tool, args rule.Args) string {
	all := a.limitsOn(learning, call.Tool)
	if len(all) == 0 || call.Permit.Kind == record.ByOwner {
		return ""
	}
	limits := binding(all, learning, call.Permit.Kind, verdict.Rule, verdict.RuleID)
	if call.Limits == limitsHash(limits) {
		return ""
	}
	return firstProblem(tx, a.claims(limits, tool, args), call.Shares)
}

// Limits says what is used and left of an agent's limits. A rule that names its tools by a glob is shown for those of the last run.
func (g *Gate) Limits(tx *store.Tx, name string) []view.Limit {
	a := g.lastGood(name)
	if a == nil {
		return nil
	}
	learning, tools := store.Learning(name).OrNew(tx), rule.CompileLimits(a.Rules).Named()
	tools = append(tools, rule.CompileLimits(inRedis(learning)).Named()...)
	if len(a.limits) > 0 {
		for _, tool := range view.LatestBrief(tx, name).Tools {
			tools = append(tools, tool.Name)
		}
	}
	slices.Sort(tools)
	var limits []view.Limit
	for _, tool := range slices.Compact(tools) {
		for _, limit := range a.limitsOn(learning, tool) {
			shown := a.showLimit(record.Tool{Name: tool}, limit)
			if limit.By == "" {
				counter := tx.Counter(a.counterName(tool, limit, ""))
				shown.Used, shown.Open = counter.Used(limit.Per), counter.Reserved()
			}
			limits = append(limits, shown)
		}
	}
	return limits
}
