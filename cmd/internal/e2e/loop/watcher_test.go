package loop

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/assent-bot/assent/cmd/internal/e2e/rig"
	"github.com/assent-bot/assent/internal/record"
	modelsim "github.com/assent-bot/assent/internal/sim/model"
	slacksim "github.com/assent-bot/assent/internal/sim/slack"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/view"
)

// repository serves the tools that the watcher names. Each answers with the one open issue.
func repository(t *testing.T, issue *atomic.Int32) string {
	server := mcp.NewServer(&mcp.Implementation{Name: "repository", Version: "1"}, nil)
	for _, name := range []string{"list_issues", "issue_read", "list_pull_requests", "add_issue_comment"} {
		server.AddTool(&mcp.Tool{Name: name, InputSchema: json.RawMessage(`{"type":"object","properties":{"owner":{"type":"string"},"repo":{"type":"string"}}}`)},
			func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
				open := "none"
				if number := issue.Load(); number > 0 {
					open = fmt.Sprintf("issue #%d", number)
				}
				return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: open}}}, nil
			})
	}
	web := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil))
	t.Cleanup(func() { web.CloseClientConnections(); web.Close() })
	return web.URL
}

// watch plays a model that knows only what it is told: an issue is new unless the opening has it as a line of the memo.
func watch(c modelsim.Conversation) modelsim.Reply {
	if c.Step == 0 {
		return modelsim.Reply{Calls: []modelsim.Call{{Tool: "github.list_issues", Args: `{"owner":"acme","repo":"widgets"}`}}}
	}
	switch open := c.Results[0][0].Text; {
	case open == "none", strings.Contains(c.Opening, "reported: "+open):
		return modelsim.Reply{Text: "NOTHING NEW"}
	case c.Step == 1:
		return modelsim.Reply{Calls: []modelsim.Call{remember("reported: " + open)}}
	default:
		return modelsim.Reply{Text: "New: " + open}
	}
}

func TestTheWatcherExampleReportsThreeChangesInAWeekAndNothingElse(t *testing.T) {
	t.Parallel()
	var issue atomic.Int32
	address := repository(t, &issue)
	o := office{Rig: rig.New(t, rig.Options{Slack: slacksim.Options{Users: []slacksim.User{{ID: rig.Owner, Email: "you@example.com"}}}})}
	example, err := os.ReadFile("../../../../examples/agents/watcher.yaml")
	o.Must(err)
	o.Write("bea", strings.NewReplacer(
		"anthropic/claude-sonnet-5-5", "local/scripted", "https://api.githubcopilot.com/mcp/", address, "GITHUB_TOKEN", "OFFICE_TOKEN",
	).Replace(string(example)))
	o.Otherwise(watch)
	o.Advance(o.untilNextSlot() + time.Hour) // so that no slot falls due by itself
	o.Serve()
	o.Until("the schedule to be taken up", func() bool { return rig.Read(o.Rig, store.Cursor("bea").Exists) })

	changes := map[int]int32{3: 41, 12: 42, 22: 43}
	var sizes []int
	for slot := 1; slot <= 28; slot++ {
		if number, changed := changes[slot]; changed {
			issue.Store(number)
		}
		o.Advance(o.untilNextSlot() + time.Second)
		run := o.ends(o.nthRun(slot).ID, record.RunDone)
		if _, changed := changes[slot]; changed {
			o.closing(run.ID)
		}
		heard := o.Heard(run.ID)
		sizes = append(sizes, len(heard.System)+len(heard.Opening))
	}
	o.delivered()

	posts := o.Slack.Messages()
	if len(posts) != 3 {
		t.Fatalf("%d messages were posted", len(posts))
	}
	for i, post := range posts {
		o.has(post.Shown(), fmt.Sprintf("New: issue #%d", 41+i))
		if post.Channel != slacksim.ChannelID("#widgets") {
			t.Errorf("a report went to %s", post.Channel)
		}
	}
	// From the fourth run on there is a memo and a last report. The four dates differ in length by a few letters each.
	if steady := sizes[3:]; slices.Max(steady)-slices.Min(steady) > 4*len("Wednesday 1") {
		t.Errorf("the openings had %v bytes", sizes)
	}
}

func (o office) untilNextSlot() time.Duration {
	return rig.Read(o.Rig, func(tx *store.Tx) time.Duration { return view.AgentOf(tx, o.App.Catalog, "bea").NextRun.Sub(tx.Now()) })
}
