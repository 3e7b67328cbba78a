//go:build real

package real

import (
	"context"
	"encoding/json"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/assent-bot/assent/cmd/internal/e2e/rig"
	"github.com/assent-bot/assent/cmd/internal/starter"
	"github.com/assent-bot/assent/internal/record"
	slacksim "github.com/assent-bot/assent/internal/sim/slack"
	"github.com/assent-bot/assent/internal/view"
)

const workspaceToken = "workspace-token-0123456789"

// workspace is an installation with the outside agent ci, and a folder and a home for a real client to work in.
type workspace struct {
	*rig.Rig
	replica      *rig.Replica
	folder, home string
}

// newWorkspace serves the agent that `assent init --outside` writes for a client.
func newWorkspace(t testing.TB, client string) workspace {
	w := workspace{Rig: rig.New(t, rig.Options{}), folder: t.TempDir(), home: t.TempDir()}
	var cancel context.CancelFunc
	w.Ctx, cancel = context.WithTimeout(context.Background(), 4*time.Minute) // a real client starts slowly on a busy machine
	t.Cleanup(cancel)
	agent := starter.Outside{Choices: starter.Choices{Owner: rig.Owner, Channel: rig.Channel}, Name: "ci", Client: client}
	files, err := agent.Files()
	must(t, err)
	file := files[slices.IndexFunc(files, func(file starter.File) bool { return file.Path == agent.Path() })]
	w.Write("ci", strings.Replace(string(file.Data), "${"+agent.TokenVariable()+"}", workspaceToken, 1))
	w.replica = w.Serve()
	return w
}

// installed returns the path that a script under .ci/real.d has put in a variable, and checks that it has cut the network off.
func installed(t *testing.T, variable string) string {
	path := os.Getenv(variable)
	if path == "" {
		t.Skipf("%s is not set; .ci/real sets it", variable)
	}
	devices, err := net.Interfaces()
	must(t, err)
	if slices.ContainsFunc(devices, func(device net.Interface) bool { return device.Flags&(net.FlagUp|net.FlagLoopback) == net.FlagUp }) {
		t.Fatal("other makers' programs run on loopback only; run this through .ci/real")
	}
	return path
}

// start runs a program in the folder, with env as its whole environment beside the home. wait returns once it has ended.
func (w workspace) start(env []string, program string, args ...string) (process *os.Process, wait func() error) {
	output, err := os.Create(filepath.Join(w.T.TempDir(), "output"))
	w.Must(err)
	defer output.Close()
	cmd := exec.CommandContext(w.Ctx, program, args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = w.folder, slices.Concat(env, []string{"HOME=" + w.home}), output, output
	w.Must(cmd.Start())
	w.T.Cleanup(func() {
		if printed, _ := os.ReadFile(output.Name()); w.T.Failed() {
			w.T.Logf("%s printed:\n%s", program, printed)
		}
	})
	return cmd.Process, cmd.Wait
}

// holds checks which files the folder has, apart from hidden ones.
func (w workspace) holds(want ...string) {
	w.T.Helper()
	entries, err := os.ReadDir(w.folder)
	w.Must(err)
	var got []string
	for _, entry := range entries {
		if entry.Name()[0] != '.' {
			got = append(got, entry.Name())
		}
	}
	if !slices.Equal(got, want) {
		w.T.Errorf("the folder has %q, want %q", got, want)
	}
}

func (w workspace) edit(card slacksim.Message, argument, value string) {
	w.T.Helper()
	form, err := w.Slack.As(rig.Owner).Open(w.Ctx, card, "more", slacksim.Choose("Edit"))
	w.Must(err)
	mistakes, err := w.Slack.As(rig.Owner).Submit(w.Ctx, form, slacksim.Form{Text: map[string]string{argument: value}})
	if w.Must(err); len(mistakes) > 0 {
		w.T.Fatal(mistakes)
	}
}

// proven checks that there was one run, that it has ended, that so many calls reported a success, and that verify accepts it.
func (w workspace) proven(successes int) {
	w.T.Helper()
	var runs []view.Run
	var ledger []view.Event
	out, _, _ := w.CLI("runs", "--json")
	if w.Must(json.Unmarshal([]byte(out), &runs)); len(runs) != 1 || runs[0].State == record.RunLive {
		w.T.Fatalf("want one run that has ended, got %s", out)
	}
	out, _, _ = w.CLI("log", runs[0].ID, "--json")
	w.Must(json.Unmarshal([]byte(out), &ledger))
	if done := slices.DeleteFunc(ledger, func(event view.Event) bool { return event.Call == "" || event.State != record.Done }); len(done) != successes {
		w.T.Errorf("want %d calls done, got %s", successes, out)
	}
	if out, errs, code := w.CLI("verify", runs[0].ID); code != 0 {
		w.T.Errorf("verify: %s%s", out, errs)
	}
}

func (m *oneStep) mustHaveHeard(t *testing.T, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if told := m.told(); !strings.Contains(told, part) {
			t.Errorf("the model was not told %q", part)
		}
	}
}
