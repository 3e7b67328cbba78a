package oauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
)

// Remove deletes the stored login, whichever address it was for, and returns it. It returns nil if there was none.
func (t Target) Remove(tx *store.Tx) *record.Login {
	login := t.key().Get(tx)
	if login != nil {
		t.key().Delete(tx)
	}
	return login
}

// Revoke asks the authorization server to end a login that was removed (RFC 7009).
func (t Target) Revoke(ctx context.Context, login *record.Login) error {
	server, err := url.Parse(t.Server.URL)
	switch {
	case err != nil || login.For != t.binding():
		return errors.New("the server's entry has changed since the login")
	case login.Client.RevokeURL == "":
		return errors.New("its authorization server takes no such request")
	}
	form := url.Values{"token": {cmp.Or(login.RefreshToken, login.AccessToken)}, "client_id": {login.Client.ID}}
	secret := t.secretOf(login.Client)
	if secret != "" && !login.Client.BasicAuth {
		form.Set("client_secret", secret)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, login.Client.RevokeURL, strings.NewReader(form.Encode()))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	if secret != "" && login.Client.BasicAuth {
		request.SetBasicAuth(url.QueryEscape(login.Client.ID), url.QueryEscape(secret))
	}
	response, err := newWeb(server).Do(request)
	if err != nil {
		return withoutURL(err)
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		return fmt.Errorf("its authorization server answered HTTP %d", response.StatusCode)
	}
	return nil
}
