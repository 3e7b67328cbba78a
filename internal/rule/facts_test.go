package rule

import (
	"strings"
	"testing"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/record"
)

func TestAServersReachStandsBetweenTheToolsKeyAndTheAnnotations(t *testing.T) {
	p := load(t, strings.Replace(header, "trust_annotations: true", "trust_annotations: true, reach: team", 1)+
		"tools: {trusted.fetch: {reach: external}}\n")
	reads := &record.Claims{ReadOnly: true, OpenWorld: true}
	for name, want := range map[string]config.Action{"trusted.search": config.Allow, "trusted.fetch": config.Ask, "s.search": config.Ask} {
		same(t, name, p.Judge(record.Tool{Name: name, Claims: reads}, Args{}).Action, want)
	}
	write := record.Tool{Name: "trusted.create", Claims: &record.Claims{OpenWorld: true}}
	same(t, "a write's reach", p.Facts(write).Reach, config.Team)
	same(t, "a write", p.Judge(write, Args{}).Action, config.Ask)
}

func TestTheClosestFailedIfDecides(t *testing.T) {
	p := policyWith(t, `"s.*": {failed_if: "^Error:"}, s.send: {failed_if: bounced}, s.read: {reach: private}`)
	same(t, "merged", p.Facts(record.Tool{Name: "s.read"}).FailedIf, "^Error:")
	same(t, "by the glob", p.Failed("s.read", "Error: no such mail"), true)
	same(t, "in the middle", p.Failed("s.read", "Subject: Error: 42"), false)
	same(t, "by the name", p.Failed("s.send", "it bounced"), true)
	same(t, "the glob, outranked", p.Failed("s.send", "Error: x"), false)
	same(t, "another server", p.Failed("trusted.read", "Error: x"), false)
}

func TestNullableTakesNullAndNothingMore(t *testing.T) {
	for _, schema := range []string{
		`"type":"string"`, `"type":["string","null"]`, `"type":"string","enum":["a"]`, `"const":"a"`, `"$ref":"#/properties/word"`,
		`"allOf":[{"type":"string"}]`, `"anyOf":[{"type":"string"}]`, `"oneOf":[{"type":"string"},{"type":"null"}]`,
	} {
		tool := toolWith("s.set", `"word":{"type":"string"},"due":{"nullable":true,`+schema+`}`)
		for raw, fits := range map[string]bool{`{"due":null}`: true, `{"due":"a"}`: true, `{"due":1}`: false, `{"word":null}`: false} {
			same(t, schema+" with "+raw, Validate(tool, argsFrom(t, raw)) == nil, fits)
		}
	}
}
