package model

import (
	"encoding/json"
	"net/http"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/record"
)

// The replies are SmolLM2-135M's, through llama.cpp. docs/local-models.md says how to record more.

func savingANote() Request {
	return Request{
		Model: "smollm2", System: `Save the text "hello" as note.txt.`, Turns: []record.Turn{{Text: "It is Monday."}},
		Tools: []record.Offer{{Name: "files.write_file", Schema: json.RawMessage(`{"type":"object"}`)}},
	}
}

func TestARealServersCallIsReadAndSentBackWithItsResult(t *testing.T) {
	s := startStub(t, recorded(t, http.StatusOK, "call"), recorded(t, http.StatusOK, "report"))
	client, req := s.client(config.Chat), savingANote()
	reply, err := client.Step(t.Context(), req)
	if err != nil || reply.Stop != StopCalls || len(reply.Calls) != 1 {
		t.Fatalf("got %+v, %v", reply, err)
	}
	call := reply.Calls[0]
	if call.Tool != "files.write_file" || call.Args != `{"path": "greeting.txt", "content": "hello"}` {
		t.Errorf("the call is %+v", call)
	}
	if usage := reply.Usage; usage.Output == 0 || usage.Cached == 0 || usage.Cached >= usage.Input {
		t.Errorf("part of the prompt was cached, and the usage is %+v", usage)
	}

	req.Turns = append(req.Turns, record.Turn{Raw: reply.Raw}, record.Turn{Results: []record.Result{{WireID: call.WireID, Text: "Written."}}})
	reply, err = client.Step(t.Context(), req)
	if err != nil || reply.Stop != StopDone || reply.Misstep != "" || reply.Text != "I saved greeting.txt." {
		t.Errorf("got %+v, %v", reply, err)
	}
	sent := gjson.Get(s.requests()[1], "messages")
	if sent.Get("2.tool_calls.0.id").Str != call.WireID || sent.Get("3.tool_call_id").Str != call.WireID {
		t.Errorf("the call and its result do not share the id %q: %s", call.WireID, sent)
	}
}

func TestARealServersUnfinishedOrUnparsedCallIsNotMade(t *testing.T) {
	for name, want := range map[string]Reply{
		"cut-off":            {Stop: StopCutOff},
		"cut-off-with-calls": {Stop: StopCutOff}, // two whole calls, and the start of a third
		"call-as-text":       {Stop: StopDone, Misstep: record.CallAsText},
	} {
		reply, err := startStub(t, recorded(t, http.StatusOK, name)).client(config.Chat).Step(t.Context(), savingANote())
		if err != nil || reply.Stop != want.Stop || reply.Misstep != want.Misstep || len(reply.Calls) > 0 {
			t.Errorf("%s: got %+v, %v", name, reply, err)
		}
	}
}
