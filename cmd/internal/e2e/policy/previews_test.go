package policy

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/assent-bot/assent/cmd/internal/e2e/rig"
	"github.com/assent-bot/assent/internal/record"
	modelsim "github.com/assent-bot/assent/internal/sim/model"
	"github.com/assent-bot/assent/internal/testkit/need"
)

func TestDecliningASeriesShowsItsCountsAndNotReversibleFirst(t *testing.T) {
	o := serve(t, `tools:
  office.get_event: {reversibility: read, reach: private}
  office.decline_event:
    title: 'decline all {preview.meetings} meetings of "{preview.title}"'
    reversibility: irreversible
    reach: external
    objects: instances
    preview: {tool: office.get_event, args: {id: "{args.id}"}}`)
	series := struct {
		ID        string   `json:"id"`
		Instances []string `json:"instances"`
		Attendees []string `json:"attendees"`
	}{ID: "e1"}
	for i := range 43 {
		series.Instances = append(series.Instances, fmt.Sprint("e1-", i))
	}
	for i := range 6 {
		series.Attendees = append(series.Attendees, fmt.Sprintf("team%d@partner.example", i))
	}
	args, err := json.Marshal(series)
	o.Must(err)
	card := o.card(o.Start(rig.Step{rig.Call("decline_event", string(args))}))

	const headline, stakes = `Bea wants to decline all 43 meetings of "Weekly planning"`, "NOT REVERSIBLE. Touches 43 objects (instances). Reaches 6 people outside."
	if !strings.HasPrefix(card.Text, headline+". "+stakes) {
		t.Errorf("the push text is %q", card.Text)
	}
	o.says(card.Shown(), headline+"\n"+stakes, "id: e1", "Preview")
	_, confirmation, _ := strings.Cut(string(card.Blocks), `"confirm"`)
	o.says(confirmation, "43 meetings", stakes)
	o.ran("get_event", "id", "e1")
	o.ran("decline_event", "id")
}

func TestAPreviewThatCannotBeHadShowsAsFailed(t *testing.T) {
	t.Parallel()
	const reads = "tools:\n  office.read: {reversibility: read}\n  office.write:\n    preview: "
	for name, c := range map[string]struct {
		keys, why string
		sent      int
	}{
		"it fails":                       {reads + `{tool: office.read, args: {path: "{args.path}"}}`, "no such file", 1},
		"it is blocked":                  {reads + "{tool: office.read, args: {path: a}}\nrules:\n  - {tool: office.read, action: block}", "blocks it", 0},
		"its tool is not a read":         {reads + `{tool: office.label, args: {ids: [m]}}`, "could change something", 0},
		"its dry run is not in a schema": {reads + `{tool: office.write, args: {path: "{args.path}", dryRun: true}}`, "would run for real", 0},
	} {
		t.Run(name, func(t *testing.T) {
			o := serve(t, c.keys)
			run := o.Start(rig.Step{write("a", "one")})
			card := o.card(run)
			o.says(card.Shown(), "PREVIEW FAILED", c.why)
			o.answer(card, "decline")
			o.Denied(rig.Denial{Run: run, Call: write("a", "one"), State: record.Declined, By: rig.Owner, Resource: o.Absent("a")})
			if sent := o.Calls(""); len(sent) != c.sent {
				t.Errorf("the server received %d calls", len(sent))
			}
		})
	}
}

func TestCardsWaitTogetherForASlowPreviewButNotForLong(t *testing.T) {
	o := serve(t, "tools:\n  office.wait: {reversibility: read}\n  office.write:\n    preview: {tool: office.wait, args: {name: go}}")
	run := o.Start(rig.Step{write("a", "one"), rig.Mail(ana, "Hello")})
	o.Until("the preview to start", func() bool { return len(o.Calls("wait")) == 1 })
	o.Advance(5 * time.Second)
	cards := o.cards(run, 2) // fails if one is out without the other
	o.says(cards[0].Shown(), "1 of 2", "PREVIEW FAILED")
	o.put("go", "")
	o.answer(cards[0], "approve")
	o.answer(cards[1], "approve")
	o.Ended(run)
	o.Must(o.Holds("a", "one")())
}

// serveFiles is serve with the official filesystem server on the rig's folder.
func serveFiles(t *testing.T, keys string) office {
	t.Helper()
	program := need.Program(t, "mcp-server-filesystem")
	o := serve(t, "")
	o.Agent(fmt.Sprintf("servers:\n  files: {command: %q, args: [%q]}\n# no rules\n%s", program, o.Files, keys))
	return o
}

func TestAnEditCardShowsTheFilesystemServersDiffWithTheFileUntouched(t *testing.T) {
	o := serveFiles(t, `tools:
  files.edit_file:
    preview: {tool: files.edit_file, args: {path: "{args.path}", edits: "{args.edits}", dryRun: true}}`)
	o.put("prices.txt", "tea 3\ncake 4\n")
	run := o.Start(rig.Step{{Tool: "files.edit_file",
		Args: fmt.Sprintf(`{"path":%q,"edits":[{"oldText":"tea 3","newText":"tea 5"}]}`, filepath.Join(o.Files, "prices.txt"))}})
	card := o.card(run)
	o.says(card.Shown(), "Preview", "@@", "-tea 3", "+tea 5")
	o.Must(o.Holds("prices.txt", "tea 3\ncake 4\n")())
	o.answer(card, "approve")
	o.Ended(run)
	o.Must(o.Holds("prices.txt", "tea 5\ncake 4\n")())
}

func (o office) tree() map[string]string {
	o.T.Helper()
	tree := map[string]string{}
	o.Must(filepath.WalkDir(o.Files, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		tree[path] = string(content)
		return err
	}))
	return tree
}

func TestFortyMovesOnTheFilesystemServerAreRevertedToTheSameTree(t *testing.T) {
	o := serveFiles(t, strings.ReplaceAll(movesNotify, "office.move", "files.move_file"))
	o.put("old/index", "stays")
	var step rig.Step
	for i := range 40 {
		name := fmt.Sprintf("f%02d", i)
		o.put(name, name)
		step = append(step, modelsim.Call{Tool: "files.move_file", Args: move(filepath.Join(o.Files, name), filepath.Join(o.Files, "old", name)).Args})
	}
	before := o.tree()
	o.Ended(o.Start(step))
	for i := range step {
		name := fmt.Sprintf("f%02d", i)
		o.Must(o.Holds("old/"+name, name)())
	}
	notice := o.Offering("revert", "40 calls")
	o.Tap(notice, "revert")
	o.Becomes(notice, "40 of 40 calls undone")
	if after := o.tree(); !maps.Equal(after, before) {
		t.Errorf("the tree is now %q", after)
	}
}
