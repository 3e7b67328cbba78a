package config

import (
	"slices"
	"time"

	"github.com/bmatcuk/doublestar/v4"
)

// Server is an MCP server, reached by Command over stdio or by URL over streamable HTTP.
type Server struct {
	Command          string            `json:"command" jsonschema:"The program to start, which speaks MCP over stdio."`
	Args             []string          `json:"args" jsonschema:"The command's arguments."`
	Env              map[string]string `json:"env" jsonschema:"The command's environment, on top of a short safe list."`
	URL              string            `json:"url" jsonschema:"The address of a streamable HTTP server."`
	Headers          map[string]string `json:"headers" jsonschema:"Headers sent to the url."`
	Only             []string          `json:"only" jsonschema:"The tools to offer; by default all."`
	Except           []string          `json:"except" jsonschema:"The tools to leave out."`
	Timeout          time.Duration     `json:"timeout" jsonschema:"How long one call may take."`
	Concurrency      int               `json:"concurrency" jsonschema:"Calls that may run at once."`
	TrustAnnotations bool              `json:"trust_annotations" jsonschema:"Let the server's own annotations pick lanes."`

	Cwd      string   `json:"cwd" jsonschema:"The folder that the command starts in; by default the settings' folder."`
	Reach    Reach    `json:"reach" jsonschema:"Who notices its tools' effects, where tools says nothing."`
	Stateful *bool    `json:"stateful" jsonschema:"Give each run a process or session of its own."` // nil when the file does not say
	Sandbox  *Sandbox `json:"sandbox" jsonschema:"Start the command under bubblewrap, with only the named folders."`
	OAuth    *OAuth   `json:"oauth" jsonschema:"How to log in, for a server that cannot register a client by itself."`
}

// Admits reports whether only and except let a tool be used. The name is the tool's own, without the server's.
func (s Server) Admits(tool string) bool {
	names := func(pattern string) bool {
		matched, _ := doublestar.Match(pattern, tool)
		return matched || pattern == tool
	}
	return (s.Only == nil || slices.ContainsFunc(s.Only, names)) && !slices.ContainsFunc(s.Except, names)
}

// Sandbox says what a server under bubblewrap may reach. Its paths are absolute.
type Sandbox struct {
	Read    []string `json:"read" jsonschema:"Folders that it can read, beside the system's."`
	Write   []string `json:"write" jsonschema:"Folders that it can change."`
	Network bool     `json:"network" jsonschema:"Let it use the network, loopback included."`
}

// OAuth is a client that was registered with a server's authorization server by hand.
type OAuth struct {
	Grant        string            `json:"grant" jsonschema:"client_credentials needs no person; by default someone runs assent login."`
	ClientID     string            `json:"client_id" jsonschema:"The registered client's id."`
	ClientSecret string            `json:"client_secret" jsonschema:"Its secret, usually a ${VARIABLE}."`
	Scopes       []string          `json:"scopes" jsonschema:"The scopes to ask for; by default those that the server names."`
	RedirectURI  string            `json:"redirect_uri" jsonschema:"The loopback address that the client was registered with, such as http://localhost:8765/callback; by default a free port."`
	Params       map[string]string `json:"params" jsonschema:"More parameters of the authorization request, such as access_type: offline."`
}
