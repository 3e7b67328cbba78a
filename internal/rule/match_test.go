package rule

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/text"
)

// sides says which of a permitting and a guarding rule match.
type sides struct{ permit, guard bool }

var (
	both      = sides{true, true}
	neither   = sides{}
	guardOnly = sides{guard: true}
)

func sidesOf(t failer, tool record.Tool, when, args string) sides {
	t.Helper()
	p := Compile(&config.Agent{})
	matches := func(action string) bool {
		r := rulesFrom(t, fmt.Sprintf(`{"tool":"s.t","action":%q,"when":{%s}}`, action, when))[0]
		return p.Matches(r, tool, argsFrom(t, args))
	}
	return sides{matches("allow"), matches("block")}
}

func TestConditionsOnOneValue(t *testing.T) {
	for condition, values := range map[string]map[string]sides{
		`"eq":5`:                {`5`: both, `5.0`: both, `6`: neither, `"5"`: guardOnly, `[5]`: guardOnly, `null`: neither},
		`"eq":9007199254740993`: {`9007199254740993`: both, `9007199254740992`: neither},
		`"eq":null`:             {`null`: both, `0`: neither},
		`"eq":["a","b"]`:        {`["a","b"]`: both, `["b","a"]`: neither, `["a"]`: neither, `"a"`: guardOnly},
		`"eq":[]`:               {`[]`: both, `[1]`: neither},
		`"eq":{"a":1,"b":[2]}`:  {`{"b":[2.0],"a":1}`: both, `{"a":1}`: neither, `{"a":1,"b":[2],"c":3}`: neither},
		`"eq":"boss@a.example"`: {`"boss@a.example"`: both, `"B <BOSS@a.example>"`: guardOnly, `"x@a.example, boss@a.example"`: guardOnly, `"x@a.example"`: neither},
		`"eq":"/etc/hosts"`:     {`"/etc//hosts"`: guardOnly, `"/tmp/../etc/hosts"`: guardOnly, `"/etc/motd"`: neither},
		`"in":["a","b"]`: {
			`"a"`: both, `"A"`: neither, `["a","b"]`: both, `["a","c"]`: guardOnly, `["c"]`: neither, `[]`: neither,
			`[["a"],"b"]`: both, `["a",[]]`: guardOnly, `["a",null]`: guardOnly, `1`: guardOnly,
		},
		`"min":-1.5,"max":500`: {
			`500`: both, `-1.5`: both, `0`: both, `500.00000000000000001`: neither, `-2`: neither, `1e999999999`: neither,
			`1e-999999999`: both, `"7"`: guardOnly, `[1,600]`: guardOnly, `[-9,600]`: neither,
		},
		`"matches":"a|inv.*e"`: {`"invoice"`: both, `"an invoice"`: guardOnly, `"invoice\n"`: guardOnly, `"ab"`: guardOnly, `"x"`: neither, `1`: guardOnly},
		`"matches":"^Re: .*"`:  {`"Re: x"`: both, `"Fw: Re: x"`: neither},
		`"matches":"("`:        {`"x"`: guardOnly},
		`"present":true`:       {`""`: both, `[]`: both, `null`: neither, `{"force":true}`: guardOnly},
		`"present":false`:      {`""`: neither, `null`: guardOnly},
		`"any":true`:           {`1`: both, `null`: both, `{"deep":[{"force":true}]}`: both},
		`"glob":["reports/*.md"]`: {
			`"reports/a.md"`: both, `"./reports//a.md"`: both, `"reports/a..b.md"`: both,
			`"reports/x/a.md"`: neither, `"reports2/a.md"`: neither, `"reports/a.md.sh"`: neither,
			`"reports/../a.md"`: guardOnly, `"x/../reports/a.md"`: guardOnly, `"/reports/a.md"`: guardOnly, `"~/a.md"`: guardOnly,
			`"reports/..\\a.md"`: guardOnly, `"reports/%2e%2e%2fa.md"`: guardOnly, `"reports/a\u0000.md"`: guardOnly,
			`"Reports/A.MD"`: guardOnly, `" reports/a.md"`: guardOnly, `""`: guardOnly, `7`: guardOnly,
		},
		`"glob":["/data/**","/tmp/*"]`: {`"/data"`: both, `"/data/a/b"`: both, `"/tmp/a"`: both, `"/database"`: neither, `"data/a"`: guardOnly},
		`"glob":["**"]`:                {`"a/b"`: both, `"/etc/hosts"`: guardOnly, `"C:/x"`: guardOnly, `"file:///etc/hosts"`: guardOnly},
		`"glob":["https://*.a.example/**"]`: {
			`"https://w.a.example/x"`: both, `"https://b.example/.a.example/x"`: neither, `"https://b.example#.a.example/x"`: guardOnly,
		},
		`"domain":["Acme.example"]`: {
			`"ana@acme.example"`: both, `"Ana <ANA@ACME.Example>"`: both, `"\"Doe, Ana\" <a@acme.example>, b@acme.example"`: both,
			`"https://acme.example:8443/a?b"`: both, `"HTTPS://ACME.EXAMPLE./"`: both,
			`"a@sub.acme.example"`: neither, `"a@notacme.example"`: neither, `"a@acme.example.b.example"`: neither,
			`"acme.example <a@b.example>"`: neither, `"https://b.example/acme.example"`: neither,
			`"a@acme.example, x@b.example"`: guardOnly, `["a@acme.example","x@b.example"]`: guardOnly,
			`"a@acme.example; x@b.example"`: guardOnly, `"\"x@b.example\" <a@acme.example>"`: guardOnly,
			`"a@acme.example (x@b.example)"`: guardOnly, `"x%b.example@acme.example"`: guardOnly, `"\"x@b.example\"@acme.example"`: guardOnly,
			`"a@acme.example\r\nBcc: x"`: guardOnly, `"a@acme.example."`: guardOnly, `"a@аcme.example"`: guardOnly, `"ana"`: guardOnly,
			`"https://acme.example@b.example/"`: guardOnly, `"https://b.example\\@acme.example/"`: guardOnly,
			`"https://acme.example/,x@b.example"`: guardOnly, `"https://acme.example/,https://b.example"`: guardOnly,
			`"file://acme.example/etc"`: guardOnly, `"//acme.example"`: guardOnly,
		},
		`"domain":["*.acme.example"]`: {`"a@x.y.acme.example"`: both, `"a@acme.example"`: neither, `"a@xacme.example"`: neither},
		`"domain":["192.0.2.1"]`:      {`"http://192.0.2.1/"`: both, `"http://192.0.2.2/"`: neither, `"http://3221225985/"`: guardOnly},
	} {
		for v, want := range values {
			same(t, condition+" on "+v, sidesOf(t, toolWith("s.t", ""), `"v":{`+condition+`}`, `{"v":`+v+`}`), want)
		}
	}
}

func TestAbsenceDefaultsAndOtherArguments(t *testing.T) {
	tool := toolWith("s.t", `"to":{},"amount":{"type":"number"},"limit":{"default":10},"dry":{"default":true},"tag":{"default":null},
		"a.b":{},"opts":{"properties":{"safe":{"default":true}}},"mode":{"default":{"force":true}}`)
	for _, tt := range []struct {
		when, args string
		want       sides
	}{
		{`"to":{"eq":"a"}`, `{}`, neither},
		{`"to":{"eq":null}`, `{}`, neither},
		{`"to":{"any":true}`, `{}`, both},
		{`"to":{"present":false}`, `{}`, both},
		{`"amount":{"min":500}`, `{}`, guardOnly},
		{`"amount":{"max":500}`, `{"amount":null}`, guardOnly},
		{`"undeclared":{"min":500}`, `{}`, neither},
		{`"limit":{"max":20}`, `{}`, both},
		{`"limit":{"min":20}`, `{}`, neither},
		{`"limit":{"present":true}`, `{}`, neither},
		{`"tag":{"eq":"a"}`, `{}`, neither},
		{`"dry":{"eq":true}`, `{}`, both},
		{`"dry":{"eq":true}`, `{"dry":null}`, guardOnly},
		{`"opts.safe":{"eq":true}`, `{"opts":{}}`, both},
		{`"opts.safe":{"eq":true}`, `{}`, guardOnly},
		{`"mode.force":{"eq":true}`, `{}`, both},

		{`"to":{"eq":"a"}`, `{"to":"a","body":"x","htmlBody":"y"}`, both},
		{`"to":{"eq":"a"}`, `{"to":"a","body":{"bcc":"x"}}`, guardOnly},
		{`"to":{"eq":"a"}`, `{"to":"a","bcc":"x"}`, guardOnly},
		{`"to":{"eq":"a"}`, `{"to":"a","bcc":null}`, guardOnly},
		{`"subject":{"eq":"a"}`, `{"subject":"a","to":"x"}`, guardOnly},
		{`"subject":{"eq":"a"}`, `{"subject":"a","body":"x"}`, guardOnly},
		{`"x.id":{"max":2}`, `{"x":[{"id":1},{"id":2}]}`, both},
		{`"x.id":{"max":2}`, `{"x":[{"id":1},{"id":3}]}`, guardOnly},
		{`"x.id":{"max":2}`, `{"x":[{"id":1},{}]}`, guardOnly},
		{`"x.id":{"max":2}`, `{"x":[]}`, neither},
		{`"x.id":{"max":2}`, `{"x":"{\"id\":1}"}`, guardOnly},
		{`"x.id":{"max":2}`, `{"x":[{"id":1,"force":true}]}`, guardOnly},
		{`"x.id":{"max":2}`, `{"x":{"id":1,"note":"only top-level prose varies"}}`, guardOnly},
		{`"x.id":{"max":2},"x":{"any":true}`, `{"x":{"id":1,"force":true}}`, both},
		{`"x.id":{"any":true}`, `{"x":"text"}`, guardOnly},

		{`"force":{"eq":true}`, `{"Force":true}`, guardOnly},
		{`"x.id":{"eq":1}`, `{"x.id":1}`, guardOnly},
		{`"a.b":{"eq":1}`, `{"a.b":1}`, both},
		{`"a.b":{"eq":1}`, `{"a":{"b":1}}`, guardOnly},
	} {
		same(t, tt.when+" on "+tt.args, sidesOf(t, tool, tt.when, tt.args), tt.want)
	}
	same(t, "no amount, offline", sidesOf(t, record.Tool{Name: "s.t"}, `"amount":{"min":500}`, `{}`), guardOnly)
}

func TestOtherArgs(t *testing.T) {
	for _, tt := range []struct {
		rule, args string
		want       config.Action
	}{
		{`{tool: s.send, action: allow}`, `{"to":"a","bcc":"b"}`, config.Allow},
		{`{tool: s.send, action: allow, other_args: forbid}`, `{}`, config.Allow},
		{`{tool: s.send, action: allow, other_args: forbid}`, `{"to":"a"}`, config.Ask},
		{`{tool: s.send, action: allow, other_args: forbid}`, `{"body":"a"}`, config.Ask},
		{`{tool: s.send, action: allow, when: {to: a}, other_args: allow}`, `{"to":"a","bcc":"b"}`, config.Allow},
		{`{tool: s.send, action: allow, when: {cc: {present: false}}, other_args: allow}`, `{"CC":"b"}`, config.Ask},
		{`{tool: s.send, action: allow, when: {to: a}}`, `{"to":"a","note":"b"}`, config.Allow},
		{`{tool: s.send, action: allow, when: {to: a}, other_args: forbid}`, `{"to":"a","body":"b"}`, config.Allow},
		{`{tool: s.send, action: allow, when: {to: a}, other_args: forbid}`, `{"to":"a","note":"b"}`, config.Ask},
	} {
		same(t, tt.rule+" on "+tt.args, policyWith(t, "", tt.rule).Judge(send, argsFrom(t, tt.args)).Action, tt.want)
	}
}

func FuzzMatch(f *testing.F) {
	for _, seed := range [][2]string{
		{`{"to":"Ana <a@acme.example>, b@x.example"}`, "acme.example"},
		{`{"to":["https://acme.example/x",[]],"TO.x":null}`, "*.example"},
		{`{"to":"reports/../a.md","body":"\ud83d\ude00"}`, "reports/**"},
		{`{"to":{"x":[1e400,-0.10]}}`, "1e399"},
		{`{"to":"a","to":"b"}`, "(a|b)*"},
	} {
		f.Add(seed[0], seed[1])
	}
	p, tool := Compile(&config.Agent{}), toolWith("s.t", `"to":{"properties":{"x":{"default":1}}},"body":{"type":"string"}`)
	f.Fuzz(func(t *testing.T, raw, text string) {
		args, err := Parse(raw)
		if err != nil || len(text) > 40 {
			return
		}
		respelled := argsFrom(t, args.object().canonical())
		same(t, "digest after respelling", respelled.Digest(), args.Digest())
		same(t, "validity after respelling", Validate(tool, respelled) == nil, Validate(tool, args) == nil)
		for _, c := range conditionsFrom(text) {
			for _, name := range []string{"to", "to.x"} {
				permit := config.Rule{Tool: "s.t", Action: config.Allow, When: map[string]config.Condition{name: c}}
				guard := permit
				guard.Action = config.Block
				if p.Matches(permit, tool, args) && !p.Matches(guard, tool, args) {
					t.Errorf("%s: a permit matches where a guard does not", permit.String())
				}
				same(t, "a permit after respelling", p.Matches(permit, tool, respelled), p.Matches(permit, tool, args))
				same(t, "a guard after respelling", p.Matches(guard, tool, respelled), p.Matches(guard, tool, args))
			}
		}
		for _, r := range p.Propose(tool, nil, []Args{args}, nil).Narrow {
			same(t, "a proposed rule matches its approval", p.Matches(r, tool, respelled), true)
		}
	})
}

func conditionsFrom(s string) []config.Condition {
	literal := json.RawMessage(text.Quote(s))
	return []config.Condition{
		{Eq: literal}, {In: []json.RawMessage{literal, json.RawMessage("null")}}, {Glob: []string{s}}, {Domain: []string{s}},
		{Matches: s}, {Min: json.Number(s)}, {Max: json.Number(s)}, {Present: new(s == "")},
	}
}
