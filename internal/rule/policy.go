package rule

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/record"
)

// Policy is one version of an agent's rules and facts. It is safe for concurrent use.
type Policy struct {
	agent    *config.Agent
	rules    []matcher
	facts    []factsEntry // in the order in which they win
	index    map[string]int
	byPrefix map[string][]*matcher // by the literal start of their tool patterns, in order
	skipped  map[string]bool       // by rule id
	shared   []matcher             // the settings' rules
}

type factsEntry struct {
	tool     pattern
	failedIf *regexp.Regexp
	*config.ToolFacts
}

// Verdict is what the rules say about one call, before grants, ceilings and earlier declines.
type Verdict struct {
	Action config.Action
	Rule   *config.Rule // nil when the lane decided
	RuleID string
	Why    string
	File   string // of the settings, if a rule of theirs decided
	Own    string // the id of the agent's own rule, if one of theirs outranked it

	// These come from the agent's own rule and from every rule of the settings that matches, whichever decided.
	Approvals int // how many people must approve; 0 is the same as 1
	Approvers []string
}

// Compile prepares an agent's file for judging. The agent must not change afterwards.
func Compile(agent *config.Agent) *Policy {
	p := &Policy{agent: agent, rules: make([]matcher, len(agent.Rules)), index: map[string]int{}, byPrefix: map[string][]*matcher{}}
	for i := range agent.Rules {
		m := compileRule(&agent.Rules[i])
		m.id, m.position = ID(*m.rule), i
		m.sameTool = i > 0 && m.tool == p.rules[i-1].tool
		if _, repeated := p.index[m.id]; !repeated {
			p.index[m.id] = i
		}
		p.rules[i] = m
		p.byPrefix[m.tool.prefix] = append(p.byPrefix[m.tool.prefix], &p.rules[i])
	}
	for _, exact := range []bool{true, false} {
		for i := range agent.Tools {
			if tool := toolPattern(agent.Tools[i].Tool); tool.literal() == exact {
				entry := factsEntry{tool: tool, ToolFacts: &agent.Tools[i]}
				if entry.FailedIf != "" {
					entry.failedIf, _ = regexp.Compile(entry.FailedIf) // the loader has checked it
				}
				p.facts = append(p.facts, entry)
			}
		}
	}
	return p
}

// Index returns the position of the first rule with this id.
func (p *Policy) Index(ruleID string) (int, bool) {
	i, ok := p.index[ruleID]
	return i, ok
}

// Without returns a policy that passes over the rules with these ids. Index still finds them.
func (p *Policy) Without(ruleIDs []string) *Policy {
	if !slices.ContainsFunc(ruleIDs, func(id string) bool { _, has := p.index[id]; return has }) {
		return p
	}
	rest := *p
	rest.skipped = map[string]bool{}
	maps.Copy(rest.skipped, p.skipped)
	for _, id := range ruleIDs {
		rest.skipped[id] = true
	}
	return &rest
}

// Facts merges what the file declares about a tool, key by key: an exact name beats a glob, and an
// earlier glob a later one. Secrets alone add up, so that a closer entry never unmasks one.
// The server's reach fills in next, and its annotations last.
func (p *Policy) Facts(tool record.Tool) config.ToolFacts {
	facts, name := config.ToolFacts{Tool: tool.Name}, toolName(tool.Name)
	for i := range p.facts {
		entry := &p.facts[i]
		if !entry.tool.matches(name) {
			continue
		}
		facts.Title = cmp.Or(facts.Title, entry.Title)
		facts.Reversibility = cmp.Or(facts.Reversibility, entry.Reversibility)
		facts.Reach = cmp.Or(facts.Reach, entry.Reach)
		facts.Objects = cmp.Or(facts.Objects, entry.Objects)
		facts.Preview = cmp.Or(facts.Preview, entry.Preview)
		facts.Undo = cmp.Or(facts.Undo, entry.Undo)
		facts.FailedIf = cmp.Or(facts.FailedIf, entry.FailedIf)
		facts.Line = cmp.Or(facts.Line, entry.Line)
		facts.Secret = append(facts.Secret, entry.Secret...)
		if facts.MayVary == nil {
			facts.MayVary = entry.MayVary
		}
	}
	server := p.server(tool.Name)
	facts.Reach = cmp.Or(facts.Reach, server.Reach)
	if tool.Claims != nil && server.TrustAnnotations {
		reversibility, reach := claimed(*tool.Claims)
		facts.Reversibility = cmp.Or(facts.Reversibility, reversibility)
		facts.Reach = cmp.Or(facts.Reach, reach)
	}
	return facts
}

// Failed reports whether the tool's failed_if matches a result that its server gave as a success.
func (p *Policy) Failed(tool, result string) bool {
	name := toolName(tool)
	for i := range p.facts {
		if entry := &p.facts[i]; entry.failedIf != nil && entry.tool.matches(name) {
			return entry.failedIf.MatchString(result)
		}
	}
	return false
}

// CallerRuns reports whether a tool's name, or a glob, may be that of a tool that an outside agent runs itself.
func (p *Policy) CallerRuns(tool string) bool {
	name, _, dotted := strings.Cut(tool, ".")
	_, served := p.agent.Servers[name]
	return p.agent.Outside && (!dotted || !served)
}

func (p *Policy) server(tool string) config.Server {
	name, _, _ := strings.Cut(tool, ".")
	return p.agent.Servers[name]
}

// claimed reads annotations as facts. That a tool destroys nothing does not make it free to undo.
func claimed(claims record.Claims) (config.Reversibility, config.Reach) {
	reach := config.Private
	if claims.OpenWorld {
		reach = config.External
	}
	switch {
	case claims.ReadOnly:
		return config.Read, reach
	case claims.Destructive:
		return config.Irreversible, reach
	case claims.OpenWorld:
		return "", reach
	default:
		return config.Costly, reach
	}
}

// Judge finds the first rule that matches a call, or else the tool's lane. The settings' rules can make that stricter.
func (p *Policy) Judge(tool record.Tool, args Args) Verdict {
	c := p.newCall(tool, args)
	return p.bind(p.ownVerdict(c), c)
}

func (p *Policy) ownVerdict(c *call) Verdict {
	named := false
	for i := range p.rules {
		m := &p.rules[i]
		if !m.sameTool {
			named = m.tool.matches(c.name)
		}
		if named && m.fits(c) && !p.skipped[m.id] {
			return p.verdictOf(m, c)
		}
	}
	return lane(p.Facts(c.tool))
}

func (p *Policy) verdictOf(m *matcher, c *call) Verdict {
	verdict := Verdict{
		Action: p.action(m.rule, c.tool), Rule: m.rule, RuleID: m.id, File: m.file,
		Why:       m.place() + " says " + string(m.rule.Action) + m.doubtAboutLine(c),
		Approvals: m.rule.Approvals, Approvers: m.rule.Approvers,
	}
	if verdict.Action != m.rule.Action {
		verdict.Why += ", but the tool has no undo and the rule no hold"
	}
	return verdict
}

// Matches reports whether a rule that need not be in the file matches a call.
func (p *Policy) Matches(r config.Rule, tool record.Tool, args Args) bool {
	return p.Matcher(tool, r)(args)
}

// Matcher is Matches for many calls: it compiles the rules once, and reports whether any of them matches.
func (p *Policy) Matcher(tool record.Tool, rules ...config.Rule) func(Args) bool {
	var compiled []matcher
	for i := range rules {
		if pattern := toolPattern(rules[i].Tool); pattern.matches(toolName(tool.Name)) {
			compiled = append(compiled, compileRule(&rules[i]))
		}
	}
	return func(args Args) bool {
		c := p.newCall(tool, args)
		return slices.ContainsFunc(compiled, func(m matcher) bool { return m.fits(c) })
	}
}

// action is what a rule does to this tool: a notice that offers neither Revert nor Cancel is an ask.
func (p *Policy) action(r *config.Rule, tool record.Tool) config.Action {
	if r.Action == config.Notify && r.Hold == 0 && p.Facts(tool).Undo == nil {
		return config.Ask
	}
	return r.Action
}

var (
	reversibilityWords = map[config.Reversibility]string{
		config.Read: "only reads", config.Free: "is free to undo", config.Costly: "is costly to undo",
	}
	reachWords = map[config.Reach]string{config.Private: "stays private", config.Team: "stays within the team"}
)

func lane(facts config.ToolFacts) Verdict {
	undoing, within := reversibilityWords[facts.Reversibility], reachWords[facts.Reach]
	switch {
	case facts.Reversibility == config.Irreversible:
		return Verdict{Action: config.Ask, Why: "it cannot be undone, and no rule covers it"}
	case facts.Reach == config.External:
		return Verdict{Action: config.Ask, Why: "it reaches outside, and no rule covers it"}
	case undoing == "" || within == "":
		return Verdict{Action: config.Ask, Why: "no rule or lane covers it"}
	}
	why := "it " + undoing + " and " + within
	switch {
	case facts.Reversibility == config.Read, facts.Reversibility == config.Free && facts.Reach == config.Private:
		return Verdict{Action: config.Allow, Why: why}
	case facts.Undo == nil:
		return Verdict{Action: config.Ask, Why: why + ", but the file gives it no undo"}
	default:
		return Verdict{Action: config.Notify, Why: why}
	}
}

// outcomes lists the rules that may decide a tool's calls: those that depend on the arguments, and
// the one that takes the rest, which is nil if the lane does.
func (p *Policy) outcomes(tool record.Tool) (some []*matcher, rest *matcher) {
	name := toolName(tool.Name)
	var candidates []*matcher
	for end := range len(name) + 1 {
		candidates = append(candidates, p.byPrefix[name[:end]]...)
	}
	slices.SortFunc(candidates, byPosition)
	for _, m := range candidates {
		switch {
		case !m.tool.matches(name), p.skipped[m.id]:
		case m.unconditional():
			return some, m
		default:
			some = append(some, m)
		}
	}
	return some, nil
}

func byPosition(a, b *matcher) int { return cmp.Compare(a.position, b.position) }

// Hidden reports whether every call of a tool would be blocked.
func (p *Policy) Hidden(tool record.Tool) bool {
	if floor := p.floor(tool); floor != nil && floor.rule.Action == config.Block {
		return true
	}
	some, rest := p.outcomes(tool)
	return rest != nil && every(append(some, rest), func(m *matcher) bool { return m.rule.Action == config.Block })
}

// CanAsk reports whether some call of a tool could raise a card, by a rule, its lane, a ceiling or a limit.
func (p *Policy) CanAsk(tool record.Tool) bool {
	some, rest := p.outcomes(tool)
	if rest != nil {
		some = append(some, rest)
	} else if facts := p.Facts(tool); facts.Reversibility != config.Read || lane(facts).Action == config.Ask {
		return true
	}
	return slices.ContainsFunc(append(some, p.sharedFor(tool)...), func(m *matcher) bool {
		action := p.action(m.rule, tool)
		return action == config.Ask || action == config.AlwaysAsk || permits(action) && (m.rule.Ceiling > 0 || m.rule.Limits != nil)
	})
}

// Standing says in a few words what happens to a tool's calls.
func (p *Policy) Standing(tool record.Tool) string {
	some, rest := p.outcomes(tool)
	action, origin := lane(p.Facts(tool)).Action, ""
	if rest != nil {
		action, origin = p.action(rest.rule, tool), " ("+rest.place()+")"
	} else if action != config.Ask {
		origin = " (lane)"
	}
	least := 0
	if floor := p.floor(tool); floor != nil {
		least = strictness(floor.rule.Action)
		if least >= strictness(action) {
			action, origin = floor.rule.Action, " ("+floor.place()+")"
		}
	}
	var exceptions []string
	for _, m := range some {
		if max(least, strictness(p.action(m.rule, tool))) != strictness(action) {
			exceptions = append(exceptions, m.place())
		}
	}
	for _, m := range p.sharedFor(tool) {
		if strictness(m.rule.Action) > strictness(action) {
			exceptions = append(exceptions, m.place())
		}
	}
	if len(exceptions) == 0 {
		return string(action) + origin
	}
	return fmt.Sprintf("%s%s, unless %s matches", action, origin, someOf(exceptions, "or"))
}
