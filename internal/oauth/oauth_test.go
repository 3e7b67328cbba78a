package oauth

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/record"
	oauthsim "github.com/assent-bot/assent/internal/sim/oauth"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/testkit/redistest"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// fixture is one login, as two replicas have it.
type fixture struct {
	authority     *oauthsim.Server
	first, second *Login
	ahead         atomic.Int64
}

func loggedIn(t *testing.T, options oauthsim.Options) *fixture {
	f := &fixture{authority: oauthsim.Start(options)}
	t.Cleanup(f.authority.Close)
	server := httptest.NewServer(f.authority.Guard(http.NotFoundHandler(), nil))
	t.Cleanup(server.Close)
	redis := config.Redis{URL: redistest.URL(t), Namespace: "test"}
	replica := func() *store.Store {
		s := must(store.Open(t.Context(), redis, store.Options{Ahead: func() time.Duration { return time.Duration(f.ahead.Load()) }}))
		t.Cleanup(func() { s.Close() })
		return s
	}
	target, s := Target{Agent: "bea", Name: "mail", Server: config.Server{URL: server.URL + "/mcp"}}, replica()
	visit := func(address string, _ []string) {
		response, err := http.Get(address)
		if err != nil {
			panic(err)
		}
		response.Body.Close()
	}
	login := must(target.Authorize(t.Context(), s, Person{Show: visit}))
	must(0, s.Update(t.Context(), func(tx *store.Tx) error {
		target.Save(tx, login)
		return nil
	}))
	nobody := func() []string { return nil }
	f.first, f.second = must(Find(t.Context(), s, target, nobody)), must(Find(t.Context(), replica(), target, nobody))
	f.ahead.Add(int64(oauthsim.Life))
	return f
}

func TestAReplicaWaitsForAnothersRefreshWhichOutlivesItsCaller(t *testing.T) {
	arrived, proceed := make(chan struct{}, 2), make(chan struct{})
	f := loggedIn(t, oauthsim.Options{Intercept: func(_ http.ResponseWriter, r *http.Request) bool {
		if r.PostFormValue("grant_type") == "refresh_token" {
			arrived <- struct{}{}
			<-proceed
		}
		return false
	}})
	ctx, giveUp := context.WithCancel(t.Context())
	refreshed := make(chan string)
	go func() {
		token, _ := f.first.Token(ctx, "")
		refreshed <- token
	}()
	<-arrived
	giveUp()
	waiting, cancel := context.WithTimeout(t.Context(), 4*lockPoll)
	defer cancel()
	_, err := f.second.Token(waiting, "")
	close(proceed)
	if token := <-refreshed; err == nil || token == "" || must(f.second.Token(t.Context(), "")) != token {
		t.Errorf("the first got %q, and the second meanwhile %v", token, err)
	}
	if sent := f.authority.Requests("refresh_token"); sent != 1 || !f.authority.Live() {
		t.Errorf("%d refreshes, and the faults %q", sent, f.authority.Faults())
	}
}

func TestTheLockOfADeadReplicaLapses(t *testing.T) {
	f := loggedIn(t, oauthsim.Options{})
	seen := must(store.Read(t.Context(), f.first.store, f.first.stored))
	must(0, f.first.lock(t.Context(), seen))
	if err := f.second.lock(t.Context(), seen); !errors.Is(err, errChanged) {
		t.Fatalf("a second lock gave %v", err)
	}
	f.ahead.Add(int64(lockTerm))
	if token := must(f.second.Token(t.Context(), "")); token == seen.AccessToken {
		t.Fatal("the token was not refreshed")
	}
}

func TestAConnectionNeverGetsTheTokenOfALaterLogin(t *testing.T) {
	f := loggedIn(t, oauthsim.Options{})
	must(0, f.second.store.Update(t.Context(), func(tx *store.Tx) error {
		f.second.Save(tx, &record.Login{ID: "later", For: f.second.binding(), AccessToken: "another account's"})
		return nil
	}))
	if token, err := f.first.Token(t.Context(), ""); !errors.Is(err, errReplaced) {
		t.Fatalf("got %q, %v", token, err)
	}
}

func TestAServerCannotAskForAnothersToken(t *testing.T) {
	server := must(url.Parse("https://mcp.example/team/mcp?key=1"))
	for resource, want := range map[string]bool{
		"https://mcp.example/team/mcp": true, "https://mcp.example/team/mcp/": true, "https://MCP.example": true, "https://mcp.example/": true,
		"https://mcp.example/te": false, "https://mcp.example/other": false, "https://mcp.example:8443": false,
		"http://mcp.example": false, "https://mcp.example.evil.example": false, "": false,
	} {
		if covers(resource, server) != want {
			t.Errorf("%q: want %v", resource, want)
		}
	}

	liar := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `{"resource":"http://%s/other","authorization_servers":["http://%[1]s"]}`, r.Host)
	}))
	defer liar.Close()
	if _, err := (Target{Server: config.Server{URL: liar.URL + "/mcp"}}).discover(t.Context()); err == nil || !strings.Contains(err.Error(), "another server") {
		t.Errorf("got %v", err)
	}
}

func TestOnlyLoopbackDoesWithoutHTTPS(t *testing.T) {
	for _, c := range []struct {
		server, address string
		allowed         bool
	}{
		{"https://mcp.example", "https://auth.example", true},
		{"http://localhost:1", "http://[::1]:2", true},
		{"http://mcp.example", "http://mcp.example", false},
		{"http://localhost:1", "http://auth.example", false},
		{"https://mcp.example", "http://127.0.0.1:2", false},
		{"https://mcp.example", "https://localhost", false},
	} {
		if err := (guard{must(url.Parse(c.server))}).check(must(url.Parse(c.address))); (err == nil) != c.allowed {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}
