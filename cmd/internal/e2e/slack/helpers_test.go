// Package slack_test drives a whole installation from the local Slack, as owners and admins would.
package slack_test

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/assent-bot/assent/cmd/internal/e2e/rig"
	"github.com/assent-bot/assent/internal/record"
	modelsim "github.com/assent-bot/assent/internal/sim/model"
	slacksim "github.com/assent-bot/assent/internal/sim/slack"
	toolsim "github.com/assent-bot/assent/internal/sim/tool"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/view"
)

func TestMain(m *testing.M) {
	toolsim.RunIfChild()
	os.Exit(m.Run())
}

// office is a rig with one replica serving the agent bea.
type office struct {
	*rig.Rig
	replica *rig.Replica
}

func open(t *testing.T, options rig.Options, agent string) office {
	t.Helper()
	t.Parallel()
	return serve(t, options, agent)
}

func serve(t *testing.T, options rig.Options, agent string) office {
	t.Helper()
	r := rig.New(t, options)
	r.Agent(agent)
	return office{r, r.Serve()}
}

// restart replaces the replica with a new one.
func (o office) restart() office {
	o.T.Helper()
	o.replica.Stop()
	o.Must(o.Slack.AwaitConnections(o.Ctx, 0))
	return office{o.Rig, o.Serve()}
}

func write(path string) modelsim.Call {
	return rig.Call("write", fmt.Sprintf(`{"path":%q,"content":"draft"}`, path))
}

func writes(count int) rig.Step {
	var step rig.Step
	for i := range count {
		step = append(step, write(fmt.Sprintf("file-%02d.txt", i)))
	}
	return step
}

// ask starts a run that wants to write one file, and returns it with its card.
func (o office) ask(path string) (run string, card slacksim.Message) {
	o.T.Helper()
	run = o.Start(rig.Step{write(path)})
	return run, o.Card(path)
}

// wrote checks both the tool's own record and its folder.
func (o office) wrote(paths ...string) {
	o.T.Helper()
	entries, err := os.ReadDir(o.Files)
	o.Must(err)
	var files []string
	for _, entry := range entries {
		files = append(files, entry.Name())
	}
	ran := o.Ran("write", "path")
	if slices.Sort(ran); !slices.Equal(ran, paths) || !slices.Equal(files, paths) {
		o.T.Errorf("the tool was called for %q and the folder holds %q, want %q", ran, files, paths)
	}
}

func (o office) file(name string) string {
	o.T.Helper()
	content, err := os.ReadFile(filepath.Join(o.Files, name))
	o.Must(err)
	return string(content)
}

// waiting returns a run's open cards as they are stored.
func (o office) waiting(run string) []view.Card {
	return rig.Read(o.Rig, func(tx *store.Tx) []view.Card { return view.StepAsks(tx, o.App.Catalog, run) })
}

// undecided checks that a run's one ask still waits, and that nothing was written.
func (o office) undecided(run string) {
	o.T.Helper()
	if cards := o.waiting(run); len(cards) != 1 {
		o.T.Errorf("%d asks are waiting, want 1", len(cards))
	}
	o.wrote()
}

// delivered waits until the daemon has stored where a card is.
func (o office) delivered(card slacksim.Message) {
	o.T.Helper()
	key := store.Message(record.CardSubject.Message(card.Value("approve")))
	o.Until("the card's place to be stored", func() bool { return !rig.Read(o.Rig, key.OrNew).DeliveredAt.IsZero() })
}

// told waits for a private reply.
func (o office) told(user, text string) {
	o.T.Helper()
	o.Await(fmt.Sprintf("%s to be told %q", user, text), func(m slacksim.Message) bool {
		return m.EphemeralTo == user && strings.Contains(m.Shown(), text)
	})
}

func (o office) posted(text string) []slacksim.Message {
	return slices.DeleteFunc(o.Slack.Messages(), func(m slacksim.Message) bool { return !strings.Contains(m.Shown(), text) })
}

// home opens a person's Home tab, and waits until it shows some text.
func (o office) home(user, showing string) slacksim.View {
	o.T.Helper()
	o.Must(o.Slack.As(user).OpenHome(o.Ctx))
	return o.homeBecomes(user, showing)
}

func (o office) homeBecomes(user, showing string) slacksim.View {
	o.T.Helper()
	var last string
	home, err := o.Slack.AwaitHome(o.Ctx, user, func(v slacksim.View) bool { last = v.Shown(); return strings.Contains(last, showing) })
	if err != nil {
		o.T.Fatalf("the Home tab of %s never showed %q:\n%s", user, showing, last)
	}
	return home
}

func (o office) modal(showing string) slacksim.View {
	o.T.Helper()
	var last string
	modal, err := o.Slack.AwaitView(o.Ctx, rig.Owner, func(v slacksim.View) bool { last = v.Shown(); return strings.Contains(last, showing) })
	if err != nil {
		o.T.Fatalf("no modal showed %q:\n%s", showing, last)
	}
	return modal
}

// choose opens a modal from a card's menu, as Owner.
func (o office) choose(card slacksim.Message, option string) slacksim.View {
	o.T.Helper()
	modal, err := o.Slack.As(rig.Owner).Open(o.Ctx, card, "more", slacksim.Choose(option))
	o.Must(err)
	return modal
}

// submit fills in a modal as Owner, and returns the errors beside its fields, by label.
func (o office) submit(modal slacksim.View, text map[string]string) map[string]string {
	o.T.Helper()
	byBlock, err := o.Slack.As(rig.Owner).Submit(o.Ctx, modal, slacksim.Form{Text: text})
	o.Must(err)
	byLabel := map[string]string{}
	for _, input := range modal.Inputs {
		if mistake := byBlock[input.BlockID]; mistake != "" {
			byLabel[input.Label] = mistake
		}
	}
	return byLabel
}

func (o office) command(user, text string) string {
	o.T.Helper()
	reply, err := o.Slack.As(user).Command(o.Ctx, "/assent", text)
	o.Must(err)
	if reply.EphemeralTo != user {
		o.T.Errorf("the reply to /assent %s is not private", text)
	}
	return reply.Shown()
}

// propose has Owner approve three like calls, and returns the proposal that follows.
func (o office) propose() slacksim.Message {
	o.T.Helper()
	for _, to := range []string{"ana@partner.example", "raj@partner.example", "kim@partner.example"} {
		o.Asks(rig.Mail(to, "The invoice is attached."), "approve")
	}
	return o.Offering("accept_rule", "")
}

// request sends one request to the replica's listener.
func (o office) request(method, path string, header http.Header, body string) (status int, reply string) {
	o.T.Helper()
	request, err := http.NewRequestWithContext(o.Ctx, method, o.replica.URL+path, strings.NewReader(body))
	o.Must(err)
	request.Header = header
	response, err := http.DefaultClient.Do(request)
	o.Must(err)
	defer response.Body.Close()
	read, err := io.ReadAll(response.Body)
	o.Must(err)
	return response.StatusCode, string(read)
}

func (o office) untilReady(want bool) {
	o.T.Helper()
	o.Until(fmt.Sprint("readiness to be ", want), func() bool {
		status, _ := o.request(http.MethodGet, "/readyz", http.Header{}, "")
		return (status == http.StatusOK) == want
	})
}

func has(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func lacks(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q should not be in:\n%s", part, text)
		}
	}
}

// farSchedule has no slot while a test runs, whatever the date.
var (
	farSlot     = time.Date(time.Now().Year(), time.Now().Month()+6, 1, 8, 0, 0, 0, time.UTC)
	farSchedule = fmt.Sprintf(`schedule: "0 8 1 %d *"`, farSlot.Month())
)
