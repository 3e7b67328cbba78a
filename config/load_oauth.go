package config

import (
	"slices"
	"strings"

	"github.com/assent-bot/assent/config/internal/strict"
)

const clientCredentials = "client_credentials"

var (
	oauthGrants = []string{"authorization_code", clientCredentials}
	// ownParams tie a login to this client and this server.
	ownParams = []string{"client_id", "client_secret", "code_challenge", "code_challenge_method", "grant_type", "redirect_uri", "resource", "response_type", "scope", "state"}
)

func (r *agentReader) oauth(v strict.Value) *OAuth {
	if v.Null() {
		return nil
	}
	f := v.Fields()
	grant, id, secret, params := f.Get("grant"), f.Get("client_id"), f.Get("client_secret"), f.Get("params")
	o := &OAuth{ClientID: r.vars.value(id), ClientSecret: r.vars.value(secret), Params: r.vars.namedValues(params)}
	r.vars.note(o.ClientSecret)
	for _, scopes := range checkedTexts(f.Get("scopes").OneOrMore(), nil) {
		o.Scopes = append(o.Scopes, strings.Fields(scopes)...)
	}
	if strict.OneOf(grant, oauthGrants, "") == clientCredentials {
		o.Grant = clientCredentials
	}
	for name := range o.Params {
		if slices.Contains(ownParams, name) {
			params.Fault("Assent sets %s itself; remove it", name)
		}
	}
	filled(id)
	filled(secret)
	switch keysKnown := f.Done(); {
	case !keysKnown:
	case o.Grant == clientCredentials && (!id.Given() || !secret.Given()):
		grant.Fault("%s needs both client_id and client_secret; add them", clientCredentials)
	case secret.Given() && !id.Given():
		secret.Fault("there is no client_id that it belongs to; add one")
	}
	return o
}
