package rule

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/assent-bot/assent/internal/mask"
	"github.com/assent-bot/assent/internal/record"
)

func TestAYesIsNoWiderThanItsScope(t *testing.T) {
	for _, tt := range []struct {
		facts, granted, call string
		want                 bool
	}{
		{"", `{"to":"<a>","body":"x"}`, `{"body":"y","to":"<a>"}`, true},
		{"", `{"to":"a","body":"x"}`, `{"to":"a"}`, true},
		{"", `{"to":"a","html_body":"x","Sub-ject":"x"}`, `{"to":"a","html_body":"y","Sub-ject":"y"}`, true},
		{"", `{"n":5}`, `{"n":5.0}`, true},
		{"", `{"to":"a"}`, `{"to":"a","body":"x"}`, false},
		{"", `{"to":"#ops"}`, `{"to":"#ops-public"}`, false},
		{"", `{"to":"a"}`, `{"to":"a","bcc":"b"}`, false},
		{"", `{"to":"a","dry":true}`, `{"to":"a"}`, false},
		{"", `{"to":"a","body":"x"}`, `{"to":"a","body":["x"]}`, false},
		{"", `{"text":"x"}`, `{"text":"y"}`, false},
		{"s.send: {may_vary: []}", `{"to":"a","body":"x"}`, `{"to":"a","body":"y"}`, false},
		{"s.send: {may_vary: [ids]}", `{"to":"a","ids":[1]}`, `{"to":"a","ids":[2]}`, true},
		{"s.send: {secret: [key]}", `{"key":"a"}`, `{"key":"a"}`, true},
		{"s.send: {secret: [key]}", `{"key":"a"}`, `{"key":"b"}`, false},
	} {
		p := policyWith(t, tt.facts)
		stored, err := json.Marshal(p.Scope(send, argsFrom(t, tt.granted), nil, []byte("k")))
		var granted record.Scope
		if err != nil || json.Unmarshal(stored, &granted) != nil {
			t.Fatalf("storing the scope of %s: %v", tt.granted, err)
		}
		same(t, tt.granted+" covers "+tt.call, Covers(granted, p.Scope(send, argsFrom(t, tt.call), nil, []byte("k"))), tt.want)
	}
}

func TestSecretsLeaveNeitherScopesNorMaskedArguments(t *testing.T) {
	const token = "configured-token"
	p, secrets := policyWith(t, `s.send: {secret: [key, auth.pin]}`), mask.New([]string{token})
	args := argsFrom(t, `{"to":"a","KEY":"hunter2","auth":[{"user":"u","pin":4711}],"url":"x?t=\u0063onfigured-token","h":{"configured-token":1.0},"body":"`+token+`"}`)

	want := `{"to":"a","KEY":"*","auth":[{"user":"u","pin":"*"}],"url":"x?t=*","h":{"* 1":1.0},"body":"*"}`
	same(t, "masked", p.Mask(send, args, secrets).Raw(), strings.ReplaceAll(want, "*", mask.Mark))
	same(t, "values", fmt.Sprint(p.SecretValues(send, args)), "[4711 hunter2]")

	scope := p.Scope(send, args, secrets, []byte("one"))
	for _, pin := range scope.Pins {
		same(t, pin.Name+" has a value", pin.Value != nil, pin.Name == "to")
		same(t, pin.Name+" has a hash", pin.Hash != "", pin.Name != "to")
	}
	same(t, "another key", ScopeKey(p.Scope(send, args, secrets, []byte("two"))) == ScopeKey(scope), false)

	plain := argsFrom(t, `{ "to": ["a"], "auth": {"user": "u"} }`)
	same(t, "nothing to mask", p.Mask(send, plain, secrets), plain)
}
