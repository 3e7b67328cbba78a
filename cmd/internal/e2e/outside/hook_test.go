package outside

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/assent-bot/assent/cmd/internal/cli"
	"github.com/assent-bot/assent/cmd/internal/e2e/rig"
	slacksim "github.com/assent-bot/assent/internal/sim/slack"
)

func (s site) connectionFile(address, token string) string {
	path := filepath.Join(s.T.TempDir(), "connection.yaml")
	s.Must(os.WriteFile(path, fmt.Appendf(nil, "url: %s\nagent: bea\ntoken: %s\n", address, token), 0o600))
	return path
}

// printed is what a command left behind.
type printed struct {
	out, errs string
	code      int
}

// launch starts a command that connects to the site's replica, unless args name another connection.
func (s site) launch(input string, args ...string) <-chan printed {
	args = append([]string{args[0], "--connection", s.connectionFile(s.replica.URL, token)}, args[1:]...)
	ended := make(chan printed, 1)
	go func() {
		out, errs, code := s.Type(input, args...)
		ended <- printed{out, errs, code}
	}()
	return ended
}

func claudeEvent(id, command, transcript string) string {
	return fmt.Sprintf(`{"hook_event_name": "PreToolUse", "session_id": "s.1", "cwd": "/srv/app", "transcript_path": %q, "tool_use_id": %q,
		"tool_name": "Bash", "tool_input": {"command": %q}}`, transcript, id, command)
}

// transcriptLine is one call of a step, as Claude Code writes it down.
func transcriptLine(id, command, stop string) string {
	return fmt.Sprintf(`{"type": "assistant", "message": {"id": "m", "stop_reason": %s, "content": [{"type": "tool_use", "id": %q, "name": "Bash", "input": {"command": %q}}]}}`+"\n", stop, id, command)
}

func (s site) closes(card slacksim.Message) {
	s.T.Helper()
	s.Until("the card to close", func() bool { return !s.Slack.Current(card).Has("approve") })
}

func TestTheFirstHookOfAStepRaisesAllItsCards(t *testing.T) {
	s := serve(t, "")
	transcript := filepath.Join(t.TempDir(), "transcript.jsonl")
	start := transcriptLine("t1", "make one", "null") + transcriptLine("t2", "make two", "null")
	s.Must(os.WriteFile(transcript, []byte(start), 0o600))
	first := s.launch(claudeEvent("t1", "make one", transcript), "hook", "claude")
	one, two := s.Card("make one"), s.Card("make two")
	s.mentions(one.Shown(), "Claude Code", "/srv/app")
	s.Must(os.WriteFile(transcript, []byte(start+transcriptLine("t3", "make three", `"tool_use"`)), 0o600)) // the model was still writing
	s.Decline(s.Card("make three"), "not three")
	s.Tap(two, "approve")
	s.Tap(one, "approve")
	s.mentions((<-first).out, `"allow"`)

	hook := func(id, command string) string {
		return (<-s.launch(claudeEvent(id, command, transcript), "hook", "claude")).out
	}
	s.mentions(hook("t2", "make two"), `"allow"`)
	s.mentions(hook("t2", "make two"), `"deny"`, "may have run")
	s.mentions(hook("t3", "make three"), `"deny"`, "not three")
}

func TestTheHookFollowsItsAskAcrossARestart(t *testing.T) {
	s := serve(t, "")
	var target atomic.Pointer[rig.Replica]
	target.Store(s.replica)
	refused := make(chan struct{}, 1)
	proxy := httptest.NewServer(&httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			address, _ := url.Parse(target.Load().URL)
			r.SetURL(address)
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) {
			w.WriteHeader(http.StatusBadGateway)
			select {
			case refused <- struct{}{}:
			default:
			}
		},
	})
	defer proxy.Close()
	hook := s.launch(claudeEvent("t1", "make deploy", ""), "hook", "claude", "--connection", s.connectionFile(proxy.URL, token))
	card := s.Card("make deploy")
	s.replica.Stop()
	select {
	case <-refused:
	case early := <-hook:
		t.Fatalf("the hook gave up: %+v", early)
	}
	target.Store(s.Serve())
	s.Tap(card, "approve")
	s.mentions((<-hook).out, `"allow"`)
}

func TestTheHookWithdrawsItsStepsAsksOnceNobodyReadsItsOutput(t *testing.T) {
	s := serve(t, "")
	transcript := filepath.Join(t.TempDir(), "transcript.jsonl")
	s.Must(os.WriteFile(transcript, []byte(transcriptLine("t1", "make deploy", "null")+transcriptLine("t2", "make clean", `"tool_use"`)), 0o600))
	client, out, err := os.Pipe()
	s.Must(err)
	defer out.Close()
	args, code := []string{"hook", "claude", "--connection", s.connectionFile(s.replica.URL, token)}, make(chan int)
	go func() {
		code <- cli.Run(s.Ctx, args, strings.NewReader(claudeEvent("t1", "make deploy", transcript)), out, &strings.Builder{})
	}()
	own, later := s.Card("make deploy"), s.Card("make clean")
	s.Must(client.Close())
	if got := <-code; got != 2 {
		t.Errorf("the hook exits with %d", got)
	}
	s.closes(own)
	s.closes(later)
}

func TestTheHookDeniesAtItsDeadline(t *testing.T) {
	s := serve(t, "")
	s.mentions((<-s.launch(claudeEvent("t1", "make deploy", ""), "hook", "claude", "--deadline", "1s")).out, `"deny"`, "did not run")
}

func TestAskExitsWithZeroOnlyForAYes(t *testing.T) {
	s := serve(t, "")
	yes := s.launch("\ufeff{\"order\": 9007199254740993}\r\n", "ask", "refund", "-", "--session", "job", "--id", "1")
	no := s.launch("", "ask", "deploy", `{"to": "production"}`)
	s.Tap(s.Card("9007199254740993"), "approve")
	s.Decline(s.Card("production"), "not on a Friday")
	if got := <-yes; got.code != 0 || got.out != `{"order":9007199254740993}`+"\n" {
		t.Errorf("a yes gives %+v", got)
	}
	again := s.launch("", "ask", "refund", `{"order": 9007199254740993}`, "--session", "job", "--id", "1")
	stranger := s.launch("", "ask", "Read", "--connection", s.connectionFile(s.replica.URL, "wrong"))
	for why, ended := range map[string]<-chan printed{"not on a Friday": no, "may have run": again, "401": stranger} {
		if got := <-ended; got.code != 1 || got.out != "" || !strings.Contains(got.errs, why) {
			t.Errorf("want a no with %q, got %+v", why, got)
		}
	}
}

func TestAnInterruptWithdrawsAnAsk(t *testing.T) {
	s := serve(t, "")
	terminal := s.Converse("ask", "deploy", `{"to": "production"}`, "--connection", s.connectionFile(s.replica.URL, token))
	card := s.Card("production")
	terminal.Interrupt()
	if code := terminal.Exit(); code != 1 {
		t.Errorf("ask exits with %d", code)
	}
	s.closes(card)
}

func TestDoctorChecksAnOutsideAgentsConnectionAndNoModel(t *testing.T) {
	s := serve(t, "")
	settings, err := os.ReadFile(s.SettingsPath())
	s.Must(err)
	s.Must(os.WriteFile(s.SettingsPath(), []byte(strings.Replace(string(settings), "127.0.0.1:0", strings.TrimPrefix(s.replica.URL, "http://"), 1)), 0o600))
	out, _, _ := s.CLI("doctor", "--live")
	if s.mentions(out, "Connection of bea: "+s.replica.URL+" accepts its token"); strings.Contains(out, " Model ") || strings.Contains(out, "First request") {
		t.Errorf("doctor looks for a model:\n%s", out)
	}
	if got := <-s.launch("", "doctor"); got.code != 0 || !strings.Contains(got.out, "1 ok, 0 failed") {
		t.Errorf("on the client's machine: %+v", got)
	}
	if got := <-s.launch("", "doctor", "--connection", s.connectionFile(s.replica.URL, "wrong")); got.code != 1 || !strings.Contains(got.out, "with that token") {
		t.Errorf("with a wrong token: %+v", got)
	}
}
