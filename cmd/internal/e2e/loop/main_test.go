// Package loop tests the main job end to end: an agent runs, asks, and is steered by the answers.
package loop

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/assent-bot/assent/cmd/internal/cli"
	"github.com/assent-bot/assent/cmd/internal/e2e/rig"
	"github.com/assent-bot/assent/internal/record"
	modelsim "github.com/assent-bot/assent/internal/sim/model"
	slacksim "github.com/assent-bot/assent/internal/sim/slack"
	toolsim "github.com/assent-bot/assent/internal/sim/tool"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/testkit/redistest"
	"github.com/assent-bot/assent/internal/view"
)

// officeToken is what ${OFFICE_TOKEN} stands for in agent files.
const officeToken = "office-token-7f3a9c51"

func TestMain(m *testing.M) {
	toolsim.RunIfChild()
	if len(os.Args) > 1 && os.Args[1] == "serve" {
		os.Exit(cli.Run(context.Background(), os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
	}
	// These tests mostly wait, so more can run at once than there are cores. The command line still overrides it.
	if err := errors.Join(flag.Set("test.parallel", "6"), os.Setenv("OFFICE_TOKEN", officeToken)); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// office is a rig with this package's helpers.
type office struct {
	*rig.Rig
	redisURL string
}

// prepare makes the test parallel, and gives it the agent bea and no daemon yet.
func prepare(t *testing.T, options rig.Options, keys string) office {
	t.Helper()
	t.Parallel()
	return prepareAlone(t, options, keys)
}

func prepareAlone(t *testing.T, options rig.Options, keys string) office {
	t.Helper()
	options.RedisURL = redistest.URL(t)
	o := office{rig.New(t, options), options.RedisURL}
	o.Agent(keys)
	return o
}

// serving is prepare with a daemon and Slack.
func serving(t *testing.T, keys string) office {
	t.Helper()
	o := prepare(t, rig.Options{}, keys)
	o.Serve()
	return o
}

// spawn starts a daemon in a process of its own, and returns what kills it.
func (o office) spawn() (kill func()) {
	o.T.Helper()
	self, err := os.Executable()
	o.Must(err)
	daemon := exec.CommandContext(o.Ctx, self, "serve", "--config", o.SettingsPath())
	o.Must(daemon.Start())
	kill = sync.OnceFunc(func() { _, _ = daemon.Process.Kill(), daemon.Wait() })
	o.T.Cleanup(kill)
	return kill
}

var search = rig.Call("search", `{"query":"invoices"}`)

const found = `2 messages match "invoices"`

func write(name string) modelsim.Call {
	return rig.Call("write", fmt.Sprintf(`{"path":%q,"content":"new"}`, name))
}

// unwritten holds write(name) to the denial check.
func (o office) unwritten(run, name string, state record.State, by string) {
	o.T.Helper()
	o.Denied(rig.Denial{Run: run, Call: write(name), State: state, By: by, Resource: o.Absent(name)})
}

// written checks that the office server wrote these files, once each, and no others.
func (o office) written(names ...string) {
	o.T.Helper()
	if ran := o.Ran("write", "path"); !slices.Equal(slices.Sorted(slices.Values(ran)), slices.Sorted(slices.Values(names))) {
		o.T.Errorf("the server wrote %q, want %q", ran, names)
	}
	for _, name := range names {
		o.Must(o.Holds(name, "new")())
	}
}

func (o office) put(name, content string) {
	o.T.Helper()
	o.Must(os.WriteFile(filepath.Join(o.Files, name), []byte(content), 0o644))
}

func (o office) has(text string, parts ...string) {
	o.T.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			o.T.Errorf("%q is missing from:\n%.3000s", part, text)
		}
	}
}

func (o office) lacks(text string, parts ...string) {
	o.T.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			o.T.Errorf("%q should not be in:\n%.3000s", part, text)
		}
	}
}

// told waits for a run's end, and checks that the model got one result for each of want, which holds it.
func (o office) told(run string, want ...string) []string {
	o.T.Helper()
	told := o.Finish(run)
	if len(told) != len(want) {
		o.T.Fatalf("the model was told %.300q, want %q", told, want)
	}
	for i := range want {
		o.has(told[i], want[i])
	}
	return told
}

// ends waits for a run's end, and checks how it ended.
func (o office) ends(id string, state record.RunState, why ...string) *record.Run {
	o.T.Helper()
	run := o.Ended(id)
	if run.State != state {
		o.T.Errorf("the run is %s (%s), want %s", run.State, run.Why, state)
	}
	o.has(run.Why, why...)
	return run
}

func (o office) closing(run string) slacksim.Message {
	o.T.Helper()
	return o.Showing("· run " + run)
}

// count is how many public messages show some text.
func (o office) count(text string) int {
	return len(slices.DeleteFunc(o.Slack.Messages(), func(m slacksim.Message) bool { return !strings.Contains(m.Shown(), text) }))
}

// cards is how many cards were posted, open or answered.
func (o office) cards() int { return o.count("Bea wants to") + o.count("Bea wanted to") }

func (o office) whispered(user, text string) {
	o.T.Helper()
	o.Await(fmt.Sprintf("%s to be told %q", user, text), func(m slacksim.Message) bool {
		return m.EphemeralTo == user && strings.Contains(m.Shown(), text)
	})
}

// waiting waits until a run has so many open asks.
func (o office) waiting(run string, count int) (asks []view.Card) {
	o.T.Helper()
	o.Until("the run's asks", func() bool {
		asks = rig.Read(o.Rig, func(tx *store.Tx) []view.Card { return view.StepAsks(tx, o.App.Catalog, run) })
		return len(asks) == count
	})
	return asks
}

func (o office) received(tool string, count int) {
	o.T.Helper()
	o.Until("the server to receive "+tool, func() bool { return len(o.Calls(tool)) >= count })
}

func (o office) commit(change func(*store.Tx)) {
	o.T.Helper()
	o.Must(o.App.Store.Update(o.Ctx, func(tx *store.Tx) error { change(tx); return nil }))
}

func (o office) redis() *redis.Client {
	options, err := redis.ParseURL(o.redisURL)
	o.Must(err)
	client := redis.NewClient(options)
	o.T.Cleanup(func() { _ = client.Close() })
	return client
}

func (o office) keys(part string) []string {
	keys, err := o.redis().Keys(o.Ctx, "*"+part+"*").Result()
	o.Must(err)
	return keys
}

// say runs a command that must succeed, and returns its output.
func (o office) say(args ...string) string {
	o.T.Helper()
	out, errs, code := o.CLI(args...)
	if code != 0 {
		o.T.Fatalf("%q: exit %d\n%s%s", args, code, out, errs)
	}
	return out
}

// refuses runs a command that must end in a no.
func (o office) refuses(why string, args ...string) {
	o.T.Helper()
	out, errs, code := o.CLI(args...)
	if code != 1 {
		o.T.Errorf("%q: exit %d, want 1", args, code)
	}
	o.has(out+errs, why)
}

func listed[T any](o office, args ...string) (items []T) {
	o.T.Helper()
	o.Must(json.Unmarshal([]byte(o.say(append(args, "--json")...)), &items))
	return items
}

// runs lists bea's runs, oldest first.
func (o office) runs() []view.Run {
	return rig.Read(o.Rig, func(tx *store.Tx) []view.Run { return view.Runs(tx, "bea", store.Span{}) })
}

func (o office) nthRun(n int) view.Run {
	o.T.Helper()
	o.Until(fmt.Sprint("run number ", n), func() bool { return len(o.runs()) >= n })
	return o.runs()[n-1]
}

// advanceTo lets time pass until just after it is next this hour in UTC.
func (o office) advanceTo(hour int) time.Time {
	now := o.App.Store.Now()
	next := now.Truncate(24 * time.Hour).Add(time.Duration(hour) * time.Hour)
	if !next.After(now) {
		next = next.Add(24 * time.Hour)
	}
	o.Advance(next.Sub(now) + time.Second)
	return next
}

// scheduled starts a daemon just after midnight UTC, and returns once it follows bea's schedule.
func (o office) scheduled() {
	o.T.Helper()
	o.advanceTo(0)
	o.Serve()
	o.Until("the schedule to be taken up", func() bool { return rig.Read(o.Rig, store.Cursor("bea").Exists) })
}

const pastTheDeadline = 31 * time.Minute
