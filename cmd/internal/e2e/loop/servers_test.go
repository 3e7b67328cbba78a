package loop

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/assent-bot/assent/cmd/internal/e2e/rig"
	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/record"
	modelsim "github.com/assent-bot/assent/internal/sim/model"
	slacksim "github.com/assent-bot/assent/internal/sim/slack"
	toolsim "github.com/assent-bot/assent/internal/sim/tool"
)

// overHTTP starts the office server on loopback, with the usual record and folder.
func (o office) overHTTP() *toolsim.HTTP {
	server, err := toolsim.StartHTTP(toolsim.Options{Record: filepath.Join(o.Dir, "calls.jsonl"), Dir: o.Files})
	o.Must(err)
	o.T.Cleanup(server.Stop)
	return server
}

func remote(address string) string { return fmt.Sprintf("servers:\n  office: {url: %q}", address) }

func TestAServerThatGoesAwayMidCallIsNotSentItAgain(t *testing.T) {
	for _, transport := range []string{"stdio", "http"} {
		t.Run(transport, func(t *testing.T) {
			o := prepare(t, rig.Options{}, "")
			if transport == "http" {
				o.Agent(remote(o.overHTTP().URL()))
			}
			o.Serve()
			run := o.Start(rig.Step{rig.Call("crash", "{}")}, rig.Step{search})
			card := o.Card("office.crash")
			o.Tap(card, "approve")
			o.told(run, "OUTCOME UNKNOWN", found)
			o.Becomes(card, "OUTCOME IS UNKNOWN")
			o.has(o.closing(run).Shown(), "outcome unknown (1)")
			if calls := o.Calls("crash"); len(calls) != 1 {
				t.Errorf("the server received it %d times", len(calls))
			}
		})
	}
}

func TestACallThatTimesOutHasAnUnknownOutcome(t *testing.T) {
	o := prepare(t, rig.Options{}, "")
	o.Agent(fmt.Sprintf("servers:\n  office: {url: %q, timeout: 2s}\nrules:\n  - {tool: office.wait, action: allow}", o.overHTTP().URL()))
	o.Serve()
	o.told(o.Start(rig.Step{rig.Call("wait", `{"name":"never"}`)}), "OUTCOME UNKNOWN")
	if calls := o.Calls("wait"); len(calls) != 1 {
		t.Errorf("the server received it %d times", len(calls))
	}
}

func TestAServerThatForgetsItsSessionDuringTheWaitGetsOneCall(t *testing.T) {
	o := prepare(t, rig.Options{}, "")
	server := o.overHTTP()
	o.Agent(remote(server.URL()))
	o.Serve()
	run := o.Start(rig.Step{write("a.txt")})
	card := o.Card("a.txt")
	server.ForgetSessions()
	o.Tap(card, "approve")
	o.told(run, "wrote a.txt")
	o.written("a.txt")
	if cards := o.cards(); cards != 1 {
		t.Errorf("there were %d cards", cards)
	}
}

func TestARunEndsThoughItsServerStaysDown(t *testing.T) {
	o := prepare(t, rig.Options{}, "")
	server := o.overHTTP()
	o.Agent(remote(server.URL()))
	o.Serve()
	run := o.Start(rig.Step{write("approved.txt"), write("declined.txt")})
	approved, declined := o.Card("approved.txt"), o.Card("declined.txt")
	server.Stop()
	o.Tap(approved, "approve")
	o.Decline(declined, "no")
	o.Becomes(declined, "Declined")
	o.has(o.Showing("Your approval stands").Shown(), `server "office"`, run)
	o.Advance(pastTheDeadline)
	o.has(o.Becomes(approved, "It did not run").Shown(), "Approved by", "could not be reached")
	o.told(run, "NOT RUN. The host cancelled", "NOT RUN. An owner declined")
	o.unwritten(run, "approved.txt", record.Cancelled, rig.Owner)
	o.unwritten(run, "declined.txt", record.Declined, rig.Owner)
}

func TestAnApprovalOutlastsItsServersOutage(t *testing.T) {
	o := prepare(t, rig.Options{}, "")
	server := o.overHTTP()
	o.Agent(remote(server.URL()))
	o.Serve()
	run := o.Start(rig.Step{write("a.txt")})
	card := o.Card("a.txt")
	server.Stop()
	o.Tap(card, "approve")
	o.Showing("Your approval stands")
	o.Must(server.Resume())
	o.told(run, "wrote a.txt")
	o.written("a.txt")
	if cards := o.cards(); cards != 1 {
		t.Errorf("there were %d cards", cards)
	}
}

func TestAStepKeepsItsOrderThoughItsServerFailsToStartOnce(t *testing.T) {
	o := prepare(t, rig.Options{}, "")
	command, args := toolsim.Command(toolsim.Options{Record: filepath.Join(o.Dir, "calls.jsonl"), Dir: o.Files})
	o.Agent(fmt.Sprintf(`servers:
  office: {command: sh, args: [-c, 'rm broken 2> /dev/null && exit 1; echo $$ >> pids; exec "$@"', sh, %q, %q, %q, %q]}
rules:
  - {tool: "office.*", action: allow}`, command, args[0], args[1], args[2]))
	o.Serve()
	o.Serve()
	names := []string{"1.txt", "2.txt", "3.txt", "4.txt"}
	run := o.Play("bea", func(c modelsim.Conversation) modelsim.Reply {
		if c.Step > 0 {
			return modelsim.Reply{Text: "Done."}
		}
		// Only the process that listed the tools has started. The next start fails.
		listed, err := os.ReadFile(filepath.Join(o.Dir, "pids"))
		o.Must(errors.Join(err, os.WriteFile(filepath.Join(o.Dir, "broken"), nil, 0o600)))
		pid, err := strconv.Atoi(strings.TrimSpace(string(listed)))
		o.Must(err)
		o.kill(pid)
		return modelsim.Reply{Calls: rig.Step{write(names[0]), write(names[1]), write(names[2]), write(names[3])}}
	})
	o.Finish(run)
	o.has(o.Log(), "a call could not be sent yet")
	if ran := o.Ran("write", "path"); !slices.Equal(ran, names) {
		t.Errorf("the server wrote %q", ran)
	}
}

func TestAServerThatCannotStartFailsTheRunByName(t *testing.T) {
	o := serving(t, "servers:\n  office: {command: ./no-such-server}")
	run := o.Start(rig.Step{search})
	o.ends(run, record.RunFailed, "office", "no-such-server")
	o.has(o.closing(run).Shown(), "FAILED", "no-such-server")
}

// Not parallel, since it sets the environment.
func TestServersGetTheirOwnSecretsAndNoneOfAssents(t *testing.T) {
	secrets := map[string]string{
		"SLACK_BOT_TOKEN": slacksim.BotToken, "SLACK_APP_TOKEN": slacksim.AppToken,
		"ANTHROPIC_API_KEY": "made-up-anthropic-key", "OPENAI_API_KEY": "made-up-openai-key", "UNRELATED": "someone-elses-secret",
	}
	for name, value := range secrets {
		t.Setenv(name, value)
	}
	o := prepareAlone(t, rig.Options{}, "")
	behind, err := url.Parse(o.overHTTP().URL())
	o.Must(err)
	var mutex sync.Mutex
	var requests strings.Builder
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: behind.Scheme, Host: behind.Host})
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		dump, _ := httputil.DumpRequest(r, true)
		mutex.Lock()
		requests.Write(dump)
		mutex.Unlock()
		proxy.ServeHTTP(w, r)
	}))
	defer front.Close()
	o.Agent(fmt.Sprintf("servers:\n  office: %s\n  crm: {url: %q, headers: {Authorization: 'Bearer crm-own-token'}}\nrules:\n  - {tool: '*', action: allow}",
		o.officeWith(`env: {TOKEN: "${OFFICE_TOKEN}"}`), front.URL+behind.Path))
	daemon := o.Serve()
	far := search
	far.Tool = "crm.search"
	environment := o.told(o.Start(rig.Step{rig.Call("env", "{}"), far}), "PATH=", found)[0]
	daemon.Stop()

	mutex.Lock()
	defer mutex.Unlock()
	o.has(environment, "TOKEN="+officeToken)
	o.has(requests.String(), "Bearer crm-own-token", "invoices")
	o.lacks(environment, "crm-own-token", "OFFICE_TOKEN")
	o.lacks(requests.String(), officeToken)
	secrets["the model's key"], secrets["Redis"] = o.Model.Provider(config.Chat).APIKey, o.redisURL
	for _, secret := range secrets {
		o.lacks(environment+requests.String(), secret)
	}
}
