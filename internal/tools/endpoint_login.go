package tools

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/assent-bot/assent/internal/mask"
	"github.com/assent-bot/assent/internal/oauth"
)

// Login is one agent's standing with an HTTP server that may want OAuth.
type Login interface {
	// ID changes whenever the account may have, and is empty if nobody is logged in.
	// Agents whose ids differ must share no connection.
	ID() string
	// Token returns an access token, refreshed if it is due or is the one that the server rejected.
	Token(ctx context.Context, rejected string) (string, error)
	// Masker hides the login's tokens.
	Masker() *mask.Masker
	// Refused takes note of a 401 or 403, and returns what to do about it, or nil if the login is not to blame.
	Refused(ctx context.Context, refusal oauth.Refusal) error
}

// LoginFunc finds a target's login. It returns nil for a server that takes none.
type LoginFunc func(context.Context, Target) (Login, error)

func (f LoginFunc) find(ctx context.Context, target Target) (Login, error) {
	if f == nil {
		return nil, nil
	}
	return f(ctx, target)
}

func loginID(login Login) string {
	if login == nil {
		return ""
	}
	return login.ID()
}

// advise words a failure for a person. The fix for a 401 or 403 depends on the agent, which a shared connection does not know.
func advise(ctx context.Context, login Login, err error) error {
	err = plainest(err)
	refusal, ok := errors.AsType[*statusError](err)
	if !ok || refusal.status != http.StatusUnauthorized && refusal.status != http.StatusForbidden {
		return err
	}
	if login != nil {
		if fix := login.Refused(ctx, oauth.Refusal{Status: refusal.status, Header: refusal.header, Token: refusal.token, Retried: refusal.retried}); fix != nil {
			return fmt.Errorf("%w; %w", err, fix)
		}
	}
	if refusal.status == http.StatusUnauthorized {
		return fmt.Errorf("%w; check the key in its headers or url", err)
	}
	return fmt.Errorf("%w; check what its key or account is allowed to do", err)
}

// heldToken is the token for a call. It was fetched by the request that Acquire made, before the call's start was committed.
func (e *endpoint) heldToken() string { return *cmp.Or(e.token.Load(), new("")) }

func (e *endpoint) freshToken(ctx context.Context, rejected string) (string, error) {
	if e.login == nil {
		return "", nil
	}
	e.fetching.RLock()
	defer e.fetching.RUnlock()
	token, err := e.login.Token(ctx, rejected)
	if err == nil {
		e.token.Store(&token)
	}
	return token, err
}

// withFreshToken sends a request that is safe to repeat, and sends it once more if a 401 brings a new token.
// It also returns the token that the answer is about.
func (e *endpoint) withFreshToken(request *http.Request) (*http.Response, string, error) {
	token, err := e.freshToken(request.Context(), "")
	if err != nil {
		return nil, "", err
	}
	response, err := e.send(request, token)
	if err != nil || e.login == nil || response.StatusCode != http.StatusUnauthorized {
		return response, token, err
	}
	next, err := e.freshToken(request.Context(), token)
	if err == nil && next == token {
		return response, token, nil
	}
	response.Body.Close()
	if err != nil {
		return nil, "", err
	}
	response, err = e.send(request, next)
	return response, next, err
}

// masked hides the login's tokens in an answer before anything else reads it, since a server may echo them anywhere.
func (e *endpoint) masked(response *http.Response, err error) (*http.Response, error) {
	masker := e.login.Masker()
	if err != nil {
		if masker.Holds(err.Error()) {
			err = errors.New(masker.Text(err.Error()))
		}
		return nil, err
	}
	for name, values := range response.Header {
		if name == "Mcp-Session-Id" { // it must go back as it came
			continue
		}
		for i, value := range values {
			values[i] = masker.Text(value)
		}
	}
	source := &io.LimitedReader{R: response.Body}
	response.Body = &maskedBody{Closer: response.Body, source: source, lines: bufio.NewReader(source), login: e.login}
	return response, nil
}

// maskedBody hands on whole lines, so that no token is split between two reads.
type maskedBody struct {
	io.Closer
	source *io.LimitedReader // bounds each line
	lines  *bufio.Reader
	login  Login
	rest   string
}

func (b *maskedBody) Read(data []byte) (int, error) {
	if b.rest == "" {
		b.source.N = maxMessage
		line, err := b.lines.ReadString('\n')
		if b.source.N <= 0 {
			return 0, errTooLong
		}
		if err != nil && (line == "" || !errors.Is(err, io.EOF)) { // a line that was cut off may end within a token
			return 0, err
		}
		b.rest = b.login.Masker().JSON(line)
	}
	n := copy(data, b.rest)
	b.rest = b.rest[n:]
	return n, nil
}
