package builtin

import (
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/assent-bot/assent/internal/testkit/property"
)

func TestMain(m *testing.M) {
	property.Seed(300)
	os.Exit(m.Run())
}

func TestTitles(t *testing.T) {
	t.Parallel()
	for _, test := range [][3]string{
		{"Bash", `{"command":"git push","description":"Only list files"}`, "run git push"},
		{"run_shell_command", `{"command":"\necho hi\nrm -r build"}`, "run echo hi (and 1 more line)"},
		{"Write", `{"file_path":"a.go","content":""}`, "create or overwrite a.go"},
		{"replace", `{"file_path":"a.go","old_string":"a","new_string":"b"}`, "edit a.go"},
		{"apply_patch", `{"command":"*** Update File: a\n*** Move to: b"}`, "edit a and move it to b"},
		{"apply_patch", `{"command":"*** Add File: a\n*** Add File: b\n  *** Delete File: c"}`, "apply a patch that makes 3 changes to files"},
		{"WebFetch", `{"url":"https://a.example/x"}`, "fetch https://a.example/x"},
		{"Bash", `{"command":["rm","x"]}`, ""},
		{"Write", `{"file_path":"a.go"}`, ""},
		{"shell.Bash", `{"command":"ls"}`, ""},
	} {
		if call, known := Read(test[0], test[1]); call.Title != test[2] || known != (test[2] != "") {
			t.Errorf("%s %s has the title %q, want %q", test[0], test[1], call.Title, test[2])
		}
	}
}

func TestDiffs(t *testing.T) {
	t.Parallel()
	for _, test := range [][3]string{
		{"a\n", "a\n", ""},
		{"", "a\nb\n", "+ a\n+ b"},
		{"a", "a\n", "  a\n+ "},
		{"x\n1\n2\n3\n4\n5\n6\ny", "X\n1\n2\n3\n4\n5\n6\nY", "- x\n+ X\n  1\n  2\n@@ 2 unchanged lines @@\n  5\n  6\n- y\n+ Y"},
	} {
		if got := diff(test[0], test[1]); got != test[2] {
			t.Errorf("from %q to %q: got %q, want %q", test[0], test[1], got, test[2])
		}
	}
	if got := diff(strings.Repeat("a\n", 50_000), strings.Repeat("b\n", 50_000)); strings.Count(got, "+ b") != 50_000 {
		t.Error("a large change lost lines")
	}
}

func TestAComparisonHoldsBothTexts(t *testing.T) {
	t.Parallel()
	property.Check(t, func(t *rapid.T) {
		anyLines := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "", "+ a", "  b"}), 0, 9)
		old, changed := anyLines.Draw(t, "old"), anyLines.Draw(t, "changed")
		var before, after []string
		for _, line := range compare(old, changed) {
			if line[:2] != added {
				before = append(before, line[2:])
			}
			if line[:2] != removed {
				after = append(after, line[2:])
			}
		}
		if !slices.Equal(before, old) || !slices.Equal(after, changed) {
			t.Fatalf("it leads from %q to %q", before, after)
		}
	})
}
