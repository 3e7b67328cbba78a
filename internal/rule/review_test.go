package rule

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/text"
)

const fullReview = `{"evidence":"the thread","rejected_options":["wait"],"missing_evidence":"if it was paid",
	"stop_conditions":[{"signal":"calls","over":3}],"reversibility":"cannot be unsent"}`

func TestWithReview(t *testing.T) {
	for _, source := range []string{``, `{"type":"object"}`, `{"properties":{"n":{"maximum":1.50}},"additionalProperties":false}`} {
		tool := record.Tool{Name: "s.t", Schema: WithReview(json.RawMessage(source), true)}
		same(t, "no review", Validate(tool, Args{}), nil)
		same(t, "a review", Validate(tool, argsFrom(t, `{"_review":`+fullReview+`}`)), nil)
		mentions(t, "a wrong review", message(Validate(tool, argsFrom(t, `{"_review":{"evidence":1}}`))), "string")
	}
	kept := WithReview(json.RawMessage(`{"required":["n"],"properties":{"n":{"maximum":1.50}}}`), false)
	mentions(t, "the tool's own schema", string(kept), `{"required":["n"],"properties":{"n":{"maximum":1.50},"_review":`)
}

func TestAnOptionalReviewAddsLittleToATool(t *testing.T) {
	const schema = `{"type":"object","properties":{"n":{}}}`
	if added := len(WithReview(json.RawMessage(schema), false)) - len(schema); added > 200 {
		t.Errorf("it adds %d bytes", added)
	}
}

func TestParseReviewNamesWhatIsLacking(t *testing.T) {
	changed := func(name, raw string) string {
		return parseLoose([]byte(fullReview)).with(name, parseLoose([]byte(raw))).raw
	}
	const everything = "evidence rejected_options missing_evidence stop_conditions reversibility"
	for raw, want := range map[string]string{
		fullReview:                            "",
		text.Quote(fullReview):                "",
		``:                                    everything,
		`{}`:                                  everything,
		`7`:                                   everything,
		changed("evidence", `" "`):            "evidence",
		changed("missing_evidence", `["a"]`):  "",
		changed("reversibility", `null`):      "reversibility",
		changed("rejected_options", `"wait"`): "",
		changed("rejected_options", `["", "None.", "N/A", "-"]`):                    "rejected_options",
		changed("stop_conditions", `{"signal":"Errors","over":"0"}`):                "",
		changed("stop_conditions", `[{"signal":"argument","name":"p","glob":"*"}]`): "",
		changed("stop_conditions", `["if it feels wrong",{"signal":"mood","over":1},{"signal":"calls"},{"signal":"calls","over":-1},
			{"signal":"argument","glob":"*"},{"signal":"argument","name":"p","glob":"["}]`): "stop_conditions",
	} {
		_, lacks := ParseReview(json.RawMessage(raw))
		for i := range lacks {
			lacks[i], _, _ = strings.Cut(lacks[i], ":")
		}
		same(t, raw, strings.Join(lacks, " "), want)
	}
	review, _ := ParseReview(json.RawMessage(fullReview))
	same(t, "review", fmt.Sprint(*review), "{the thread [wait] if it was paid [{calls 3  }] cannot be unsent}")
	review, _ = ParseReview(nil)
	same(t, "no review", review, nil)
}

func TestTripped(t *testing.T) {
	seen := Tally{Calls: 3, Objects: 40, Errors: 1}
	folder := record.Stop{Signal: record.SignalArgument, Name: "path", Glob: "reports/**"}
	const left = "path is not within reports/**"
	for _, tt := range []struct {
		stop       record.Stop
		args, want string
	}{
		{record.Stop{Signal: record.SignalCalls, Over: 3}, ``, ""},
		{record.Stop{Signal: record.SignalCalls, Over: 2}, ``, "3 calls, over the limit of 2"},
		{record.Stop{Signal: record.SignalObjects, Over: 39}, ``, "40 objects, over the limit of 39"},
		{record.Stop{Signal: record.SignalErrors}, ``, "1 error, over the limit of 0"},
		{folder, `{"path":"reports/a/b","other":1}`, ""},
		{folder, `{"path":["reports/a","notes/b"]}`, left},
		{folder, `{"path":"reports/../b"}`, left},
		{folder, `{"path":7}`, left},
		{folder, `{}`, left},
	} {
		same(t, fmt.Sprint(tt.stop, tt.args), Tripped(tt.stop, seen, argsFrom(t, tt.args)), tt.want)
	}
}
