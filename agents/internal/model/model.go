// Package model asks a language model for the next step of a run, over Anthropic's Messages API,
// OpenAI's Responses API or Chat Completions.
//
// Bodies are written and read as raw JSON, because the converters in the makers' SDKs lose fields that a provider
// wants back. The SDKs appear only in the tests, where their types check our requests.
package model

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/record"
)

const (
	maxStepOutput = 16384            // tokens; more would need streaming, and many models refuse it
	stepTimeout   = 10 * time.Minute // for one step, retries included
	stepRetries   = 4
	bytesPerToken = 4 // a rough figure, for servers that count nothing
)

// Request is a run's conversation so far.
type Request struct {
	Model     string // without the provider's prefix
	System    string
	Tools     []record.Offer
	Turns     []record.Turn // the first is the host's
	MaxOutput int           // tokens left in the run; zero sets no limit beyond the step's own
}

// Reply is the model's next turn.
type Reply struct {
	Raw    json.RawMessage // the turn as sent, repaired only where a replay would be refused
	Text   string
	Calls  []Call // empty unless Stop is StopCalls
	Stop   Stop
	Detail string // the provider's words for a pause, a cut or a refusal
	Usage  record.Usage
}

// Call is a tool call that the model asks for.
type Call struct {
	WireID string // goes back in the call's result; never blank, and unique within the turn
	Tool   string // SERVER.TOOL, or whatever the model wrote if no such name was offered
	Args   string // the model's own bytes, which may be broken; "{}" if it sent none
}

// Stop says why the model stopped writing.
type Stop string

// The ways in which a turn ends.
const (
	StopDone    Stop = "done"
	StopCalls   Stop = "calls"
	StopPaused  Stop = "paused"  // ask again, with this turn last
	StopCutOff  Stop = "cut off" // by a token limit, or for a reason that we do not know
	StopRefused Stop = "refused"
)

// A format writes and reads one API's JSON.
type format interface {
	stepPath() string
	modelsPath() string
	encode(prompt) any // for json.Marshal
	decode(body gjson.Result, calls *callReader) (Reply, error)
	// refusedExtra reports whether a refusal is of the one field that a bare prompt leaves out.
	// Only the provider's words tell it from other refusals.
	refusedExtra(words string) bool
}

// A prompt is a request made ready for any format.
type prompt struct {
	model, system string
	turns         []record.Turn
	tools         []tool
	names         map[string]string // wire name to SERVER.TOOL
	limit         int
	bare          bool
}

// Client talks to one provider. It is safe for concurrent use.
type Client struct {
	api    config.API
	host   string
	key    string
	format format
	base   *url.URL
	header http.Header
	http   *http.Client
	broken error // why the provider's settings cannot work
}

// New returns a client that takes its address and key from provider alone, never from the environment.
func New(provider config.Provider) *Client {
	provider.APIKey = strings.TrimSpace(provider.APIKey)
	c := &Client{api: provider.API, key: provider.APIKey}
	base, err := url.Parse(provider.BaseURL)
	if err != nil || base.Host == "" || (base.Scheme != "http" && base.Scheme != "https") {
		c.broken = errors.New("the provider's base_url must be an address that starts with http:// or https://")
		return c
	}
	c.base, c.host, c.http = base, base.Host, newHTTPClient()
	c.header = http.Header{"Accept": {"application/json"}, "User-Agent": {"assent"}}
	switch provider.API {
	case config.Messages:
		c.format = messages{}
		c.header.Set("Anthropic-Version", anthropicVersion)
	case config.Responses:
		c.format = responses{}
	case config.Chat:
		c.format = chat{hostedByOpenAI: hostedByOpenAI(base.Hostname())}
	default:
		c.broken = fmt.Errorf("the provider's api is %q: use messages, responses or chat", provider.API)
	}
	if c.key != "" {
		c.header.Set("Authorization", "Bearer "+c.key)
	}
	return c
}

// Step asks the model for its next turn. It retries transient faults; see Temporary for those that outlast it.
func (c *Client) Step(ctx context.Context, req Request) (Reply, error) {
	if c.broken != nil {
		return Reply{}, c.broken
	}
	tools, names, err := offer(req.Tools)
	if err != nil {
		return Reply{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()

	p := prompt{model: req.Model, system: req.System, turns: req.Turns, tools: tools, names: names, limit: maxStepOutput}
	if req.MaxOutput > 0 {
		p.limit = min(p.limit, req.MaxOutput)
	}
	reply, err := c.ask(ctx, p)
	if statusOf(err) == http.StatusBadRequest && c.format.refusedExtra(err.Error()) {
		p.bare = true
		return c.ask(ctx, p)
	}
	return reply, err
}

func (c *Client) ask(ctx context.Context, p prompt) (Reply, error) {
	sent, err := json.Marshal(c.format.encode(p))
	if err != nil {
		return Reply{}, fmt.Errorf("encoding the conversation: %w", err)
	}
	body, err := c.fetch(ctx, exchange{http.MethodPost, c.format.stepPath(), sent, stepRetries})
	if err != nil {
		return Reply{}, err
	}
	if body.Get("error").Type != gjson.Null {
		return Reply{}, c.reportedFault(body)
	}
	reply, err := c.format.decode(body, newCallReader(c.api, p.names, p.turns))
	if err != nil {
		return Reply{}, c.foreignAnswer(err)
	}
	reply.Detail = c.quotable(reply.Detail)
	// Without a count, a run's max_tokens would never be reached.
	if reply.Usage.Input < 0 || reply.Usage.Output < 0 || reply.Usage.Total() == 0 {
		reply.Usage = record.Usage{Input: len(sent) / bytesPerToken, Output: len(reply.Raw) / bytesPerToken}
	}
	return reply, nil
}
