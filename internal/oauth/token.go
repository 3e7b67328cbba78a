package oauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/assent-bot/assent/internal/mask"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/text"
)

// refreshAhead is how long before its end a token is refreshed, so that it outlasts the call that it is fetched for.
const refreshAhead = 5 * time.Minute

// deniedError is an authorization server's no to a request for a token. Asking again would not help.
type deniedError struct {
	code   string // OAuth's, such as invalid_grant
	detail string
}

func (e *deniedError) Error() string { return "the authorization server refused: " + e.detail }

// requestToken makes one request of the token endpoint, for the grant that form holds.
func (t Target) requestToken(ctx context.Context, client record.OAuthClient, form url.Values) (*oauth2.Token, error) {
	server, err := url.Parse(t.Server.URL)
	if err != nil {
		return nil, withoutURL(err)
	}
	form.Set("resource", client.Resource)
	// This Config takes any grant, and unlike oauth2.Config it can name the resource in a refresh, as MCP requires.
	// The style is always given, since the library would otherwise try both and so send a grant twice.
	request := clientcredentials.Config{
		ClientID: client.ID, ClientSecret: t.secretOf(client), TokenURL: client.TokenURL, EndpointParams: form, AuthStyle: oauth2.AuthStyleInParams,
	}
	if client.BasicAuth && request.ClientSecret != "" {
		request.AuthStyle = oauth2.AuthStyleInHeader
	}
	token, err := request.Token(context.WithValue(ctx, oauth2.HTTPClient, newWeb(server)))
	if err != nil {
		return nil, tokenError(err, mask.New([]string{request.ClientSecret, form.Get("refresh_token"), form.Get("code")}))
	}
	return token, nil
}

func (t Target) secretOf(client record.OAuthClient) string {
	return cmp.Or(client.Secret, t.options().ClientSecret)
}

// tokenError tells a no from a failure that may pass. It leaves out the answer's body, which may hold a token.
func tokenError(err error, secrets *mask.Masker) error {
	answer, ok := errors.AsType[*oauth2.RetrieveError](err)
	if !ok {
		return fmt.Errorf("asking the authorization server for a token: %s", excerpt(secrets.Text(withoutURL(err).Error())))
	}
	status := answer.Response.StatusCode
	detail := cmp.Or(answer.ErrorCode, fmt.Sprintf("HTTP %d", status))
	if answer.ErrorDescription != "" {
		detail += " (" + answer.ErrorDescription + ")"
	}
	detail = excerpt(secrets.Text(detail))
	busy := status >= http.StatusInternalServerError || status == http.StatusTooManyRequests ||
		slices.Contains([]string{"temporarily_unavailable", "server_error", "slow_down"}, answer.ErrorCode)
	// With no code, the answer may be a proxy's.
	if busy || answer.ErrorCode == "" && status != http.StatusBadRequest && status != http.StatusUnauthorized {
		return fmt.Errorf("the authorization server gave no token: %s", detail)
	}
	return &deniedError{code: answer.ErrorCode, detail: detail}
}

// clientToken gets a token by client credentials.
func (t Target) clientToken(ctx context.Context) (*oauth2.Token, record.OAuthClient, error) {
	a, err := t.discover(ctx)
	if err != nil {
		return nil, record.OAuthClient{}, err
	}
	form := url.Values{}
	for name, value := range t.options().Params {
		form.Set(name, value)
	}
	if len(a.scopes) > 0 {
		form.Set("scope", strings.Join(a.scopes, " "))
	}
	client := a.client(t.options().ClientID)
	token, err := t.requestToken(ctx, client, form)
	return token, client, err
}

// keep puts a new token in a login, with its times on the store's clock.
func keep(login *record.Login, token *oauth2.Token, now time.Time) {
	login.AccessToken, login.RefreshToken = token.AccessToken, cmp.Or(token.RefreshToken, login.RefreshToken)
	login.Expires, login.RefreshAt, login.Lapsed = time.Time{}, time.Time{}, ""
	if !token.Expiry.IsZero() {
		life := time.Until(token.Expiry)
		login.Expires = now.Add(life)
		login.RefreshAt = login.Expires.Add(-min(refreshAhead, life/2))
	}
}

// excerpt makes one short line of what a server wrote.
func excerpt(written string) string {
	return text.Cut(strings.Join(strings.Fields(strings.ToValidUTF8(written, "?")), " "), 200)
}
