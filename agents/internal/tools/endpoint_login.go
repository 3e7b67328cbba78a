package tools

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/assent-bot/assent/internal/mask"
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
	// Refused takes note of a 401 or 403 to a request that carried token, and returns what to do about it, if it knows.
	Refused(ctx context.Context, token string, status int, header http.Header) string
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

// advise adds the fix to a server's 401 or 403. It depends on the agent, which a shared connection does not know.
func advise(ctx context.Context, login Login, err error) error {
	refusal, ok := errors.AsType[*statusError](err)
	if !ok || refusal.status != http.StatusUnauthorized && refusal.status != http.StatusForbidden {
		return err
	}
	fix := ""
	if login != nil {
		fix = login.Refused(ctx, refusal.token, refusal.status, refusal.header)
	}
	switch {
	case fix != "":
	case refusal.status == http.StatusUnauthorized:
		fix = "check the key in its headers or url"
	default:
		fix = "check what its key or account is allowed to do"
	}
	return fmt.Errorf("%w; %s", err, fix)
}
