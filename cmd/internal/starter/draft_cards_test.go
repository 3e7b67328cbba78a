package starter

import (
	"encoding/json"
	"testing"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/view"
)

func drafted(t *testing.T, name, schema string, claims *record.Claims) config.ToolFacts {
	t.Helper()
	parameters := view.ToolParameters(json.RawMessage(schema))
	for i := range parameters {
		parameters[i].Pinned = true
	}
	text := "model: openai/m\nprompt: p\nowners: [U0A]\nservers: {s: {command: s}}\ntools:\n" +
		NewDraft(&config.Agent{}, []view.ToolStanding{{Name: name, Arguments: parameters, Claims: claims, Asks: true}}, true).Tools
	agent, err := config.ParseAgent("a.yaml", []byte(text), config.DefaultSettings("."))
	if err != nil || len(agent.Tools) != 1 || len(agent.Rules) != 0 {
		t.Fatalf("the draft did not load as one entry: %v\n%s", err, text)
	}
	return agent.Tools[0]
}

func TestADraftLoadsAndNamesOnlyItsToolWhateverTheServerCallsThings(t *testing.T) {
	const schema = `{"properties": {"a}b": {"type": "string"}, "x\ny: z": {"type": "array"}, "null": {"type": "array"}, "dry_run": {"type": "boolean"}},
		"required": ["a}b", "x\ny: z", "null"]}`
	for _, name := range []string{"s.*", "s.get{a,b}", "s.x: y # z", "s.x\nrules: [{tool: s.y, action: allow}]", `s.a"b\c`, "s.日本語", "s.a.b"} {
		for _, readOnly := range []bool{true, false} {
			facts := drafted(t, name, schema, &record.Claims{ReadOnly: readOnly})
			own, _ := doublestar.Match(facts.Tool, name)
			other, _ := doublestar.Match(facts.Tool, "s.geta")
			if !own || other || facts.Preview != nil {
				t.Errorf("%q was drafted as %+v", name, facts)
			}
		}
	}
}

func TestADraftGivesNoMoreThanTheServerClaims(t *testing.T) {
	for _, c := range []struct {
		claims        *record.Claims
		reversibility config.Reversibility
		reach         config.Reach
	}{
		{nil, "", ""},
		{&record.Claims{ReadOnly: true}, config.Read, config.Private},
		{&record.Claims{ReadOnly: true, OpenWorld: true}, config.Read, config.Team},
		{&record.Claims{}, config.Costly, config.Private},
		{&record.Claims{OpenWorld: true}, config.Irreversible, config.External},
		{&record.Claims{Destructive: true}, config.Irreversible, config.Private},
	} {
		if facts := drafted(t, "s.ponder", `{}`, c.claims); facts.Reversibility != c.reversibility || facts.Reach != c.reach {
			t.Errorf("%+v was drafted as %q and %q", c.claims, facts.Reversibility, facts.Reach)
		}
	}
}

func TestADraftTakesTheTitleObjectsSecretsAndPreviewFromTheSchema(t *testing.T) {
	const properties = `"to": {"type": "array"}, "api_key": {"type": "string"}, "dryRun": {"anyOf": [{"type": "boolean"}, {"type": "null"}]}`
	facts := drafted(t, "s.sendMail", `{"properties": {`+properties+`}, "required": ["to", "api_key"]}`, nil)
	if facts.Title != "send mail (to {args.to})" || facts.Objects != "to" || len(facts.Secret) != 1 || facts.Preview == nil {
		t.Errorf("drafted %+v", facts)
	}
	if facts := drafted(t, "s.sendMail", `{"properties": {`+properties+`}, "required": ["to"]}`, nil); facts.Preview != nil {
		t.Errorf("the preview %s leaves out an optional argument", facts.Preview.Args)
	}
}
