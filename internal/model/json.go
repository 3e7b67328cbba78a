package model

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/assent-bot/assent/internal/text"
)

// fields is a JSON object that keeps its order, since some servers have a model write arguments in their schema's.
type fields []field

type field struct {
	name  string
	value gjson.Result
}

func readFields(value gjson.Result) (all fields) {
	if value.IsObject() {
		value.ForEach(func(name, value gjson.Result) bool {
			all = append(all, field{name.Str, value})
			return true
		})
	}
	return all
}

func (f fields) index(name string) int {
	return slices.IndexFunc(f, func(each field) bool { return each.name == name })
}

func (f fields) get(name string) gjson.Result {
	if at := f.index(name); at >= 0 {
		return f[at].value
	}
	return gjson.Result{}
}

func (f *fields) put(name, raw string) {
	if at := f.index(name); at >= 0 {
		(*f)[at].value = gjson.Parse(raw)
	} else {
		*f = append(*f, field{name, gjson.Parse(raw)})
	}
}

// take removes a field, and returns its value.
func (f *fields) take(name string) gjson.Result {
	value := f.get(name)
	*f = slices.DeleteFunc(*f, func(each field) bool { return each.name == name })
	return value
}

func (f fields) String() string {
	parts := make([]string, len(f))
	for i, each := range f {
		parts[i] = text.Quote(each.name) + ":" + each.value.Raw
	}
	return "{" + strings.Join(parts, ",") + "}"
}

// distinct writes values as a list, each once.
func distinct(values []gjson.Result) string {
	var raws []string
	seen := map[string]bool{}
	for _, value := range values {
		if !seen[value.Raw] {
			seen[value.Raw], raws = true, append(raws, value.Raw)
		}
	}
	return list(raws)
}

func isObject(data []byte) bool {
	return bytes.HasPrefix(bytes.TrimSpace(data), []byte("{")) && json.Valid(data)
}

// set puts raw JSON at one of this package's fixed paths, and leaves the object's other bytes alone.
func set(object, path, raw string) string {
	changed, err := sjson.SetRaw(object, path, raw)
	if err != nil {
		return object // the path runs through a list, which no API sends
	}
	return changed
}

func list(items []string) string {
	return "[" + strings.Join(items, ",") + "]"
}

func quote(text string) string {
	return string(mustMarshal(text))
}

// mustMarshal is for strings and decoded JSON, which always encode.
func mustMarshal(value any) []byte {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return data
}
