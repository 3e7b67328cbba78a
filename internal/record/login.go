package record

import "time"

// Login holds the OAuth tokens of one agent for one server.
type Login struct {
	ID string `json:"id"` // changes whenever the account may have
	// For is a hash of the server's address and client. Under any other, the login does not count.
	For    string      `json:"for"`
	Client OAuthClient `json:"client"`
	Scopes []string    `json:"scopes,omitempty"` // those asked for, and any that a call has needed since

	AccessToken  string    `json:"access_token,omitempty"`
	RefreshToken string    `json:"refresh_token,omitempty"`
	Expires      time.Time `json:"expires,omitzero"` // zero if the authorization server did not say
	RefreshAt    time.Time `json:"refresh_at,omitzero"`

	// LockedUntil is set while one replica refreshes, since a refresh token may work only once.
	LockedUntil time.Time `json:"locked_until,omitzero"`
	Lapsed      string    `json:"lapsed,omitempty"` // why only a new login can help
	Told        []string  `json:"told,omitempty"`   // the problems that the owners have heard of
}

// OAuthClient is what a request for a token needs.
type OAuthClient struct {
	ID        string `json:"id"`
	Secret    string `json:"secret,omitempty"`     // only of a client that Assent registered; any other's stays in the agent's file
	BasicAuth bool   `json:"basic_auth,omitempty"` // the secret goes in a header, not in the form
	TokenURL  string `json:"token_url"`
	RevokeURL string `json:"revoke_url,omitempty"`
	Resource  string `json:"resource"`
}
