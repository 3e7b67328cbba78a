package setup

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/assent-bot/assent/cmd/internal/e2e/rig"
	"github.com/assent-bot/assent/config"
	modelsim "github.com/assent-bot/assent/internal/sim/model"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/testkit/redistest"
	"github.com/assent-bot/assent/internal/view"
)

func TestOnlyALiveDoctorAsksTheModelAndItRunsNoCall(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{})
	r.Agent("")
	r.Named("cal", "")
	r.Named("dan", "servers:\n  office: {command: no-such-program}")
	r.Named("eve", "model: local/"+modelsim.MissingModel)
	var requests atomic.Int64
	r.Otherwise(func(c modelsim.Conversation) modelsim.Reply {
		requests.Add(1)
		if !strings.HasPrefix(c.System, "Do the office work.") || !slices.ContainsFunc(c.Tools, func(tool modelsim.Tool) bool { return tool.Name == "office.send" }) {
			t.Errorf("the request lacks the agent's prompt or tools: %+v", c)
		}
		return modelsim.Reply{Calls: rig.Step{rig.Call("search", `{"query":"invoice"}`), rig.Mail("ana@example.com", "Hello")}}
	})

	diagnose(t, r, 1)
	if requests.Load() != 0 {
		t.Errorf("plain doctor sent %d requests", requests.Load())
	}
	d := diagnose(t, r, 1, "--live")
	d.says("First request of bea", view.Healthy, "tokens")
	d.says("First request of cal", view.Healthy, "tokens")
	d.says("First request of dan", view.Unchecked, "")
	d.says("First request of eve", view.Unchecked, "")
	runs := rig.Read(r, store.Runs("").Count)
	if requests.Load() != 2 || len(r.Calls(""))+len(r.Slack.Messages())+runs > 0 {
		t.Errorf("%d requests, %d runs, the calls %v and the messages %v", requests.Load(), runs, r.Calls(""), r.Slack.Messages())
	}
}

// refusing puts bea's model behind a proxy, which answers a step with 400 and the body that refuse returns, if it returns one.
// more is added to the provider's settings.
func refusing(t *testing.T, api config.API, more string, refuse func(http.Header, gjson.Result) string) *rig.Rig {
	t.Helper()
	r := rig.New(t, rig.Options{RedisURL: redistest.Real(t).URL(), API: api, NoSlack: true})
	r.Agent("")
	provider := r.Model.Provider(api)
	target, err := url.Parse(provider.BaseURL)
	must(t, err)
	forward := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: target.Scheme, Host: target.Host})
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		if refusal := refuse(request.Header, gjson.ParseBytes(body)); refusal != "" && request.Method == http.MethodPost {
			w.WriteHeader(http.StatusBadRequest)
			_, _ = io.WriteString(w, refusal)
			return
		}
		request.Body = io.NopCloser(bytes.NewReader(body))
		forward.ServeHTTP(w, request)
	}))
	t.Cleanup(proxy.Close)
	settings := strings.Replace(read(t, r.SettingsPath()), fmt.Sprintf("%q", provider.BaseURL), fmt.Sprintf("%q%s", proxy.URL+target.Path, more), 1)
	write(t, r.SettingsPath(), settings)
	return r
}

func anthropicRefusal(message string) string {
	return fmt.Sprintf(`{"type":"error","error":{"type":"invalid_request_error","message":%q}}`, message)
}

func TestALiveDoctorFindsAMissingWorkspaceHeader(t *testing.T) {
	t.Parallel()
	refuse := func(header http.Header, _ gjson.Result) string {
		if header.Get("Anthropic-Workspace-Id") != "" {
			return ""
		}
		return anthropicRefusal("anthropic-workspace-id is required when authenticating with an identity-linked API key; send the id of the workspace this request acts in.")
	}
	r := refusing(t, config.Messages, "", refuse)
	diagnose(t, r, 0)
	d := diagnose(t, r, 1, "--live")
	d.says("First request of bea", view.Unhealthy, "anthropic-workspace-id")
	d.says("First request of bea", view.Unhealthy, "headers")

	mended := refusing(t, config.Messages, ", headers: {anthropic-workspace-id: wrkspc_local}", refuse)
	diagnose(t, mended, 0, "--live").says("First request of bea", view.Healthy, "")
}

func TestALiveDoctorNamesTheToolWhoseSchemaIsRefused(t *testing.T) {
	t.Parallel()
	r := refusing(t, config.Messages, "", func(_ http.Header, body gjson.Result) string {
		at := slices.IndexFunc(body.Get("tools.#.name").Array(), func(name gjson.Result) bool { return name.Str == "office__send" })
		return anthropicRefusal(fmt.Sprintf("tools.%d.custom.input_schema: JSON schema is invalid. It must match JSON Schema draft 2020-12.", at))
	})
	diagnose(t, r, 0)
	diagnose(t, r, 1, "--live").says("First request of bea", view.Unhealthy, "office.send")
}

func TestALiveDoctorFindsAContextTooSmallForTheFirstRequest(t *testing.T) {
	t.Parallel()
	r := refusing(t, config.Chat, "", func(http.Header, gjson.Result) string {
		return read(t, checkout, "internal/model/testdata/llama.cpp/context-full.json")
	})
	diagnose(t, r, 0)
	diagnose(t, r, 1, "--live").says("First request of bea", view.Unhealthy, "first request")
}
