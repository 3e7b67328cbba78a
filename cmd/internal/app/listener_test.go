package app_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/assent-bot/assent/cmd/internal/e2e/rig"
	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/record"
	modelsim "github.com/assent-bot/assent/internal/sim/model"
	slacksim "github.com/assent-bot/assent/internal/sim/slack"
	toolsim "github.com/assent-bot/assent/internal/sim/tool"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/testkit/redistest"
)

const (
	token  = "a-token-that-opens-bea"
	bearer = "Bearer " + token
	runs   = "/v1/agents/bea/runs"
)

func TestMain(m *testing.M) {
	toolsim.RunIfChild()
	os.Exit(m.Run())
}

// daemon is a replica with the agent bea, whom token opens.
type daemon struct {
	*rig.Rig
	replica *rig.Replica
}

func serve(t *testing.T, options rig.Options, keys string) daemon {
	t.Helper()
	t.Parallel()
	r := rig.New(t, options)
	r.Agent("token: " + token + "\n" + keys)
	return daemon{r, r.Serve()}
}

func (d daemon) request(method, path, authorization, body string) (status int, text string) {
	d.T.Helper()
	request, err := http.NewRequestWithContext(d.Ctx, method, d.replica.URL+path, strings.NewReader(body))
	d.Must(err)
	request.Header.Set("Authorization", authorization)
	response, err := http.DefaultClient.Do(request)
	d.Must(err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	d.Must(err)
	return response.StatusCode, string(answer)
}

func (d daemon) awaitGet(path string, status int, saying string) {
	d.T.Helper()
	d.Until(fmt.Sprintf("%s to answer %d with %q", path, status, saying), func() bool {
		got, text := d.request(http.MethodGet, path, "", "")
		return got == status && strings.Contains(text, saying)
	})
}

// post wants a status and some words, and returns the id of any run that was begun.
func (d daemon) post(body string, status int, saying string) string {
	d.T.Helper()
	got, text := d.request(http.MethodPost, runs, bearer, body)
	var answer struct{ ID string }
	if err := json.Unmarshal([]byte(text), &answer); err != nil || got != status || !strings.Contains(text, saying) {
		d.T.Fatalf("%.40q got %d %s, want %d with %q", body, got, text, status, saying)
	}
	return answer.ID
}

func (d daemon) wantRuns(want int) {
	d.T.Helper()
	if got := rig.Read(d.Rig, store.Runs("").Count); got != want {
		d.T.Errorf("%d runs were begun, want %d", got, want)
	}
}

func TestTheTokenRouteStartsARunWithItsInput(t *testing.T) {
	d := serve(t, rig.Options{}, "")
	longest := strings.Repeat("x", 64<<10)
	for body, input := range map[string]string{"": "", "{}": "", "\ufeff" + `{"input": "order 7"}` + "\n": "order 7", `{"input":"` + longest + `"}`: longest} {
		if run := d.Ended(d.post(body, http.StatusAccepted, "id")); run.Input != input || run.Origin != record.FromWebhook || run.State != record.RunDone {
			t.Errorf("%.40q began a run from %s that is %s, with the input %.40q", body, run.Origin, run.State, run.Input)
		}
	}
}

func TestEveryWrongTokenGetsTheSameAnswerAndStartsNothing(t *testing.T) {
	d := serve(t, rig.Options{}, "")
	d.Named("closed", "")
	d.Named("other", "token: a-token-that-opens-another")
	answers := map[string]bool{}
	for _, attempt := range [][2]string{
		{"bea", ""}, {"bea", "Bearer"}, {"bea", token}, {"bea", "Basic " + token}, {"bea", bearer + "x"}, {"bea", bearer[:len(bearer)-1]},
		{"other", bearer}, {"closed", bearer}, {"closed", "Bearer "}, {"unknown", bearer},
	} {
		status, text := d.request(http.MethodPost, "/v1/agents/"+attempt[0]+"/runs", attempt[1], "")
		if answers[text] = true; status != http.StatusUnauthorized || len(answers) > 1 {
			t.Errorf("%q got %d %s", attempt, status, text)
		}
	}
	if status, _ := d.request(http.MethodGet, runs, bearer, ""); status != http.StatusMethodNotAllowed {
		t.Errorf("a GET got %d", status)
	}
	d.wantRuns(0)
}

func TestABadOrLargeRequestStartsNothing(t *testing.T) {
	d := serve(t, rig.Options{}, "")
	for _, body := range []string{"text", `{"input": 7}`, `{"inptu": "x"}`, `{"input": "x"} {}`, `{"input": "x`, `["x"]`} {
		d.post(body, http.StatusBadRequest, "the body must be")
	}
	d.post(`{"input":"`+strings.Repeat("x", 64<<10+1)+`"}`, http.StatusRequestEntityTooLarge, "the limit is 65536")
	d.post(`{"input":"`+strings.Repeat("x", 128<<10)+`"}`, http.StatusRequestEntityTooLarge, "128 KiB")
	if status, _ := d.request(http.MethodPost, runs, bearer+strings.Repeat("x", 48<<10), ""); status != http.StatusRequestHeaderFieldsTooLarge {
		t.Errorf("a large header got %d", status)
	}
	d.wantRuns(0)
}

func TestAClientThatStallsIsCutOff(t *testing.T) {
	d := serve(t, rig.Options{}, "")
	head := "POST " + runs + " HTTP/1.1\r\nHost: assent\r\nAuthorization: " + bearer + "\r\n"
	deadline, _ := d.Ctx.Deadline()
	for _, sent := range []string{head, head + "Content-Length: 20\r\n\r\n{}"} {
		conn, err := net.Dial("tcp", strings.TrimPrefix(d.replica.URL, "http://"))
		d.Must(err)
		d.Must(conn.SetDeadline(deadline))
		_, err = io.WriteString(conn, sent)
		d.Must(err)
		defer func() { // both stall at once
			if _, err := io.ReadAll(conn); err != nil {
				t.Errorf("after %q: %v", sent, err)
			}
			conn.Close()
			d.wantRuns(0)
		}()
	}
}

func TestAnAgentThatCannotRunSaysWhy(t *testing.T) {
	d := serve(t, rig.Options{}, "")
	d.Otherwise(modelsim.Steps(rig.Step{rig.Mail("ana@partner.example", "Hello")}))
	d.post("", http.StatusAccepted, "id")
	d.post("", http.StatusConflict, "max_live_runs")
	d.Must(d.App.Store.Update(d.Ctx, func(tx *store.Tx) error { return d.App.Runner.SetPaused(tx, "bea", true, record.Operator("test")) }))
	d.post("", http.StatusConflict, "paused")
	d.Write("bea", "model: [")
	d.post("", http.StatusServiceUnavailable, "broken")
	d.awaitGet("/metrics", http.StatusOK, "assent_agents_broken 1")
	d.wantRuns(1)
}

func TestWithoutRedisTheDaemonIsAliveButNotReady(t *testing.T) {
	server := redistest.Real(t)
	d := serve(t, rig.Options{RedisURL: server.URL()}, "")
	d.awaitGet("/readyz", http.StatusOK, `"redis":"ok","slack":"ok"`)
	server.Kill()
	d.awaitGet("/readyz", http.StatusServiceUnavailable, `"redis":"unreachable"`)
	d.awaitGet("/healthz", http.StatusOK, "ok")
	d.awaitGet("/metrics", http.StatusOK, "assent_asks_waiting NaN")
	d.post("", http.StatusServiceUnavailable, "did not confirm")
	d.Must(server.Restart(d.Ctx))
	d.awaitGet("/readyz", http.StatusOK, "ok")
	d.wantRuns(0)
}

func TestAFullRedisIsReported(t *testing.T) {
	server := redistest.Real(t)
	d := serve(t, rig.Options{RedisURL: server.URL()}, "")
	client := redis.NewClient(&redis.Options{Addr: server.Addr()})
	defer client.Close()
	d.Must(client.ConfigSet(d.Ctx, "maxmemory", "1").Err())
	d.awaitGet("/readyz", http.StatusServiceUnavailable, "takes no writes")
	d.Until("the log to say why", func() bool { return strings.Contains(d.Log(), "OOM command not allowed") })
	d.Must(client.ConfigSet(d.Ctx, "maxmemory", "0").Err())
	d.awaitGet("/readyz", http.StatusOK, "ok")
}

func TestReadinessFollowsTheSlackConnection(t *testing.T) {
	d := serve(t, rig.Options{}, "")
	d.awaitGet("/metrics", http.StatusOK, "assent_slack_connected 1")
	d.Slack.Fail("apps.connections.open", slacksim.Fault{Status: http.StatusInternalServerError, Times: -1})
	d.Slack.DropSockets()
	d.awaitGet("/readyz", http.StatusServiceUnavailable, `"slack":"not connected"`)
	d.awaitGet("/metrics", http.StatusOK, "assent_slack_connected 0")
	d.Slack.Heal("apps.connections.open")
	d.awaitGet("/readyz", http.StatusOK, `"slack":"ok"`)
}

func TestADaemonWithoutSlackIsReadyUntilItDrains(t *testing.T) {
	d := serve(t, rig.Options{NoSlack: true}, "rules: [{tool: office.wait, action: allow}]")
	d.awaitGet("/readyz", http.StatusOK, `"slack":"not configured"`)
	d.Start(rig.Step{rig.Call("wait", `{"name":"go"}`)})
	d.Until("the call to start", func() bool { return len(d.Calls("wait")) == 1 })
	go d.replica.Stop()
	d.awaitGet("/readyz", http.StatusServiceUnavailable, "stopping")
	d.awaitGet("/healthz", http.StatusOK, "ok")
	d.Must(os.WriteFile(d.Files+"/go", nil, 0o600))
}

func TestMetricsCountWhatHappened(t *testing.T) {
	d := serve(t, rig.Options{}, "")
	run := d.Start(rig.Step{rig.Call("search", `{"query":"x"}`), rig.Mail("yes@partner.example", "Hi"), rig.Mail("no@partner.example", "Hi")})
	d.awaitGet("/metrics", http.StatusOK, "assent_asks_waiting 2\n")
	d.Tap(d.Card("yes@"), "approve")
	d.Decline(d.Card("no@"), "Not them.")
	d.Ended(run)
	d.Ended(d.post("", http.StatusAccepted, "id"))
	for _, line := range []string{
		`runs_begun_total{origin="webhook"} 1`, `runs_ended_total{state="done"} 2`, `calls_asked_total 2`,
		`calls_started_total{permit="owner"} 1`, `calls_started_total{permit="rule"} 1`,
		`calls_ended_total{state="done"} 2`, `calls_ended_total{state="declined"} 1`,
		`asks_waiting 0`, `jobs_set_aside 0`, `jobs_queued{queue="steps"} 0`,
	} {
		d.awaitGet("/metrics", http.StatusOK, "\nassent_"+line+"\n")
	}
}

func TestLogsAreJSONAndHoldNoSecrets(t *testing.T) {
	const argument, body = "a-secret-argument", "private words in a mail"
	d := serve(t, rig.Options{}, "tools: {office.send: {secret: [api_key]}}")
	d.Otherwise(modelsim.Steps(rig.Step{rig.Call("send", fmt.Sprintf(`{"to":"ana@partner.example","body":%q,"api_key":%q}`, body, argument))}))
	run := d.post("", http.StatusAccepted, "id")
	d.Tap(d.Card("ana@"), "approve")
	d.Ended(run)
	configured := []string{token, slacksim.BotToken, slacksim.AppToken, d.Model.Provider(config.Chat).APIKey}
	d.replica.Log.Error("a library quoted a request", "error", fmt.Errorf("sending %q", configured))
	d.replica.Stop()

	for _, secret := range append(configured, argument, body) {
		if strings.Contains(d.Log(), secret) {
			t.Errorf("the log holds %q", secret)
		}
	}
	for line := range strings.Lines(d.Log()) {
		if !json.Valid([]byte(line)) {
			t.Errorf("the log has the line %q", line)
		}
	}
	if !strings.Contains(d.Log(), run) || !strings.Contains(d.Log(), rig.Owner) {
		t.Error("the log does not say who decided in which run")
	}
}
