package model

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/assent-bot/assent/config"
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
	noCalls bool // the request forbade calls, which some servers ignore
	calls   []Call
}

// callPaths says where a format keeps the parts of a call.
type callPaths struct {
	id, name, args string
}

func newCallReader(api config.API, names map[string]string, req Request) *callReader {
	r := &callReader{api: api, names: names, noCalls: req.NoCalls, earlier: map[string]bool{}, current: map[string]bool{}}
	for _, turn := range req.Turns {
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
	case reply.Stop == StopCalls && r.noCalls:
		reply.Stop = StopDone
	case reply.Stop == StopCalls:
		reply.Stop, reply.Detail = stopFumbled, "the model stopped for a tool call, but sent none"
	}
	reply.Text = withoutThoughts(reply.Text)
	if reply.Stop == StopDone {
		reply.Misstep = misstep(reply.Text, r.names)
	}
	return reply
}

// takes reports whether a turn's calls count, as they do only if the model ended it by choice.
// Other calls are not run, and are left out of Raw: they would never get the results that a replay must have.
func (r *callReader) takes(stop Stop) bool {
	return !r.noCalls && (stop == StopDone || stop == StopCalls)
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

func orElse(text, fallback string) string {
	if isBlank(text) {
		return fallback
	}
	return text
}

func isBlank(text string) bool {
	return strings.TrimSpace(text) == ""
}
