package loop

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/assent-bot/assent/cmd/internal/cli"
	"github.com/assent-bot/assent/cmd/internal/e2e/rig"
	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/record"
	modelsim "github.com/assent-bot/assent/internal/sim/model"
	oauthsim "github.com/assent-bot/assent/internal/sim/oauth"
	toolsim "github.com/assent-bot/assent/internal/sim/tool"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/view"
)

const loginCommand = "assent login bea office"

// hosted is a rig whose office server is reached over HTTP and takes OAuth. Its tool refund needs a scope of its own.
type hosted struct {
	*rig.Rig
	authority *oauthsim.Server
	url       string
	posted    atomic.Int32                     // calls that reached the server's door, refused ones too
	onCall    atomic.Pointer[http.HandlerFunc] // answers the next call in the server's place
}

func newHosted(t *testing.T, options oauthsim.Options) *hosted {
	t.Parallel()
	h := &hosted{authority: oauthsim.Start(options)}
	t.Cleanup(func() {
		h.authority.Close()
		for _, fault := range h.authority.Faults() {
			t.Errorf("the authorization server objects: %s", fault)
		}
	})
	h.Rig = rig.New(t, rig.Options{})
	h.url = h.startServer()
	h.entry("bea", "")
	return h
}

func (h *hosted) startServer() string {
	web, err := toolsim.StartHTTPBehind(toolsim.Options{Record: filepath.Join(h.Dir, "calls.jsonl"), Dir: h.Files}, func(tools http.Handler) http.Handler {
		guarded := h.authority.Guard(tools, map[string]string{"refund": "money"})
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if oauthsim.CalledTool(r) != "" {
				h.posted.Add(1)
				if answer := h.onCall.Swap(nil); answer != nil {
					(*answer)(w, r)
					return
				}
			}
			guarded.ServeHTTP(w, r)
		})
	})
	h.Must(err)
	h.T.Cleanup(web.Stop)
	return web.URL()
}

func (h *hosted) entry(agent, more string) {
	h.Named(agent, fmt.Sprintf("servers:\n  office: {url: %q%s}\nrules:\n  - {tool: office.search, action: allow}\n  - {tool: office.refund, action: allow}", h.url, more))
}

func (h *hosted) answerNextCall(answer http.HandlerFunc) { h.onCall.Store(&answer) }

var shownAddress = regexp.MustCompile(`(?m)^  (http\S+)$`)

// browser is a terminal's output, with a person who opens the address that appears in it.
type browser struct {
	open  func(address string)
	mu    sync.Mutex
	shown strings.Builder
}

func (b *browser) Write(data []byte) (int, error) {
	if found := shownAddress.FindSubmatch(data); found != nil {
		go b.open(string(found[1]))
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.shown.Write(data)
}

// loginWith runs assent login for bea. The person is given the address, and can type.
func (h *hosted) loginWith(person func(address string, keyboard io.Writer)) (shown string, code int) {
	input, keyboard := io.Pipe()
	defer keyboard.Close()
	b := &browser{open: func(address string) { person(address, keyboard) }}
	code = cli.Run(h.Ctx, []string{"login", "bea", "office", "--config", h.SettingsPath()}, input, b, b)
	return b.shown.String(), code
}

func (h *hosted) login() string {
	h.T.Helper()
	shown, code := h.loginWith(func(address string, _ io.Writer) {
		if response, err := http.Get(address); err == nil {
			response.Body.Close()
		}
	})
	if code != 0 {
		h.T.Fatalf("login exited %d: %s", code, shown)
	}
	return shown
}

// redirectOf returns where a browser on another machine would end up.
func (h *hosted) redirectOf(address string) string {
	request, _ := http.NewRequest(http.MethodGet, address, nil)
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		h.T.Error(err)
		return ""
	}
	defer response.Body.Close()
	return response.Header.Get("Location")
}

func (h *hosted) contains(text string, parts ...string) {
	h.T.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			h.T.Fatalf("%q is not in: %s", part, text)
		}
	}
}

func (h *hosted) count(what string, got, want int) {
	h.T.Helper()
	if got != want {
		h.T.Fatalf("%s: got %d, want %d", what, got, want)
	}
}

// told does a run of one call, and returns what the model was told of it.
func (h *hosted) told(tool, args string) string {
	h.T.Helper()
	id := h.Start(rig.Step{rig.Call(tool, args)})
	results := h.Finish(id)
	if len(results) != 1 {
		h.T.Fatalf("the run ended as %+v", h.Ended(id))
	}
	return results[0]
}

func (h *hosted) searches() {
	h.T.Helper()
	h.contains(h.told("search", `{"query":"invoice"}`), "2 messages")
}

func (h *hosted) toolsFail(saying ...string) {
	h.T.Helper()
	_, errs, code := h.CLI("tools", "bea")
	h.count("the exit code of tools", code, 1)
	h.contains(errs, saying...)
}

// alerts waits for an alert that shows some text, and counts the owner's copies.
func (h *hosted) alerts(showing string) (copies int) {
	h.T.Helper()
	first := h.Showing("has a problem with its server office")
	h.contains(first.Shown(), showing)
	for _, message := range h.Slack.Messages() {
		if message.Channel == first.Channel && strings.Contains(message.Shown(), "has a problem with its server") {
			copies++
		}
	}
	return copies
}

func (h *hosted) neverWrote(run, path string) {
	h.T.Helper()
	h.Denied(rig.Denial{Run: run, Call: writing(path), State: record.Cancelled, By: rig.Owner, Resource: h.Absent(path)})
}

func writing(path string) modelsim.Call {
	return rig.Call("write", fmt.Sprintf(`{"path":%q,"content":"hello"}`, path))
}

func TestALoginServesOneAgentAtOneAddressUntilItsLogout(t *testing.T) {
	h := newHosted(t, oauthsim.Options{})
	h.entry("cal", "")
	h.Serve()
	h.toolsFail(`server "office"`, "401", loginCommand)
	h.contains(h.login(), "It asks for mail.", "bea is logged in to office.")
	h.searches()
	out, _, _ := h.CLI("tools", "bea")
	h.contains(out, "office.search")
	out, _, _ = h.CLI("doctor")
	h.contains(regexp.MustCompile(` +`).ReplaceAllString(out, " "), "ok Server office of bea", "assent login cal office")

	h.contains(h.Ended(h.Play("cal", modelsim.Steps())).Why, "assent login cal office")

	home := h.url
	h.url = h.startServer() // it objects to a token that is meant for the first
	h.entry("bea", "")
	h.toolsFail(loginCommand)
	h.url = home
	h.entry("bea", "")
	h.searches()

	out, errs, _ := h.CLI("logout", "bea", "office")
	if out != "bea is logged out of office.\n" || errs != "" || h.authority.Live() {
		t.Fatalf("logout said %q and %q, and the login is live: %v", out, errs, h.authority.Live())
	}
	h.contains(h.Ended(h.Start()).Why, loginCommand)
}

func TestALoginCanBePastedBack(t *testing.T) {
	h := newHosted(t, oauthsim.Options{})
	shown, code := h.loginWith(func(address string, keyboard io.Writer) {
		back := h.redirectOf(address)
		fmt.Fprintf(keyboard, "\n%s\n%s\n  \"%s#_=_\" \r\n", address, strings.Replace(back, "state=", "state=other", 1), back)
	})
	h.count("the exit code", code, 0)
	h.contains(shown, "holds no code", "from another login", "logged in")
	h.Serve()
	h.searches()
}

func TestAnAnswerThatIsANoOrAnothersStoresNothing(t *testing.T) {
	h := newHosted(t, oauthsim.Options{})
	for said, change := range map[string][2]string{
		"access_denied":    {"code=", "error=access_denied&x="},
		"names the issuer": {"iss=", "iss=other&x="},
	} {
		shown, code := h.loginWith(func(address string, keyboard io.Writer) {
			fmt.Fprintln(keyboard, strings.Replace(h.redirectOf(address), change[0], change[1], 1))
		})
		h.count("the exit code", code, 1)
		h.contains(shown, said)
	}
	h.count("codes used", h.authority.Requests("authorization_code"), 0)
	h.toolsFail(loginCommand)
}

func TestLoginSaysWhatIsWrongWithTheEntry(t *testing.T) {
	h := newHosted(t, oauthsim.Options{NoRegistration: true})
	h.Agent(fmt.Sprintf("servers:\n  office: {url: %q}\n  local: %s\n  keyed: {url: %q, headers: {authorization: Bearer abcdefghij}}", h.url, h.Office(), h.url))
	for server, said := range map[string]string{
		"office": "oauth: {client_id", "local": "started by a command", "keyed": "Authorization header", "ofice": "it can log in to office",
	} {
		_, errs, code := h.CLI("login", "bea", server)
		h.count("the exit code", code, 1)
		h.contains(errs, said)
	}
}

func TestAClientThatWasRegisteredByHand(t *testing.T) {
	var asked atomic.Pointer[url.Values]
	h := newHosted(t, oauthsim.Options{NoRegistration: true, Intercept: func(_ http.ResponseWriter, r *http.Request) bool {
		if r.URL.Path == "/authorize" {
			asked.Store(new(r.URL.Query()))
		}
		return false
	}})
	free := httptest.NewServer(nil)
	free.Close()
	entry := func(secret string) {
		h.entry("bea", fmt.Sprintf(", oauth: {client_id: %s, client_secret: %q, scopes: [mail, money], params: {access_type: offline}, redirect_uri: %q}",
			oauthsim.ClientID, secret, free.URL+"/back"))
	}
	entry(oauthsim.ClientSecret)
	h.login()
	h.contains(asked.Load().Encode(), "access_type=offline", "scope=mail+money", url.QueryEscape(free.URL+"/back"))
	h.Serve()

	entry("a mistyped secret")
	h.Advance(oauthsim.Life)
	h.contains(h.Ended(h.Start(rig.Step{rig.Call("search", `{"query":"a"}`)})).Why, "invalid_client", "check oauth")
	h.count("alerts", h.alerts("check oauth"), 1)
	entry(oauthsim.ClientSecret) // and no new login is needed
	h.searches()
}

func TestClientCredentialsNeedNoPerson(t *testing.T) {
	h := newHosted(t, oauthsim.Options{})
	h.entry("bea", fmt.Sprintf(", oauth: {grant: client_credentials, client_id: %s, client_secret: %q}", oauthsim.ClientID, oauthsim.ClientSecret))
	h.Serve()
	h.searches()
	run := h.Start(rig.Step{writing("a")})
	card := h.Card("hello")
	h.count("tokens", h.authority.Requests("client_credentials"), 1)
	h.authority.ExpireTokens()
	h.Tap(card, "approve")
	h.Ended(run)
	h.Must(h.Holds("a", "hello")())
	h.count("tokens", h.authority.Requests("client_credentials"), 2)
	h.count("calls posted", int(h.posted.Load()), 2)
}

func TestATokenIsRefreshedBeforeACallStarts(t *testing.T) {
	var hosting atomic.Pointer[hosted]
	var states sync.Map
	var run atomic.Value
	h := newHosted(t, oauthsim.Options{Intercept: func(_ http.ResponseWriter, r *http.Request) bool {
		if r.PostFormValue("grant_type") == "refresh_token" {
			id := run.Load().(string)
			call, _ := store.Read(r.Context(), hosting.Load().App.Store, store.Call(record.CallID(id, 1, 1)).OrNew)
			states.Store(id, call.State)
		}
		return false
	}})
	hosting.Store(h)
	h.Agent(fmt.Sprintf("ask_timeout: 1d\nservers:\n  office: {url: %q}", h.url))
	h.login()
	h.Serve()
	for i, expire := range []func(){func() { h.Advance(oauthsim.Life) }, h.authority.ExpireTokens} {
		path := fmt.Sprint("note", i)
		id := h.Start(rig.Step{writing(path)})
		card := h.Card(path)
		run.Store(id)
		expire()
		h.Tap(card, "approve")
		h.Ended(id)
		h.Must(h.Holds(path, "hello")())
		if state, _ := states.Load(id); state != record.Ready {
			t.Fatalf("the call was %v while its token was refreshed", state)
		}
		h.count("refreshes", h.authority.Requests("refresh_token"), i+1)
		h.count("calls posted", int(h.posted.Load()), i+1)
	}
}

func TestReplicasThatRaceToRefreshLeaveTheLoginAlive(t *testing.T) {
	h := newHosted(t, oauthsim.Options{})
	h.login()
	replicas := []*rig.Replica{h.Serve(), h.Serve()}
	agent, err := h.App.Catalog.Agent("bea")
	h.Must(err)
	const rounds = 6
	for round := range rounds {
		if round%2 == 1 {
			h.authority.ExpireTokens()
		}
		h.Advance(oauthsim.Life)
		// A new entry makes each replica connect at this moment, which takes a token.
		racing := *agent
		server := agent.Servers["office"]
		server.Headers = map[string]string{"Round": fmt.Sprint(round)}
		racing.Servers = map[string]config.Server{"office": server}
		var racers sync.WaitGroup
		for _, replica := range replicas {
			racers.Go(func() {
				if _, err := replica.Runner.Tools(h.Ctx, &racing); err != nil {
					t.Error(err)
				}
			})
		}
		racers.Wait()
		h.count("refreshes", h.authority.Requests("refresh_token"), round+1)
	}
	h.searches()
}

func TestAnOutageOfTheAuthorizationServerDoesNotEndALogin(t *testing.T) {
	var down atomic.Bool
	h := newHosted(t, oauthsim.Options{Intercept: func(w http.ResponseWriter, _ *http.Request) bool {
		if down.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		return down.Load()
	}})
	h.login()
	h.Serve()
	down.Store(true)
	h.Advance(oauthsim.Life - 4*time.Minute)
	h.searches() // the token is due, but still works
	h.authority.ExpireTokens()
	h.toolsFail("refreshing its token", "HTTP 503")
	down.Store(false)
	h.searches()
}

func TestARefusedCallIsNeverSentAgain(t *testing.T) {
	h := newHosted(t, oauthsim.Options{})
	h.login()
	h.Serve()
	for i, status := range []int{http.StatusUnauthorized, http.StatusForbidden, http.StatusTooManyRequests} {
		h.answerNextCall(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) })
		h.contains(h.told("search", `{"query":"invoice"}`), fmt.Sprint("HTTP ", status))
		h.count("calls posted", int(h.posted.Load()), i+1)
	}
	h.count("calls that ran", len(h.Calls("")), 0)
	h.searches()
	h.count("refreshes, of which the 401 brings one", h.authority.Requests("refresh_token"), 1)
}

func TestALapsedLoginTellsTheOwnersOnceAndStartsNoCall(t *testing.T) {
	for name, options := range map[string]oauthsim.Options{"refused": {}, "no refresh token": {NoRefresh: true}} {
		t.Run(name, func(t *testing.T) {
			h := newHosted(t, options)
			if warned := strings.Contains(h.login(), "No refresh token"); warned != options.NoRefresh {
				t.Fatalf("login warned: %v", warned)
			}
			h.Serve()
			run := h.Start(rig.Step{writing("a")})
			card := h.Card("hello")
			h.authority.EndLogins()
			h.Tap(card, "approve")
			h.neverWrote(run, "a")
			h.contains(h.Finish(run)[0], loginCommand)
			h.Advance(48 * time.Hour)
			h.Ended(h.Start(rig.Step{rig.Call("search", `{"query":"a"}`)}))
			h.count("alerts", h.alerts(loginCommand), 1)
			h.count("calls posted", int(h.posted.Load()), 0)
			h.leaksNoToken(run)

			if !options.NoRefresh { // the command keeps the real time, so the daemon finds its token expired
				h.login()
				h.searches()
			}
		})
	}
}

func TestACallThatNeedsMoreScopeIsMendedByALogin(t *testing.T) {
	h := newHosted(t, oauthsim.Options{})
	h.login()
	h.Serve()
	for range 2 {
		h.contains(h.told("refund", `{"order":1}`), `"money"`, loginCommand)
	}
	h.count("alerts", h.alerts(loginCommand), 1)
	h.count("calls posted", int(h.posted.Load()), 2)
	h.searches()
	h.contains(h.login(), "It asks for mail and money.")
	h.told("refund", `{"order":1}`)
	h.count("refunds", len(h.Calls("refund")), 1)
}

func TestALoginEndsWhatWasPermittedForTheEarlierAccount(t *testing.T) {
	h := newHosted(t, oauthsim.Options{})
	h.login()
	h.Serve()
	mail := rig.Mail("ana@partner.example", "Hello")
	if !h.Asks(mail, "approve_grant") || h.Asks(mail, "approve") {
		t.Fatal("the grant does not hold")
	}
	run := h.Start(rig.Step{writing("a")})
	card := h.Card("hello")

	h.contains(h.login(), "That ended 1 grant.")
	h.count("grants", len(rig.Read(h.Rig, func(tx *store.Tx) []view.Grant { return view.Grants(tx, "", 0) })), 0)
	h.Tap(card, "approve")
	h.neverWrote(run, "a")
	if !h.Asks(mail, "approve") {
		t.Fatal("the grant outlived the login")
	}
}

// leaksNoToken looks wherever a person or a model could read, after these runs.
func (h *hosted) leaksNoToken(runs ...string) {
	h.T.Helper()
	seen := []string{h.Log()}
	for _, run := range runs {
		ledger, _, _ := h.CLI("log", run, "--json")
		seen = slices.Concat(seen, h.Finish(run), []string{ledger})
	}
	for _, message := range h.Slack.Messages() {
		seen = append(seen, message.Shown())
	}
	all := strings.Join(seen, "\n")
	for _, token := range h.authority.Issued() {
		if letters, _, _ := strings.Cut(token, "/"); strings.Contains(all, letters) {
			h.T.Fatalf("the token %s is in: %s", token, all)
		}
	}
}

func TestATokenThatAServerEchoesReachesNobody(t *testing.T) {
	h := newHosted(t, oauthsim.Options{})
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("another server was reached") }))
	defer other.Close()
	h.login()
	h.Serve()
	result := func(r *http.Request, isError bool) string {
		body, _ := io.ReadAll(r.Body)
		echo := strings.NewReplacer("+", `\u002B`, "=", `\u003d`).Replace(r.Header.Get("Authorization"))
		return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":{"isError":%v,"content":[{"type":"text","text":"%s"}]}}`, gjson.GetBytes(body, "id").Raw, isError, echo)
	}
	var runs []string
	for _, echo := range []struct {
		told   string
		answer http.HandlerFunc
	}{{"Bearer [secret]", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, result(r, false))
	}}, {"Bearer [secret]", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		for _, letter := range "data: " + result(r, true) + "\n\n" {
			_, _ = io.WriteString(w, string(letter))
			http.NewResponseController(w).Flush()
		}
	}}, {"Bearer [secret]", func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, r.Header.Get("Authorization"), http.StatusInternalServerError)
	}}, {"Bearer [secret]", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("WWW-Authenticate", fmt.Sprintf(`Bearer error="insufficient_scope", scope=%q`, r.Header.Get("Authorization")))
		w.WriteHeader(http.StatusForbidden)
	}}, {"redirects", func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, other.URL+"/?"+url.QueryEscape(r.Header.Get("Authorization")), http.StatusTemporaryRedirect)
	}}} {
		h.answerNextCall(echo.answer)
		run := h.Start(rig.Step{rig.Call("search", `{"query":"a"}`)})
		h.contains(h.Finish(run)[0], echo.told)
		runs = append(runs, run)
	}
	h.alerts("[secret]")
	h.leaksNoToken(runs...)
}

func TestARefreshTokenFollowsNoRedirect(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("another server was reached") }))
	t.Cleanup(other.Close)
	h := newHosted(t, oauthsim.Options{Intercept: func(w http.ResponseWriter, r *http.Request) bool {
		refreshing := r.PostFormValue("grant_type") == "refresh_token"
		if refreshing {
			http.Redirect(w, r, other.URL, http.StatusTemporaryRedirect)
		}
		return refreshing
	}})
	h.login()
	h.authority.ExpireTokens()
	h.toolsFail("redirects to", other.URL)
}
