package oauth

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"github.com/assent-bot/assent/internal/record"
)

const (
	resourcePath = "/.well-known/oauth-protected-resource"
	maxMetadata  = 1 << 20
)

// authority is a server's authorization server, and what to ask it for.
type authority struct {
	*oauthex.AuthServerMeta
	web      *http.Client
	resource string
	scopes   []string
}

// discover finds a server's authorization server, as the MCP specification lays down.
func (t Target) discover(ctx context.Context) (*authority, error) {
	server, err := url.Parse(t.Server.URL)
	if err != nil {
		return nil, withoutURL(err)
	}
	a := &authority{web: newWeb(server)}
	status, challenge, err := t.knock(ctx, a.web)
	if err != nil {
		return nil, fmt.Errorf("asking how to log in: %w", withoutURL(err))
	}
	described, err := describe(ctx, a.web, server, challenge["resource_metadata"])
	if err != nil {
		return nil, err
	}
	issuer := origin(server) // before resource metadata, a server was its own authorization server
	a.resource, a.scopes = issuer+server.EscapedPath(), strings.Fields(challenge["scope"])
	if described != nil {
		issuer, a.resource = strings.TrimSuffix(described.AuthorizationServers[0], "/"), described.Resource
		if len(a.scopes) == 0 {
			a.scopes = described.ScopesSupported
		}
	}
	if own := t.options().Scopes; len(own) > 0 {
		a.scopes = own
	}
	a.resource = cmp.Or(t.options().Params["resource"], a.resource)

	a.AuthServerMeta, err = auth.GetAuthServerMetadata(ctx, issuer, a.web)
	switch {
	case err != nil:
		return nil, fmt.Errorf("reading the metadata of its authorization server %q: %w", issuer, err)
	case a.AuthServerMeta != nil:
	case described != nil:
		return nil, fmt.Errorf("its authorization server %q publishes no metadata", issuer)
	case status != http.StatusUnauthorized:
		return nil, fmt.Errorf("it names no authorization server, and answers HTTP %d without a token; check its url, and whether it needs a login at all", status)
	default:
		a.AuthServerMeta = &oauthex.AuthServerMeta{
			Issuer: issuer, AuthorizationEndpoint: issuer + "/authorize", TokenEndpoint: issuer + "/token", RegistrationEndpoint: issuer + "/register",
		}
	}
	return a, nil
}

// knock makes a harmless request with no token, for the server's challenge.
func (t Target) knock(ctx context.Context, web *http.Client) (status int, challenge map[string]string, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, t.Server.URL, strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"tools/list"}`))
	if err != nil {
		return 0, nil, err
	}
	for name, value := range t.Server.Headers {
		request.Header.Set(name, value)
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "application/json, text/event-stream")
	response, err := web.Do(request)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	return response.StatusCode, bearerChallenge(response.Header), nil
}

// bearerChallenge returns the parameters of a response's Bearer challenge, or nil.
func bearerChallenge(header http.Header) map[string]string {
	challenges, _ := oauthex.ParseWWWAuthenticate(header.Values("WWW-Authenticate")) // a malformed one tells nothing
	for _, challenge := range challenges {
		if challenge.Scheme == "bearer" {
			return challenge.Params
		}
	}
	return nil
}

// describe returns the server's resource metadata, or nil if it has none.
// The SDK's own reader wants the resource spelled as the url is, and many servers name only their origin.
func describe(ctx context.Context, web *http.Client, server *url.URL, named string) (*oauthex.ProtectedResourceMetadata, error) {
	root := origin(server) + resourcePath
	for _, address := range slices.Compact([]string{cmp.Or(named, root+folder(server)), root + folder(server), root}) {
		described, err := fetchMetadata(ctx, web, address)
		switch {
		case err != nil:
			return nil, fmt.Errorf("reading its resource metadata: %w", withoutURL(err))
		case described == nil:
			continue
		case !covers(described.Resource, server):
			return nil, fmt.Errorf("its metadata is that of another server, %.200q; if you meant that one, put it in url", described.Resource)
		case len(described.AuthorizationServers) == 0:
			return nil, errors.New("its metadata names no authorization server")
		}
		return described, nil
	}
	return nil, nil
}

func fetchMetadata(ctx context.Context, web *http.Client, address string) (*oauthex.ProtectedResourceMetadata, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	response, err := web.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusInternalServerError {
		return nil, fmt.Errorf("HTTP %d", response.StatusCode)
	}
	var described oauthex.ProtectedResourceMetadata
	if response.StatusCode == http.StatusOK && json.NewDecoder(io.LimitReader(response.Body, maxMetadata)).Decode(&described) == nil && described.Resource != "" {
		return &described, nil
	}
	return nil, nil
}

// covers reports whether a token for resource is meant for server. Otherwise a server could ask for another's tokens.
func covers(resource string, server *url.URL) bool {
	named, err := url.Parse(resource)
	return err == nil && strings.EqualFold(origin(named), origin(server)) && strings.HasPrefix(folder(server)+"/", folder(named)+"/")
}

func folder(address *url.URL) string { return strings.TrimSuffix(address.EscapedPath(), "/") }

// client describes a client that the authority knows by id.
func (a *authority) client(id string) record.OAuthClient {
	return record.OAuthClient{
		ID: id, TokenURL: a.TokenEndpoint, RevokeURL: a.RevocationEndpoint, Resource: a.resource,
		BasicAuth: !slices.Contains(a.TokenEndpointAuthMethodsSupported, "client_secret_post"),
	}
}

// register makes Assent known to the authority, with no secret where it allows that.
func (a *authority) register(ctx context.Context, agent, redirect string) (record.OAuthClient, error) {
	const byHand = "register a client with its provider, and put oauth: {client_id, client_secret, redirect_uri} in the server's entry"
	if a.RegistrationEndpoint == "" {
		return record.OAuthClient{}, errors.New("its authorization server does not register clients; " + byHand)
	}
	methods := []string{"none", "client_secret_post", "client_secret_basic"}
	offered := slices.IndexFunc(methods, func(method string) bool { return slices.Contains(a.TokenEndpointAuthMethodsSupported, method) })
	method := methods[max(offered, 0)]
	registered, err := oauthex.RegisterClient(ctx, a.RegistrationEndpoint, &oauthex.ClientRegistrationMetadata{
		ClientName: "Assent (" + agent + ")", RedirectURIs: []string{redirect}, ApplicationType: "native",
		GrantTypes: []string{"authorization_code", "refresh_token"}, ResponseTypes: []string{"code"},
		TokenEndpointAuthMethod: method, Scope: strings.Join(a.scopes, " "),
	}, a.web)
	if err != nil {
		return record.OAuthClient{}, fmt.Errorf("registering with its authorization server: %s; %s, or a key in its headers", excerpt(err.Error()), byHand)
	}
	client := a.client(registered.ClientID)
	method = cmp.Or(registered.TokenEndpointAuthMethod, method)
	if method != "none" {
		client.Secret, client.BasicAuth = registered.ClientSecret, method == "client_secret_basic"
	}
	return client, nil
}
