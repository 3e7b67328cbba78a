// Package oauth logs agents in to HTTP servers, keeps their tokens in Redis and refreshes them.
//
// It uses the MCP SDK's discovery and registration, but not its handler, which sends a request again after a 401.
package oauth

import (
	"cmp"
	"fmt"
	"net/url"
	"strings"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
)

// Target is one agent's entry for a server.
type Target struct {
	Agent  string
	Name   string // the server's, in the agent's file
	Server config.Server
}

// Applies reports whether a server could take a login: it is reached over HTTP, and its entry does not authorize in another way.
func Applies(server config.Server) bool {
	for name := range server.Headers {
		if strings.EqualFold(name, "Authorization") {
			return false
		}
	}
	address, err := url.Parse(server.URL)
	return err == nil && address.Host != "" && address.User == nil
}

// Unattended reports whether tokens come from client credentials, with no person.
func (t Target) Unattended() bool { return t.options().Grant == "client_credentials" }

func (t Target) options() config.OAuth { return *cmp.Or(t.Server.OAuth, &config.OAuth{}) }

func (t Target) key() store.Key[record.Login] { return store.Login(t.Agent, t.Name) }

// binding covers all that a token must not outlive in the agent's file.
func (t Target) binding() string {
	options, asked := t.options(), ""
	if t.Unattended() {
		asked = fmt.Sprintf("%q %q", options.Scopes, options.Params)
	}
	return record.Hash(t.Agent, t.Name, t.Server.URL, options.Grant, options.ClientID, asked)
}

// stored returns the target's login, or nil. Client credentials always have one, if with no token yet.
func (t Target) stored(tx *store.Tx) *record.Login {
	if login := t.key().Get(tx); login != nil && login.For == t.binding() {
		return login
	}
	if t.Unattended() {
		return &record.Login{ID: t.binding(), For: t.binding()}
	}
	return nil
}

func (t Target) command() string { return fmt.Sprintf("`assent login %s %s`", t.Agent, t.Name) }
