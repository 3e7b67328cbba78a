package setup

import (
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestAssentsOwnRequestsGoThroughTheProxyInDotenv(t *testing.T) {
	t.Parallel()
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, "the proxy was asked for "+r.RequestURI, http.StatusBadRequest)
	}))
	defer proxy.Close()
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a request went round the proxy") }))
	defer server.Close()
	// Go never uses a proxy for 127.0.0.1, and 0.0.0.0 names this machine too.
	address := strings.Replace(server.URL, "127.0.0.1", "0.0.0.0", 1) + "/mcp"

	dir := t.TempDir()
	write(t, filepath.Join(dir, ".env"), "http_proxy="+proxy.URL+"\n")
	write(t, filepath.Join(dir, "agents/bea.yaml"),
		"model: openai/m\nprompt: Work.\nowners: [U0OWNER]\nservers: {crm: {url: '"+address+"', headers: {Authorization: Bearer made-up}}}\n")
	tools := exec.CommandContext(t.Context(), "assent", "tools", "bea")
	tools.Dir, tools.Env = dir, []string{}
	out, err := tools.CombinedOutput()
	if err == nil {
		t.Error("the proxy's refusal was taken for an answer")
	}
	holds(t, string(out), "the proxy was asked for "+address)
}
