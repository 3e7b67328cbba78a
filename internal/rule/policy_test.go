package rule

import (
	"fmt"
	"strings"
	"testing"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/record"
)

func TestLanes(t *testing.T) {
	reaches := []config.Reach{config.Private, config.Team, config.External, ""}
	for reversibility, row := range map[config.Reversibility][4]config.Action{
		config.Read:         {config.Allow, config.Allow, config.Ask, config.Ask},
		config.Free:         {config.Allow, config.Notify, config.Ask, config.Ask},
		config.Costly:       {config.Notify, config.Notify, config.Ask, config.Ask},
		config.Irreversible: {config.Ask, config.Ask, config.Ask, config.Ask},
		"":                  {config.Ask, config.Ask, config.Ask, config.Ask},
	} {
		for i, want := range row {
			for _, undo := range []*config.CallTemplate{{Tool: "s.undo"}, nil} {
				if undo == nil && want == config.Notify {
					want = config.Ask
				}
				p := Compile(&config.Agent{Tools: []config.ToolFacts{{Tool: "s.send", Reversibility: reversibility, Reach: reaches[i], Undo: undo}}})
				got := p.Judge(send, Args{})
				same(t, fmt.Sprint(reversibility, " ", reaches[i], " ", undo), fmt.Sprint(got), fmt.Sprint(Verdict{Action: want, Why: got.Why}))
			}
		}
	}
}

func TestTheFirstMatchDecides(t *testing.T) {
	p := policyWith(t, `s.undone: {undo: {tool: s.redo, args: {}}}`,
		`{tool: s.send, when: {to: a}, action: always_ask}`,
		`{tool: s.send, action: allow}`,
		`{tool: s.held, action: notify, hold: 1m}`,
		`{tool: "s.{bare,undone}", action: notify}`,
		`{tool: "s.delete*", action: block}`)
	for _, tt := range []struct{ tool, args, want string }{
		{"s.send", `{"to":"a"}`, "always_ask: line 7 says always_ask"},
		{"s.send", `{"to":"b"}`, "allow: line 8 says allow"},
		{"s.held", ``, "notify: line 9 says notify"},
		{"s.undone", ``, "notify: line 10 says notify"},
		{"s.bare", ``, "ask: line 10 says notify, but the tool has no undo and the rule no hold"},
		{"s.delete/all", ``, "block: line 11 says block"},
		{"s.other", ``, "ask: no rule or lane covers it"},
	} {
		v := p.Judge(record.Tool{Name: tt.tool}, argsFrom(t, tt.args))
		same(t, tt.tool, string(v.Action)+": "+v.Why, tt.want)
		i, found := p.Index(v.RuleID)
		same(t, "found by id", found, v.Rule != nil)
		if found {
			same(t, "line", v.Rule.Line, firstRuleLine+i)
		}
	}
}

func TestIDFollowsContent(t *testing.T) {
	rules := rulesFrom(t, `{"tool":"t","when":{"a":{"in":[5,"<"],"min":1}}}, {"when":{"a":{"min":1.0,"in":[5.0,"\u003c"]}},"tool":"t"},
		{"tool":"t","when":{"a":{"in":[6,"<"],"min":1}}}`)
	rules[1].Line = 9
	same(t, "respelled and moved", ID(rules[1]), ID(rules[0]))
	same(t, "changed", ID(rules[2]) == ID(rules[0]), false)
}

func TestFactsMergeKeyByKey(t *testing.T) {
	p := policyWith(t, `"s.se*": {reach: team, may_vary: [body], secret: [key]}, "s.*": {reach: external, reversibility: free, title: wide},
  s.send: {title: exact, may_vary: [], secret: [pin]}, trusted.mail: {reach: external}`)
	f := p.Facts(send)
	same(t, "facts", fmt.Sprint(f.Title, " ", f.Reach, " ", f.Reversibility, f.MayVary, f.Secret), "exact team free[] [pin key]")

	for _, tt := range []struct {
		tool   string
		claims record.Claims
		want   config.Action
	}{
		{"trusted.look", record.Claims{ReadOnly: true}, config.Allow},
		{"trusted.look", record.Claims{ReadOnly: true, OpenWorld: true}, config.Ask},
		{"trusted.add", record.Claims{}, config.Ask},
		{"trusted.wipe", record.Claims{Destructive: true}, config.Ask},
		{"trusted.mail", record.Claims{ReadOnly: true}, config.Ask},
		{"other.look", record.Claims{ReadOnly: true}, config.Ask},
	} {
		same(t, fmt.Sprint(tt), p.Judge(record.Tool{Name: tt.tool, Claims: &tt.claims}, Args{}).Action, tt.want)
	}
}

func TestStanding(t *testing.T) {
	p := policyWith(t, `s.look: {reversibility: read, reach: team}, s.label: {reversibility: free, reach: private}`,
		`{tool: s.send, when: {to: a}, action: allow}`,
		`{tool: s.search, action: allow}`,
		`{tool: s.capped, action: allow, ceiling: 3}`,
		`{tool: s.drop_temp, when: {name: tmp}, action: allow}`,
		`{tool: "s.drop*", action: block}`,
		`{tool: s.pay, when: {amount: {min: 5}}, action: block}`)
	for name, want := range map[string]string{
		"s.send":      "ask, unless line 7 matches; hidden false, asks true",
		"s.search":    "allow (line 8); hidden false, asks false",
		"s.capped":    "allow (line 9); hidden false, asks true",
		"s.drop_temp": "block (line 11), unless line 10 matches; hidden false, asks false",
		"s.drop_all":  "block (line 11); hidden true, asks false",
		"s.pay":       "ask, unless line 12 matches; hidden false, asks true",
		"s.look":      "allow (lane); hidden false, asks false",
		"s.label":     "allow (lane); hidden false, asks true",
	} {
		tool := record.Tool{Name: name}
		same(t, name, fmt.Sprintf("%s; hidden %t, asks %t", p.Standing(tool), p.Hidden(tool), p.CanAsk(tool)), want)
	}
}

func TestExplainAndNearMiss(t *testing.T) {
	p := policyWith(t, "",
		`{tool: s.search, action: allow}`,
		`{tool: s.send, when: {to: {domain: a.example}, subject: Hi}, action: allow}`,
		`{tool: s.send, action: ask}`,
		`{tool: s.send, when: {to: x@b.example}, action: allow}`)
	for _, tt := range []struct{ args, why, near string }{
		{`{"to":"x@a.example","subject":"Hi","bcc":"y"}`, "it does not name bcc, and lacks other_args: allow", "line 8 allows this subject and to, but not with bcc (other_args: allow accepts arguments that a rule does not name)"},
		{`{"to":"x@a.example"}`, `it needs "subject" set to "Hi", and the call leaves it out`, "line 8 allows this to, but not without subject"},
		{`{"to":"x","subject":"Hi"}`, `it needs "to" at a.example, and the call's value cannot safely be read that way`, "line 8 allows this subject, but not with this to"},
		{`{"to":"x@b.example","subject":"Yo","bcc":"y"}`, `it needs "subject" set to "Hi"; it needs "to" at a.example; it does not name bcc, and lacks other_args: allow`, ""},
	} {
		args := argsFrom(t, tt.args)
		misses := p.Explain(send, args)
		if len(misses) != 2 {
			t.Fatalf("%s: got misses %v, want the first two rules", tt.args, misses)
		}
		same(t, "another tool", misses[0].Why, "it is for s.search")
		same(t, tt.args, misses[1], Miss{Line: 8, Rule: p.agent.Rules[1].String(), Why: tt.why})
		same(t, tt.args, p.NearMiss(send, args), tt.near)
	}
}

func TestWarningsAboutRules(t *testing.T) {
	rule := func(action, when string) string {
		return fmt.Sprintf(`{"tool":"s.send","action":%q,"when":{%s}}`, action, when)
	}
	const shadowed = "never decides, because rule 1"
	for _, tt := range [][3]string{
		{`{"tool":"s.*","action":"ask"}`, `{"tool":"s.se*","action":"allow"}`, shadowed},
		{`{"tool":"s.se*","action":"ask"}`, `{"tool":"s.*","action":"allow"}`, ""},
		{rule("block", `"to":{"domain":["a.example"]}`), rule("allow", `"to":{"eq":"x@a.example"}`), shadowed},
		{rule("ask", `"n":{"min":100}`), rule("block", `"n":{"min":500}`), shadowed},
		{rule("block", `"n":{"min":500}`), rule("ask", `"n":{"min":100}`), ""},
		{rule("allow", `"p":{"glob":["a/**"]}`), rule("allow", `"p":{"glob":["a/b/*"]}`), shadowed},
		{rule("allow", `"to":{"eq":"a"}`), rule("block", `"to":{"eq":"a"}`), ""},
		{rule("allow", `"to":{"eq":"a"}`), rule("allow", `"to":{"eq":"a"},"bcc":{"eq":"b"}`), ""},
		{rule("ask", `"x":{"eq":1}`), rule("allow", `"n":{"min":2,"max":1}`), "min is above max"},
		{rule("ask", `"x":{"eq":1}`), rule("allow", `"n":{"eq":5,"max":1}`), "no value that it lists"},
		{rule("ask", `"x":{"eq":1}`), rule("allow", `"p":{"glob":["../*"]}`), "holds .."},
		{rule("ask", `"x":{"eq":1}`), rule("allow", `"to":{"domain":["@a.example"]}`), "the domain alone"},
		{rule("ask", `"x":{"eq":1}`), rule("notify", ``), "notify will ask instead for s.send"},
	} {
		p := Compile(&config.Agent{Rules: rulesFrom(t, tt[0]+","+tt[1])})
		mentions(t, tt[0]+tt[1], messages(p.Warnings(nil)), tt[2])
	}
}

func TestWarningsAboutToolsAndFacts(t *testing.T) {
	tools := []record.Tool{send, toolWith("s.edit", `"path":{},"dryRun":{"type":"boolean"}`), toolWith("s.open", "")}
	for _, tt := range []struct{ facts, rule, offline, online string }{
		{``, `{tool: s.sned, action: allow}`, "", `7: no server offers a tool named "s.sned"`},
		{``, `{tool: s.send, when: {too: a}, action: block}`, "", `has no argument "too"`},
		{``, `{tool: s.open, when: {too: a}, action: block}`, "", ""},
		{`s.gone: {reach: team}`, ``, "", `"s.gone"`},
		{`s.send: {secret: [key]}`, ``, "", `has no argument "key"`},
		{`s.send: {title: "mail {args.who}"}`, ``, "", `has no argument "who"`},
		{`s.open: {may_vary: [a.b]}`, ``, "top-level", "top-level"},
		{`s.edit: {preview: {tool: s.edit, args: {dryRun: true}}}`, ``, "", ""},
		{`s.edit: {preview: {tool: s.edit, args: {dryrun: true}}}`, ``, "", "would run for real"},
		{`s.edit: {preview: {tool: s.open, args: {}}}`, ``, "will be refused", "will be refused"},
		{`s.edit: {undo: {tool: s.open, args: {}}}`, `{tool: s.open, action: block}`, "block s.open", "block s.open"},
	} {
		p := policyWith(t, tt.facts, strings.FieldsFunc(tt.rule, func(r rune) bool { return r == '\n' })...)
		mentions(t, "offline "+tt.facts+tt.rule, messages(p.Warnings(nil)), tt.offline)
		mentions(t, "online "+tt.facts+tt.rule, messages(p.Warnings(tools)), tt.online)
	}
}

func messages(warnings []Warning) string {
	var text strings.Builder
	for _, w := range warnings {
		fmt.Fprintf(&text, "%d: %s\n", w.Line, w.Message)
	}
	return text.String()
}

func TestLeak(t *testing.T) {
	const (
		search = `{tool: s.search, action: allow}`
		mail   = `{tool: s.send, when: {to: a}, action: allow}`
		reads  = `s.search: {reversibility: read, reach: private}`
		fetch  = `s.fetch: {reversibility: read, reach: external}`
	)
	for _, tt := range []struct {
		facts string
		rules []string
		want  string
	}{
		{"", []string{search}, ""},
		{"", []string{mail}, ""},
		{"", []string{search, `{tool: s.send, action: ask}`}, ""},
		{"", []string{search, `{tool: s.send, action: notify}`}, ""},
		{"", []string{search, `{tool: "s.se?d", action: block}`, mail}, ""},
		{"", []string{search, mail}, "read with s.search and may reach outside with s.send"},
		{"", []string{`{tool: "s.*", action: allow}`}, "reach outside with s.*"},
		{reads + `, s.send: {reach: external}`, []string{mail}, "read with s.search and can reach outside with s.send"},
		{reads + `, s.send: {reach: team}`, []string{mail}, ""},
		{fetch, []string{`{tool: s.fetch, action: allow}`}, ""},
		{reads + ", " + fetch, nil, ""},
		{reads + ", " + fetch, []string{`{tool: s.fetch, action: allow}`}, "can reach outside with s.fetch"},
	} {
		mentions(t, fmt.Sprint(tt.facts, tt.rules), policyWith(t, tt.facts, tt.rules...).Leak(), tt.want)
	}
	proposed := config.Rule{Tool: "s.send", Action: config.Allow}
	mentions(t, "proposed", policyWith(t, reads, `{tool: s.send, action: ask}`).Leak(proposed), "reach outside with s.send")
}

// BenchmarkJudge judges a call that none of 1,000 rules matches.
func BenchmarkJudge(b *testing.B) {
	args := argsFrom(b, `{"to":"ana@partner.example","path":"reports/2027/a.md","amount":5,"subject":"Invoice","body":"Hello"}`)
	for _, bench := range [][2]string{
		{"different tools", `{"tool":"s.tool%d","action":"allow"}`},
		{"different tool globs", `{"tool":"s.tool%d*","action":"allow"}`},
		{"same tool, eq", `{"tool":"s.send","action":"allow","when":{"to":{"eq":"u%d@partner.example"}}}`},
		{"same tool, in", `{"tool":"s.send","action":"block","when":{"to":{"in":["u%d@partner.example","bo@b.example"]}}}`},
		{"same tool, domain", `{"tool":"s.send","action":"allow","when":{"to":{"domain":["d%d.example"]}}}`},
		{"same tool, glob", `{"tool":"s.send","action":"allow","when":{"path":{"glob":["reports/x%d/*.md"]}}}`},
		{"same tool, min", `{"tool":"s.send","action":"block","when":{"amount":{"min":1%d}}}`},
		{"same tool, matches", `{"tool":"s.send","action":"block","when":{"subject":{"matches":"order %d.*"}}}`},
	} {
		var agent config.Agent
		for i := range 1000 {
			agent.Rules = append(agent.Rules, rulesFrom(b, fmt.Sprintf(bench[1], i))...)
		}
		p := Compile(&agent)
		b.Run(bench[0], func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if v := p.Judge(send, args); v.Rule != nil {
					b.Fatal(v.Why)
				}
			}
		})
	}
}
