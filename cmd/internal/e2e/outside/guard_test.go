package outside

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/assent-bot/assent/cmd/internal/e2e/rig"
	"github.com/assent-bot/assent/internal/outside/wire"
	"github.com/assent-bot/assent/internal/record"
	modelsim "github.com/assent-bot/assent/internal/sim/model"
)

const otherToken = "cal-token-0123456789abcdef"

func TestOneAgentsTokenReachesNothingOfAnothers(t *testing.T) {
	s := serve(t, "")
	s.outsideAgent("cal", otherToken, "")
	open, allowed := s.gets(wire.Pending, asking("1", "Mail", `{}`)), s.gets(wire.Allow, asking("2", "Read", `{}`))
	s.approves(open.Call)
	for _, route := range [][3]string{
		{http.MethodGet, "/runs/" + open.Run, ""},
		{http.MethodDelete, "/calls/" + open.Call, ""},
		{http.MethodPost, "/calls/" + open.Call + "/wait", ""},
		{http.MethodPost, "/calls/" + allowed.Call + "/result", `{"ok":true}`},
		{http.MethodPost, "/sessions/job/result", `{"id":"2","ok":true}`},
		{http.MethodPost, "/sessions/job/result", `{"tool":"Read","ok":true}`},
	} {
		for agent, want := range map[string]int{"bea": http.StatusUnauthorized, "nobody": http.StatusUnauthorized, "cal": http.StatusNotFound} {
			if got := s.request(s.Ctx, otherToken, route[0], "/v1/agents/"+agent+route[1], route[2]); got.status != want {
				t.Errorf("%s %s of %s gets %d, want %d", route[0], route[1], agent, got.status, want)
			}
		}
	}
	if theirs := s.answerOf(s.request(s.Ctx, otherToken, http.MethodPost, "/v1/agents/cal/asks", asking("1", "Mail", `{}`)), wire.Pending); theirs.Run == open.Run {
		t.Error("two agents share a session")
	}
	s.request(s.Ctx, otherToken, http.MethodPost, "/v1/agents/cal/sessions/job/end", "")
	s.reaches(open.Call, record.Ready)
	s.reaches(allowed.Call, record.Started)
}

func TestOnlyAnOutsideAgentTakesAsksAndAnAnswerIsSharedOnlyOnRequest(t *testing.T) {
	s := serve(t, "")
	s.Named("own", "token: "+otherToken)
	if got := s.request(s.Ctx, otherToken, http.MethodPost, "/v1/agents/own/asks", wire.Ask{Tool: "office.search"}); got.status != http.StatusNotFound {
		t.Errorf("an ask gets %d: %s", got.status, got.body)
	}
	run := s.Ended(s.Play("own", func(modelsim.Conversation) modelsim.Reply { return modelsim.Reply{Text: "The code is 4711."} })).ID
	get := func() string {
		return s.request(s.Ctx, otherToken, http.MethodGet, "/v1/agents/own/runs/"+run, "").body
	}
	if body := get(); !strings.Contains(body, `"state":"done"`) || strings.Contains(body, "The code") {
		t.Errorf("unshared, the run is %s", body)
	}
	s.Named("own", "share_answer: true\ntoken: "+otherToken)
	s.mentions(get(), "The code is 4711.")
}

func TestABadAskIsRefusedAndRaisesNothing(t *testing.T) {
	s := serve(t, "")
	nested := func(depth int) string {
		return `{"tool":"Read","args":` + strings.Repeat(`{"a":`, depth) + `"{{{[[["` + strings.Repeat("}", depth) + "}"
	}
	long := func(field string, length int) string {
		return fmt.Sprintf(`{"tool":"Mail",%q:%q}`, field, strings.Repeat("x", length))
	}
	for _, bad := range []struct {
		body   string
		status int
		saying string
	}{
		{"", 400, "tool is missing"},
		{`{"tool":`, 400, "JSON object"},
		{`[]`, 400, "JSON object"},
		{`{"tool":"Mail"} {}`, 400, "follows"},
		{`{"tool":"Mail","arguments":{}}`, 400, "arguments"},
		{`{"tool":"Mail","wait":30}`, 400, "wait cannot be a JSON number"},
		{`{"tool":"Mail","wait":"soon"}`, 400, "30s"},
		{`{"tool":"Mail","wait":"-1s"}`, 400, "30s"},
		{`{"tool":"Mail","args":"{}"}`, 400, "args must be"},
		{`{"tool":"Mail\u200b"}`, 400, "cannot be seen"},
		{`{"tool":"Mail "}`, 400, "cannot be seen"},
		{`{"tool":"office.search"}`, 400, "/mcp"},
		{`{"tool":"Mail","others":[{"id":"2","tool":"Mail"}]}`, 400, "session"},
		{long("id", 201), 413, "200 bytes"},
		{long("session", 201), 413, "200 bytes"},
		{long("folder", 4097), 413, "4096 bytes"},
		{long("client", wire.MaxBody), 413, "1 MiB"},
		{`{"tool":"Mail","args":{"a":"` + strings.Repeat("x", wire.MaxArgs) + `"}}`, 413, "256 KiB"},
		{nested(33), 413, "32 deep"},
		{nested(20_000), 413, "32 deep"},
	} {
		if got := s.send(http.MethodPost, "/asks", bad.body); got.status != bad.status || !strings.Contains(got.body, bad.saying) {
			t.Errorf("%.60s gets %d %s, want %d and %q", bad.body, got.status, got.body, bad.status, bad.saying)
		}
	}
	if out, _, _ := s.CLI("runs", "--json"); strings.TrimSpace(out) != "[]" {
		t.Errorf("there are runs: %s", out)
	}
	for _, sound := range []string{nested(32), "\ufeff{\"tool\":\"Read\",\"args\":null}\r\n"} {
		s.answerOf(s.send(http.MethodPost, "/asks", sound), wire.Allow)
	}
}

func TestASessionsOpenAsksAreLimited(t *testing.T) {
	s := serveWith(t, rig.Options{NoSlack: true}, "")
	var last wire.Answer
	for step := range 10 {
		ask := asking("", "Mail", fmt.Sprintf(`{"step":%d}`, step))
		for i := range 99 {
			ask.Others = append(ask.Others, wire.Other{ID: fmt.Sprint(step, "-", i), Tool: "Mail", Args: fmt.Appendf(nil, `{"n":%d}`, 100*step+i)})
		}
		last = s.gets(wire.Pending, ask)
	}
	oneMore := asking("", "Mail", `{}`)
	if got := s.send(http.MethodPost, "/asks", oneMore); got.status != http.StatusTooManyRequests || got.header.Get("Retry-After") == "" {
		t.Fatalf("the ask past the limit gets %d: %s", got.status, got.body)
	}
	s.expect(http.StatusOK, http.MethodDelete, "/calls/"+last.Call, "")
	s.gets(wire.Pending, oneMore)
}
