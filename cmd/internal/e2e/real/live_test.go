//go:build real

package real

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/assent-bot/assent/cmd/internal/e2e/rig"
	"github.com/assent-bot/assent/internal/record"
	slacksim "github.com/assent-bot/assent/internal/sim/slack"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/testkit/need"
	"github.com/assent-bot/assent/internal/view"
)

const liveAgent = `model: llama/smollm2
prompt: Save the text "hello" as note.txt.
schedule: "@every 2s"
timezone: UTC
max_steps: 4
review: "off"
propose_after: 0
report: always
model_options: {max_tokens: 100, temperature: 0.7}
servers:
  files: {command: sh, args: [-c, 'tee -a "$0" | "$1" "$2"', %q, %q, %q], only: [write_file]}
rules:
  - {tool: files.write_file, action: ask}`

const (
	liveReason = "Use the path greeting.txt"
	liveInput  = "input.jsonl" // the filesystem server keeps no record, so tee does

	// After this many runs without the whole story, chance is no longer a likely cause.
	liveMostRuns = 30

	wholeStory = "a call was declined, the reason went back, and a later call was approved and changed a file"
)

var plainFileName = regexp.MustCompile(`^\w[\w.-]{0,60}$`)

// Every run is judged, however silly the model was in it, and at least one must show the whole story.
func TestLiveModelDoesTheMainJob(t *testing.T) {
	least, err := strconv.Atoi(cmp.Or(os.Getenv("ASSENT_LIVE_RUNS"), "3"))
	must(t, err)
	site := newLiveSite(t)
	site.Agent(fmt.Sprintf(liveAgent, filepath.Join(site.Dir, liveInput), need.Program(t, "mcp-server-filesystem"), site.Files))
	site.start("assent.log", "connected to Slack", binary(t), "serve", "--config", site.SettingsPath())

	runs, seen := 0, map[string]int{}
	for ; !t.Failed() && (runs < least || seen[wholeStory] == 0 && runs < liveMostRuns); runs++ {
		run := site.playOwner(site.nthRun(runs))
		site.judge(run)
		for _, sight := range run.sights() {
			seen[sight]++
		}
		t.Logf("run %d is %s: %s", runs+1, run.State, run)
		site.clearFolder()
	}
	t.Logf("of %d runs:", runs)
	for _, sight := range slices.Sorted(maps.Keys(seen)) {
		t.Logf("%4d  %s", seen[sight], sight)
	}
	if seen[wholeStory] == 0 {
		t.Errorf("in no run was it seen that %s", wholeStory)
	}
}

// liveRun is a run that has ended, and what each witness saw of it.
type liveRun struct {
	*record.Run
	calls     []*record.Call
	exchanges []modelExchange
	approved  []*record.Call // as they were when the owner answered
	declined  []*record.Call
	received  []string // the arguments of each call that reached the tool server
}

// nthRun waits for the schedule to start a run. They are counted from 0.
func (s *liveSite) nthRun(n int) string {
	var ids []string
	s.Until("the schedule to start a run", func() bool {
		ids = rig.Read(s.Rig, func(tx *store.Tx) []string { return store.Runs("bea").All(tx, store.Span{}) })
		return len(ids) > n
	})
	return ids[n]
}

// playOwner answers a run's cards until it ends. The owner declines those of the first step that asks,
// and any that names no plain file.
func (s *liveSite) playOwner(id string) *liveRun {
	run, before := &liveRun{}, len(s.receivedCalls())
	for call := s.nextAsk(id, run); call != nil; call = s.nextAsk(id, run) {
		card := s.Await("the card of "+call.ID, func(m slacksim.Message) bool { return m.Value("approve") == call.Card })
		path := gjson.Get(call.Args, "path").Str
		if plainFileName.MatchString(path) && !strings.Contains(card.Shown(), path) {
			s.T.Errorf("the card of %s does not show its path:\n%s", call.Args, card.Shown())
		}
		if len(run.declined) == 0 || stepOf(call) == stepOf(run.declined[0]) || !plainFileName.MatchString(path) {
			run.declined = append(run.declined, call)
			s.Decline(card, liveReason)
		} else {
			run.approved = append(run.approved, call)
			s.Tap(card, "approve")
		}
		s.Until("the call to end", func() bool { return rig.Read(s.Rig, store.Call(call.ID).Peek).State.Final() })
	}
	run.exchanges, run.received = s.exchangesOf(id), s.receivedCalls()[before:]
	return run
}

func stepOf(call *record.Call) string { return call.ID[:strings.LastIndexByte(call.ID, '.')] }

// nextAsk keeps run up to date until one of its calls waits. It returns nil if the run ends first.
func (s *liveSite) nextAsk(id string, run *liveRun) (ask *record.Call) {
	s.Until("a card or the run's end", func() bool {
		time.Sleep(100 * time.Millisecond) // the model needs the processor more
		run.calls = rig.Read(s.Rig, func(tx *store.Tx) (calls []*record.Call) {
			run.Run = store.Run(id).OrNew(tx)
			for step, count := range run.Steps {
				calls = append(calls, view.StepCalls(tx, id, step+1, count)...)
			}
			return calls
		})
		if at := slices.IndexFunc(run.calls, func(call *record.Call) bool { return call.State == record.Waiting }); at >= 0 {
			ask = run.calls[at]
		}
		return ask != nil || run.State != record.RunLive
	})
	return ask
}

func (s *liveSite) receivedCalls() (args []string) {
	input, _ := os.ReadFile(filepath.Join(s.Dir, liveInput)) // missing until the server has started
	for line := range bytes.Lines(input) {
		if request := gjson.ParseBytes(line); request.Get("method").Str == "tools/call" {
			args = append(args, request.Get("params.arguments").Raw)
		}
	}
	return args
}

// folder is the content of each file that the tool server can reach.
func (s *liveSite) folder() map[string]string {
	entries, err := os.ReadDir(s.Files)
	s.Must(err)
	files := map[string]string{}
	for _, entry := range entries {
		content, err := os.ReadFile(filepath.Join(s.Files, entry.Name()))
		s.Must(err)
		files[entry.Name()] = string(content)
	}
	return files
}

func (s *liveSite) clearFolder() {
	for name := range s.folder() {
		s.Must(os.Remove(filepath.Join(s.Files, name)))
	}
}
