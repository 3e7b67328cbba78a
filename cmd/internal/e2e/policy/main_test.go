// Package policy tests grants, proposals, lanes and the other ways of asking less, on a whole installation.
package policy

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/assent-bot/assent/cmd/internal/e2e/rig"
	"github.com/assent-bot/assent/internal/record"
	modelsim "github.com/assent-bot/assent/internal/sim/model"
	slacksim "github.com/assent-bot/assent/internal/sim/slack"
	toolsim "github.com/assent-bot/assent/internal/sim/tool"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/testkit/property"
	"github.com/assent-bot/assent/internal/view"
)

func TestMain(m *testing.M) {
	toolsim.RunIfChild()
	property.Seed(1000)
	os.Exit(m.Run())
}

const (
	ana = "ana@partner.example"
	raj = "raj@partner.example"
	lee = "lee@partner.example"
)

// office is a rig that is serving bea.
type office struct{ *rig.Rig }

func serve(t *testing.T, keys string) office {
	t.Helper()
	return serveWith(t, rig.Options{}, keys)
}

func serveWith(t *testing.T, options rig.Options, keys string) office {
	t.Helper()
	t.Parallel()
	o := office{rig.New(t, options)}
	o.Agent(keys)
	o.Serve()
	return o
}

// pausedBetween starts a run whose model holds back its second step until resume is called.
func (o office) pausedBetween(first, second rig.Step) (run string, resume func()) {
	o.T.Helper()
	resumed, steps := make(chan struct{}), modelsim.Steps(first, second)
	return o.Play("bea", func(conversation modelsim.Conversation) modelsim.Reply {
		if conversation.Step == 1 {
			<-resumed
		}
		return steps(conversation)
	}), func() { close(resumed) }
}

func write(path, content string) modelsim.Call {
	return rig.Call("write", fmt.Sprintf(`{"path":%q,"content":%q}`, path, content))
}

func move(source, destination string) modelsim.Call {
	return rig.Call("move", fmt.Sprintf(`{"source":%q,"destination":%q}`, source, destination))
}

// with adds arguments to a call.
func with(call modelsim.Call, members string) modelsim.Call {
	call.Args = strings.TrimSuffix(call.Args, "}") + "," + members + "}"
	return call
}

// asks makes one call in a run of its own, and answers the card that it must raise.
func (o office) asks(call modelsim.Call, action string) {
	o.T.Helper()
	if !o.Asks(call, action) {
		o.T.Fatalf("%s %s raised no card", call.Tool, call.Args)
	}
}

// passes makes one call in a run of its own, which must reach the tool without a card.
func (o office) passes(call modelsim.Call) {
	o.T.Helper()
	before := len(o.Calls(""))
	if o.Asks(call, "decline") || len(o.Calls("")) != before+1 {
		o.T.Fatalf("%s %s did not run unasked", call.Tool, call.Args)
	}
}

// stopped makes one call in a run of its own, which must ask. The run is then stopped, which no proposal counts as a decline.
func (o office) stopped(call modelsim.Call) {
	o.T.Helper()
	before, run := len(o.Calls("")), o.Start(rig.Step{call})
	o.cards(run, 1)
	o.cli("stop", run)
	if o.Ended(run); len(o.Calls("")) != before {
		o.T.Fatalf("%s %s reached the tool", call.Tool, call.Args)
	}
}

// cards waits until a run has n open asks in Slack, and returns them in order.
func (o office) cards(run string, n int) []slacksim.Message {
	o.T.Helper()
	var open []view.Card
	o.Until("asks", func() bool {
		open = rig.Read(o.Rig, func(tx *store.Tx) []view.Card { return view.StepAsks(tx, o.App.Catalog, run) })
		return len(open) > 0 || rig.Read(o.Rig, store.Run(run).OrNew).State != record.RunLive
	})
	if len(open) != n {
		o.T.Fatalf("%d cards are open, want %d", len(open), n)
	}
	var messages []slacksim.Message
	for _, card := range open {
		messages = append(messages, o.Await("card "+card.ID, func(m slacksim.Message) bool { return m.Value("approve") == card.ID }))
	}
	return messages
}

func (o office) card(run string) slacksim.Message { o.T.Helper(); return o.cards(run, 1)[0] }

// answer taps a card, and waits until the gate has taken the answer.
func (o office) answer(card slacksim.Message, action string, options ...slacksim.TapOption) {
	o.T.Helper()
	if action == "decline" {
		o.Decline(card, "not this one")
	} else {
		o.Tap(card, action, options...)
	}
	o.Until("the answer", func() bool { return rig.Read(o.Rig, store.Card(card.Value("approve")).OrNew).Closed })
}

func (o office) cli(args ...string) string {
	o.T.Helper()
	out, errs, code := o.CLI(args...)
	if code != 0 {
		o.T.Fatalf("%q exits %d: %s%s", args, code, out, errs)
	}
	return out
}

func (o office) refused(want string, args ...string) {
	o.T.Helper()
	if out, errs, code := o.CLI(args...); code != 1 || !strings.Contains(errs, want) {
		o.T.Errorf("%q exits %d, want 1 and %q: %s%s", args, code, want, out, errs)
	}
}

func printed[T any](o office, args ...string) (value T) {
	o.T.Helper()
	o.Must(json.Unmarshal([]byte(o.cli(append(args, "--json")...)), &value))
	return value
}

// says checks that text has each part, in this order.
func (o office) says(text string, parts ...string) {
	o.T.Helper()
	rest := text
	for _, part := range parts {
		var found bool
		if _, rest, found = strings.Cut(rest, part); !found {
			o.T.Errorf("%q is missing or out of order in:\n%s", part, text)
			return
		}
	}
}

func (o office) ran(tool, argument string, want ...string) {
	o.T.Helper()
	if got := o.Ran(tool, argument); !slices.Equal(got, want) {
		o.T.Errorf("%s ran with %s %q, want %q", tool, argument, got, want)
	}
}

func (o office) put(name, content string) {
	o.T.Helper()
	path := filepath.Join(o.Files, name)
	o.Must(os.MkdirAll(filepath.Dir(path), 0o755))
	o.Must(os.WriteFile(path, []byte(content), 0o644))
}

func (o office) file() string {
	o.T.Helper()
	text, err := os.ReadFile(o.AgentPath("bea"))
	o.Must(err)
	return string(text)
}

// line is the number of the first line of bea's file that has some text.
func (o office) line(text string) int {
	return 1 + slices.IndexFunc(strings.Split(o.file(), "\n"), func(line string) bool { return strings.Contains(line, text) })
}
