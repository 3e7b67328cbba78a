package mcproute

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/assent-bot/assent/config"
)

func waitingRequest() *http.Request {
	r := httptest.NewRequest(http.MethodPost, "/", nil)
	r.Header.Set("Accept", "application/json, text/event-stream")
	return r
}

func TestAStreamIsKeptAliveForAsLongAsItWaits(t *testing.T) {
	for token, beat := range map[string]string{"": ": waiting\n\n", "9007199254740993": `"progressToken":9007199254740993,`} {
		synctest.Test(t, func(t *testing.T) {
			w, m := httptest.NewRecorder(), &message{ID: json.RawMessage("1")}
			if token != "" {
				m.Params.Meta.ProgressToken = json.RawMessage(token)
			}
			s, err := openStream(w, waitingRequest(), m)
			if err != nil || !w.Flushed {
				t.Fatalf("the headers were not sent at once: %v", err)
			}
			stop := s.keepAlive(func() { t.Error("the client was taken for lost") })
			time.Sleep(time.Hour + time.Second)
			stop()
			s.finish(json.RawMessage("{}"))
			time.Sleep(time.Hour)
			if body := w.Body.String(); strings.Count(body, beat) != 240 || !strings.HasSuffix(body, `"result":{}}`+"\n\n") {
				t.Errorf("%d keep-alives, and then %q", strings.Count(body, beat), body[len(body)-100:])
			}
		})
	}
}

type deadConnection struct{ *httptest.ResponseRecorder }

func (deadConnection) Write(data []byte) (int, error) {
	if len(data) == 0 {
		return 0, nil
	}
	return 0, errors.New("broken pipe")
}

func TestAFailedKeepAliveMeansThatTheCallerHasGone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, err := openStream(deadConnection{httptest.NewRecorder()}, waitingRequest(), &message{})
		if err != nil {
			t.Fatal(err)
		}
		lost := make(chan struct{})
		defer s.keepAlive(func() { close(lost) })()
		<-lost
	})
}

func TestOnlyAServersOwnCredentialsAreMasked(t *testing.T) {
	agent := &config.Agent{
		Secrets: []string{"12345678", "https://crm.example", "another-servers-key"},
		Servers: map[string]config.Server{"crm": {URL: "https://crm.example/mcp", Headers: map[string]string{"X-Key": "12345678"}}},
	}
	got := hideInJSON(agent, "crm", json.RawMessage(`{"n":12345678,"s":"a \u00312345678","link":"https://crm.example/1","o":"another-servers-key"}`))
	if want := `{"n":"[secret]","s":"a [secret]","link":"https://crm.example/1","o":"another-servers-key"}`; string(got) != want {
		t.Errorf("got %s", got)
	}
}
