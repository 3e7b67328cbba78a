package oauth

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/assent-bot/assent/internal/mask"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
)

const (
	keptSecrets    = 32 // a connection goes on masking tokens that it no longer uses, up to this many
	shortestSecret = 8  // masking anything shorter would garble ordinary text
	maxTold        = 20 // so that a server cannot flood the owners by naming ever new scopes
)

// The problems that owners are told of, beside missing scopes.
const (
	lapsed    = "lapsed"
	badClient = "client"
)

const checkClient = "check oauth in the server's entry, and that its client is still registered"

// Login is a target's login as a connection uses it. Its ID is empty if nobody is logged in.
type Login struct {
	Target
	store  *store.Store
	owners func() []string
	id     string

	mu      sync.Mutex
	secrets []string
	masker  *mask.Masker
}

// Find looks up a target's login. Those whom owners returns are told of a problem that needs a person.
// With no store, nobody is logged in.
func Find(ctx context.Context, s *store.Store, target Target, owners func() []string) (*Login, error) {
	l := &Login{Target: target, store: s, owners: owners}
	if s == nil {
		return l, nil
	}
	stored, err := store.Read(ctx, s, target.stored)
	if err != nil {
		return nil, fmt.Errorf("reading its login: %w", err)
	}
	if stored != nil {
		l.id = stored.ID
	}
	return l, nil
}

// ID changes whenever the account may have.
func (l *Login) ID() string { return l.id }

var errReplaced = errors.New("someone logged in or out meanwhile")

// current returns the stored login, unless it is no longer this one.
func (l *Login) current(tx *store.Tx) (*record.Login, error) {
	stored := l.stored(tx)
	if stored == nil || stored.ID != l.id {
		return nil, errReplaced
	}
	return stored, nil
}

// change commits an edit of the stored login.
func (l *Login) change(ctx context.Context, edit func(*store.Tx, *record.Login)) error {
	return l.store.Update(ctx, func(tx *store.Tx) error {
		stored, err := l.current(tx)
		if err == nil {
			edit(tx, stored)
			l.key().Put(tx, stored)
		}
		return err
	})
}

// Masker hides the tokens that Token has come across.
func (l *Login) Masker() *mask.Masker {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.masker
}

func (l *Login) hide(stored *record.Login) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := slices.DeleteFunc([]string{stored.AccessToken, stored.RefreshToken, stored.Client.Secret}, func(secret string) bool { return len(secret) < shortestSecret })
	if all := union(now, l.secrets); len(all) > len(l.secrets) {
		l.secrets = all[:min(len(all), keptSecrets)]
		l.masker = mask.New(l.secrets)
	}
}

// Refusal is a server's 401 or 403.
type Refusal struct {
	Status  int
	Header  http.Header
	Token   string // that the request carried
	Retried bool   // a refresh has been tried already, as it never is for a call
}

// Refused takes note of a refusal, and returns what to do about it, or nil if the login is not to blame.
func (l *Login) Refused(ctx context.Context, refusal Refusal) error {
	challenge := bearerChallenge(refusal.Header)
	lacksScope := challenge["error"] == "insufficient_scope"
	switch {
	case refusal.Status != http.StatusUnauthorized && !lacksScope:
		return nil
	case l.store == nil:
		return errors.New("a login is kept in Redis, which could not be reached; `assent doctor` says why")
	case l.id == "" && (challenge["resource_metadata"] != "" || l.Server.OAuth != nil):
		return l.needLogin("it needs a login")
	case l.id == "":
		return errors.New("check the key in its headers or url; or, if it takes OAuth, run " + l.command())
	case lacksScope:
		return l.needScopes(ctx, strings.Fields(excerpt(challenge["scope"])))
	}
	fix := l.needLogin("it does not take the login's token")
	if l.Unattended() {
		fix = errors.New("it does not take the client's token: " + checkClient)
	}
	mendable := false
	// If this cannot be stored, the next request meets the same refusal.
	_ = l.change(ctx, func(tx *store.Tx, stored *record.Login) {
		mendable = l.renewable(stored) && (!refusal.Retried || stored.AccessToken != refusal.Token)
		if !mendable {
			l.tell(tx, stored, lapsed, fix.Error())
		} else if stored.AccessToken == refusal.Token {
			stored.Expires, stored.RefreshAt = tx.Now(), tx.Now()
		}
	})
	if mendable {
		return errors.New("its token will be refreshed before the next call")
	}
	return fix
}

// needScopes notes scopes that a call lacked, so that the next login asks for them.
func (l *Login) needScopes(ctx context.Context, scopes []string) error {
	cause := "it needs more scope than the login has"
	if len(scopes) > 0 {
		cause = fmt.Sprintf("it needs the scope %q, which the login lacks", strings.Join(scopes, " "))
	}
	fix := l.needLogin(cause)
	if l.Unattended() {
		fix = errors.New(cause + "; add it to oauth.scopes")
	} else if len(l.options().Scopes) > 0 || len(scopes) == 0 {
		fix = l.needLogin(cause + "; add it to oauth.scopes")
	}
	_ = l.change(ctx, func(tx *store.Tx, stored *record.Login) { // as in Refused
		if len(stored.Told) < maxTold {
			stored.Scopes = union(stored.Scopes, scopes)
			l.tell(tx, stored, "scope "+strings.Join(scopes, " "), fix.Error())
		}
	})
	return fix
}

// ErrLoginNeeded marks a failure that only a new login mends. A call need not wait for that:
// the account may then be another, so no call that was judged before it is sent.
var ErrLoginNeeded = errors.New("assent login")

func (l *Login) needLogin(cause string) error {
	return fmt.Errorf("%s; run `%w %s %s`", cause, ErrLoginNeeded, l.Agent, l.Name)
}

// tell alerts the owners to a problem, once for each login.
func (l *Login) tell(tx *store.Tx, stored *record.Login, problem, message string) {
	owners := l.owners()
	if len(owners) == 0 || slices.Contains(stored.Told, problem) {
		return
	}
	stored.Told = append(stored.Told, problem)
	tx.Alert("login "+stored.ID+" "+problem, owners, fmt.Sprintf("%s has a problem with its server %s: %s.", l.Agent, l.Name, message))
}
