package oauth

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"slices"

	"golang.org/x/oauth2"

	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
)

const offlineAccess = "offline_access"

// Person is whoever logs in.
type Person struct {
	// Show asks them to open an address, at which they grant these scopes.
	Show func(address string, scopes []string)
	// Pasted delivers what they type: where their browser ended up, if it could not reach this machine.
	Pasted <-chan string
	// Retry tells them why what they typed was of no use.
	Retry func(why error)
}

// Authorize gets a new login, which the caller stores with Save. Client credentials leave the person alone.
func (t Target) Authorize(ctx context.Context, s *store.Store, person Person) (*record.Login, error) {
	earlier, err := store.Read(ctx, s, t.stored)
	if err != nil {
		return nil, err
	}
	login := &record.Login{ID: record.NewID(), For: t.binding()}
	var token *oauth2.Token
	if t.Unattended() {
		login.ID = earlier.ID
		token, login.Client, err = t.clientToken(ctx)
	} else {
		if earlier != nil && len(t.options().Scopes) == 0 {
			login.Scopes = earlier.Scopes
		}
		token, err = t.askPerson(ctx, login, person)
	}
	if err != nil {
		return nil, err
	}
	keep(login, token, s.Now())
	return login, nil
}

// Save stores a login in place of any earlier one.
func (t Target) Save(tx *store.Tx, login *record.Login) {
	t.key().Get(tx)
	t.key().Put(tx, login)
}

// askPerson runs the authorization code flow, and fills in the login's client and scopes.
func (t Target) askPerson(ctx context.Context, login *record.Login, person Person) (*oauth2.Token, error) {
	a, err := t.discover(ctx)
	if err != nil {
		return nil, err
	}
	a.scopes = union(a.scopes, login.Scopes)
	// Alone, offline_access would replace the default scopes with one that opens nothing.
	if len(a.scopes) > 0 && slices.Contains(a.ScopesSupported, offlineAccess) {
		a.scopes = union(a.scopes, []string{offlineAccess})
	}
	back, err := listen(t.options().RedirectURI, rand.Text())
	if err != nil {
		return nil, err
	}
	defer back.close()
	login.Scopes, login.Client = a.scopes, a.client(t.options().ClientID)
	if login.Client.ID == "" {
		if login.Client, err = a.register(ctx, t.Agent, back.address); err != nil {
			return nil, err
		}
	}

	verifier := oauth2.GenerateVerifier()
	params := []oauth2.AuthCodeOption{oauth2.S256ChallengeOption(verifier), oauth2.SetAuthURLParam("resource", a.resource)}
	if slices.Contains(a.scopes, offlineAccess) {
		params = append(params, oauth2.SetAuthURLParam("prompt", "consent")) // OpenID Connect ignores the scope without it
	}
	for name, value := range t.options().Params {
		params = append(params, oauth2.SetAuthURLParam(name, value))
	}
	request := oauth2.Config{ClientID: login.Client.ID, RedirectURL: back.address, Scopes: a.scopes, Endpoint: oauth2.Endpoint{AuthURL: a.AuthorizationEndpoint}}
	person.Show(request.AuthCodeURL(back.state, params...), a.scopes)

	answer, err := back.await(ctx, person)
	if err == nil {
		err = a.accept(answer)
	}
	if err != nil {
		return nil, err
	}
	return t.requestToken(ctx, login.Client, url.Values{
		"grant_type": {"authorization_code"}, "code": {answer.Get("code")}, "code_verifier": {verifier}, "redirect_uri": {back.address},
	})
}

// accept checks that an answer is this authority's (RFC 9207), and a yes.
func (a *authority) accept(answer url.Values) error {
	switch issuer := answer.Get("iss"); {
	case answer.Has("error"):
		return fmt.Errorf("the login was refused: %q", excerpt(answer.Get("error")+" "+answer.Get("error_description")))
	case (issuer != "" || a.AuthorizationResponseIssParameterSupported) && issuer != a.Issuer:
		return fmt.Errorf("the answer names the issuer %q, and not %q, so its code was not used", excerpt(issuer), a.Issuer)
	case answer.Get("code") == "":
		return errors.New("the answer holds no code")
	}
	return nil
}

func union(scopes, more []string) []string {
	scopes = slices.Clone(scopes)
	for _, scope := range more {
		if !slices.Contains(scopes, scope) {
			scopes = append(scopes, scope)
		}
	}
	return scopes
}
