package oauth

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"time"

	"golang.org/x/oauth2"

	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
)

const (
	lockTerm  = requestLimit + 10*time.Second // a replica that dies while refreshing holds up the others this long
	lockPoll  = 50 * time.Millisecond
	saveLimit = time.Minute // for Redis to take a new refresh token, of which there is no other copy
)

// Token returns an access token, refreshed if it is due or is the one that the server rejected.
// One replica refreshes, and the others wait for its result.
func (l *Login) Token(ctx context.Context, rejected string) (string, error) {
	for {
		var stored *record.Login
		var due, locked bool
		err := l.store.View(ctx, func(tx *store.Tx) (err error) {
			if stored, err = l.current(tx); err == nil {
				due, locked = l.due(stored, rejected, tx.Now()), tx.Now().Before(stored.LockedUntil)
			}
			return err
		})
		if err != nil {
			return "", err
		}
		l.hide(stored)
		switch {
		case locked: // even a token that is not due may end with the refresh
			select {
			case <-time.After(lockPoll):
			case <-ctx.Done():
				return "", fmt.Errorf("waiting for its token to be refreshed: %w", ctx.Err())
			}
		case stored.Lapsed != "":
			return "", l.lapse(ctx, stored.Lapsed)
		case !due:
			return stored.AccessToken, nil
		case !l.renewable(stored):
			return "", l.lapse(ctx, "its token has expired, and came with no refresh token")
		default:
			if token, err := l.refresh(ctx, stored, rejected); !errors.Is(err, errChanged) {
				return token, err
			}
		}
	}
}

func (l *Login) renewable(stored *record.Login) bool {
	return l.Unattended() || stored.RefreshToken != ""
}

func (l *Login) due(stored *record.Login, rejected string, now time.Time) bool {
	if !l.renewable(stored) {
		return passed(stored.Expires, now)
	}
	return stored.AccessToken == "" || stored.AccessToken == rejected || passed(stored.RefreshAt, now)
}

func passed(deadline, now time.Time) bool { return !deadline.IsZero() && !now.Before(deadline) }

// errChanged means that the stored login must be read again.
var errChanged = errors.New("the login has changed")

func sameTokens(a, b *record.Login) bool {
	return a.AccessToken == b.AccessToken && a.RefreshToken == b.RefreshToken
}

// refresh takes the lock, trades the tokens in seen for new ones, and stores those.
func (l *Login) refresh(ctx context.Context, seen *record.Login, rejected string) (string, error) {
	if err := l.lock(ctx, seen); err != nil {
		return "", err
	}
	// From here on, giving up could lose the only copy of a new refresh token.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), requestLimit+saveLimit)
	defer cancel()
	token, client, failure := l.fetch(ctx, seen)
	denial, denied := errors.AsType[*deniedError](failure)

	var saved *record.Login
	save := func(tx *store.Tx, stored *record.Login) {
		// Tokens that have changed are those of a replica that took the lock over, or of a save whose reply was lost.
		saved = nil
		if !sameTokens(stored, seen) {
			return
		}
		saved, stored.LockedUntil = stored, time.Time{}
		switch {
		case failure == nil:
			keep(stored, token, tx.Now())
			stored.Client, stored.Told = client, slices.DeleteFunc(stored.Told, func(problem string) bool { return problem == badClient })
		case denied && l.blamesFile(denial):
			l.tell(tx, stored, badClient, denial.Error()+"; "+checkClient)
		case denied:
			stored.Lapsed = denial.Error()
		}
	}
	err := l.change(ctx, save)
	for failure == nil && errors.Is(err, store.ErrUnavailable) && ctx.Err() == nil {
		err = l.change(ctx, save)
	}
	switch {
	case err != nil:
		return "", fmt.Errorf("storing its token: %w", err)
	case saved == nil || saved.Lapsed != "":
		return "", errChanged
	case failure == nil:
		l.hide(saved)
		return saved.AccessToken, nil
	case denied:
		return "", fmt.Errorf("%w; %s", denial, checkClient)
	case seen.AccessToken != "" && seen.AccessToken != rejected && !passed(seen.Expires, l.store.Now().Add(requestLimit)):
		return seen.AccessToken, nil // it still works, and the next request tries again
	}
	return "", fmt.Errorf("refreshing its token: %w", failure)
}

// blamesFile reports whether a denial is mended in the agent's file, and not by a new login.
func (l *Login) blamesFile(denial *deniedError) bool {
	return l.Unattended() || l.options().ClientID != "" && denial.code == "invalid_client"
}

// lapse tells the owners that only a new login can help, and returns the same as an error.
func (l *Login) lapse(ctx context.Context, why string) error {
	fix := l.needLogin("the login has lapsed, since " + why)
	_ = l.change(ctx, func(tx *store.Tx, stored *record.Login) { l.tell(tx, stored, lapsed, fix.Error()) }) // else the next use tells them
	return fix
}

func (l *Login) lock(ctx context.Context, seen *record.Login) error {
	return l.store.Update(ctx, func(tx *store.Tx) error {
		stored, err := l.current(tx)
		if err != nil {
			return err
		}
		if !sameTokens(stored, seen) || stored.Lapsed != "" || tx.Now().Before(stored.LockedUntil) {
			return errChanged
		}
		stored.LockedUntil = tx.Now().Add(lockTerm)
		l.key().Put(tx, stored)
		return nil
	})
}

func (l *Login) fetch(ctx context.Context, seen *record.Login) (*oauth2.Token, record.OAuthClient, error) {
	ctx, cancel := context.WithTimeout(ctx, requestLimit)
	defer cancel()
	if l.Unattended() {
		return l.clientToken(ctx)
	}
	token, err := l.requestToken(ctx, seen.Client, url.Values{"grant_type": {"refresh_token"}, "refresh_token": {seen.RefreshToken}})
	return token, seen.Client, err
}
