package model

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/record"
)

// The APIs refuse blank content, so these stand in for it.
const (
	noOutput = "(no output)"
	noText   = "(no text)"
)

// A callReader collects the calls of one model turn.
type callReader struct {
	api     config.API
	names   map[string]string
	earlier map[string]bool // the ids of earlier turns
	current map[string]bool
	serial  int
	calls   []Call
}

// callPaths says where a format keeps the parts of a call.
type callPaths struct {
	id, name, args string
}

func newCallReader(api config.API, names map[string]string, turns []record.Turn) *callReader {
	r := &callReader{api: api, names: names, earlier: map[string]bool{}, current: map[string]bool{}}
	for _, turn := range turns {
		for _, result := range turn.Results {
			r.earlier[result.WireID] = true
		}
	}
	return r
}

// read notes a call, and returns its JSON with whatever a replay would be refused for put right.
func (r *callReader) read(call gjson.Result, at callPaths) string {
	raw := call.Raw
	id := call.Get(at.id).Str
	if !r.usable(id) {
		id = r.freshID()
		raw = set(raw, at.id, quote(id))
	}
	r.current[id] = true

	name := call.Get(at.name).Str
	if !isWireWord(name) {
		raw = set(raw, at.name, quote(wireName(name)))
	}

	sent := call.Get(at.args)
	args := argumentBytes(sent)
	replayed := args
	if !isObject([]byte(args)) {
		replayed = "{}"
	}
	if r.api == config.Messages && !sent.IsObject() {
		raw = set(raw, at.args, replayed)
	} else if r.api != config.Messages && sent.Str != replayed {
		raw = set(raw, at.args, quote(replayed))
	}

	r.calls = append(r.calls, Call{WireID: id, Tool: cmp.Or(r.names[name], name), Args: args})
	return raw
}

func (r *callReader) usable(id string) bool {
	if r.api == config.Chat { // its ids are free text, and count within a turn
		return !isBlank(id) && !r.current[id]
	}
	return isWireWord(id) && !r.current[id] && !r.earlier[id]
}

// freshID has nine letters and digits, the only form that Mistral's models take.
func (r *callReader) freshID() string {
	for {
		r.serial++
		if id := fmt.Sprintf("call%05d", r.serial); !r.current[id] && !r.earlier[id] {
			return id
		}
	}
}

// finish completes a reply whose Stop is StopDone or StopCalls if the model ended its turn by choice.
// The calls decide which it is, since some servers say "stop" beside them.
func (r *callReader) finish(reply Reply) Reply {
	switch {
	case len(r.calls) > 0:
		reply.Stop, reply.Calls = StopCalls, r.calls
	case reply.Stop == StopCalls:
		reply.Stop, reply.Detail = StopCutOff, "the model stopped for a tool call, but sent none"
	}
	return reply
}

// whole reports whether the model ended its turn by choice. The calls of any other turn are not run,
// and are left out of Raw: they would never get the results that a replay must have.
func (s Stop) whole() bool {
	return s == StopDone || s == StopCalls
}

func unknownStop(reason string) (Stop, string) {
	return StopCutOff, fmt.Sprintf("unknown stop reason %q", reason)
}

// argumentBytes takes arguments as JSON or as a string that holds it.
func argumentBytes(args gjson.Result) string {
	switch {
	case args.Type == gjson.Null, args.Type == gjson.String && isBlank(args.Str):
		return "{}"
	case args.Type == gjson.String:
		return args.Str
	}
	return args.Raw
}

// flaggedText is a result for the APIs that have no field for failure.
func flaggedText(result record.Result) string {
	if result.Failed {
		return "Error: " + orElse(result.Text, noOutput)
	}
	return orElse(result.Text, noOutput)
}

// hostText is what a host turn says after its results; "" if it need say nothing.
func hostText(turn record.Turn) string {
	if len(turn.Results) > 0 {
		return orElse(turn.Text, "")
	}
	return orElse(turn.Text, noText)
}

func orElse(text, fallback string) string {
	if isBlank(text) {
		return fallback
	}
	return text
}

func isBlank(text string) bool {
	return strings.TrimSpace(text) == ""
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
