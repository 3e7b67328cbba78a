package model

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/record"
	modelsim "github.com/assent-bot/assent/internal/sim/model"
)

var apis = []config.API{config.Messages, config.Responses, config.Chat}

var longName = "crm." + strings.Repeat("very.long_", 10) + "name"

func opening() Request {
	return Request{
		Model:  "scripted",
		System: "Tidy <the> folder & report.",
		Tools: []record.Offer{
			{Name: "files.write", Description: "Writes a file.", Schema: json.RawMessage(`{"type": "object", "properties": {"path": {"type": "string"}}}`)},
			{Name: longName, Schema: json.RawMessage(`{"anyOf":[{"properties":{"ids":{"type":"array"}}},{"properties":{"all":{}}}]}`)},
		},
		Turns: []record.Turn{{Text: "It is Monday."}},
	}
}

// A run drives a client as the agent loop does, against a stand-in that must refuse nothing.
type run struct {
	t      *testing.T
	client *Client
	req    Request
	seen   chan modelsim.Conversation
}

func eachAPI(t *testing.T, test func(*testing.T, config.API)) {
	for _, api := range apis {
		t.Run(string(api), func(t *testing.T) { test(t, api) })
	}
}

func startSim(t *testing.T, script modelsim.Script) *modelsim.Server {
	sim, err := modelsim.Start(script)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(sim.Close)
	return sim
}

// play answers each step with the next reply, and then finishes.
func play(t *testing.T, api config.API, replies ...modelsim.Reply) *run {
	r := &run{t: t, req: opening(), seen: make(chan modelsim.Conversation, 1)}
	sim := startSim(t, func(c modelsim.Conversation) modelsim.Reply {
		r.seen <- c
		if c.Step < len(replies) {
			return replies[c.Step]
		}
		return modelsim.Reply{Text: "Finished."}
	})
	r.client = New(sim.Provider(api), nil)
	return r
}

// step returns the reply, and the conversation as the model saw it.
func (r *run) step() (Reply, modelsim.Conversation) {
	r.t.Helper()
	reply, err := r.client.Step(r.t.Context(), r.req)
	if err != nil {
		r.t.Fatal(err)
	}
	var stored record.Turn
	if err := json.Unmarshal(mustMarshal(record.Turn{Raw: reply.Raw}), &stored); err != nil {
		r.t.Fatal(err)
	}
	r.req.Turns = append(r.req.Turns, stored)
	return reply, <-r.seen
}

func (r *run) say(turn record.Turn) { r.req.Turns = append(r.req.Turns, turn) }

func (r *run) answer(reply Reply) {
	var turn record.Turn
	for _, call := range reply.Calls {
		turn.Results = append(turn.Results, record.Result{WireID: call.WireID, Text: "ok"})
	}
	r.say(turn)
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

func TestParallelCallsAreAnsweredAndReplayed(t *testing.T) {
	eachAPI(t, func(t *testing.T, api config.API) {
		const exact = `{"id":9007199254740993,"amount":1.10,"note":"<é>"}`
		r := play(t, api, modelsim.Reply{Text: "On it.", Calls: []modelsim.Call{
			{Tool: "files.write", Args: exact, ID: "a"}, {Tool: longName, Args: "{}", ID: "b"}, {Tool: "made up!", Args: "{}", ID: "c"},
		}})
		reply, seen := r.step()
		equal(t, "prompt", []string{seen.Model, seen.System, seen.Opening}, []string{"scripted", r.req.System, "It is Monday."})
		equal(t, "stop", reply.Stop, StopCalls)
		equal(t, "text", reply.Text, "On it.")
		equal(t, "calls", reply.Calls, []Call{{"a", "files.write", exact}, {"b", longName, "{}"}, {"c", "made up!", "{}"}})

		r.say(record.Turn{Results: []record.Result{
			{WireID: "a", Text: "written"}, {WireID: "b", Text: " \n"}, {WireID: "c", Text: "Not run.", Failed: true},
		}})
		reply, seen = r.step()
		var told []string
		for _, result := range seen.Results[0] {
			told = append(told, fmt.Sprint(result.Text, " ", result.Failed))
		}
		equal(t, "results", told, []string{"written false", "(no output) false", "Not run. true"})
		equal(t, "last reply", []string{string(reply.Stop), reply.Text}, []string{string(StopDone), "Finished."})
		if args := seen.Results[0][0].Args; !strings.Contains(args, `9007199254740993,"amount":1.10`) {
			t.Errorf("numbers changed in the replay: %s", args)
		}
	})
}

func TestBlankAndRepeatedIDsAreFilledIn(t *testing.T) {
	eachAPI(t, func(t *testing.T, api config.API) {
		var step modelsim.Reply
		for _, id := range []string{"same", "same", modelsim.NoID, "call00001", "functions.write:0"} {
			step.Calls = append(step.Calls, modelsim.Call{Tool: "files.write", Args: "{}", ID: id})
		}
		r := play(t, api, step, step)
		first, _ := r.step()
		r.answer(first)
		second, _ := r.step()
		r.answer(second)
		_, seen := r.step()
		equal(t, "results", []int{len(seen.Results[0]), len(seen.Results[1])}, []int{5, 5})
		equal(t, "a good id", first.Calls[0].WireID, "same")
		equal(t, "an earlier turn's id is kept", second.Calls[0].WireID == "same", api == config.Chat)
	})
}

func TestBrokenArgumentsReachTheCallerButNotTheReplay(t *testing.T) {
	eachAPI(t, func(t *testing.T, api config.API) {
		for sent, want := range map[string]string{`{"path": "a`: `{"path": "a`, `[1]`: `[1]`, `{}{}`: `{}{}`, "": "{}"} {
			r := play(t, api, modelsim.Reply{Calls: []modelsim.Call{{Tool: "files.write", Args: sent}}})
			reply, _ := r.step()
			equal(t, "arguments", reply.Calls[0].Args, want)
			r.answer(reply)
			_, seen := r.step()
			equal(t, "replayed arguments", seen.Results[0][0].Args, "{}")
		}
	})
}

func TestAnUnfinishedTurnRunsNothingAndCanBeReplayed(t *testing.T) {
	calls := []modelsim.Call{{Tool: "files.write", Args: "{}"}}
	eachAPI(t, func(t *testing.T, api config.API) {
		for _, tc := range []struct {
			sent   modelsim.Reply
			stop   Stop
			detail string
		}{
			{modelsim.Reply{Stop: modelsim.StopCutOff, Calls: calls}, StopCutOff, ""},
			{modelsim.Reply{Stop: modelsim.StopCutOff, Calls: calls, Text: "First I"}, StopCutOff, ""},
			{modelsim.Reply{Stop: modelsim.StopRefused, Calls: calls, Text: "Not that."}, StopRefused, "Not that."},
			{modelsim.Reply{Stop: "novel", Calls: calls}, StopCutOff, `unknown stop reason "novel"`},
			{modelsim.Reply{}, StopDone, ""},
			{modelsim.Reply{Text: "\n\n"}, StopDone, ""},
		} {
			r := play(t, api, tc.sent)
			reply, _ := r.step()
			if reply.Stop != tc.stop || len(reply.Calls) > 0 || !strings.Contains(reply.Detail, tc.detail) || strings.Contains(reply.Text, noText) {
				t.Errorf("%+v was read as %q (%q), text %q, calls %v", tc.sent, reply.Stop, reply.Detail, reply.Text, reply.Calls)
			}
			r.say(record.Turn{Text: "Go on."})
			reply, _ = r.step()
			equal(t, "next text", reply.Text, "Finished.")
		}
	})
}

func TestAPausedTurnIsSentBack(t *testing.T) {
	r := play(t, config.Messages, modelsim.Reply{Stop: modelsim.StopPaused}, modelsim.Reply{Calls: []modelsim.Call{{Tool: "files.write", Args: "{}"}}})
	reply, _ := r.step()
	equal(t, "stop", reply.Stop, StopPaused)
	reply, _ = r.step()
	r.answer(reply)
	_, seen := r.step()
	equal(t, "steps", seen.Step, 2)
}

func TestOutputIsCappedByWhatTheRunHasLeft(t *testing.T) {
	eachAPI(t, func(t *testing.T, api config.API) {
		for left, want := range map[int]int{0: maxStepOutput, 1_000_000: maxStepOutput, 500: 500, 1: 1} {
			r := play(t, api)
			r.req = Request{Model: "scripted", Turns: r.req.Turns, MaxOutput: left}
			if api == config.Responses {
				want = max(want, minResponsesOutput)
			}
			_, seen := r.step()
			equal(t, "limit", seen.MaxOutput, want)
		}
	})
}

func TestOneClientServesManyRunsAtOnce(t *testing.T) {
	const runs = 32
	eachAPI(t, func(t *testing.T, api config.API) {
		var arrived, finished sync.WaitGroup
		arrived.Add(runs)
		client := New(startSim(t, func(c modelsim.Conversation) modelsim.Reply {
			arrived.Done()
			arrived.Wait()
			return modelsim.Reply{Text: c.Opening}
		}).Provider(api), nil)
		got, want := make([]string, runs), make([]string, runs)
		for i := range runs {
			want[i] = fmt.Sprint("run ", i)
			finished.Go(func() {
				req := opening()
				req.Turns[0].Text = want[i]
				reply, err := client.Step(t.Context(), req)
				if err != nil {
					t.Error(err)
					arrived.Done()
				}
				got[i] = reply.Text
			})
		}
		finished.Wait()
		if !slices.Equal(got, want) {
			t.Errorf("replies were mixed up: %q", got)
		}
	})
}
