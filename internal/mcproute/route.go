// Package mcproute serves an outside agent's servers to any MCP client, over streamable HTTP, with every call gated.
//
// It speaks the protocol itself. The SDK's server decodes what it passes on, which loses digits and unknown fields,
// and keeps sessions in one process. Here any replica can take any request.
package mcproute

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/gate"
	"github.com/assent-bot/assent/internal/outside"
	"github.com/assent-bot/assent/internal/runner"
	"github.com/assent-bot/assent/internal/store"
)

// Some clients give a server ten seconds to start.
const instructionsWait = 5 * time.Second

// Route is the handler. It expects to be behind the guard of outside agents, which checks the token.
type Route struct {
	Store   *store.Store
	Gate    *gate.Gate
	Runner  *runner.Runner
	Driver  *outside.Driver
	Catalog *config.Catalog
	Running context.Context // ends when the daemon begins to stop

	menus sync.Map // agent name to *menu
}

// The Host header is not checked, so that a reverse proxy on this machine may pass on its own.
// A page that rebinds its name to this address gains nothing, since it has no token.
var sameOrigin = http.NewCrossOriginProtection()

func (rt *Route) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	agent := outside.AgentOf(r)
	switch {
	case sameOrigin.Check(r) != nil:
		refuse(w, nil, http.StatusForbidden, invalid("a web page of another origin cannot use this route"))
	case r.Method == http.MethodPost:
		rt.post(w, r, agent)
	case r.Method == http.MethodDelete && endable(r):
		rt.endSession(w, r, agent)
	default:
		w.Header().Set("Allow", http.MethodPost)
		refuse(w, nil, http.StatusMethodNotAllowed, invalid("send MCP messages with POST, as streamable HTTP does"))
	}
}

func (rt *Route) post(w http.ResponseWriter, r *http.Request, agent *config.Agent) {
	m, status, fault := readMessage(r)
	switch {
	case fault != nil:
		refuse(w, m.ID, status, fault)
	case m.ID == nil && m.Method == "notifications/cancelled":
		rt.cancel(w, r, agent, m)
	case m.ID == nil || m.Method == "": // another notification, or an answer
		w.WriteHeader(http.StatusAccepted)
	case m.Method == "tools/call":
		rt.call(w, r, agent, m)
	case m.Method == "tools/list":
		rt.list(r.Context(), w, agent, m)
	case m.Method == "initialize" && !m.sessionless():
		rt.initialize(r.Context(), w, agent, m)
	case m.Method == "ping" && !m.sessionless():
		answer(w, m, json.RawMessage("{}"))
	case m.Method == "server/discover" && m.sessionless():
		answer(w, m, encode(greeting{Supported: revisions, freshness: uncached, Instructions: rt.instructions(r.Context(), agent)}))
	default:
		fault := &jsonrpc.Error{Code: jsonrpc.CodeMethodNotFound, Message: "this route serves only tools"}
		refuse(w, m.ID, m.errorStatus(http.StatusNotFound), fault)
	}
}

// greeting answers initialize, and server/discover in its place.
type greeting struct {
	Revision     string    `json:"protocolVersion,omitempty"`
	Supported    []string  `json:"supportedVersions,omitempty"`
	Server       *identity `json:"serverInfo,omitempty"`
	Instructions string    `json:"instructions,omitempty"`
	Capabilities struct {
		Tools struct{} `json:"tools"`
	} `json:"capabilities"`
	*freshness
}

// freshness says how long a client may keep an answer, in revisions without sessions.
type freshness struct {
	TTL   int    `json:"ttlMs"`
	Scope string `json:"cacheScope"`
}

var (
	uncached = &freshness{Scope: "private"}
	self     = &identity{Name: "assent", Version: "1"}
)

func (rt *Route) initialize(ctx context.Context, w http.ResponseWriter, agent *config.Agent, m *message) {
	revision := m.Params.Revision
	if !slices.Contains(revisions, revision) || revision >= firstSessionless {
		revision = lastWithSessions
	}
	w.Header().Set(sessionHeader, newSessionID(m.Params.Client))
	answer(w, m, encode(greeting{Revision: revision, Server: self, Instructions: rt.instructions(ctx, agent)}))
}

// instructions leaves out those of servers that are slow to start or down. Listing the tools says what is wrong with them.
func (rt *Route) instructions(ctx context.Context, agent *config.Agent) string {
	ctx, cancel := context.WithTimeout(ctx, instructionsWait)
	defer cancel()
	offered, _ := rt.readMenu(ctx, agent)
	return ownInstructions(agent) + cmp.Or(offered, &menu{}).instructions
}

func (rt *Route) list(ctx context.Context, w http.ResponseWriter, agent *config.Agent, m *message) {
	offered, err := rt.readMenu(ctx, agent)
	if err != nil {
		refuse(w, m.ID, http.StatusOK, &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: rt.Gate.MaskAll(err.Error())})
		return
	}
	page := struct {
		Tools []json.RawMessage `json:"tools"`
		*freshness
	}{Tools: offered.definitions}
	if m.sessionless() {
		page.freshness = uncached
	}
	answer(w, m, encode(page))
}
