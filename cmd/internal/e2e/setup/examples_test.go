package setup

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/assent-bot/assent/cmd/internal/cli"
	"github.com/assent-bot/assent/cmd/internal/e2e/rig"
	modelsim "github.com/assent-bot/assent/internal/sim/model"
	slacksim "github.com/assent-bot/assent/internal/sim/slack"
	"github.com/assent-bot/assent/internal/testkit/need"
)

// onExamples runs an offline command on a copy of the examples, with .env.example as their .env.
func onExamples(t *testing.T, args ...string) string {
	t.Helper()
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS(filepath.Join(checkout, "examples"))))
	write(t, filepath.Join(dir, ".env"), read(t, dir, ".env.example"))
	var out strings.Builder
	if code := cli.Run(t.Context(), append(args, "--config", filepath.Join(dir, "assent.yaml")), nil, &out, &out); code != 0 {
		t.Fatalf("exit %d: %s", code, out.String())
	}
	return out.String()
}

func TestTheExamplesAreValid(t *testing.T) {
	t.Parallel()
	holds(t, onExamples(t, "validate"), "6 agents valid, 0 errors, 0 warnings")
}

func TestTheExamplesRulesDoWhatTheirCommentsSay(t *testing.T) {
	t.Parallel()
	for _, c := range [][4]string{
		{"watcher", "github.list_issues", `{"owner": "acme", "repo": "widgets"}`, "allow"},
		{"watcher", "github.add_issue_comment", `{"owner": "acme", "repo": "widgets", "issue_number": 7, "body": "Which version?"}`, "always_ask"},
		{"watcher", "github.add_issue_comment", `{"owner": "acme", "repo": "other", "issue_number": 7, "body": "Hello"}`, "block"},
		{"inbox", "gmail.batch_modify_emails", `{"messageIds": ["a", "b"], "removeLabelIds": ["INBOX"]}`, "notify"},
		{"inbox", "gmail.batch_modify_emails", `{"messageIds": ["a"], "removeLabelIds": ["INBOX"], "addLabelIds": ["TRASH"]}`, "ask"},
		{"inbox", "gmail.draft_email", `{"to": ["a@example.com"], "subject": "Hi", "body": "Hello"}`, "allow"},
		{"inbox", "gmail.draft_email", `{"to": ["a@example.com"], "attachments": [".env"]}`, "block"},
		{"inbox", "gmail.send_email", `{"to": ["a@example.com"], "subject": "Hi", "body": "Hello"}`, "ask"},
		{"browser", "browser.browser_snapshot", `{}`, "allow"},
		{"browser", "browser.browser_snapshot", `{"filename": "agents/browser.yaml"}`, "block"},
		{"browser", "browser.browser_navigate", `{"url": "https://booking.example/appointments"}`, "ask"},
		{"browser", "browser.browser_click", `{"target": "e7"}`, "always_ask"},
		{"digest", "notion.notion-fetch", `{"id": "1a2b"}`, "allow"},
		{"digest", "notion.notion-create-pages", `{"pages": []}`, "ask"},
		{"receipts", "files.move_file", `{"source": "expenses.csv", "destination": "filed/expenses.csv"}`, "ask"},
		{"receipts", "files.edit_file", `{"path": "filed/2026/a.txt", "edits": []}`, "block"},
	} {
		if got := gjson.Get(onExamples(t, "explain", c[0], c[1], c[2], "--json"), "action").Str; got != c[3] {
			t.Errorf("%s %s: %s, not %s", c[1], c[2], got, c[3])
		}
	}
}

func TestTheReceiptsTidierRunsOnTheRealFilesystemServer(t *testing.T) {
	t.Parallel()
	need.Program(t, "mcp-server-filesystem")
	r := rig.New(t, rig.Options{Slack: slacksim.Options{Users: []slacksim.User{{ID: rig.Owner, Email: "you@example.com"}}}})
	const receipt, heading, filed = "Corner Cafe, 2026-03-02, 12.50\n", "date,seller,amount\n", "filed/2026/2026-03-02-corner-cafe.txt"
	write(t, filepath.Join(r.Files, "inbox/scan.txt"), receipt)
	write(t, filepath.Join(r.Files, "expenses.csv"), heading)
	r.Write("receipts", strings.NewReplacer(
		"anthropic/claude-sonnet-5-5", "local/scripted", "schedule:", "# schedule:", "command: npx", fmt.Sprintf("command: %q", offlineNpx(t)), "${RECEIPTS_DIR}", r.Files,
	).Replace(read(t, checkout, "examples/agents/receipts.yaml")))
	r.Serve()

	step := func(tool, args string) []modelsim.Call { return []modelsim.Call{{Tool: "files." + tool, Args: args}} }
	run := r.Play("receipts", modelsim.Steps(
		step("list_directory", `{"path": "inbox"}`),
		step("read_text_file", `{"path": "inbox/scan.txt"}`),
		step("create_directory", `{"path": "filed"}`),
		step("create_directory", `{"path": "filed/2026"}`),
		step("move_file", `{"source": "inbox/scan.txt", "destination": "`+filed+`"}`),
		step("edit_file", `{"path": "expenses.csv", "edits": [{"oldText": "amount", "newText": "amount\n2026-03-02,Corner Cafe,12.50"}],
			"_review": {"evidence": "the receipt", "rejected_options": ["a new file"], "missing_evidence": "the currency",
			"stop_conditions": [{"signal": "calls", "over": 1}], "reversibility": "remove the line"}}`),
	))
	card := r.Card("+2026-03-02,Corner Cafe,12.50")
	if read(t, r.Files, "expenses.csv") != heading || read(t, r.Files, filed) != receipt {
		t.Fatal("before the tap, the receipt should be filed and the list untouched")
	}
	r.Tap(card, "approve")
	holds(t, strings.Join(r.Finish(run), "\n"), "scan.txt", "Corner Cafe")
	holds(t, read(t, r.Files, "expenses.csv"), heading+"2026-03-02,Corner Cafe,12.50\n")

	r.Tap(r.Offering("revert", "inbox/scan.txt"), "revert")
	r.Until("the receipt to be back", func() bool {
		_, err := os.Stat(filepath.Join(r.Files, "inbox/scan.txt"))
		return err == nil
	})
	out, _, _ := r.CLI("doctor")
	holds(t, out, "Rules of receipts: every tool and argument that they name exists", "Server files of receipts: 5 tools")
}
