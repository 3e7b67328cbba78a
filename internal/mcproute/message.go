package mcproute

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/assent-bot/assent/internal/text"
)

const (
	firstSessionless = "2026-07-28"
	lastWithSessions = "2025-11-25"

	longestID = 200 // bytes of a request's id or progress token, which are sent back
)

var revisions = []string{firstSessionless, lastWithSessions, "2025-06-18", "2025-03-26", "2024-11-05"}

// message is a client's JSON-RPC message, with the parameters of every method that is served.
type message struct {
	Version string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id"`
	Method  string          `json:"method"`
	Params  struct {
		Revision  string          `json:"protocolVersion"` // of initialize
		Client    identity        `json:"clientInfo"`
		Name      string          `json:"name"` // of tools/call
		Arguments json.RawMessage `json:"arguments"`
		RequestID json.RawMessage `json:"requestId"` // of a cancel
		Meta      struct {
			ProgressToken json.RawMessage `json:"progressToken"`
			Revision      string          `json:"io.modelcontextprotocol/protocolVersion"`
			Client        identity        `json:"io.modelcontextprotocol/clientInfo"`
		} `json:"_meta"`
	} `json:"params"`
}

// identity is how a client or a server names itself.
type identity struct {
	Name    string `json:"name"`
	Title   string `json:"title,omitempty"`
	Version string `json:"version"`
}

// sessionless reports whether the message is of a revision in which each request stands alone.
func (m *message) sessionless() bool { return m.Params.Meta.Revision >= firstSessionless }

// errorStatus is the HTTP status of a JSON-RPC error. To a client with a session, 404 would mean that the session has ended.
func (m *message) errorStatus(sessionless int) int {
	if m.sessionless() {
		return sessionless
	}
	return http.StatusOK
}

// readMessage returns a message, or as much of it as could be read with the status and the error to refuse it with.
func readMessage(r *http.Request) (m *message, status int, fault *jsonrpc.Error) {
	m = &message{}
	body, err := io.ReadAll(r.Body)
	if limit, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return m, http.StatusRequestEntityTooLarge, invalid("the body is over %s bytes", text.Number(int(limit.Limit)))
	}
	body = bytes.TrimSpace(bytes.TrimPrefix(body, []byte("\ufeff")))
	if err == nil {
		err = json.Unmarshal(body, m)
	}
	mistyped, isJSON := errors.AsType[*json.UnmarshalTypeError](err)
	switch {
	case !isID(m.ID) || !isID(m.Params.Meta.ProgressToken) && string(m.Params.Meta.ProgressToken) != "null":
		m.ID, fault = nil, invalid("an id or a progress token must be a string or a number, of %d bytes at most", longestID)
	case err != nil && !isJSON:
		fault = &jsonrpc.Error{Code: jsonrpc.CodeParseError, Message: "the body is not JSON: " + err.Error()}
	case body[0] != '{':
		fault = invalid("send one JSON-RPC message in each request; batches are not served")
	case err != nil:
		fault = invalid("%s must not be a JSON %s", mistyped.Field, mistyped.Value)
	case m.Version != "2.0":
		fault = invalid(`a message must have "jsonrpc": "2.0"`)
	default:
		fault = m.checkHeaders(r.Header)
	}
	return m, http.StatusBadRequest, fault
}

func isID(raw json.RawMessage) bool {
	kind := gjson.ParseBytes(raw).Type
	return raw == nil || len(raw) <= longestID && (kind == gjson.String || kind == gjson.Number)
}

// checkHeaders refuses a revision that is not served, and headers that would show a proxy another request than the body's.
func (m *message) checkHeaders(header http.Header) *jsonrpc.Error {
	revision := cmp.Or(m.Params.Meta.Revision, header.Get("Mcp-Protocol-Version"))
	if revision != "" && m.Method != "initialize" && !slices.Contains(revisions, revision) {
		return &jsonrpc.Error{
			Code: mcp.CodeUnsupportedProtocolVersion, Message: "unsupported protocol version; this route serves " + text.List(revisions),
			Data: encode(mcp.UnsupportedProtocolVersionData{Supported: revisions, Requested: text.Cut(revision, longestID)}),
		}
	}
	for name, inBody := range map[string]string{"Mcp-Protocol-Version": revision, "Mcp-Method": m.Method, "Mcp-Name": m.Params.Name} {
		if sent := header.Get(name); sent != "" && inBody != "" && sent != inBody && !strings.HasPrefix(sent, "=?base64?") {
			return &jsonrpc.Error{Code: mcp.CodeHeaderMismatch, Message: "the " + name + " header differs from the body"}
		}
	}
	return nil
}

func invalid(format string, args ...any) *jsonrpc.Error {
	return &jsonrpc.Error{Code: jsonrpc.CodeInvalidRequest, Message: fmt.Sprintf(format, args...)}
}

type response struct {
	Version string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id"`
	Result  json.RawMessage `json:"result,omitempty"`
	Error   *jsonrpc.Error  `json:"error,omitempty"`
}

// response wraps a result. One from a server of an older revision gains what the client's requires.
func (m *message) response(result json.RawMessage) json.RawMessage {
	if m.sessionless() && !gjson.GetBytes(result, "resultType").Exists() {
		result = set(result, "resultType", encode("complete"))
	}
	if m.sessionless() && m.Method == "server/discover" {
		result = set(result, "_meta", encode(map[string]*identity{mcp.MetaKeyServerInfo: self}))
	}
	return encode(response{Version: "2.0", ID: m.ID, Result: result})
}

func answer(w http.ResponseWriter, m *message, result json.RawMessage) {
	write(w, http.StatusOK, m.response(result))
}

func refuse(w http.ResponseWriter, id json.RawMessage, status int, fault *jsonrpc.Error) {
	write(w, status, encode(response{Version: "2.0", ID: id, Error: fault}))
}

func write(w http.ResponseWriter, status int, body json.RawMessage) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = send(w, body) // the client has gone
}

// encode writes one line. JSON that it passes on loses only the space between its tokens.
func encode[T any](value T) json.RawMessage {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // all raw parts have been parsed before
	return bytes.TrimSuffix(out.Bytes(), []byte("\n"))
}

// set changes one field of an object, and leaves its other bytes alone.
func set(object json.RawMessage, path string, value json.RawMessage) json.RawMessage {
	changed, err := sjson.SetRawBytes(object, path, value)
	if err != nil { // it is no object
		return object
	}
	return changed
}
