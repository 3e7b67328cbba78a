package store

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/assent-bot/assent/internal/record"
)

func FuzzRecordsDecodeAsTheStandardLibraryWould(f *testing.F) {
	f.Add(`{"to":"ana@acme.example"}`, `null`, int64(0))
	f.Add("<a>&\u2028\U0001F923\x00\\u0041", `"\ud83e\udd23\ud800<\/"`, int64(-1))
	f.Add("\xff\"\n", `{"n":9007199254740993,"n":1e400}`, int64(1<<63-1))
	f.Add("", strings.Repeat("[", 900)+strings.Repeat("]", 900), int64(1e18+1))
	f.Fuzz(func(t *testing.T, text, open string, number int64) {
		if !json.Valid([]byte(open)) {
			return
		}
		decodesAlike(t, record.Call{
			Args: text, Remarks: []string{text, ""}, At: time.Unix(0, number).UTC(),
			Scope:    &record.Scope{Pins: []record.Pin{{Name: text, Value: json.RawMessage(open)}, {Hash: text}}},
			Decision: &record.Decision{Reason: text, Took: time.Duration(number)},
		})
		decodesAlike(t, record.Turn{Raw: json.RawMessage(open), Text: text})
		var memory record.Memory
		memory.Tool(text).Declined = map[string]record.Decision{text: {Reason: open}, "": {}}
		decodesAlike(t, memory)
	})
}

func decodesAlike[T any](t *testing.T, value T) {
	stored := new(Tx).encode("", value)
	var want, got T
	if json.Unmarshal(stored, &want) != nil {
		return // nested too deeply to be a record
	}
	if err := decode(formatWord, string(stored), &got); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("%s was read as %+v (%v), not %+v", stored, got, err, want)
	}
}
