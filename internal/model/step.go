package model

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/assent-bot/assent/internal/record"
)

const maxFumbles = 3

// A step is the asking for one turn. It may take several requests, each changed by what the provider made of the last.
type step struct {
	*Client
	req     Request
	tools   []tool
	names   map[string]string // wire name to SERVER.TOOL
	options options

	// What the provider has refused so far.
	bare, noToolChoice, noSystemRole bool

	fumbles      int
	madeRoom     bool // for a reply that was cut off
	usage        record.Usage
	sent         int // bytes of the last request
	conversation conversation
}

// Step asks the model for its next turn. It retries transient faults; see Temporary for those that outlast it.
// Where the provider refuses a part of the request that can be spared, Step asks again without it.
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

	s := &step{Client: c, req: req, tools: tools, names: names, options: readOptions(req.Options)}
	for {
		reply, err := s.ask(ctx)
		var refusal *fault
		switch {
		case errors.As(err, &refusal):
			if !s.adapt(refusal) {
				return Reply{}, s.explain(refusal)
			}
		case err != nil:
			return Reply{}, err
		case !s.madeRoom && s.outOfRoom(reply) && s.shorten():
			s.madeRoom = true
		default:
			reply.Usage, reply.Omitted = s.usage, s.req.Omitted
			return reply, nil
		}
	}
}

func (s *step) limit() int {
	if s.req.MaxOutput > 0 {
		return min(s.options.limit, s.req.MaxOutput)
	}
	return s.options.limit
}

func (s *step) encode() ([]byte, error) {
	s.conversation = s.render(s.req)
	p := prompt{
		model: s.req.Model, system: s.req.System, turns: s.conversation.turns, tools: s.tools,
		limit: s.limit(), limitName: s.options.limitName, bare: s.bare,
		noCalls: s.req.NoCalls && len(s.tools) > 0 && !s.noToolChoice,
	}
	if s.noSystemRole {
		p.turns[0].texts, p.system = slices.Insert(p.turns[0].texts, 0, p.system), ""
	}
	body, err := json.Marshal(s.format.encode(p))
	if err != nil {
		return nil, fmt.Errorf("encoding the conversation: %w", err)
	}
	return s.options.mergeInto(body, s.req.NoCalls || len(s.tools) == 0)
}

func (s *step) ask(ctx context.Context) (Reply, error) {
	sent, err := s.encode()
	if err != nil {
		return Reply{}, err
	}
	s.sent = len(sent)
	body, err := s.fetch(ctx, exchange{http.MethodPost, s.format.stepPath(), sent, stepRetries})
	if err != nil {
		return Reply{}, err
	}
	if body.Get("error").Type != gjson.Null {
		return Reply{}, s.reportedFault(body)
	}
	reply, err := s.format.decode(body, newCallReader(s.api, s.names, s.req))
	if err != nil {
		return Reply{}, s.foreignAnswer(err)
	}
	reply.Detail = s.quotable(reply.Detail)
	// Without a count, a run's max_tokens would never be reached.
	if reply.Usage.Input < 0 || reply.Usage.Output < 0 || reply.Usage.Total() == 0 {
		reply.Usage = record.Usage{Input: len(sent) / bytesPerToken, Output: len(reply.Raw) / bytesPerToken}
	}
	reply.Usage.Cached = max(0, min(reply.Usage.Cached, reply.Usage.Input))
	s.usage = s.usage.Plus(reply.Usage)

	switch {
	case body.Get("system_fingerprint").Str == "fp_ollama" && s.cutInSilence(reply.Usage.Input):
		f := s.faultf("read only %d tokens of the request", reply.Usage.Input)
		f.said = cutByOllama
		return Reply{}, f
	case reply.Stop == stopFumbled:
		f := s.faultf("could not finish the step (%s)", reply.Detail)
		f.said = strings.ToLower(reply.Detail) + " " + fumbledCall
		return Reply{}, f
	}
	return reply, nil
}

// cutInSilence judges Ollama's count of a prompt. It cuts one that is too long without a word, by dropping old messages
// or by keeping about a power of two of its tokens. The model may then have missed its job, or an owner's no.
func (s *step) cutInSilence(counted int) bool {
	// The model's own turns are left out of the estimate, since a template may drop their thinking.
	expected := (s.sent - s.conversation.rawBytes) / bytesPerToken
	atABoundary := counted > 1000 && (counted+4)%1024 <= 8
	return expected > counted*5/2 || atABoundary && expected > counted*6/5
}

// outOfRoom reports whether a reply was cut off by the end of the context, and not by the limit on its own length.
func (s *step) outOfRoom(reply Reply) bool {
	return reply.Stop == StopCutOff && (reply.Detail == contextExceeded || reply.Detail == "model_length" ||
		reply.Detail == "length" && reply.Usage.Output < min(s.limit(), reply.Usage.Input)/2)
}

// adapt changes the request to meet a refusal, and reports whether it is worth sending again.
// Each change can be made only a bounded number of times.
func (s *step) adapt(f *fault) bool {
	switch {
	case f.temporary:
		return false
	case !s.bare && f.status == http.StatusBadRequest && s.format.refusedExtra(f.text):
		s.bare = true
	case f.contextFull():
		return s.shorten()
	case f.says(fumbledCall):
		s.fumbles++
		return s.fumbles < maxFumbles
	case s.req.NoCalls && !s.noToolChoice && f.says("tool_choice", "tool choice"):
		s.noToolChoice = true
	case !s.noSystemRole && f.says("system role", "developer instruction is not enabled"):
		s.noSystemRole = true
	case s.conversation.images > 0 && f.says("image", "vision", "multimodal", "multi-modal"):
		s.req.Omitted.Images, s.req.Omitted.Thinking = true, len(s.req.Turns)
	case s.req.Omitted.Thinking < len(s.req.Turns) && f.says("bound to a different conversation"):
		s.req.Omitted.Thinking = len(s.req.Turns)
	default:
		return false
	}
	return true
}

// shorten leaves out half of what the outputs can still spare, so that the next few steps fit as well.
func (s *step) shorten() bool {
	const tooLittleToHalve = 1000
	loss := s.conversation.spare
	if loss == 0 {
		return false
	}
	if loss > tooLittleToHalve {
		loss /= 2
	}
	s.req.Omitted.Bytes += loss
	s.req.Omitted.Thinking = len(s.req.Turns)
	return true
}
