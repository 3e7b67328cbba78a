package modelsim

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/assent-bot/assent/config"
)

// Script plays the model. It is called concurrently, once for each acceptable request, and may block.
type Script func(Conversation) Reply

// Limits make the server refuse more, as one with a small or plain model does. Those refusals are not among Refusals.
// A client has to change the history to meet them, so thinking is then checked only as far as the real APIs check it.
type Limits struct {
	Context  int // tokens in a request; zero for any number
	TextOnly bool
}

// Conversation is a request, the same whichever API carried it.
type Conversation struct {
	API       config.API
	Model     string
	System    string
	Opening   string // the first user turn
	Step      int    // model turns so far
	Tools     []Tool
	Results   [][]Result // for each earlier step, in call order
	Notes     []string   // later user texts
	MaxOutput int        // zero if the request set no limit
	NoCalls   bool       // the request forbids calls. A script that makes some plays a server that ignores this
}

// Tool is a tool on offer.
type Tool struct {
	Name        string // SERVER.TOOL, or the name on the wire where that had to be shortened
	Description string
	Schema      json.RawMessage
}

// Result is an earlier call as it was replayed, and what the model was told of it.
type Result struct {
	Tool   string // named as in Tool
	Args   string
	Text   string
	Images int
	Failed bool // where an API has no such flag, a leading "Error: " sets this and is left out of Text
}

// Reply is the model's next turn.
type Reply struct {
	Text   string
	Calls  []Call
	Stop   Stop // empty for an ordinary turn
	Status int  // answer with this HTTP error instead; the client is told to retry at once
}

// Call is a tool call to ask for.
type Call struct {
	Tool string // SERVER.TOOL; one that is not on offer is sent as given
	Args string // need not be valid JSON
	ID   string // empty for a unique one
}

// NoID is the ID of a call that is sent with a blank one.
const NoID = "(none)"

// Stop ends a turn in an unusual way. Any value but these is sent as the stop reason itself.
type Stop string

// The unusual stops that the APIs define.
const (
	StopCutOff  Stop = "cut off"
	StopRefused Stop = "refused" // the reply's Text is the explanation
	StopPaused  Stop = "paused"  // only Messages can pause; to a client of the others this is an unknown reason
)

// Steps plays the calls of each step in turn, then says "Finished.".
func Steps(steps ...[]Call) Script {
	return func(c Conversation) Reply {
		if c.Step < len(steps) {
			return Reply{Calls: steps[c.Step]}
		}
		return Reply{Text: "Finished."}
	}
}

// Told is everything that the model was told after its opening: the results, and then the user texts.
func (c Conversation) Told() string {
	var told []string
	for _, result := range slices.Concat(c.Results...) {
		told = append(told, result.Text)
	}
	return strings.Join(append(told, c.Notes...), "\n")
}
