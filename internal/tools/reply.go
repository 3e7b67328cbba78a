package tools

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

// message is a JSON-RPC message with its result left as bytes.
type message struct {
	Version string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id"`
	Method  string          `json:"method"`
	Result  json.RawMessage `json:"result"`
	Error   *jsonrpc.Error  `json:"error"`
}

func (m *message) isResponse() bool { return m.Method == "" && (m.Result != nil || m.Error != nil) }

// reply keeps what a server sent back for one request. The links fill it in, because the SDK
// reads numbers in results as float64, and its errors blur a refusal with a lost answer.
type reply struct {
	done <-chan struct{} // of the request's context

	mu       sync.Mutex
	unsent   bool         // no byte of the request has left
	response *message     // from a child
	failure  *statusError // from HTTP
	body     []byte
}

type replyKey struct{}

// replyFor returns the reply that the request made with ctx awaits, or nil.
func replyFor(ctx context.Context) *reply {
	r, _ := ctx.Value(replyKey{}).(*reply)
	// The SDK's notice that it gave up carries the request's values, but not its Done channel.
	if r == nil || r.done != ctx.Done() {
		return nil
	}
	return r
}

// refusedError is a server's own statement that it did not carry out a request.
type refusedError struct {
	error
	status int // from HTTP
}

func (e refusedError) Unwrap() error { return e.error }

// unsentError means that the server cannot have received a request.
type unsentError struct{ error }

func (e unsentError) Unwrap() error { return e.error }

// request makes one request through the SDK and returns its result as the server wrote it.
// Any error but a refusedError or an unsentError leaves open whether the server acted.
func (s *session) request(ctx context.Context, limit time.Duration, send func(context.Context) error) (json.RawMessage, error) {
	ctx, stop := until(ctx, s.life)
	defer stop()
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()

	r := reply{done: ctx.Done(), unsent: !s.remote()} // pipes say when they write, and HTTP says when it could not
	s.unanswered.Add(1)
	err := send(context.WithValue(ctx, replyKey{}, &r))
	response, failure := r.read()
	unsent := err != nil && r.isUnsent()
	if response != nil || failure != nil || unsent {
		s.unanswered.Add(-1)
	}
	switch {
	case unsent:
		return nil, unsentError{plainest(err)}
	case failure != nil && (failure.status >= http.StatusInternalServerError || failure.status == http.StatusRequestTimeout):
		// A proxy says this too when it gave up on a server that is still working.
		return nil, plainError{failure}
	case failure != nil:
		return nil, refusedError{failure, failure.status}
	case response != nil && response.Error != nil:
		return nil, refusedError{error: response.Error}
	case response != nil:
		return response.Result, nil
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return nil, fmt.Errorf("no answer within %s", limit)
	case err == nil:
		return nil, errors.New("the answer could not be read")
	case s.life.Err() != nil && errors.Is(err, context.Canceled):
		return nil, errors.New("the connection ended")
	default:
		return nil, fmt.Errorf("the connection ended: %w", plainest(err))
	}
}

// keep takes in part of an answer, unless the request was given up. The server is then told to
// stop, and the error that it answers with does not say how much it had already done.
func (r *reply) keep(part func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !isClosed(r.done) {
		part()
	}
}

// setUnsent is for the link to say whether it is certain that nothing of the request has left.
func (r *reply) setUnsent(unsent bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.unsent = unsent
}

func (r *reply) isUnsent() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.unsent
}

func (r *reply) setResponse(response *message) {
	r.keep(func() { r.response = response })
}

func (r *reply) setFailure(failure *statusError) {
	r.keep(func() { r.failure = failure })
}

// copyFrom starts on an HTTP response: the request's own, or a later one that resumes its stream.
func (r *reply) copyFrom(response *http.Response) {
	r.append([]byte("\n\n"))
	response.Body = &copiedBody{ReadCloser: response.Body, reply: r}
}

func (r *reply) append(data []byte) {
	r.keep(func() { r.body = append(r.body, data...) })
}

func (r *reply) read() (*message, *statusError) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.response != nil {
		return r.response, nil
	}
	return responseIn(r.body), r.failure
}

// responseIn finds the response in an HTTP body, which is one message or a stream of events.
func responseIn(body []byte) *message {
	if response := decodeResponse(body); response != nil {
		return response
	}
	var event []byte
	for line := range bytes.Lines(body) {
		if data, ok := bytes.CutPrefix(line, []byte("data:")); ok {
			event = append(event, data...)
		} else if len(bytes.TrimSpace(line)) == 0 {
			if response := decodeResponse(event); response != nil {
				return response
			}
			event = nil
		}
	}
	return decodeResponse(event)
}

func decodeResponse(data []byte) *message {
	var m message
	if json.Unmarshal(data, &m) == nil && m.isResponse() {
		return &m
	}
	return nil
}
