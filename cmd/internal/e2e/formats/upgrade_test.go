package formats

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/assent-bot/assent/cmd/internal/e2e/rig"
	"github.com/assent-bot/assent/internal/record"
	modelsim "github.com/assent-bot/assent/internal/sim/model"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/testkit/need"
	"github.com/assent-bot/assent/internal/view"
)

// formatOne is the release that stored format 1.
const formatOne = "0273418"

// buildFormatOne builds that release from the repository's history, and keeps it in the user's cache.
var buildFormatOne = sync.OnceValues(func() (string, error) {
	folder := filepath.Join(must(os.UserCacheDir()), "assent-ci")
	binary := filepath.Join(folder, "assent-"+formatOne)
	if _, err := os.Stat(binary); err == nil {
		return binary, nil
	}
	const script = `mkdir -p "$1" && source=$(mktemp -d "$1/source.XXXXXX") && trap 'rm -rf "$source"' EXIT &&
		git archive "$2" | tar -x -C "$source" && go build -C "$source" -buildvcs=false -o assent ./cmd/assent && mv "$source/assent" "$3"`
	build := exec.Command("sh", "-c", script, "sh", folder, formatOne, binary)
	build.Dir = root
	if out, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w: %s", err, out)
	}
	return binary, nil
})

// older is the binary of format 1, beside an installation of today's.
type older struct {
	installation
	binary string
}

func withOlder(t *testing.T) older {
	t.Helper()
	t.Parallel()
	need.Program(t, "redis-server", "valkey-server")
	if exec.Command("git", "cat-file", "-e", formatOne).Run() != nil {
		need.Skip(t, "this copy has no git history to build the release "+formatOne+" from")
	}
	binary, err := buildFormatOne()
	if err != nil {
		t.Fatal(err)
	}
	return older{install(t), binary}
}

func (o older) command(ctx context.Context, args ...string) *exec.Cmd {
	return exec.CommandContext(ctx, o.binary, append(args, "--config", o.SettingsPath())...)
}

func (o older) say(args ...string) string {
	o.T.Helper()
	out, err := o.command(o.Ctx, args...).Output()
	o.Must(err)
	return strings.TrimSpace(string(out))
}

func (o older) serve() (kill func()) {
	daemon := o.command(o.Ctx, "serve")
	o.Must(daemon.Start())
	kill = sync.OnceFunc(func() { _, _ = daemon.Process.Kill(), daemon.Wait() })
	o.T.Cleanup(kill)
	return kill
}

// upgrade has today's Assent write something, and work on nothing.
func (o older) upgrade() {
	o.change(func(tx *store.Tx) error { store.LastAnswer.SetTime(tx, "anyone", tx.Now()); return nil })
}

var wrongType = regexp.MustCompile(`errorstat_WRONGTYPE:count=(\d+)`)

// turnedAway waits until Redis has refused the older replica's workers many more times.
func (o older) turnedAway() {
	refusals := func() (count int) {
		if found := wrongType.FindStringSubmatch(o.redis.Info(o.Ctx, "errorstats").Val()); found != nil {
			count, _ = strconv.Atoi(found[1])
		}
		return count
	}
	before := refusals()
	o.Until("the older replica to be refused", func() bool { return refusals() > before+30 })
}

func TestAReplicaOfFormatOneStartsNoCallAfterTheUpgrade(t *testing.T) {
	o := withOlder(t)
	write := func(name string) modelsim.Call {
		return rig.Call("write", fmt.Sprintf(`{"path":%q,"content":"new"}`, name))
	}
	kill := o.serve()
	run := o.say("trigger", "bea", "--input", o.Input(modelsim.Steps(rig.Step{write("ready"), write("waiting"), write("later")})))
	o.Card("later")
	kill()
	ask := func(position int) string { return record.CallID(run, 1, position) }
	o.say("approve", ask(1)) // its job waits in the older queue

	if _, errs, code := o.CLI("runs"); code != 0 || o.redis.Type(o.Ctx, prefix+"queue:calls").Val() != "stream" {
		t.Fatalf("a command that only reads failed, or upgraded the namespace: %s", errs)
	}
	o.upgrade()

	o.serve()
	o.turnedAway()
	for _, args := range [][]string{{"approve", ask(2)}, {"trigger", "bea"}, {"run", "bea"}} {
		if out, err := o.command(o.Ctx, args...).CombinedOutput(); err == nil {
			t.Errorf("the older %s went through: %s", args[0], out)
		}
	}
	o.CLI("approve", ask(2))
	o.turnedAway()
	if sent := o.Calls(""); len(sent) > 0 {
		t.Fatalf("the older replica sent %v", sent)
	}

	o.Serve()
	o.CLI("decline", ask(3))
	o.Denied(rig.Denial{Run: run, Call: write("later"), State: record.Declined, By: rig.Read(o.Rig, store.Call(ask(3)).OrNew).Decision.By, Resource: o.Absent("later")})
	if ran := slices.Sorted(slices.Values(o.Ran("write", "path"))); !slices.Equal(ran, []string{"ready", "waiting"}) {
		t.Errorf("the server wrote %q", ran)
	}
}

func TestARunningReplicaOfFormatOneIsShutOut(t *testing.T) {
	o := withOlder(t)
	o.serve()
	call := rig.Call("write", `{"path":"report","content":"new"}`)
	run := o.say("trigger", "bea", "--input", o.Input(modelsim.Steps(rig.Step{call})))
	card := o.Card("report")

	o.upgrade()
	o.Tap(card, "approve") // only the older replica is connected
	o.Showing("could not store that")
	o.turnedAway()
	if state := rig.Read(o.Rig, store.Call(record.CallID(run, 1, 1)).OrNew).State; state != record.Waiting || len(o.Calls("")) > 0 {
		t.Errorf("the call is %s, and the server received %v", state, o.Calls(""))
	}
	o.Must(o.Absent("report")())
}

func TestStatsOfFormatOneAreTheSameBeforeAndAfterTheirRowsAreFilledIn(t *testing.T) {
	o := withOlder(t)
	o.load(readSet("testdata/format-1.txt"))
	args := []string{"stats", "bea", "--since", "36500d", "--json"}
	parse := func(text string) (stats view.Stats) {
		o.Must(json.Unmarshal([]byte(text), &stats))
		return view.Stats{Agents: stats.Agents, Tools: stats.Tools, Owners: stats.Owners}
	}
	want := parse(o.say(args...))
	for _, when := range []string{"before", "after"} {
		out, _, _ := o.CLI(args...)
		if got := parse(out); want.Agents[0].Asks == 0 || !reflect.DeepEqual(got, want) {
			t.Errorf("%s, the figures are\n%+v\nwant\n%+v", when, got, want)
		}
		o.Must(o.App.Runner.Trim(o.Ctx))
	}
	if len(o.redis.Keys(o.Ctx, prefix+"brief:*").Val()) == 0 || rig.Read(o.Rig, func(tx *store.Tx) bool { return store.Upkeep.Time(tx, store.FilledIn).IsZero() }) {
		t.Error("the briefs are gone, or nothing was filled in")
	}
}
