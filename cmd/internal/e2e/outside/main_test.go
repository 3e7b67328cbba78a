// Package outside tests agents that run elsewhere, on a whole installation.
package outside

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/assent-bot/assent/cmd/internal/e2e/rig"
	"github.com/assent-bot/assent/internal/outside/wire"
	"github.com/assent-bot/assent/internal/record"
	toolsim "github.com/assent-bot/assent/internal/sim/tool"
	"github.com/assent-bot/assent/internal/store"
)

func TestMain(m *testing.M) {
	toolsim.RunIfChild()
	os.Exit(m.Run())
}

// token is bea's.
const token = "bea-token-0123456789abcdef"

// site is a rig that is serving the outside agent bea.
type site struct {
	*rig.Rig
	replica *rig.Replica // the one that requests go to
}

// serve starts bea with some keys. She has the server office and, with no rules given, may use Read and office.search.
func serve(t *testing.T, keys string) site {
	t.Helper()
	return serveWith(t, rig.Options{}, keys)
}

func serveWith(t *testing.T, options rig.Options, keys string) site {
	t.Helper()
	t.Parallel()
	s := site{Rig: rig.New(t, options)}
	s.outsideAgent("bea", token, keys)
	s.replica = s.Serve()
	return s
}

func (s site) outsideAgent(name, token, keys string) {
	s.T.Helper()
	if !strings.Contains("\n"+keys, "\nrules:") {
		keys += "\nrules:\n  - {tool: Read, action: allow}\n  - {tool: office.search, action: allow}"
	}
	s.Named(name, "# no model\n# no prompt\noutside: true\ntoken: "+token+"\n"+keys)
}

// at is the same site, with requests going to another replica.
func (s site) at(replica *rig.Replica) site { return site{s.Rig, replica} }

// response is what a request got. Its status is zero if it got nothing.
type response struct {
	status int
	header http.Header
	body   string
}

// request sends a body, as it is if it is a string and otherwise as JSON. Any goroutine may call it.
func (s site) request(ctx context.Context, bearer, method, path string, body any) response {
	data, _ := json.Marshal(body)
	if text, is := body.(string); is {
		data = []byte(text)
	}
	request, _ := http.NewRequestWithContext(ctx, method, s.replica.URL+path, bytes.NewReader(data))
	request.Header.Set("Authorization", "Bearer "+bearer)
	got, err := http.DefaultClient.Do(request)
	if err != nil {
		return response{body: err.Error()}
	}
	defer got.Body.Close()
	data, _ = io.ReadAll(got.Body)
	return response{got.StatusCode, got.Header, string(data)}
}

// send makes a request under /v1/agents/bea.
func (s site) send(method, path string, body any) response {
	return s.request(s.Ctx, token, method, "/v1/agents/bea"+path, body)
}

// expect makes a request under /v1/agents/bea that must get a status, and returns the body.
func (s site) expect(status int, method, path string, body any) string {
	s.T.Helper()
	got := s.send(method, path, body)
	if got.status != status {
		s.T.Fatalf("%s %s gets %d, want %d: %s", method, path, got.status, status, got.body)
	}
	return got.body
}

// answerOf reads an answer, which must have this decision.
func (s site) answerOf(got response, want wire.Decision) (answer wire.Answer) {
	s.T.Helper()
	status := http.StatusOK
	if want == wire.Pending {
		status = http.StatusAccepted
	}
	if json.Unmarshal([]byte(got.body), &answer) != nil || got.status != status || answer.Decision != want {
		s.T.Fatalf("got %d %s, want %s", got.status, got.body, want)
	}
	return answer
}

// gets sends an ask, which must get this decision.
func (s site) gets(want wire.Decision, ask wire.Ask) wire.Answer {
	s.T.Helper()
	return s.answerOf(s.send(http.MethodPost, "/asks", ask), want)
}

// waits sends an ask in the background.
func (s site) waits(ctx context.Context, ask wire.Ask) <-chan response {
	got := make(chan response, 1)
	go func() { got <- s.request(ctx, token, http.MethodPost, "/v1/agents/bea/asks", ask) }()
	return got
}

// reaches waits until a call is in a state.
func (s site) reaches(id string, state record.State) (call *record.Call) {
	s.T.Helper()
	s.Until("call "+id+" to be "+string(state), func() bool {
		call = rig.Read(s.Rig, store.Call(id).OrNew)
		return call.State == state
	})
	return call
}

// mentions checks that text has each part.
func (s site) mentions(text string, parts ...string) {
	s.T.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			s.T.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}
