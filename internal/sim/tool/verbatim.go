package toolsim

import (
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"
)

// Verbatim is an HTTP server whose tools and results are sent exactly as they are written here, which the SDK's server cannot do.
type Verbatim struct {
	Tools   []string          // each one's definition
	Results map[string]string // by tool; one without a result answers with a JSON-RPC error
}

func (v Verbatim) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	request := gjson.ParseBytes(body)
	if err != nil || r.Method != http.MethodPost {
		w.WriteHeader(http.StatusMethodNotAllowed)
		return
	}
	if !request.Get("id").Exists() {
		w.WriteHeader(http.StatusAccepted)
		return
	}
	answer := `"error":{"code":-32603,"message":"it has no answer to that"}`
	switch method, result := request.Get("method").Str, v.Results[request.Get("params.name").Str]; {
	case method == "initialize":
		answer = `"result":{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"verbatim","version":"1"},"instructions":"Read before you write."}`
	case method == "tools/list":
		answer = `"result":{"tools":[` + strings.Join(v.Tools, ",") + `]}`
	case method == "tools/call" && result != "":
		answer = `"result":` + result
	}
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,%s}`, request.Get("id").Raw, answer)
}
