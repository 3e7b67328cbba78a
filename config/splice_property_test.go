package config

import (
	"bytes"
	"encoding/json"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/assent-bot/assent/internal/testkit/property"
)

func TestMain(m *testing.M) {
	property.Seed(100)
	os.Exit(m.Run())
}

var awkwardText = rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{
	"${HOME}", "010", "1e3", "2026-01-01", "null", "No", "<<", "a: b", "a #b", `\`, `"`, "“a”", "\u00a0", "\u2028", "\u0085", "\u202e", "\ufeff", "\x7f", "😀",
}))

func drawValue(t *rapid.T, depth int) any {
	switch kind := rapid.IntRange(0, min(2+depth, 4)).Draw(t, "kind"); kind {
	case 0:
		return awkwardText.Draw(t, "text")
	case 1:
		return json.Number(rapid.StringMatching(`-?(0|[1-9][0-9]{0,30})(\.[0-9]{1,20})?([eE][-+]?[0-9]{1,3})?`).Draw(t, "number"))
	case 2:
		return rapid.SampledFrom([]any{nil, true, false, []any{}, map[string]any{}}).Draw(t, "constant")
	case 3:
		return []any{drawValue(t, depth-1), drawValue(t, depth-1)}
	}
	return map[string]any{awkwardText.Draw(t, "key"): drawValue(t, depth-1)}
}

func drawFile(t *rapid.T) string {
	indent := strings.Repeat(" ", rapid.IntRange(0, 4).Draw(t, "indent"))
	rules := "rules:\n"
	for _, piece := range rapid.SliceOfN(rapid.SampledFrom([]string{
		"\n", "# note\n", "- {tool: mail.a, action: ask}  # note\n", "- tool: mail.b\n  # inside\n  action: block\n",
		"- {tool: mail.c,\n   action: ask}\n", "-\n  tool: mail.d\n  action: ask\n", "- tool: mail.e\n  action: ask\n  reason: |\n    - a\n    # b\n",
	}), 0, 6).Draw(t, "pieces") {
		for line := range strings.Lines(piece) {
			rules += indent + line
		}
	}
	text := rapid.SampledFrom([]string{head + rules, rules + "\n# Settings.\n" + head, "\ufeff" + head + rules + "...\n"}).Draw(t, "order")
	return strings.ReplaceAll(text, "\n", rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "newline"))
}

// onlyInserts reports whether after is before with one stretch of bytes added.
func onlyInserts(before, after []byte) bool {
	shared := 0
	for shared < min(len(before), len(after)) && before[shared] == after[shared] {
		shared++
	}
	return bytes.HasSuffix(after[shared:], before[shared:])
}

func TestASpliceOnlyInsertsAndKeepsValuesExactly(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		before, value, name := []byte(drawFile(t)), drawValue(t, 3), awkwardText.Draw(t, "name")
		encoded, _ := json.Marshal(value)
		rule := Rule{Tool: learned.Tool, Action: Allow, Reason: awkwardText.Draw(t, "reason"), When: map[string]Condition{name: {Eq: encoded}}}
		place := at(rapid.IntRange(0, 6).Draw(t, "index"))

		after, err := withRules("bea.yaml", before, defaults, []Rule{rule}, "Why "+awkwardText.Draw(t, "comment"), place)
		if err != nil || !onlyInserts(before, after) || bytes.Count(after, []byte("\n")) != bytes.Count(before, []byte("\n"))+2 {
			t.Fatalf("%v\n%s", err, after)
		}
		old, _ := ParseAgent("bea.yaml", before, defaults)
		agent, _ := ParseAgent("bea.yaml", after, defaults)
		index, _ := place(old)
		var loaded any
		decoder := json.NewDecoder(bytes.NewReader(agent.Rules[index].When[name].Eq))
		decoder.UseNumber()
		if err := decoder.Decode(&loaded); err != nil || !reflect.DeepEqual(loaded, value) || agent.Rules[index].Reason != rule.Reason {
			t.Fatalf("wrote %s, read %s: %v", rule, agent.Rules[index], err)
		}
		if restored, err := withoutRules("bea.yaml", after, defaults, isLearned, "Why"); err != nil || !bytes.Equal(restored, before) {
			t.Fatalf("removing did not restore the file: %v\n%s", err, restored)
		}
	})
}

func FuzzSplice(f *testing.F) {
	for _, layout := range layouts {
		before, _ := beforeAndAfter(layout.text)
		f.Add([]byte(before), uint8(layout.index), "Why")
	}
	for _, bad := range slices.Concat(badShapes, badMeanings) {
		f.Add([]byte(bad.text[:min(len(bad.text), 500)]), uint8(0), "a\nb")
	}
	f.Fuzz(func(t *testing.T, before []byte, index uint8, text string) {
		rule := Rule{Tool: learned.Tool, Action: Allow, Reason: text}
		after, err := withRules("bea.yaml", before, defaults, []Rule{rule}, text, at(int(index)))
		if err != nil {
			return
		}
		if !onlyInserts(before, after) || !slices.Contains(ruleLines(mustParse(t, string(after)).Rules), rule.String()) {
			t.Fatalf("%q became %q", before, after)
		}
		if removed, err := withoutRules("bea.yaml", after, defaults, isLearned, text); err == nil && slices.ContainsFunc(mustParse(t, string(removed)).Rules, isLearned) {
			t.Fatalf("the rule is still in %q", removed)
		}
	})
}
