package mcproute

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/tidwall/gjson"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/text"
)

const (
	sessionHeader = "Mcp-Session-Id"
	longestClient = 60
	// A cancel can overtake its call, which may be waiting for a server to start. It is remembered for longer than that takes.
	givenUpFor = 10 * time.Minute
)

// newSessionID holds the client's name, so that nothing need be stored until the session makes a call.
func newSessionID(client identity) string {
	return record.NewID() + "." + url.QueryEscape(client.label())
}

func (i identity) label() string { return text.Cut(cmp.Or(i.Title, i.Name), longestClient) }

// origin is who sent a request.
type origin struct {
	agent   string
	id      string // of the MCP session; empty in revisions that have none
	client  string
	session string // the name that its run goes by
}

// originOf puts a client without a session in one run with all of its name. A run for each call would forget every decline.
func originOf(r *http.Request, agent *config.Agent, m *message) origin {
	o := origin{agent: agent.Name, id: r.Header.Get(sessionHeader)}
	random, escaped, _ := strings.Cut(o.id, ".")
	named, _ := url.QueryUnescape(escaped) // an id that is not ours names no client
	o.client = cmp.Or(m.Params.Meta.Client.label(), text.Cut(named, longestClient), "an MCP client")
	o.session = cmp.Or(r.URL.Query().Get("session"), random, o.client)
	return o
}

// endable is false where the address names the session, which then outlasts any one connection.
func endable(r *http.Request) bool {
	return r.Header.Get(sessionHeader) != "" && r.URL.Query().Get("session") == ""
}

// request names one of the session's requests. Without a session, ids are not unique, and a client cancels by hanging up.
func (o origin) request(id json.RawMessage) string {
	if o.id == "" {
		return ""
	}
	parsed := gjson.ParseBytes(id)
	return record.Hash(o.agent, o.id, parsed.Type.String(), parsed.String())
}

func (o origin) whole() string { return record.Hash(o.agent, o.id) }

// gaveUp says whether the client has already cancelled a request or ended its session.
func (o origin) gaveUp(tx *store.Tx, id json.RawMessage) bool {
	return o.id != "" && len(store.GetAll(tx, store.GivenUp, []string{o.request(id), o.whole()})) > 0
}

// ended reports whether the client has ended its session. If Redis cannot say, the commit that judges a call will.
func (rt *Route) ended(ctx context.Context, o origin) bool {
	if o.id == "" {
		return false
	}
	at, _ := store.Read(ctx, rt.Store, store.GivenUp(o.whole()).Peek)
	return at != nil
}

// cancel withdraws a call on whichever replica it waits. One that has started or ended is left alone.
func (rt *Route) cancel(w http.ResponseWriter, r *http.Request, agent *config.Agent, m *message) {
	o := originOf(r, agent, m)
	request := o.request(m.Params.RequestID)
	if request == "" {
		w.WriteHeader(http.StatusAccepted)
		return
	}
	rt.giveUp(w, r, request, http.StatusAccepted, func(ctx context.Context) error {
		return rt.Driver.WithdrawAsk(ctx, o.agent, o.session, request)
	})
}

func (rt *Route) endSession(w http.ResponseWriter, r *http.Request, agent *config.Agent) {
	o := originOf(r, agent, &message{})
	rt.giveUp(w, r, o.whole(), http.StatusNoContent, func(ctx context.Context) error {
		_, err := rt.Driver.EndSession(ctx, o.agent, o.session, "")
		return err
	})
}

// giveUp first stops the calls that are yet to be judged, and then withdraws those that have been.
func (rt *Route) giveUp(w http.ResponseWriter, r *http.Request, name string, status int, withdraw func(context.Context) error) {
	ctx := context.WithoutCancel(r.Context()) // a client that is leaving may not wait for the answer
	err := rt.Store.Update(ctx, func(tx *store.Tx) error {
		store.GivenUp(name).Get(tx)
		store.GivenUp(name).PutFor(tx, new(tx.Now()), givenUpFor)
		return nil
	})
	if err == nil {
		err = withdraw(ctx)
	}
	if err != nil && !record.IsRefusal(err, record.NotFound) && !record.IsRefusal(err, record.TooLate) {
		refuse(w, nil, http.StatusServiceUnavailable, &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: "that could not be stored; send it again, or hang up"})
		return
	}
	w.WriteHeader(status)
}
