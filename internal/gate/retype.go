package gate

import (
	"encoding/json"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/rule"
	"github.com/assent-bot/assent/internal/text"
)

// changes holds the new value of each argument that an owner retyped. An empty one leaves its argument out.
type changes map[string]json.RawMessage

// retype reads what was typed for a call's arguments, keeping each one's JSON type.
func retype(raw string, typed map[string]string) (changes, error) {
	args, err := rule.Parse(raw)
	if err != nil {
		return nil, err
	}
	changed, mistakes := changes{}, record.FieldErrors{}
	for name, input := range typed {
		old, _ := args.Get(name)
		switch value, same, err := retypeValue(old, input); {
		case err != nil:
			mistakes[name] = err.Error()
		case !same:
			changed[name] = value
		}
	}
	if len(mistakes) > 0 {
		return nil, mistakes
	}
	return changed, nil
}

var plainNumber = regexp.MustCompile(`^-?(0|[1-9][0-9]*)(\.[0-9]+)?$`)

// retypeValue ignores the spaces and line breaks around what was typed, since phones and Slack add and drop those.
func retypeValue(old json.RawMessage, typed string) (value json.RawMessage, same bool, err error) {
	was := gjson.ParseBytes(old)
	typed = strings.TrimSpace(typed)
	unixLines := func(s string) string { return strings.ReplaceAll(s, "\r\n", "\n") }
	switch {
	case was.Type != gjson.String && was.Type != gjson.Number:
		return nil, false, errors.New("only text and numbers can be edited")
	case was.Type == gjson.Number && typed == was.Raw, was.Type == gjson.String && unixLines(typed) == unixLines(strings.TrimSpace(was.Str)):
		return nil, true, nil
	case typed == "":
		return nil, false, nil
	case was.Type == gjson.String:
		return json.RawMessage(text.Quote(withMargins(was.Str, typed))), false, nil
	case !plainNumber.MatchString(typed):
		return nil, false, errors.New("write a plain number, such as 1200.50: a dot for decimals, and no commas or units")
	}
	return json.RawMessage(typed), false, nil
}

// withMargins keeps the indent and the last line break of a text that has lines, such as a file's content.
func withMargins(was, typed string) string {
	if !strings.Contains(was, "\n") || strings.TrimSpace(was) == "" {
		return typed
	}
	start, end := len(was)-len(strings.TrimLeftFunc(was, unicode.IsSpace)), len(strings.TrimRightFunc(was, unicode.IsSpace))
	return was[:start] + typed + was[end:]
}

func (c changes) apply(raw string) (rule.Args, error) {
	args, err := rule.Parse(raw)
	if err != nil {
		return args, err
	}
	for _, name := range slices.Sorted(maps.Keys(c)) {
		if len(c[name]) == 0 {
			args, _ = args.Without(name)
		} else if args, err = args.With(name, c[name]); err != nil {
			return args, record.FieldErrors{name: err.Error()}
		}
	}
	return args, nil
}

func (c changes) only(name string) changes { return changes{name: c[name]} }

// blame puts one mistake under every changed argument.
func (c changes) blame(mistake string) record.FieldErrors {
	mistakes := record.FieldErrors{}
	for name := range c {
		mistakes[name] = mistake
	}
	return mistakes
}

// editMistake says why a change to one argument was refused. The call's own Why is worded for a model.
func editMistake(refused *candidate, name string) string {
	_, kept := refused.args.Get(name)
	limits := schemaLimits(gjson.GetBytes(refused.tool.Schema, "properties."+gjson.Escape(name)))
	switch {
	case refused.Cause == record.Invalid && !kept:
		return "The tool needs this, so it cannot be empty"
	case refused.Cause == record.Invalid && len(limits) > 0:
		return "This must be " + text.List(limits)
	}
	return "Not possible: " + refusalForPeople(refused)
}

func refusalForPeople(refused *candidate) string {
	if refused.Cause == record.Invalid {
		return "the tool does not take that"
	}
	return refused.Why
}

var limitWords = []struct{ keyword, before, after string }{
	{"const", "", ""},
	{"minimum", "at least ", ""},
	{"exclusiveMinimum", "over ", ""},
	{"maximum", "at most ", ""},
	{"exclusiveMaximum", "under ", ""},
	{"multipleOf", "a multiple of ", ""},
	{"minLength", "at least ", " characters long"},
	{"maxLength", "at most ", " characters long"},
	{"pattern", "of the form ", ""},
}

// schemaLimits words what a schema asks of a text or a number.
func schemaLimits(schema gjson.Result) []string {
	var limits, choices []string
	for _, choice := range schema.Get("enum").Array() {
		choices = append(choices, choice.String())
	}
	if len(choices) > 0 {
		return []string{text.Join(choices, "or")}
	}
	if slices.ContainsFunc(schema.Get("type").Array(), func(kind gjson.Result) bool { return kind.Str == "integer" }) {
		limits = append(limits, "a whole number")
	}
	for _, words := range limitWords {
		if limit := schema.Get(words.keyword); limit.Exists() {
			limits = append(limits, words.before+limit.String()+words.after)
		}
	}
	return limits
}
