package outside

import (
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"os"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"go.yaml.in/yaml/v3"

	driver "github.com/assent-bot/assent/internal/outside"
	"github.com/assent-bot/assent/internal/outside/wire"
)

// openAPI is docs/openapi.yaml.
type openAPI struct {
	*testing.T
	root map[string]any
}

func readOpenAPI(t *testing.T) openAPI {
	api := openAPI{T: t}
	text, err := os.ReadFile("../../../../docs/openapi.yaml")
	if err == nil {
		err = yaml.Unmarshal(text, &api.root)
	}
	if err != nil {
		t.Fatal(err)
	}
	return api
}

// at follows keys and references. It is nil if one is missing.
func (api openAPI) at(keys ...string) map[string]any {
	node := api.root
	for _, key := range keys {
		node, _ = node[key].(map[string]any)
		if ref, is := node["$ref"].(string); is {
			node = api.at(strings.Split(ref, "/")[1:]...)
		}
	}
	return node
}

// check validates a body against the schema of a request or a response.
func (api openAPI) check(body string, keys ...string) {
	api.Helper()
	found := api.at(append(keys, "content", "application/json", "schema")...)
	if found == nil {
		api.Errorf("%q is not described; the body is %s", keys, body)
		return
	}
	text, _ := json.Marshal(map[string]any{"allOf": []any{found}, "$defs": api.at("components", "schemas")})
	var schema jsonschema.Schema
	var value any
	if err := errors.Join(json.Unmarshal([]byte(strings.ReplaceAll(string(text), "#/components/schemas/", "#/$defs/")), &schema), json.Unmarshal([]byte(body), &value)); err != nil {
		api.Fatal(err)
	}
	resolved, err := schema.Resolve(nil)
	if err == nil {
		err = resolved.Validate(value)
	}
	if err != nil {
		api.Errorf("%q: %s: %v", keys, body, err)
	}
}

func (api openAPI) operations() (patterns []string) {
	for path := range api.at("paths") {
		for method := range api.at("paths", path) {
			if method != "parameters" {
				patterns = append(patterns, strings.ToUpper(method)+" "+path)
			}
		}
	}
	slices.Sort(patterns)
	return patterns
}

func TestOpenAPINamesEveryFieldOfEveryBody(t *testing.T) {
	api := readOpenAPI(t)
	for _, body := range []any{
		wire.Ask{}, wire.Other{}, wire.Wait{}, wire.Answer{}, wire.Result{}, wire.SessionResult{}, wire.Recorded{},
		wire.End{}, wire.Ended{}, wire.Run{}, wire.Agent{}, wire.Error{},
	} {
		kind := reflect.TypeOf(body)
		var fields []string
		for _, field := range reflect.VisibleFields(kind) {
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); !field.Anonymous {
				fields = append(fields, name)
			}
		}
		slices.Sort(fields)
		if described := slices.Sorted(maps.Keys(api.at("components", "schemas", kind.Name(), "properties"))); !slices.Equal(described, fields) {
			t.Errorf("%s has %q, and is described with %q", kind.Name(), fields, described)
		}
	}
}

func TestTheHandlersAnswerAsOpenAPISays(t *testing.T) {
	s, api := serve(t, "share_answer: true\nmax_live_runs: 1"), readOpenAPI(t)
	s.Named("own", "token: "+token)
	served := slices.Collect(maps.Keys(s.App.Outside.Routes(driver.NewGuard(s.App.Catalog, driver.DefaultLimits))))
	served = append(served, "POST /v1/agents/{agent}/runs")
	if slices.Sort(served); !slices.Equal(served, api.operations()) {
		t.Errorf("served: %q\ndescribed: %q", served, api.operations())
	}

	values, bearer := map[string]string{"agent": "bea", "session": "job", "call": "none", "run": "none"}, token
	seen := map[string]bool{}
	exchange := func(status int, method, route, body string) {
		t.Helper()
		route = "/v1/agents/{agent}" + route
		path := route
		for name, value := range values {
			path = strings.ReplaceAll(path, "{"+name+"}", value)
		}
		got := s.request(s.Ctx, bearer, method, path, body)
		if got.status != status || got.header.Get("Content-Type") != "application/json" {
			t.Fatalf("%s %s gets %d, want %d: %s", method, path, got.status, status, got.body)
		}
		operation := []string{"paths", route, strings.ToLower(method)}
		response := slices.Concat(operation, []string{"responses", strconv.Itoa(status)})
		api.check(got.body, response...)
		for header := range api.at(append(response, "headers")...) {
			if got.header.Get(header) == "" {
				t.Errorf("%s %s has no %s", method, path, header)
			}
		}
		if status < 300 && body != "" {
			api.check(body, append(operation, "requestBody")...)
		}
		var answer wire.Answer
		if json.Unmarshal([]byte(got.body), &answer) == nil && answer.Decision != "" {
			values["call"], values["run"] = answer.Call, answer.Run
		}
		seen[method+" "+route+" "+strconv.Itoa(status)] = true
	}
	const get, post, remove = http.MethodGet, http.MethodPost, http.MethodDelete
	exchange(200, get, "", "")
	exchange(404, get, "/runs/{run}", "")
	exchange(404, remove, "/calls/{call}", "")
	exchange(404, post, "/calls/{call}/wait", "")
	exchange(404, post, "/calls/{call}/result", `{"ok":true}`)
	exchange(404, post, "/sessions/{session}/result", `{"ok":true,"id":"1"}`)
	exchange(200, post, "/asks", `{"tool":"Read","args":{"path":"a"},"session":"job","id":"1","folder":"/srv","client":"curl"}`)
	exchange(409, post, "/asks", `{"tool":"Mail","session":"job","id":"1"}`)
	exchange(429, post, "/asks", `{"tool":"Mail","session":"another"}`)
	exchange(409, remove, "/calls/{call}", "")
	exchange(200, post, "/calls/{call}/wait", "")
	exchange(200, post, "/calls/{call}/result", `{"ok":true,"text":"hello"}`)
	exchange(200, post, "/sessions/{session}/result", `{"ok":true,"id":"1"}`)
	exchange(202, post, "/asks", `{"tool":"Mail","session":"job","id":"2","wait":"0s","others":[{"id":"3","tool":"Mail","args":{"to":"a"}}]}`)
	exchange(202, post, "/calls/{call}/wait", `{"wait":"0s"}`)
	exchange(409, post, "/calls/{call}/result", `{"ok":true}`)
	exchange(409, post, "/sessions/{session}/result", `{"ok":true,"id":"2"}`)
	exchange(200, remove, "/calls/{call}", "")
	exchange(200, post, "/sessions/{session}/end", `{"report":"Done."}`)
	exchange(200, get, "/runs/{run}", "")
	exchange(409, post, "/runs", "")
	for _, pattern := range api.operations() {
		method, route, _ := strings.Cut(strings.Replace(pattern, "/v1/agents/{agent}", "", 1), " ")
		bearer = "wrong"
		exchange(401, method, route, "")
		if bearer = token; method == post {
			exchange(400, method, route, `{"unheard_of":1}`)
			exchange(413, method, route, strings.Repeat(" ", wire.MaxBody+1))
		}
	}
	values["agent"] = "own"
	exchange(202, post, "/runs", `{"input":"ticket 4711"}`)
	exchange(404, post, "/asks", `{"tool":"Read"}`)
	exchange(404, post, "/sessions/{session}/end", "")
	s.Write("own", "owners: [")
	exchange(503, get, "", "")

	for _, pattern := range api.operations() {
		method, route, _ := strings.Cut(pattern, " ")
		for status := range api.at("paths", route, strings.ToLower(method), "responses") {
			if !seen[pattern+" "+status] && status != "429" && status != "503" { // the guard and the store give those to every route alike
				t.Errorf("%s is said to answer %s, and did not", pattern, status)
			}
		}
	}
}
