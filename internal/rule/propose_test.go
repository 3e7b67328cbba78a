package rule

import (
	"strings"
	"testing"

	"github.com/assent-bot/assent/config"
)

var office = toolWith("s.t", `"to":{"type":"string"},"path":{"type":"string"},"id":{"type":"string"},"amount":{"type":"number"},
	"tags":{"type":["array","string","null"]},"mode":{"type":"string","default":"safe"},"opts":{"type":"object"},"a.b":{},
	"subject":{"type":"string"},"body":{"type":"string"}`)

func TestPropose(t *testing.T) {
	const bare = `; no "body" or "subject"`
	for name, tt := range map[string]struct {
		facts, asker, approved, declined string // calls are separated by spaces
		narrow, wider, more              string // rules are separated by bars
	}{
		"one scalar differs": {
			approved: `{"to":"a@x.example","body":"1"} {"to":"b@x.example","body":"2"} {"to":"a@x.example"}`,
			narrow:   `"to" set to "a@x.example" or "b@x.example"; no "subject"`,
			wider:    `"to" at x.example; no "subject"`, more: `any address at x.example as "to"`,
		},
		"no cross product": {
			approved: `{"to":"a","amount":1} {"to":"b","amount":2}`,
			narrow:   `"amount" set to 1; "to" set to "a"` + bare + `|"amount" set to 2; "to" set to "b"` + bare,
		},
		"nor of what varies": {
			approved: `{"to":"a","body":"x"} {"to":"b"}`,
			narrow:   `"to" set to "a"; no "subject"|"to" set to "b"` + bare,
		},
		"in would take a list": {approved: `{"tags":"a"} {"tags":"b"}`, narrow: `"tags" set to "a"` + bare + `|"tags" set to "b"` + bare},
		"whole values": {
			approved: `{"tags":null,"opts":{"y":[1],"x":2.0},"a.b":1}`,
			narrow:   `"a.b" set to 1; "opts" set to {"x":2,"y":[1]}; "tags" set to null` + bare,
		},
		"no arguments":            {approved: `{}`, narrow: `no "body" or "subject"`},
		"nothing pinned":          {facts: `s.t: {may_vary: [to]}`, approved: `{"to":"a"}`},
		"a secret":                {facts: `s.t: {secret: [opts.key]}`, approved: `{"opts":{"key":"k"}}`},
		"an undeclared dot":       {approved: `{"x.y":1}`},
		"too long to read":        {approved: `{"to":"` + strings.Repeat("x", maxPinBytes) + `"}`},
		"always_ask":              {asker: `{tool: s.t, action: always_ask}`, approved: `{"to":"a"}`},
		"the asker did not match": {asker: `{tool: s.t, when: {to: b}, action: ask}`, approved: `{"to":"a"}`},
		"a declined scope": {
			approved: `{"to":"a","body":"1"} {"to":"b","body":"1"}`, declined: `{"to":"a","body":"2"}`,
			narrow: `"to" set to "b"; no "subject"`,
		},
		"the asker's condition on prose": {
			asker: `{tool: s.t, when: {subject: {matches: inv}}, action: ask}`, approved: `{"to":"a","subject":"an-invoice"}`,
			narrow: `"subject" matching (?s:.*)(?:inv)(?s:.*) as a whole; "to" set to "a"; no "body"`,
		},
		"a folder, escaped": {
			approved: `{"path":"r[1]/a.md"} {"path":"r[1]/b.md"}`, narrow: `"path" set to "r[1]/a.md" or "r[1]/b.md"` + bare,
			wider: `"path" like r\[1\]/*.md` + bare, more: `any .md file directly in r[1]/ as "path"`,
		},
		"a folder within the asker's": {
			asker: `{tool: s.t, when: {path: {glob: "r/**"}}, action: ask}`, approved: `{"path":"r/a.md"} {"path":"r/b.md"}`,
			narrow: `"path" set to "r/a.md" or "r/b.md"` + bare, wider: `"path" like r/*.md` + bare, more: `any .md file directly in r/ as "path"`,
		},
		"a folder beyond the asker's": {
			asker: `{tool: s.t, when: {path: {glob: "r/a*"}}, action: ask}`, approved: `{"path":"r/a1.md"} {"path":"r/a2.md"}`,
			narrow: `"path" set to "r/a1.md" or "r/a2.md"` + bare,
		},
		"a folder with a decline": {
			approved: `{"path":"r/a.md"} {"path":"r/b.md"}`, declined: `{"path":"r/c.md"}`, narrow: `"path" set to "r/a.md" or "r/b.md"` + bare,
		},
		"two folders":       {approved: `{"path":"r/a.md"} {"path":"s/b.md"}`, narrow: `"path" set to "r/a.md" or "s/b.md"` + bare},
		"a public provider": {approved: `{"to":"a@yahoo.co.uk"} {"to":"b@yahoo.co.uk"}`, narrow: `"to" set to "a@yahoo.co.uk" or "b@yahoo.co.uk"` + bare},
		"an id alone":       {approved: `{"id":"m1"} {"id":"m2"}`, narrow: `"id" set to "m1" or "m2"` + bare},
		"an id and a range": {
			approved: `{"id":"m1","amount":20} {"id":"m2","amount":3.5}`,
			narrow:   `"amount" set to 20; "id" set to "m1"` + bare + `|"amount" set to 3.5; "id" set to "m2"` + bare,
			wider:    `"amount" from 3.5 to 20; any "id"` + bare, more: `any amount from 3.5 to 20 and any "id", in any combination`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			p, asker := policyWith(t, tt.facts), (*config.Rule)(nil)
			if tt.asker != "" {
				p = policyWith(t, tt.facts, tt.asker)
				asker = &p.agent.Rules[0]
			}
			got := p.Propose(office, asker, allArgs(t, strings.Fields(tt.approved)), allArgs(t, strings.Fields(tt.declined)))
			same(t, "narrow", conditionsOf(got.Narrow...), tt.narrow)
			same(t, "wider", conditionsOf(widerRules(got)...), tt.wider)
			same(t, "more", got.More, tt.more)
		})
	}
}

func widerRules(p Proposal) []config.Rule {
	if p.Wider == nil {
		return nil
	}
	return []config.Rule{*p.Wider}
}

// conditionsOf describes rules without the words that every proposed rule must share.
func conditionsOf(rules ...config.Rule) string {
	var texts []string
	for _, r := range rules {
		texts = append(texts, strings.TrimSuffix(strings.TrimPrefix(describeMatch(r), "Allow s.t with "), "."))
	}
	return strings.Join(texts, "|")
}

func TestAProposalNamesItsToolLiterally(t *testing.T) {
	p := policyWith(t, "")
	r := p.Propose(toolWith("s.a*", ""), nil, []Args{{}}, nil).Narrow[0]
	same(t, "its tool", p.Matches(r, toolWith("s.a*", ""), Args{}), true)
	same(t, "another tool", p.Matches(r, toolWith("s.ab", ""), Args{}), false)
}
