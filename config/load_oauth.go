package config

import (
	"fmt"
	"net/url"
	"slices"
	"strconv"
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
	grant, id, secret, params := f.Get("grant"), spelled(f, "client_id"), spelled(f, "client_secret"), f.Get("params")
	o := &OAuth{ClientID: r.vars.value(id), ClientSecret: r.vars.value(secret), Params: r.vars.namedValues(params)}
	r.vars.note(o.ClientSecret)
	o.RedirectURI = r.redirectURI(f)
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
	for _, key := range endpointKeys {
		if endpoint := f.Accept(key); endpoint.Given() {
			endpoint.Fault("Assent takes this address from the server's own OAuth metadata; remove the key")
		}
	}
	if enabled := f.Accept("enabled"); enabled.Given() && !enabled.Bool() {
		enabled.Fault("Assent has no switch for this; remove all of %s instead", v.Key)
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

func (r *agentReader) redirectURI(f *strict.Fields) string {
	v, port := spelled(f, "redirect_uri"), f.Accept("callbackPort")
	var address string
	switch {
	case v.Given() && port.Given():
		port.Fault("%s has the port already; keep one of them", v.Key)
		return ""
	case port.Given():
		v, address = port, fmt.Sprintf("http://localhost:%d/callback", port.Int(1, 1))
	case v.Given():
		address = r.vars.value(v)
	default:
		return ""
	}
	if !isLoopbackWithPort(address) {
		v.Fault("assent login cannot listen there; write a loopback address with a port, such as http://localhost:8765/callback")
	}
	return address
}

func isLoopbackWithPort(address string) bool {
	u, err := url.Parse(address)
	if err != nil {
		return false
	}
	port, err := strconv.ParseUint(u.Port(), 10, 16)
	return err == nil && port > 0 && u.Scheme == "http" && slices.Contains([]string{"localhost", "127.0.0.1", "::1"}, u.Hostname())
}

// hasOwnCredentials reports whether the entry fills the header that an OAuth token would go in.
func (s Server) hasOwnCredentials() bool {
	for name := range s.Headers {
		if strings.EqualFold(name, "Authorization") {
			return true
		}
	}
	u, err := url.Parse(s.URL)
	return err == nil && u.User != nil
}
