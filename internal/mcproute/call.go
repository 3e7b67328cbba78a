package mcproute

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/tidwall/gjson"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/outside"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/runner"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/text"
)

// calling is one tools/call. Whatever keeps it from running is an isError result, since some clients hide a JSON-RPC error from their model.
type calling struct {
	*Route
	agent   *config.Agent
	from    origin
	request *message

	connected context.Context // ends when the client has gone
	wanted    context.Context // ends then too, and when the daemon stops: a call that has not started never will
}

func (rt *Route) call(w http.ResponseWriter, r *http.Request, agent *config.Agent, m *message) {
	if m.Params.Name == "" {
		refuse(w, m.ID, m.errorStatus(http.StatusBadRequest), &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: "a call needs params.name"})
		return
	}
	from := originOf(r, agent, m)
	if rt.ended(r.Context(), from) { // this status has a client begin another
		refuse(w, m.ID, http.StatusNotFound, &jsonrpc.Error{Code: jsonrpc.CodeInvalidRequest, Message: "this session has ended; initialize a new one"})
		return
	}
	out, err := openStream(w, r, m)
	if err != nil {
		return
	}
	connected, hangUp := context.WithCancel(r.Context())
	defer hangUp()
	wanted, giveUp := context.WithCancel(connected)
	defer giveUp()
	defer context.AfterFunc(rt.Running, giveUp)()

	c := &calling{Route: rt, agent: agent, from: from, request: m, connected: connected, wanted: wanted}
	stop := out.keepAlive(hangUp)
	result := c.run()
	stop()
	out.finish(result)
}

func (c *calling) run() json.RawMessage {
	agent, err := c.Catalog.Agent(c.agent.Name)
	if err != nil {
		return failure("NOT RUN. The agent's file is broken, so Assent lets nothing through until an owner mends it.")
	}
	c.agent = agent
	offered, tool, err := c.find(c.wanted, agent, c.request.Params.Name)
	switch {
	case c.wanted.Err() != nil:
		return failure("NOT RUN. " + c.whyUnwanted() + ".")
	case errors.Is(err, errNoTool):
		return failure(fmt.Sprintf("NOT RUN. There is no tool named %q; use one of those that you were given.", text.Cut(c.request.Params.Name, 200)))
	case err != nil:
		return failure("NOT RUN. Assent could not reach the tool: " + c.Gate.MaskAll(err.Error()))
	}

	waiter := c.Runner.NewWaiter(c.wanted)
	defer waiter.Close()
	call, err := c.raise(waiter, offered, tool)
	if err != nil {
		return failure(outside.Turned(err))
	}
	if !call.State.Final() {
		call, err = c.await(call.ID)
	}
	var result json.RawMessage
	if err == nil {
		result, err = waiter.Result(c.connected, call)
	}
	if err != nil {
		return failure("OUTCOME UNKNOWN. Assent lost track of the call, which may or may not have taken effect. Check with a read before you repeat it.")
	}
	return c.told(call, result)
}

// raise has the call judged. If nothing need be asked and its server is free, the same commit starts it.
func (c *calling) raise(waiter *runner.Waiter, offered *menu, tool record.Tool) (*record.Call, error) {
	args := string(c.request.Params.Arguments)
	if args == "" || args == "null" {
		args = "{}"
	}
	waiter.Reserve(c.agent, tool.Name)
	defer waiter.Unreserve()
	// A commit that was given up halfway could leave an ask that nobody withdraws.
	return c.Driver.Raise(context.WithoutCancel(c.connected), outside.Question{
		Agent: c.agent.Name, Session: c.from.session, ID: c.from.request(c.request.ID), Client: c.from.client,
		Via: record.ViaMCP, Waiter: waiter.ID, Tool: tool.Name, Args: args, BriefID: offered.briefID, Brief: offered.brief,
		Judged: func(tx *store.Tx, call string) {
			if c.from.gaveUp(tx, c.request.ID) {
				c.Gate.Withdraw(tx, call, runner.CallerLeft)
			}
		},
	})
}

// await returns the call once it is final. One that has started is still waited for while the daemon stops.
func (c *calling) await(id string) (*record.Call, error) {
	call, err := c.Driver.Await(c.wanted, id)
	if err == nil {
		return call, nil
	}
	c.Driver.Withdraw(id, c.whyUnwanted())
	return c.Driver.Await(c.connected, id)
}

func (c *calling) whyUnwanted() string {
	if c.Running.Err() != nil {
		return "Assent was shutting down. The call can be made again"
	}
	return runner.CallerLeft
}

// told is the server's result, or else what became of the call. Assent's own words follow it in blocks of their own.
func (c *calling) told(call *record.Call, result json.RawMessage) json.RawMessage {
	server, _, _ := strings.Cut(call.Tool, ".")
	switch {
	case gjson.ParseBytes(result).IsObject():
		result = hideInJSON(c.agent, server, result)
	case call.State == record.Unknown:
		result = failure("OUTCOME UNKNOWN. The call was sent, and may or may not have taken effect: " + strings.TrimSuffix(call.Why, ".") +
			". Check with a read before you rely on it. Do not repeat it unless you find that it did not happen.")
	case call.State == record.Failed:
		result = failure("The call failed: " + call.Excerpt)
	case call.State == record.Done:
		result = encode(ownResult{Content: []textBlock{{Type: "text", Text: cmp.Or(call.Excerpt, "The call ran.")}}})
	default:
		result = failure(outside.Reason(call))
	}
	notices := c.Driver.Notes(c.connected, call)
	if call.Kind == record.EditedCall && call.State.Sent() {
		notices = append([]string{"An owner edited this call before approving it. It was sent with these arguments: " + call.Args}, notices...)
	}
	for _, notice := range notices {
		if !gjson.GetBytes(result, "content").IsArray() {
			result = set(result, "content", json.RawMessage("[]"))
		}
		result = set(result, "content.-1", encode(textBlock{Type: "text", Text: "[Assent] " + notice}))
	}
	return result
}

type ownResult struct {
	Content []textBlock `json:"content"`
	IsError bool        `json:"isError,omitempty"`
}

type textBlock struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

func failure(words string) json.RawMessage {
	return encode(ownResult{Content: []textBlock{{Type: "text", Text: words}}, IsError: true})
}
