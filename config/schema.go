package config

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/assent-bot/assent/internal/calendar"
)

type schema = jsonschema.Schema

// AgentSchema returns a JSON Schema of the agent file as people write it, for editors.
// The loader checks more: cron lines, zones, variables, and names that must refer to something.
func AgentSchema() ([]byte, error) {
	options := &jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*schema{
		reflect.TypeFor[time.Duration]():   {Type: "string", Pattern: `^([0-9]+(\.[0-9]+)?(d|h|m|s|ms))+$`},
		reflect.TypeFor[json.RawMessage](): {},
		reflect.TypeFor[json.Number]():     {Type: "number"},
		reflect.TypeFor[Review]():          enum(reviews),
		reflect.TypeFor[Report]():          enum(reports),
		reflect.TypeFor[Evidence]():        enum(evidences),
		reflect.TypeFor[Reversibility]():   enum(reversibilities),
		reflect.TypeFor[Reach]():           enum(reaches),
		reflect.TypeFor[Action]():          enum(actions),
		reflect.TypeFor[OtherArgs]():       enum(otherArgs),
	}}
	agent, err := jsonschema.For[Agent](options)
	if err != nil {
		return nil, fmt.Errorf("describing the agent file: %w", err)
	}
	asWritten(agent)
	describeAgent(agent)
	data, err := json.MarshalIndent(agent, "", "  ")
	if err != nil {
		return nil, fmt.Errorf("encoding the agent file's schema: %w", err)
	}
	return append(data, '\n'), nil
}

// asWritten undoes what Go's types imply and a file does not: required fields, and null for nil.
func asWritten(s *schema) {
	if s == nil {
		return
	}
	s.Required = nil
	if len(s.Types) == 2 {
		s.Type, s.Types = s.Types[1], nil
	}
	if s.Type == "integer" {
		s.Minimum = new(1.0)
	}
	for _, property := range s.Properties {
		asWritten(property)
	}
	asWritten(s.Items)
	asWritten(s.AdditionalProperties)
}

func describeAgent(agent *schema) {
	agent.Schema, agent.Title = "http://json-schema.org/draft-07/schema#", "Assent agent"
	agent.Required = []string{"owners"}
	agent.If = &schema{Required: []string{"outside"}, Properties: map[string]*schema{"outside": {Enum: []any{true}}}}
	agent.Then, agent.Else = &schema{Required: []string{"token"}}, &schema{Required: []string{"model", "prompt"}}
	setDefaults(agent, agentDefaults)
	p := agent.Properties
	p["name"].Pattern = plainName.String()
	p["model"].Pattern = `^[^/\s]+/\S+$`
	p["prompt"].MinLength = new(1)
	p["channel"].Pattern = anyPattern(channelID, `^#\S+$`, `^$`)
	p["report_channel"].Pattern = p["channel"].Pattern
	p["backup"].Required, p["price"].Required = []string{"after", "to"}, []string{"input", "output"}
	describePeople(p["owners"])
	describePeople(p["backup"].Properties["to"])
	p["propose_after"].Minimum, p["ask_budget"].Minimum = new(0.0), new(0.0)
	orOne(p["schedule"])
	p["servers"].PropertyNames = &schema{Pattern: plainName.String()}
	describeModelOptions(p["model_options"])
	describeServer(p["servers"].AdditionalProperties)
	describeTools(p["tools"])
	describeRule(p["rules"].Items)
	orBlank(p["schedule"], p["servers"], p["tools"], p["rules"])
	acceptForeign(agent)
}

func describePeople(list *schema) {
	list.Items.Pattern, list.MinItems = anyPattern(slackID, `^\S*@\S+$`), new(1)
	orOne(list)
}

func describeModelOptions(options *schema) {
	var reserved []string
	for _, group := range reservedOptions {
		reserved = append(reserved, group.fields...)
	}
	options.Type, options.PropertyNames = "object", &schema{Pattern: optionName.String(), Not: enum(reserved)}
	orBlank(options)
}

func describeServer(server *schema) {
	setDefaults(server, serverDefaults)
	p := server.Properties
	p["disabled"] = &schema{Type: "boolean", Description: "Leave the server out, as if it had no tools."}
	p["type"] = enum(slices.Sorted(maps.Keys(transportSpellings)))
	p["type"].Description = "Accepted from a pasted mcpServers entry; command or url already decides it."
	server.PropertyOrder = append(server.PropertyOrder, "disabled", "type")
	for _, key := range append([]string{"command", "url"}, otherSpellings["url"]...) {
		server.OneOf = append(server.OneOf, &schema{Required: []string{key}})
	}
	p["only"].MinItems = new(1)
	for _, text := range []*schema{p["args"].Items, p["env"].AdditionalProperties, p["headers"].AdditionalProperties, p["oauth"].Properties["params"].AdditionalProperties} {
		text.Type, text.Types = "", []string{"string", "number", "boolean"}
	}
	oauth, sandbox := p["oauth"].Properties, p["sandbox"].Properties
	oauth["grant"].Enum = enum(oauthGrants).Enum
	orOne(oauth["scopes"])
	orOne(sandbox["read"])
	orOne(sandbox["write"])
	orBlank(p["args"], p["env"], p["headers"], p["oauth"])
	acceptForeign(p["oauth"], "callbackPort", "enabled")
	acceptForeign(server, slices.Concat(approvalKeys, displayKeys, []string{"authProviderType", "sandboxEnabled"})...)
}

// acceptForeign lets other clients' keys and spellings pass. As a pattern, they stay out of an editor's completions.
func acceptForeign(s *schema, keys ...string) {
	for key := range s.Properties {
		keys = append(keys, otherSpellings[key]...)
	}
	slices.Sort(keys)
	s.PatternProperties = map[string]*schema{"^(" + strings.Join(keys, "|") + ")$": {Description: "Accepted from another MCP client's settings."}}
}

// describeTools turns Go's ordered list back into the mapping that the file has.
func describeTools(tools *schema) {
	facts := tools.Items
	tools.Type, tools.Items, tools.AdditionalProperties = "object", nil, facts
	for _, key := range []string{"preview", "undo"} {
		call := facts.Properties[key]
		call.Required = []string{"tool"}
		call.Properties["args"].Types = []string{"object", "string"}
	}
	orBlank(facts)
}

func describeRule(rule *schema) {
	rule.Required = []string{"tool", "action"}
	rule.DependencySchemas = map[string]*schema{
		"hold":      {Properties: map[string]*schema{"action": enum([]Action{Notify})}},
		"ceiling":   {Properties: map[string]*schema{"action": enum([]Action{Allow, Notify})}},
		"approvals": {Properties: map[string]*schema{"action": enum([]Action{Ask, AlwaysAsk})}},
	}
	rule.Properties["limits"].Items.Required = []string{"max", "per"}
	describePeople(rule.Properties["approvers"])
	// The keywords of an object bind only objects, so with no type a bare value passes too.
	condition := rule.Properties["when"].AdditionalProperties
	condition.Type, condition.MinProperties = "", new(1)
	condition.Description = "A condition, every part of which must hold. A bare value or list means eq."
	p := condition.Properties
	p["any"].Enum = []any{true}
	p["in"].MinItems = new(1)
	for _, key := range []string{"glob", "domain", "runs", "seen_in"} {
		p[key].MinItems = new(1)
		orOne(p[key])
	}
}

func enum[T ~string](values []T) *schema {
	s := &schema{Type: "string"}
	for _, value := range values {
		s.Enum = append(s.Enum, string(value))
	}
	return s
}

func anyPattern(first *regexp.Regexp, others ...string) string {
	return strings.Join(append([]string{first.String()}, others...), "|")
}

// orOne lets a lone string stand for a list of strings.
func orOne(list *schema) {
	list.Type, list.Types, list.Pattern = "", []string{"string", "array"}, list.Items.Pattern
}

// orBlank lets a key be left with nothing under it.
func orBlank(schemas ...*schema) {
	for _, s := range schemas {
		if s.Type != "" {
			s.Type, s.Types = "", []string{s.Type}
		}
		s.Types = append(s.Types, "null")
	}
}

// setDefaults copies the fields that are set in the struct defaults.
func setDefaults(s *schema, defaults any) {
	for field, value := range reflect.ValueOf(defaults).Fields() {
		property := s.Properties[field.Tag.Get("json")]
		if property == nil || value.IsZero() {
			continue
		}
		written := value.Interface()
		if d, ok := written.(time.Duration); ok {
			written = calendar.FormatDuration(d)
		}
		property.Default, _ = json.Marshal(written) // only strings and integers get here
	}
}
