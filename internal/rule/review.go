package rule

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/assent-bot/assent/internal/record"
)

// The review's schema is sent once for each tool, so the system prompt explains its fields.
// A review that may be left out only names them. Both forms keep to the keywords that every provider accepts.
const (
	optionalReview = `{"type":"object","properties":{"evidence":{"type":"string"},"rejected_options":{},"missing_evidence":{"type":"string"},` +
		`"stop_conditions":{},"reversibility":{"type":"string"}}}`
	requiredReview = `{"type":"object","properties":{"evidence":{"type":"string"},"rejected_options":{"type":"array","items":{"type":"string"}},` +
		`"missing_evidence":{"type":"string"},"stop_conditions":{"type":"array","items":{"type":"object","properties":{` +
		`"signal":{"type":"string","enum":["calls","objects","errors","argument"]},"over":{"type":"integer"},"name":{"type":"string"},"glob":{"type":"string"}},` +
		`"required":["signal"]}},"reversibility":{"type":"string"}}}`
)

var fillers = []string{
	"", "none", "n a", "na", "no", "nil", "null", "nothing", "unknown", "tbd", "not applicable", "none considered", "none rejected",
	"no alternative", "no alternatives", "no option", "no options", "no other option", "no other options", "no rejected options",
}

// WithReview adds the review argument to a tool's schema. It is never listed as required,
// because a call that is allowed needs none.
func WithReview(schema json.RawMessage, required bool) json.RawMessage {
	root := parseLoose(schema)
	if root == nil || root.kind != kindObject {
		root = emptyObject.with("type", newString("object"))
	}
	properties := root.get("properties")
	if properties == nil || properties.kind != kindObject {
		properties = emptyObject
	}
	review := optionalReview
	if required {
		review = requiredReview
	}
	return json.RawMessage(root.with("properties", properties.with(record.ReviewArgument, parseLoose([]byte(review)))).raw)
}

// ParseReview keeps what can be used of a model's review, which is nil if there was none.
// It also lists, in words for the model, what a required review would still lack.
func ParseReview(raw json.RawMessage) (*record.Review, []string) {
	root := unwrap(parseLoose(raw))
	if root == nil || root.kind != kindObject {
		return nil, lacking(&record.Review{})
	}
	review := &record.Review{
		Evidence:        plainText(root.get("evidence")),
		MissingEvidence: plainText(root.get("missing_evidence")),
		Reversibility:   plainText(root.get("reversibility")),
	}
	for _, option := range listed(root.get("rejected_options")) {
		if text := plainText(option); !slices.Contains(fillers, strings.Join(wordsOf(text), " ")) {
			review.RejectedOptions = append(review.RejectedOptions, text)
		}
	}
	for _, v := range listed(root.get("stop_conditions")) {
		if stop, ok := parseStop(v); ok && len(review.StopConditions) < maxStops && !slices.Contains(review.StopConditions, stop) {
			review.StopConditions = append(review.StopConditions, stop)
		}
	}
	return review, lacking(review)
}

func lacking(r *record.Review) []string {
	var lacks []string
	need := func(missing bool, words string) {
		if missing {
			lacks = append(lacks, words)
		}
	}
	need(r.Evidence == "", "evidence: say what you saw that calls for this")
	need(len(r.RejectedOptions) == 0, "rejected_options: name at least one real alternative that you chose not to take")
	need(r.MissingEvidence == "", "missing_evidence: say what you did not check")
	need(len(r.StopConditions) == 0, `stop_conditions: give at least one that can be observed, such as {"signal": "calls", "over": 3} `+
		`(or objects, or errors) or {"signal": "argument", "name": "path", "glob": "reports/**"}`)
	need(r.Reversibility == "", "reversibility: say how to undo this, or that it cannot be undone")
	return lacks
}

// unwrap reads an object or a list that a model wrote inside a string.
func unwrap(v *value) *value {
	if v != nil && v.kind == kindString {
		if inner := parseLoose([]byte(v.text)); inner != nil && !inner.scalar() {
			return inner
		}
	}
	return v
}

func listed(v *value) []*value {
	if v == nil {
		return nil
	}
	return unwrap(v).flatten()
}

// plainText joins the text in a value of whatever shape.
func plainText(v *value) string {
	if v == nil {
		return ""
	}
	var parts []string
	v.walk(func(part *value) {
		if text := strings.TrimSpace(part.text); text != "" && part.kind != kindNull {
			parts = append(parts, text)
		}
	})
	return strings.Join(parts, "; ")
}
