package model

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

// limitNames are the APIs' names for the limit on a reply's length. The options may use any of them on any API.
var limitNames = []string{"max_tokens", "max_completion_tokens", "max_output_tokens"}

// options are an agent's model_options. The loader has made sure that their names are plain words.
type options struct {
	limit     int
	limitName string
	others    fields
}

func readOptions(raw json.RawMessage) options {
	o := options{limit: maxStepOutput}
	for _, field := range readFields(gjson.ParseBytes(raw)) {
		if slices.Contains(limitNames, field.name) && field.value.Int() > 0 {
			o.limit, o.limitName = int(field.value.Int()), field.name
		} else {
			o.others = append(o.others, field)
		}
	}
	return o
}

// mergeInto sets each option in a request. A list is added to ours of the same name, and null takes a field out.
func (o options) mergeInto(body []byte, noCalls bool) (_ []byte, err error) {
	for _, field := range o.others {
		switch ours := gjson.GetBytes(body, field.name); {
		case noCalls && field.name == "tool_choice":
		case field.value.Type == gjson.Null:
			body, err = sjson.DeleteBytes(body, field.name)
		case ours.IsArray() && field.value.IsArray():
			body, err = sjson.SetRawBytes(body, field.name, []byte(distinct(append(ours.Array(), field.value.Array()...))))
		default:
			body, err = sjson.SetRawBytes(body, field.name, []byte(field.value.Raw))
		}
		if err != nil {
			return nil, fmt.Errorf("setting %s from model_options: %w", field.name, err)
		}
	}
	return body, nil
}

// namedIn returns an option that a provider's words mention, or "".
func (o options) namedIn(said string) string {
	words := strings.FieldsFunc(said, func(r rune) bool { return !isWireRune(r) })
	for _, field := range o.others {
		if slices.Contains(words, strings.ToLower(field.name)) {
			return field.name
		}
	}
	if slices.ContainsFunc(limitNames, func(name string) bool { return slices.Contains(words, name) }) {
		return o.limitName
	}
	return ""
}
