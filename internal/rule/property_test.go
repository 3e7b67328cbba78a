package rule

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/testkit/property"
)

func TestMain(m *testing.M) {
	property.Seed(500)
	os.Exit(m.Run())
}

// The pools are small, so that calls, declines and rules often meet.
var (
	valuePool = map[string][]string{
		"to":      {`"a@x.example"`, `"b@x.example"`, `"c@x.example"`, `"A <a@x.example>"`, `"a@y.example"`, `"${HOME}"`, `"no"`},
		"path":    {`"r/a.md"`, `"r/ab.md"`, `"r/b.md"`, `"r/*.md"`, `"r/../a.md"`, `"/r/a.md"`, `"s/a.md"`},
		"id":      {`"m1"`, `"m2"`, `"007"`, `"a: #b\n\u2028\u007f\"é"`},
		"amount":  {`1`, `5`, `5.0`, `7.25`, `-3`, `9007199254740993`, `1e40`},
		"tags":    {`"a"`, `"b"`, `["a"]`, `["a","b"]`, `[]`, `null`},
		"mode":    {`"safe"`, `"force"`},
		"opts":    {`{}`, `{"x":1}`, `{"x":2}`, `{"x":1,"y":[null]}`, `{"eq":"${X}","<<":1}`},
		"a.b":     {`1`, `2`},
		"a":       {`{"b":1}`},
		"subject": {`"inv"`, `"an invoice"`, `"other"`},
		"body":    {`"x"`, `"y"`},
		"note":    {`"x"`, `1`},
	}
	conditionPool = map[string][]string{
		"to":      {`{domain: x.example}`, `{domain: [x.example, y.example]}`, `{eq: a@x.example}`, `{in: [a@x.example, b@x.example]}`, `{matches: "^[ab]@.*"}`, `{any: true}`},
		"path":    {`{glob: "r/**"}`, `{glob: "r/a*"}`, `{glob: "r/*.md"}`, `{present: true}`},
		"amount":  {`{min: 2}`, `{max: 6}`, `{min: 1, max: 5}`, `{eq: 5}`},
		"tags":    {`{in: [a]}`, `{in: [a, b]}`, `{eq: a}`, `{eq: null}`, `{present: false}`},
		"mode":    {`{eq: safe}`, `{present: true}`},
		"opts":    {`{present: true}`, `{any: true}`, `{eq: {x: 1}}`},
		"opts.x":  {`{eq: 1}`, `{max: 1}`},
		"subject": {`{matches: inv}`, `{present: false}`, `{eq: inv}`},
	}
	argumentNames  = slices.Sorted(maps.Keys(valuePool))
	conditionNames = slices.Sorted(maps.Keys(conditionPool))
)

// drawCall changes a few arguments of a call, favouring those that it has and those in focus.
func drawCall(t *rapid.T, from Args, focus []string) Args {
	names := slices.Clone(focus)
	for _, m := range from.object().members {
		names = append(names, m.name)
	}
	for range rapid.IntRange(0, 3).Draw(t, "changes") {
		pool := argumentNames
		if len(names) > 0 && rapid.IntRange(0, 3).Draw(t, "familiar") < 3 {
			pool = names
		}
		name := rapid.SampledFrom(pool).Draw(t, "name")
		if rapid.IntRange(0, 7).Draw(t, "drop") == 7 {
			from, _ = from.Without(name)
		} else {
			from = argsOf(from.object().with(name, parseLoose([]byte(rapid.SampledFrom(valuePool[name]).Draw(t, "value")))))
		}
	}
	return from
}

func drawCalls(t *rapid.T, n int, near []Args, focus []string) []Args {
	calls := make([]Args, n)
	for i := range calls {
		calls[i] = drawCall(t, rapid.SampledFrom(near).Draw(t, "near"), focus)
	}
	return calls
}

// drawPolicy returns a file, and the arguments that its rules look at.
func drawPolicy(t *rapid.T, actions ...string) (file string, focus []string) {
	file = header + rapid.SampledFrom([]string{"", "", "tools: {s.t: {may_vary: [subject, tags, opts]}}\n"}).Draw(t, "facts")
	names := rapid.SliceOfNDistinct(rapid.SampledFrom(conditionNames), 1, 3, rapid.ID).Draw(t, "names")
	for i := range rapid.IntRange(0, 4).Draw(t, "rules") {
		if i == 0 {
			file += "rules:\n"
		}
		var when []string
		for _, name := range rapid.SliceOfNDistinct(rapid.SampledFrom(names), 1, min(2, len(names)), rapid.ID).Draw(t, "when") {
			when = append(when, name+": "+rapid.SampledFrom(conditionPool[name]).Draw(t, "condition"))
		}
		file += fmt.Sprintf("  - {tool: s.t, when: {%s}, action: %s}\n", strings.Join(when, ", "), rapid.SampledFrom(actions).Draw(t, "action"))
	}
	for _, name := range names {
		focus = append(focus, strings.TrimSuffix(name, ".x"))
	}
	return file, focus
}

// story is a proposal, and the history that led to it.
type story struct {
	file                       string
	policy                     *Policy
	asker                      Verdict
	approved, declined, probes []Args
	proposal                   Proposal
}

func drawStory(t *rapid.T) story {
	file, focus := drawPolicy(t, "ask", "ask", "notify", "allow", "block", "always_ask")
	s := story{file: file, policy: load(t, file)}
	first := drawCall(t, drawCall(t, Args{}, focus), focus)
	s.asker = s.policy.Judge(office, first)
	s.approved = slices.DeleteFunc(append(drawCalls(t, 4, []Args{first}, nil), first), func(args Args) bool {
		return s.policy.Judge(office, args).RuleID != s.asker.RuleID
	})
	s.declined = drawCalls(t, rapid.IntRange(0, 2).Draw(t, "declines"), s.approved, focus)
	s.probes = slices.Concat(s.approved, s.declined, drawCalls(t, 30, s.approved, focus))
	s.proposal = s.policy.Propose(office, s.asker.Rule, s.approved, s.declined)
	return s
}

// accept writes rules into the file and loads it again. It returns the new policy, and the rules as they were loaded.
func (s story) accept(t *rapid.T, rules []config.Rule) (*Policy, []config.Rule) {
	if len(rules) == 0 {
		return s.policy, nil
	}
	at, found := s.policy.Index(s.asker.RuleID)
	if !found {
		at = len(s.policy.rules)
	}
	after := load(t, addRules(t, s.file, at, rules))
	loaded := after.agent.Rules[at : at+len(rules)]
	for i := range rules {
		if ID(loaded[i]) != ID(rules[i]) {
			t.Fatalf("wrote %s, loaded %s", rules[i], loaded[i])
		}
	}
	return after, loaded
}

func addRules(t *rapid.T, file string, at int, rules []config.Rule) string {
	check := func(err error) {
		if err != nil {
			t.Fatalf("adding %v: %v", rules, err)
		}
	}
	dir, err := os.MkdirTemp("", "rules")
	check(err)
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "bea.yaml")
	check(os.WriteFile(path, []byte(file), 0o600))
	check(config.AddRules(path, config.DefaultSettings(dir), rules, "accepted", func(*config.Agent) (int, error) { return at, nil }))
	written, err := os.ReadFile(path)
	check(err)
	return string(written)
}

func (s story) matchesAny(rules []config.Rule, args Args) bool {
	return slices.ContainsFunc(rules, func(r config.Rule) bool { return s.policy.Matches(r, office, args) })
}

func (s story) covers(approved, call Args) bool {
	return Covers(s.policy.Scope(office, approved, nil, nil), s.policy.Scope(office, call, nil, nil))
}

// mayBeLeftOut restates, without the proposer, which approvals need not get a rule.
func (s story) mayBeLeftOut(args Args) bool {
	scope := s.policy.Scope(office, args, nil, nil)
	if s.asker.Action != config.Ask || len(scope.Pins) == 0 && len(scope.Vary) > 0 || slices.Contains(scope.Vary, "note") ||
		slices.ContainsFunc(s.declined, func(declined Args) bool { return s.covers(args, declined) }) {
		return true
	}
	// A declared a.b beside a nested one is ambiguous, and a guard holds in doubt where no permit can.
	_, nested := args.Get("a")
	_, dotted := args.Get("a.b")
	return nested && dotted || s.asker.Rule != nil && slices.ContainsFunc(scope.Vary, func(name string) bool {
		return slices.ContainsFunc(slices.Collect(maps.Keys(s.asker.Rule.When)), func(path string) bool { return strings.HasPrefix(path, name) })
	})
}

func TestProposedRulesMatchTheirApprovalsAndNoDecline(t *testing.T) {
	var proposals, widened int
	property.Check(t, func(t *rapid.T) {
		s := drawStory(t)
		_, narrow := s.accept(t, s.proposal.Narrow)
		_, wider := s.accept(t, widerRules(s.proposal))
		proposals, widened = proposals+min(len(narrow), 1), widened+len(wider)
		for _, args := range s.approved {
			matched := s.matchesAny(narrow, args)
			if !matched && !s.mayBeLeftOut(args) || matched && wider != nil && !s.matchesAny(wider, args) {
				t.Fatalf("%v or %v misses the approved %s", narrow, wider, args.Raw())
			}
		}
		for _, args := range s.declined {
			if s.matchesAny(narrow, args) || s.matchesAny(wider, args) {
				t.Fatalf("%v or %v matches the declined %s", narrow, wider, args.Raw())
			}
		}
	})
	if proposals == 0 || widened == 0 {
		t.Errorf("the stories gave %d proposals and %d wider rules, and so prove nothing", proposals, widened)
	}
}

func TestTheNarrowestRuleMatchesNothingOutsideTheApprovedScopes(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		s := drawStory(t)
		_, narrow := s.accept(t, s.proposal.Narrow)
		for _, args := range s.probes {
			if s.matchesAny(narrow, args) && !slices.ContainsFunc(s.approved, func(approved Args) bool { return s.covers(approved, args) }) {
				t.Fatalf("%v matches %s, which nobody approved", narrow, args.Raw())
			}
		}
	})
}

func TestAcceptingOnlyTurnsAskIntoAllow(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		s := drawStory(t)
		for _, rules := range [][]config.Rule{s.proposal.Narrow, widerRules(s.proposal)} {
			accepted, _ := s.accept(t, rules)
			for _, args := range s.probes {
				before, after := s.policy.Judge(office, args), accepted.Judge(office, args)
				spared := before.Action == config.Ask && before.RuleID == s.asker.RuleID && after.Action == config.Allow
				if before.Action != after.Action && !spared {
					t.Fatalf("%v turns %s (%s) into %s for %s in\n%s", rules, before.Action, before.Why, after.Action, args.Raw(), s.file)
				}
			}
		}
	})
}

func TestARuleCalledShadowedNeverDecides(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		file, focus := drawPolicy(t, "allow", "block", "allow, other_args: allow", "allow, other_args: forbid")
		p := load(t, file)
		warnings := p.Warnings(nil)
		for _, args := range drawCalls(t, 40, []Args{{}}, focus) {
			if r := p.Judge(office, args).Rule; r != nil && slices.ContainsFunc(warnings, func(w Warning) bool { return w.Line == r.Line }) {
				t.Fatalf("line %d decides %s despite %v in\n%s", r.Line, args.Raw(), warnings, file)
			}
		}
	})
}

func TestNumbersCompareExactly(t *testing.T) {
	spelling := rapid.StringMatching(`-?(0|[1-9][019]{0,20})(\.[019]{1,20})?([eE][+-]?[0-4]?[0-9])?`)
	property.Check(t, func(t *rapid.T) {
		a, b := spelling.Draw(t, "a"), spelling.Draw(t, "b")
		exact := func(text string) *big.Rat {
			r, _ := new(big.Rat).SetString(text)
			return r
		}
		x, y := parseLoose([]byte(a)), parseLoose([]byte(b))
		want := exact(a).Cmp(exact(b))
		if x.number.compare(y.number) != want || x.equal(y) != (want == 0) || !json.Valid([]byte(x.text)) || exact(x.text).Cmp(exact(a)) != 0 {
			t.Fatalf("%s (read as %s) against %s (read as %s) should give %d", a, x.text, b, y.text, want)
		}
	})
}
