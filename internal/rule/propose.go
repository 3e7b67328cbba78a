package rule

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/text"
)

// maxPinBytes keeps out of the file a value too long for an admin to read.
const maxPinBytes = 4 << 10

// Proposal is what some approvals could become. It is no proposal if Narrow is empty.
type Proposal struct {
	Narrow []config.Rule // together, exactly the approved scopes
	Wider  *config.Rule  // one step out, if there is a safe one
	More   string        // what Wider lets through that Narrow does not

	// OnlyRepeats says that Narrow could only run the same irreversible calls again, and so is not to be offered.
	OnlyRepeats bool
}

// approval is one approved call, divided as its scope is.
type approval struct {
	args   Args
	pinned []member // sorted by name
	vary   []string // sorted
}

// proposer holds what every rule of one proposal is built from and checked against.
type proposer struct {
	policy   *Policy
	tool     record.Tool
	schema   *schema
	asker    *config.Rule
	declined []Args
	variable []string // every name known to be able to vary
}

// Propose turns approvals into rules that go directly above the asking rule, or at the end if asker
// is nil. It leaves out an approval that no rule can express, or none without covering a declined call.
func (p *Policy) Propose(tool record.Tool, asker *config.Rule, approved, declined []Args) Proposal {
	facts := p.Facts(tool)
	asked := lane(facts).Action
	if asker != nil {
		asked = p.action(asker, tool)
	}
	if asked != config.Ask {
		return Proposal{}
	}
	pr := &proposer{policy: p, tool: tool, schema: schemaOf(tool), asker: asker, declined: declined}
	pr.variable = pr.variableNames(facts, slices.Concat(approved, declined))

	var usable []approval
	for _, args := range approved {
		a := approval{args: args}
		a.pinned, a.vary = p.splitScope(facts, args.object())
		if pr.expressible(a, facts) && pr.sound(pr.exactRule(a), a) {
			usable = append(usable, a)
		}
	}
	proposal := Proposal{Narrow: pr.narrow(usable)}
	proposal.OnlyRepeats = facts.Reversibility == config.Irreversible && every(usable, func(a approval) bool { return len(a.vary) == 0 })
	proposal.Wider, proposal.More = pr.widen(usable)
	return proposal
}

func (pr *proposer) variableNames(facts config.ToolFacts, calls []Args) []string {
	if facts.MayVary != nil {
		return facts.MayVary
	}
	names := pr.schema.top.names()
	for _, args := range calls {
		for _, m := range args.object().members {
			names = append(names, m.name)
		}
	}
	if pr.asker != nil {
		names = slices.AppendSeq(names, maps.Keys(pr.asker.When))
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return !proseName(name) || pr.schema.top.lacks(name) })
}

// expressible refuses a scope that would allow the whole tool, put a secret in the file, or not fit in a rule.
func (pr *proposer) expressible(a approval, facts config.ToolFacts) bool {
	if len(a.pinned) == 0 && len(a.vary) > 0 || pr.asker != nil && !pr.policy.Matches(*pr.asker, pr.tool, a.args) {
		return false
	}
	return every(a.pinned, func(m member) bool {
		content := m.value.canonical()
		leaks := slices.ContainsFunc(pr.policy.agent.Secrets, func(secret string) bool {
			quoted := text.Quote(secret)
			return secret != "" && strings.Contains(content, quoted[1:len(quoted)-1])
		})
		return !leaks && len(content) <= maxPinBytes && maskMember(m, facts.Secret, nil) == m && !slices.Contains(strings.Split(m.name, "."), "")
	})
}

// sound runs the real matcher: the rule must match these approvals and no declined call.
func (pr *proposer) sound(r config.Rule, approvals ...approval) bool {
	m := compileRule(&r)
	atWorst := m
	if m.usesSeen() {
		atWorst = compileRule(new(assumingSeen(r)))
	}
	matches := func(a approval) bool { return m.matches(pr.policy.newCall(pr.tool, a.args)) }
	return every(approvals, matches) && !slices.ContainsFunc(pr.declined, func(args Args) bool {
		c := pr.policy.newCall(pr.tool, args)
		return atWorst.matches(c) && (c.seen == nil || m.matches(c))
	})
}

// exactRule allows one scope. The asker's conditions on pinned arguments need no repeating:
// these very values met them.
func (pr *proposer) exactRule(a approval) config.Rule {
	when := map[string]config.Condition{}
	for _, name := range pr.variable {
		if !slices.Contains(a.vary, name) {
			when[name] = config.Condition{Present: new(false)}
		}
	}
	for _, m := range a.pinned {
		c := config.Condition{Eq: json.RawMessage(m.value.canonical())}
		if m.value.kind != kindNull {
			c.Present = pr.mustBeGiven(m.name)
		}
		when[m.name] = c
	}
	maps.Copy(when, pr.askerConditions(a.vary))
	if len(when) == 0 {
		when = nil
	}
	r := config.Rule{
		Tool: escapeGlob(pr.tool.Name), When: when, OtherArgs: config.OtherArgsForbid,
		Action: config.Allow, Ceiling: pr.policy.agent.Ceiling,
	}
	if pr.asker != nil { // the rule will decide in its place
		r.Limits = slices.Clone(pr.asker.Limits)
	}
	return r
}

// mustBeGiven keeps a schema's default from standing in for a value that was approved.
func (pr *proposer) mustBeGiven(name string) *bool {
	if len(pr.schema.top.property(name).defaults()) == 0 {
		return nil
	}
	return new(true)
}

// askerConditions returns the asker's conditions on or inside some arguments, as a permitting rule must write them.
func (pr *proposer) askerConditions(names []string) map[string]config.Condition {
	if pr.asker == nil {
		return nil
	}
	kept := map[string]config.Condition{}
	for path, c := range pr.asker.When {
		if !slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(fold(path)+".", fold(name)+".") }) {
			continue
		}
		if c.Matches != "" && !permits(pr.asker.Action) {
			c.Matches = "(?s:.*)(?:" + c.Matches + ")(?s:.*)" // a guard's pattern matches anywhere
		}
		kept[path] = c
	}
	return kept
}

// narrow gives each distinct scope a rule, and lets scopes share one if they differ in a single scalar.
func (pr *proposer) narrow(approvals []approval) []config.Rule {
	var rules []config.Rule
	for left := distinct(approvals); len(left) > 0; {
		first, group, differing := left[0], []int{0}, -1
		for i, found := range siblings(left) {
			// A list would pass "in" item by item, so the schema must rule lists out.
			if len(found) >= len(group) && pr.schema.refusesLists(first.pinned[i].name) {
				group, differing = append([]int{0}, found...), i
			}
		}
		r := pr.exactRule(first)
		if differing >= 0 {
			name := first.pinned[differing].name
			merged := config.Condition{Present: r.When[name].Present}
			for _, i := range group {
				merged.In = append(merged.In, json.RawMessage(left[i].pinned[differing].value.canonical()))
			}
			r.When[name] = merged
		}
		if pr.sound(r) {
			rules = append(rules, r)
		} else { // a declined call from before the schema changed
			rules, group = append(rules, pr.exactRule(first)), group[:1]
		}
		for _, i := range slices.Backward(group) {
			left = slices.Delete(left, i, i+1)
		}
	}
	return rules
}

// distinct drops the approvals whose scope another one covers.
func distinct(approvals []approval) []approval {
	var kept []approval
	for _, a := range approvals {
		if !slices.ContainsFunc(kept, a.within) {
			kept = append(slices.DeleteFunc(kept, func(earlier approval) bool { return earlier.within(a) }), a)
		}
	}
	return kept
}

func (a approval) within(other approval) bool {
	return subset(a.vary, other.vary) && slices.EqualFunc(a.pinned, other.pinned, samePin)
}

func samePin(a, b member) bool {
	return a.name == b.name && a.value.equal(b.value)
}

// siblings returns, for each pin of the first approval, the positions of the others that equal it but for a scalar there.
func siblings(approvals []approval) [][]int {
	first := approvals[0]
	byPin := make([][]int, len(first.pinned))
	for i, a := range approvals {
		if !slices.Equal(a.vary, first.vary) || len(a.pinned) != len(first.pinned) {
			continue
		}
		var differing []int
		for pin := 0; pin < len(a.pinned) && len(differing) < 2; pin++ {
			if !samePin(first.pinned[pin], a.pinned[pin]) {
				differing = append(differing, pin)
			}
		}
		if len(differing) != 1 {
			continue
		}
		pin := differing[0]
		if x, y := first.pinned[pin], a.pinned[pin]; x.name == y.name && x.value.scalar() && x.value.kind == y.value.kind {
			byPin[pin] = append(byPin[pin], i)
		}
	}
	return byPin
}
