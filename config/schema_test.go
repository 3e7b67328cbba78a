package config

import (
	"encoding/json"
	"flag"
	"testing"

	"go.yaml.in/yaml/v3"
)

var update = flag.Bool("update", false, "rewrite docs/agent.schema.json")

func TestPublishedSchemaIsCurrent(t *testing.T) {
	const path = "../docs/agent.schema.json"
	generated, err := AgentSchema()
	must(t, err)
	if *update {
		write(t, path, string(generated))
	}
	if read(t, path) != string(generated) {
		t.Error("the schema is stale; run: go test ./config -run PublishedSchema -update")
	}
}

// schemaCheck returns a function that holds a file against the schema.
func schemaCheck(t *testing.T) func(text string) error {
	generated, err := AgentSchema()
	must(t, err)
	var s schema
	must(t, json.Unmarshal(generated, &s))
	resolved, err := s.Resolve(nil)
	must(t, err)
	return func(text string) error {
		var file any
		must(t, yaml.Unmarshal([]byte(text), &file))
		return resolved.Validate(file)
	}
}

func TestSchemaAgreesWithTheLoader(t *testing.T) {
	t.Setenv("BEA_TOKEN", "bea-0123456789")
	validate := schemaCheck(t)
	for _, text := range []string{
		read(t, "testdata/bea.yaml"), head + "rules:\ntools:\n", "model: ollama/x\nprompt: Work.\nowners: U1\nschedule: ['@daily']",
		ruleWhen("[a, 1]"), ruleWhen("{eq: null}"), ruleWhen("{glob: '*.pdf'}"), head + "tools: {'*': {undo: {tool: mail.a, args: '{args}'}}}",
	} {
		mustParse(t, text)
		if err := validate(text); err != nil {
			t.Errorf("the schema refuses %q: %v", text, err)
		}
	}
	for _, bad := range badShapes {
		if validate(bad.text) == nil {
			t.Errorf("the schema accepts %q", bad.text)
		}
	}
}
