package model

import (
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/testkit/property"
)

func TestMain(m *testing.M) {
	property.Seed(100)
	m.Run()
}

func TestShorteningSparesOurWordsAndLaterTurnsChangeNothing(t *testing.T) {
	client := New(config.Provider{API: config.Messages, BaseURL: "http://127.0.0.1"}, nil)
	property.Check(t, func(t *rapid.T) {
		req := Request{Outputs: map[string]record.Output{}}
		grow := func() {
			id := strings.Repeat("i", len(req.Turns)+1)
			output := record.Output{Text: strings.Repeat("é€", rapid.IntRange(0, 2000).Draw(t, "length"))}
			if rapid.Bool().Draw(t, "image") {
				output.Images = []record.Image{{MediaType: "image/png", Data: "AAAA"}}
			}
			req.Outputs[id] = output
			req.Turns = append(req.Turns, record.Turn{Owners: "No.", Results: []record.Result{{WireID: id, Text: "Before. ", Output: id, After: " After."}}})
		}
		for range rapid.IntRange(1, 4).Draw(t, "turns") {
			grow()
		}
		req.Omitted.Bytes = rapid.IntRange(0, client.render(req).spare).Draw(t, "loss")
		before := client.render(req).turns
		grow()
		after := client.render(req).turns
		for i, turn := range before {
			told, again := turn.results[0], after[i].results[0]
			if !strings.HasPrefix(told.text, "Before. ") || !strings.Contains(told.text, " After.") || !utf8.ValidString(told.text) || turn.texts[0] != "No." {
				t.Fatalf("turn %d became %+v", i, turn)
			}
			if again.text != told.text || len(again.images) != len(told.images) {
				t.Fatalf("turn %d changed when another was added", i)
			}
		}
	})
}

func TestOfFormat1sResultsOnlyPlainOutputsAreShortened(t *testing.T) {
	long := strings.Repeat("x", 5000)
	stored := []record.Result{{Text: `NOT RUN. Their reason: "` + long + `"`, Failed: true}, {Text: "An owner edited this call: " + long}, {Text: long}}
	client := New(config.Provider{API: config.Chat, BaseURL: "http://127.0.0.1"}, nil)
	got := client.render(Request{Turns: []record.Turn{{Results: stored, Text: "News."}}, Omitted: record.Omitted{Bytes: 1 << 20}}).turns[0]
	equal(t, "what is kept whole", []string{got.results[0].text, got.results[1].text, got.texts[0]}, []string{stored[0].Text, stored[1].Text, "News."})
	equal(t, "the output is shortened", len(got.results[2].text) < 600, true)
}
