package model

import (
	"context"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/assent-bot/assent/config"
	modelsim "github.com/assent-bot/assent/internal/sim/model"
)

func wantFault(t *testing.T, err error, words string, temporary bool) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error; want %q", words)
	}
	if text := err.Error(); !strings.Contains(text, words) || strings.Contains(text, testKey) || len(text) > 600 {
		t.Errorf("got %q; want a short error with %q and no key", text, words)
	}
	if Temporary(err) != temporary {
		t.Errorf("%q: temporary is %v", err, !temporary)
	}
}

func TestFaultsSayWhatToDo(t *testing.T) {
	const all = 1 + stepRetries
	elsewhere := startStub(t, respond(http.StatusOK, "{}"))
	cases := map[string]struct {
		answer    http.HandlerFunc
		words     string
		temporary bool
		requests  int
	}{
		"wrong key":           {respond(401, `{"error":{"message":"Incorrect key `+testKey+`"}}`), "refused the key (HTTP 401): check the provider's api_key", false, 1},
		"wrong key at Gemini": {respond(400, `[{"error":{"message":"API key not valid."}}]`), "refused the key", false, 1},
		"key in the words":    {respond(403, `{"error":"`+testKey+` is barred"}`), "[key] is barred", false, 1},
		"no such model":       {respond(404, `404 page not found`), "check the agent's model", false, 1},
		"long words":          {respond(400, `{"message":"`+strings.Repeat("bad ", 999)+`"}`), "refused the request (HTTP 400: bad bad", false, 1},
		"no credit":           {respond(429, `{"error":{"code":"insufficient_quota"}}`), "credit", false, 1},
		"rate limit":          {respond(429, `{"error":{"message":"slow down"}}`), "slow down", true, all},
		"overloaded":          {respond(529, `<html>`), "overloaded (HTTP 529)", true, all},
		"a web page":          {respond(200, `<html>`), "check its api and base_url", false, 1},
		"another API":         {respond(200, `{"hello":1}`), "check its api and base_url", false, 1},
		"deep nesting":        {respond(200, `{"a":`+strings.Repeat("[", 1<<20)), "not a JSON object", false, 1},
		"too long":            {respond(200, strings.Repeat(" ", maxAnswerBytes+9)), "more than 8 MiB", false, 1},
		"a failed response":   {respond(200, `{"error":{"code":"server_error","message":"oops"}}`), "oops", true, 1},
		"a gateway's error":   {respond(200, `{"error":{"code":502,"message":"upstream"}}`), "upstream", true, 1},
		"a redirect":          {http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect).ServeHTTP, "final address", false, 1},
		"a wait of many hours": {func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", "9000")
			w.WriteHeader(http.StatusTooManyRequests)
		}, "limiting", true, 1},
	}
	eachAPI(t, func(t *testing.T, api config.API) {
		for name, tc := range cases {
			t.Run(name, func(t *testing.T) {
				s := startStub(t, tc.answer)
				_, err := s.client(api).Step(t.Context(), opening())
				wantFault(t, err, tc.words, tc.temporary)
				equal(t, "requests", len(s.requests()), tc.requests)
			})
		}
	})
	equal(t, "redirects followed", len(elsewhere.requests()), 0)
}

func TestTransientFaultsAreRetriedWithTheSameRequest(t *testing.T) {
	breaksOff := func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", "100")
		_, _ = io.WriteString(w, "{")
	}
	eachAPI(t, func(t *testing.T, api config.API) {
		t.Parallel()
		s := startStub(t, breaksOff, respond(500, ""), respond(200, finished[api]))
		reply, err := s.client(api).Step(t.Context(), opening())
		equal(t, "error", err, nil)
		equal(t, "text", reply.Text, "Done.")
		sent := s.requests()
		equal(t, "requests", sent, []string{sent[0], sent[0], sent[0]})
	})
}

func TestRetryAfterIsReadInEachOfItsForms(t *testing.T) {
	for header, want := range map[[2]string]time.Duration{
		{"Retry-After", "2"}: 2 * time.Second, {"Retry-After-Ms", "1.5"}: 1500 * time.Microsecond, {"Retry-After", "1e99"}: time.Hour,
		{"Retry-After", "soon"}: 0, {"Retry-After", "-1"}: 0, {"Retry-After", "NaN"}: 0,
	} {
		wait, asked := retryAfter(http.Header{header[0]: {header[1]}})
		if wait != want || asked != (want > 0) {
			t.Errorf("%q asks for %v (%v), want %v", header, wait, asked, want)
		}
	}
	wait, _ := retryAfter(http.Header{"Retry-After": {time.Now().Add(time.Hour).UTC().Format(http.TimeFormat)}})
	equal(t, "a date", wait > maxRetryAfter, true)
}

func TestCancellingEndsAStep(t *testing.T) {
	eachAPI(t, func(t *testing.T, api config.API) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		s := startStub(t, func(_ http.ResponseWriter, r *http.Request) {
			cancel()
			<-r.Context().Done()
		})
		_, err := s.client(api).Step(ctx, opening())
		wantFault(t, err, "cancelled", true)
		equal(t, "wraps the cause", errors.Is(err, context.Canceled), true)
	})
}

func TestBadSettingsAreNamed(t *testing.T) {
	_, err := New(config.Provider{API: config.Messages}, nil).Step(t.Context(), opening())
	wantFault(t, err, "base_url", false)
	wantFault(t, New(config.Provider{API: "grpc", BaseURL: "http://127.0.0.1"}, nil).Check(t.Context(), "m"), `"grpc"`, false)
	builtIn := New(config.Provider{API: config.Messages, BaseURL: "https://api.anthropic.com"}, nil)
	wantFault(t, builtIn.statusFault(http.StatusUnauthorized, nil), "set ANTHROPIC_API_KEY", false)
}

func TestCheck(t *testing.T) {
	sim := startSim(t, modelsim.Steps())
	untrusted := httptest.NewUnstartedServer(http.NotFoundHandler())
	untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
	untrusted.StartTLS()
	defer untrusted.Close()

	eachAPI(t, func(t *testing.T, api config.API) {
		provider := sim.Provider(api)
		equal(t, "a known model", New(provider, nil).Check(t.Context(), "org/model:8b"), nil)
		wantFault(t, New(provider, nil).Check(t.Context(), modelsim.MissingModel), "such as scripted", false)
		provider.APIKey = testKey
		wantFault(t, New(provider, nil).Check(t.Context(), "scripted"), "refused the key", false)
		provider.BaseURL = untrusted.URL
		wantFault(t, New(provider, nil).Check(t.Context(), "scripted"), "certificate", false)

		hangsUp := startStub(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
		wantFault(t, hangsUp.client(api).Check(t.Context(), "m"), "cannot be reached", true)

		for name, list := range map[string]http.HandlerFunc{
			"no endpoint": respond(404, ""),
			"no GET":      respond(501, ""),
			"vLLM":        respond(200, `{"data":[{"id":"other"},{"id":"m"}]}`),
			"Gemini":      respond(200, `{"data":[{"id":"models/m"}]}`),
			"Ollama":      respond(200, `{"data":[{"id":"m:latest"}]}`),
			"llama.cpp":   respond(200, `{"data":[{"id":"file.gguf","owned_by":"llamacpp"}]}`),
		} {
			equal(t, name, startStub(t, respond(404, ""), list).client(api).Check(t.Context(), "m"), nil)
		}
	})
}
