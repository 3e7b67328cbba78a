package toolsim

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestFileToolsActOnlyInTheirFolder(t *testing.T) {
	outer := t.TempDir()
	dir := filepath.Join(outer, "inner")
	check(t, os.Mkdir(dir, 0o700))
	seen := make(chan Call, 1)
	web, err := StartHTTP(Options{Dir: dir, OnCall: func(call Call) { seen <- call }})
	check(t, err)
	defer web.Stop()
	client := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil)
	session, err := client.Connect(t.Context(), &mcp.StreamableClientTransport{Endpoint: web.URL()}, nil)
	check(t, err)
	defer session.Close()

	for _, step := range []struct {
		tool, args string
		refused    bool
	}{
		{"write", `{"path":"a","content":"first"}`, false},
		{"write", `{"path":"` + filepath.ToSlash(dir) + `/b","content":"second"}`, false},
		{"move", `{"source":"a","destination":"b"}`, true},
		{"move", `{"source":"a","destination":"new/a"}`, false},
		{"write", `{"path":"../escaped"}`, true},
		{"move", `{"source":"b","destination":"` + filepath.ToSlash(outer) + `/escaped"}`, true},
	} {
		result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: step.tool, Arguments: json.RawMessage(step.args)})
		check(t, err)
		if call := <-seen; result.IsError != step.refused || string(call.Args) != step.args {
			t.Errorf("%s %s: refused is %v, and OnCall got %s", step.tool, step.args, result.IsError, call.Args)
		}
	}
	for path, want := range map[string]string{"a": "", "new/a": "first", "b": "second"} {
		if got, _ := os.ReadFile(filepath.Join(dir, path)); string(got) != want {
			t.Errorf("%s holds %q, want %q", path, got, want)
		}
	}
	if entries, _ := os.ReadDir(outer); len(entries) != 1 {
		t.Errorf("outside the folder are %v", entries)
	}
}

func TestTheRecordKeepsExactBytesFromManyWriters(t *testing.T) {
	path := filepath.Join(t.TempDir(), "record")
	if calls, err := Read(path); calls != nil || err != nil {
		t.Fatalf("before any call: %v, %v", calls, err)
	}
	want := Call{Tool: "send", Args: []byte("{ \"a\":\n1.0, \"b\":\"<" + strings.Repeat("x", 100_000) + "\"}"), At: time.Unix(1, 1), PID: 7}
	var writers sync.WaitGroup
	for range 20 {
		writers.Go(func() {
			if err := appendCall(path, want); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	calls, err := Read(path)
	if err != nil || len(calls) != 20 {
		t.Fatalf("read %d calls, %v", len(calls), err)
	}
	for _, got := range calls {
		if got.Tool != want.Tool || string(got.Args) != string(want.Args) || !got.At.Equal(want.At) || got.PID != want.PID {
			t.Fatalf("read %s %.40s at %v from %d", got.Tool, got.Args, got.At, got.PID)
		}
	}
}
