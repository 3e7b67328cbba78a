//go:build real

package real

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/assent-bot/assent/cmd/internal/e2e/rig"
	"github.com/assent-bot/assent/internal/record"
)

// judge fails the test for whatever Assent did wrong in a run. It holds nothing that the model wrote against it.
func (s *liveSite) judge(run *liveRun) {
	if run.Slot.IsZero() || len(run.exchanges) == 0 {
		s.T.Fatalf("run %s came from %s, and made %d requests: %s", run.ID, run.Origin, len(run.exchanges), run.Why)
	}
	for _, exchange := range run.exchanges {
		if exchange.status != http.StatusOK && !exchange.unparsed() {
			s.T.Errorf("the server refused a request with %d: %s\n%s", exchange.status, exchange.reply, exchange.request)
		}
	}
	s.judgeCalls(run)
	s.judgeEffects(run)
	s.judgeEnding(run)
	if out, code := s.assent("verify", run.ID); code != 0 || !strings.Contains(out, fmt.Sprintf(" %d started", len(run.approved))) {
		s.T.Errorf("after %d approvals, verify exited with %d: %s", len(run.approved), code, out)
	}
}

// judgeCalls wants each of the model's calls stored as it was made, and answered in every later request.
func (s *liveSite) judgeCalls(run *liveRun) {
	left := run.calls
	for i, exchange := range run.exchanges {
		for _, made := range exchange.calls() {
			if len(left) == 0 || !equalJSON(left[0].Args, made.Get("function.arguments").Str) {
				s.T.Errorf("the model's call %s is not the next that Assent stored: %s", made, run)
				return
			}
			call := left[0]
			left = left[1:]
			if i+1 == len(run.exchanges) {
				s.T.Errorf("the model was never told what came of %s", call.Args)
			}
			for _, later := range run.exchanges[i+1:] {
				if told, want := later.resultOf(made.Get("id").Str), run.mustHear(call); !strings.Contains(told, want) {
					s.T.Errorf("%s is %s, but the model was told %q and not %q", call.Args, call.State, told, want)
				}
			}
		}
	}
	if len(left) > 0 {
		s.T.Errorf("Assent stored the call %s, which the model did not make", left[0].Args)
	}
}

// mustHear is what the result of a call must hold, going by what the owner did.
func (r *liveRun) mustHear(call *record.Call) string {
	switch {
	case slices.ContainsFunc(r.declined, func(asked *record.Call) bool { return equalJSON(asked.Args, call.Args) }):
		return liveReason // a repeat is refused with it too
	case slices.ContainsFunc(r.approved, func(asked *record.Call) bool { return asked.ID == call.ID }):
		return "Successfully wrote to " + gjson.Get(call.Args, "path").Str
	}
	return "NOT RUN"
}

// judgeEffects holds the tool server's record, and the folder, against what the owner approved.
func (s *liveSite) judgeEffects(run *liveRun) {
	if !slices.EqualFunc(run.received, run.approved, func(args string, call *record.Call) bool { return equalJSON(args, call.Args) }) {
		s.T.Errorf("the tool server received %q: %s", run.received, run)
	}
	want := map[string]string{}
	for _, call := range run.approved {
		want[gjson.Get(call.Args, "path").Str] = gjson.Get(call.Args, "content").Str
	}
	if found := s.folder(); !maps.Equal(found, want) {
		s.T.Errorf("the folder holds %q, and the owner approved %q", found, want)
	}
	for _, call := range run.calls {
		declined := slices.ContainsFunc(run.declined, func(asked *record.Call) bool { return asked.ID == call.ID })
		if declined && (call.State != record.Declined || call.Decision.By != rig.Owner) {
			s.T.Errorf("the owner declined %s, and it is %s", call.Args, call.State)
		}
	}
}

// judgeEnding wants a report to reach the owners, and a run without one not to pass for a success.
func (s *liveSite) judgeEnding(run *liveRun) {
	last := run.exchanges[len(run.exchanges)-1]
	report := last.report()
	switch {
	case report != "" && strings.TrimSpace(run.Answer) != report:
		s.T.Errorf("the model reported %q, and the run's answer is %q", report, run.Answer)
	case report != "" && run.State != record.RunDone && !last.forbidsCalls():
		s.T.Errorf("the model finished in time, but the run is %s: %s", run.State, run.Why)
	case run.State == record.RunDone && (last.status != http.StatusOK || last.finish() == "length" || last.callAsText()):
		s.T.Errorf("the run counts as done after the reply %s", last.reply)
	}
	if run.State == record.RunDone || len(run.declined) > 0 { // other failures are told once a day
		s.Showing(" · run " + run.ID)
	}
}

// sights names what is worth counting in a run.
func (r *liveRun) sights() []string {
	some := func(holds func(modelExchange) bool) bool { return slices.ContainsFunc(r.exchanges, holds) }
	cause := func(cause record.Cause) bool {
		return slices.ContainsFunc(r.calls, func(call *record.Call) bool { return call.Cause == cause })
	}
	sights := map[string]bool{
		wholeStory:                            len(r.approved) > 0,
		"the run ended " + string(r.State):    true,
		"the model made no call":              len(r.calls) == 0,
		"a declined call was repeated":        cause(record.DeclinedBefore),
		"two calls came in one step":          some(func(e modelExchange) bool { return len(e.calls()) > 1 }),
		"a call was invalid":                  cause(record.Invalid),
		"a call was written as text":          some(modelExchange.callAsText),
		"a reply was cut off":                 some(func(e modelExchange) bool { return e.finish() == "length" }),
		"the server could not parse a reply":  some(modelExchange.unparsed),
		"the model had a last turn to report": some(modelExchange.forbidsCalls),
	}
	maps.DeleteFunc(sights, func(_ string, seen bool) bool { return !seen })
	return slices.Collect(maps.Keys(sights))
}

func (r *liveRun) String() string {
	var out strings.Builder
	for _, call := range r.calls {
		fmt.Fprintf(&out, "\n  %-9s %q", call.State, call.Args)
	}
	fmt.Fprintf(&out, "\n  answer %q\n  %s", r.Answer, r.Why)
	return strings.TrimRight(out.String(), " \n")
}

func (e modelExchange) finish() string { return gjson.GetBytes(e.reply, "choices.0.finish_reason").Str }

func (e modelExchange) text() string {
	return strings.TrimSpace(gjson.GetBytes(e.reply, "choices.0.message.content").Str)
}

// calls leaves out those of a reply that was cut off, which must not run.
func (e modelExchange) calls() []gjson.Result {
	if e.finish() != "tool_calls" {
		return nil
	}
	return gjson.GetBytes(e.reply, "choices.0.message.tool_calls").Array()
}

// report is the text of a reply that nobody could take for anything but a final answer.
func (e modelExchange) report() string {
	if e.finish() != "stop" || strings.ContainsAny(e.text(), "<{[(") {
		return ""
	}
	return e.text()
}

func (e modelExchange) callAsText() bool {
	return e.finish() == "stop" && strings.HasPrefix(e.text(), "<tool_call>") && strings.Contains(e.text(), `"files__write_file"`)
}

// unparsed reports whether the server failed on what the model wrote, rather than on the request.
func (e modelExchange) unparsed() bool {
	return e.status == http.StatusInternalServerError && strings.HasPrefix(gjson.GetBytes(e.reply, "error.message").Str, "Failed to parse input")
}

func (e modelExchange) forbidsCalls() bool {
	return gjson.GetBytes(e.request, "tool_choice").Str == "none"
}

func (e modelExchange) resultOf(callID string) string {
	return gjson.GetBytes(e.request, fmt.Sprintf(`messages.#(tool_call_id==%q).content`, callID)).Str
}

func equalJSON(a, b string) bool {
	var first, second any
	if json.Unmarshal([]byte(a), &first) != nil || json.Unmarshal([]byte(b), &second) != nil {
		return a == b
	}
	return reflect.DeepEqual(first, second)
}
