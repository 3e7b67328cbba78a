package outside

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/outside/wire"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/text"
)

const replyWithin = 20 * time.Second

// Reply writes a JSON answer.
func Reply(w http.ResponseWriter, status int, body any) {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(replyWithin)) // a writer that cannot has none
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(body) // the client has gone
}

// Refuse writes an error. One that may pass says when to try again.
func Refuse(w http.ResponseWriter, status int, why string) {
	if (status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable) && w.Header().Get("Retry-After") == "" {
		w.Header().Set("Retry-After", "1")
	}
	Reply(w, status, wire.Error{Error: why})
}

// badRequest is a mistake in a request, with the status that it gets.
type badRequest struct {
	status int
	why    string
}

func (b *badRequest) Error() string { return b.why }

func malformed(format string, args ...any) error {
	return &badRequest{http.StatusBadRequest, fmt.Sprintf(format, args...)}
}

func tooLarge(format string, args ...any) error {
	return &badRequest{http.StatusRequestEntityTooLarge, fmt.Sprintf(format, args...)}
}

var (
	errStopping = errors.New("this replica is stopping; try again")
	statuses    = map[record.RefusalKind]int{
		record.NotPossible: http.StatusConflict, record.TooLate: http.StatusConflict,
		record.NotFound: http.StatusNotFound, record.NotAllowed: http.StatusNotFound,
		record.AtLimit: http.StatusTooManyRequests, record.Busy: http.StatusTooManyRequests,
	}
)

const storeFault = "Assent's store did not confirm the request"

// explain gives an error's status, and as much of it as a caller may know.
func explain(err error) (status int, why string) {
	if bad, is := errors.AsType[*badRequest](err); is {
		return bad.status, bad.why
	}
	if refusal, is := errors.AsType[*record.Refusal](err); is && statuses[refusal.Kind] != 0 {
		return statuses[refusal.Kind], refusal.Text
	}
	if errors.Is(err, errBroken) || errors.Is(err, errStopping) {
		return http.StatusServiceUnavailable, err.Error()
	}
	return http.StatusServiceUnavailable, storeFault
}

// Decode reads a body that is empty or one JSON object with no unknown field.
func Decode(body io.Reader, into any) error {
	data, err := io.ReadAll(body)
	data = bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\ufeff")))
	if err != nil || len(data) == 0 {
		return err
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into); err != nil {
		return err
	}
	if decoder.InputOffset() < int64(len(data)) {
		return errors.New("something follows the object")
	}
	return nil
}

// decode reads a guarded request's body, and lets go of it so that a request that waits is small.
func decode(r *http.Request, into any, example string) error {
	err := Decode(r.Body, into)
	r.Body = http.NoBody
	if wrong, is := errors.AsType[*json.UnmarshalTypeError](err); is && wrong.Field != "" {
		if wrong.Type.Kind() == reflect.String {
			return malformed("%s cannot be a JSON %s; write it as text, in quotes", wrong.Field, wrong.Value)
		}
		return malformed("%s cannot be a JSON %s; send an object such as %s", wrong.Field, wrong.Value, example)
	} else if err != nil {
		return malformed("the body must be a JSON object such as %s: %s", example, text.Cut(err.Error(), 200))
	}
	return nil
}

// checkAsk refuses an ask that is malformed or past a limit. It drops such a call from Others, since its own ask will say why.
func checkAsk(agent *config.Agent, ask *wire.Ask) error {
	switch {
	case len(ask.Session) > wire.MaxName || len(ask.Client) > wire.MaxName:
		return tooLarge("session and client may each have %d bytes at most", wire.MaxName)
	case len(ask.Folder) > wire.MaxFolder:
		return tooLarge("folder may have %d bytes at most", wire.MaxFolder)
	case len(ask.Others) > wire.MaxOthers:
		return tooLarge("others may list %d calls at most", wire.MaxOthers)
	case len(ask.Others) > 0 && ask.Session == "":
		return malformed("others needs a session, in which its calls are picked up")
	case slices.ContainsFunc(ask.Others, func(other wire.Other) bool { return other.ID == "" }):
		return malformed("each of others needs an id, by which it is picked up")
	}
	ask.Args = noneIfNull(ask.Args)
	for i := range ask.Others {
		ask.Others[i].Args = noneIfNull(ask.Others[i].Args)
	}
	ask.Others = slices.DeleteFunc(ask.Others, func(other wire.Other) bool { return checkCall(agent, other) != nil })
	return checkCall(agent, wire.Other{ID: ask.ID, Tool: ask.Tool, Args: ask.Args})
}

func noneIfNull(args json.RawMessage) json.RawMessage {
	if string(args) == "null" {
		return nil
	}
	return args
}

func checkCall(agent *config.Agent, call wire.Other) error {
	server, _, _ := strings.Cut(call.Tool, ".")
	_, declared := agent.Servers[server]
	switch {
	case strings.TrimSpace(call.Tool) == "":
		return malformed(`tool is missing; send an object such as {"tool": "deploy", "args": {"to": "staging"}}`)
	case len(call.Tool) > wire.MaxName || len(call.ID) > wire.MaxName:
		return tooLarge("tool and id may each have %d bytes at most", wire.MaxName)
	case strings.TrimSpace(call.Tool) != call.Tool || strings.ContainsFunc(call.Tool, func(r rune) bool { return !unicode.IsPrint(r) }):
		// It would look like a name that a rule guards, and not match it.
		return malformed("the tool's name %+q has a character that cannot be seen; remove it", call.Tool)
	case declared:
		return malformed("%q is a tool of this agent's server %s, which only Assent runs; call it through /v1/agents/%s/mcp", call.Tool, server, agent.Name)
	case len(call.Args) > wire.MaxArgs:
		return tooLarge("the arguments take %s bytes, and the limit is 256 KiB; split the work over several calls", text.Number(len(call.Args)))
	case depth(call.Args) > wire.MaxDepth:
		return tooLarge("%s", tooDeep)
	case len(call.Args) > 0 && call.Args[0] != '{':
		return malformed(`args must be a JSON object, such as {"to": "staging"}`)
	}
	return nil
}

// parseWait returns a channel that fires once a wait is over. It is nil if there is no limit.
func parseWait(wait string) (over <-chan time.Time, atOnce bool, err error) {
	if wait == "" {
		return nil, false, nil
	}
	limit, err := time.ParseDuration(wait)
	if err != nil || limit < 0 {
		return nil, false, malformed(`wait is %q; write a duration such as "30s" or "5m"`, text.Cut(wait, 40))
	}
	return time.After(limit), limit == 0, nil
}
