package model

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/record"
)

// BenchmarkChatStep is a run's second step with 14 tools, over loopback to a server that does next to nothing.
func BenchmarkChatStep(b *testing.B) {
	const turn = `{"role":"assistant","content":null,"tool_calls":[{"id":"a","type":"function","function":{"name":"files__tool0","arguments":"{\"path\":\"a.txt\"}"}}]}`
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		_, _ = io.WriteString(w, `{"choices":[{"finish_reason":"tool_calls","message":`+turn+`}],"usage":{"prompt_tokens":9,"completion_tokens":9}}`)
	}))
	defer server.Close()

	prose := strings.Repeat("Some words about it. ", 10)
	req := Request{Model: "m", System: strings.Repeat(prose, 8), Turns: []record.Turn{
		{Text: prose}, {Raw: json.RawMessage(turn)}, {Results: []record.Result{{WireID: "a", Text: prose}}},
	}}
	schema := `{"type":"object","properties":{"path":{"type":"string","description":"` + prose + `"},"tags":{"type":"array","items":{"type":"string"}}},"required":["path"]}`
	for i := range 14 {
		req.Tools = append(req.Tools, record.Offer{Name: fmt.Sprint("files.tool", i), Description: prose, Schema: json.RawMessage(schema)})
	}
	client := New(config.Provider{API: config.Chat, BaseURL: server.URL, APIKey: testKey}, nil)
	b.ReportAllocs()
	for b.Loop() {
		if reply, err := client.Step(b.Context(), req); err != nil || len(reply.Calls) != 1 {
			b.Fatal(reply, err)
		}
	}
}
