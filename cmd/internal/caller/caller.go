// Package caller is the client of the routes for outside agents. It needs no settings and no Redis.
package caller

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/assent-bot/assent/internal/outside/wire"
	"github.com/assent-bot/assent/internal/text"
)

const (
	// patience is how long a request may take, beyond the time that it asks to wait.
	patience = 10 * time.Second
	// largestReply leaves room for arguments that JSON has escaped.
	largestReply = 4 * wire.MaxBody
)

// A redirect is not followed, because it would hand the decision to whoever it names.
var client = &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

// StatusError is a reply that refuses the request.
type StatusError struct {
	Status  int
	Message string // Assent's own; a proxy's reply has none

	url, agent string
}

// Error says what to mend where the reply speaks of HTTP, which a user of the commands does not write.
func (e *StatusError) Error() string {
	why := cmp.Or(e.Message, http.StatusText(e.Status))
	switch {
	case e.Status == http.StatusUnauthorized:
		why = fmt.Sprintf("%s has no agent %s with that token. Use the token that the agent's file names, and restart the daemon after a change to .env", e.url, e.agent)
	case e.Status == http.StatusNotFound && e.Message == "":
		why = e.url + " has no such route. Give the daemon's address without /v1, as in http://127.0.0.1:8642"
	}
	return fmt.Sprintf("Assent answered %d: %s", e.Status, why)
}

// HasStatus reports whether err is a reply with that status.
func HasStatus(err error, status int) bool {
	refusal, ok := errors.AsType[*StatusError](err)
	return ok && refusal.Status == status
}

// Check asks what the agent is, which proves the address and the token.
func (c Connection) Check(ctx context.Context) (wire.Agent, error) {
	return send[wire.Agent](ctx, c, http.MethodGet, c.route(), nil, 0)
}

// Report says how an allowed call of the session went.
func (c Connection) Report(ctx context.Context, session string, result wire.SessionResult) error {
	result.Text = text.CutMiddle(result.Text, wire.MaxText)
	_, err := send[wire.Recorded](ctx, c, http.MethodPost, c.route("sessions", session, "result"), result, 0)
	return err
}

// End ends the session's run. A report is posted to the owners.
func (c Connection) End(ctx context.Context, session, report string) error {
	_, err := send[wire.Ended](ctx, c, http.MethodPost, c.route("sessions", session, "end"), wire.End{Report: text.Cut(report, wire.MaxText)}, 0)
	return err
}

// send makes one request, with no body if body is nil.
func send[Reply any](ctx context.Context, c Connection, method, route string, body any, wait time.Duration) (Reply, error) {
	var reply Reply
	var encoded bytes.Buffer
	if body != nil {
		encoder := json.NewEncoder(&encoded)
		encoder.SetEscapeHTML(false)
		if err := encoder.Encode(body); err != nil {
			return reply, err
		}
	}
	if encoded.Len() > wire.MaxBody {
		return reply, fmt.Errorf("the call is over the limit of %d KiB", wire.MaxArgs>>10)
	}
	ctx, cancel := context.WithTimeout(ctx, wait+patience)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, route, &encoded)
	if err != nil {
		return reply, err
	}
	request.Header.Set("Authorization", "Bearer "+c.Token)
	request.Header.Set("Content-Type", "application/json")
	response, err := client.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err
	}
	if err != nil {
		return reply, fmt.Errorf("cannot reach Assent at %s: %w", c.URL, err)
	}
	defer response.Body.Close()
	data, err := io.ReadAll(io.LimitReader(response.Body, largestReply))
	if err != nil {
		return reply, fmt.Errorf("reading Assent's reply: %w", err)
	}
	if response.StatusCode != http.StatusOK && response.StatusCode != http.StatusAccepted {
		var refusal wire.Error
		_ = json.Unmarshal(data, &refusal) // a proxy's error page says no more than its status
		return reply, &StatusError{Status: response.StatusCode, Message: refusal.Error, url: c.URL, agent: c.Agent}
	}
	if err := json.Unmarshal(data, &reply); err != nil {
		return reply, fmt.Errorf("the reply from %s is not Assent's: %w", c.URL, err)
	}
	return reply, nil
}
