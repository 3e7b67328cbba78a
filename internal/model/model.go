// Package model asks a language model for the next step of a run, over Anthropic's Messages API,
// OpenAI's Responses API or Chat Completions.
//
// Bodies are written and read as raw JSON, because the converters in the makers' SDKs lose fields that a provider
// wants back. The SDKs appear only in the tests, where their types check our requests.
package model

import (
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
	maxStepOutput = 16384            // tokens, unless the options say otherwise; many models refuse more
	stepTimeout   = 10 * time.Minute // for one step, retries included
	stepRetries   = 4
	bytesPerToken = 4 // a rough figure, for servers that count nothing
)

// Request is a run's conversation so far.
type Request struct {
	Model     string // without the provider's prefix
	System    string
	Tools     []record.Offer
	Turns     []record.Turn            // the first is the host's
	Outputs   map[string]record.Output // those that the turns refer to
	Omitted   record.Omitted           // as the last reply gave it
	Options   json.RawMessage          // an agent's model_options
	MaxOutput int                      // tokens left in the run; zero sets no limit beyond the step's own
	NoCalls   bool                     // the model must answer in words
}

// Reply is the model's next turn.
type Reply struct {
	Raw     json.RawMessage // the turn as sent, repaired only where a replay would be refused
	Text    string          // without the model's thinking
	Calls   []Call          // empty unless Stop is StopCalls
	Stop    Stop
	Detail  string         // the provider's words for a pause, a cut or a refusal
	Misstep record.Misstep // set when Stop is StopDone, but Text is no answer
	Usage   record.Usage
	Omitted record.Omitted // what the run's later requests must leave out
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

	stopFumbled Stop = "fumbled" // the provider could not read the model's call; Step never returns it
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
	// withoutThinking takes out of a model's turn the thinking that is bound to the turns before it.
	withoutThinking(raw json.RawMessage) json.RawMessage
}

// A prompt is a request made ready for any format.
type prompt struct {
	model, system string
	turns         []turn
	tools         []tool
	limit         int
	limitName     string // as the options spell it, if they set the limit
	noCalls       bool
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

// New returns a client that takes its address, key and headers from its arguments alone, never from the environment.
func New(provider config.Provider, headers map[string]string) *Client {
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
	for name, value := range headers {
		c.header.Set(name, value)
	}
	return c
}
