package formats

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/assent-bot/assent/cmd/internal/e2e/rig"
	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/record"
	modelsim "github.com/assent-bot/assent/internal/sim/model"
	toolsim "github.com/assent-bot/assent/internal/sim/tool"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/testkit/redistest"
)

const waitingAgent = `model: local/scripted
prompt: Do the office work.
owners: [U0OWNER]
servers:
  office: {command: sh, args: [office.sh], only: [search, write, label]}
rules:
  - {tool: office.search, action: allow}
`

func installFor(t *testing.T, api config.API) installation {
	t.Helper()
	url := redistest.URL(t)
	in := installation{rig.New(t, rig.Options{RedisURL: url, API: api, NoSlack: true}), redis.NewClient(must(redis.ParseURL(url)))}
	t.Cleanup(func() { in.redis.Close() })
	command, args := toolsim.Command(toolsim.Options{Record: filepath.Join(in.Dir, "calls.jsonl"), Dir: in.Files})
	script := "exec '" + strings.Join(append([]string{command}, args...), "' '") + "'\n"
	in.Must(os.WriteFile(filepath.Join(in.Dir, "office.sh"), []byte(script), 0o600))
	in.Write("bea", waitingAgent)
	return in
}

// Each waiting-API.txt is what the binary of commit 0273418 left in Redis. Its run had a write declined in step 1.
// In step 2 a search has run and a second write waits. The scripted model signed both turns over the prompt, the tools
// and the results as that binary sent them, and refuses the conversation if any of them changes.
func TestARunThatTheFirstReleaseLeftWaitingFinishesOnEachAPI(t *testing.T) {
	t.Parallel()
	for _, api := range []config.API{config.Messages, config.Responses, config.Chat} {
		t.Run(string(api), func(t *testing.T) {
			in := installFor(t, api)
			in.load(readSet("testdata/waiting-" + string(api) + ".txt"))
			in.Otherwise(modelsim.Steps(nil, nil, rig.Step{rig.Call("search", `{"query":"May"}`)}))
			id := rig.Read(in.Rig, store.LiveRuns("bea").Members)[0]
			in.Serve()
			in.change(func(tx *store.Tx) error {
				_, err := in.App.Gate.Decide(tx, record.Answer{
					ID: store.Asks("bea").All(tx, store.Span{})[0], Actor: record.Operator("owner"), Choice: record.Decline, Reason: "wait for May",
				})
				return err
			})
			if run := in.Ended(id); run.State != record.RunDone {
				t.Fatalf("the run is %s: %s", run.State, run.Why)
			}
			told := in.Heard(id).Told()
			for _, want := range []string{`match "March"`, "not that name", `match "April"`, "wait for May", `match "May"`} {
				if strings.Count(told, want) != 1 {
					t.Errorf("%q should be once in:\n%s", want, told)
				}
			}
			in.Must(in.Absent("second")())
		})
	}
}
