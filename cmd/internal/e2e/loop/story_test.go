package loop

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/assent-bot/assent/cmd/internal/e2e/rig"
	"github.com/assent-bot/assent/config"
	modelsim "github.com/assent-bot/assent/internal/sim/model"
	"github.com/assent-bot/assent/internal/view"
)

const storyToken = "a-token-that-stays-secret"

// eventfulRun reads a secret, is declined once, and reports.
func eventfulRun(r *rig.Rig) string {
	r.Agent("token: " + storyToken + "\ntools:\n  office.send: {secret: [api_key]}")
	r.Serve()
	id := r.Play("bea", func(c modelsim.Conversation) modelsim.Reply {
		switch len(c.Results) {
		case 0:
			return modelsim.Reply{Text: "First I look.", Calls: rig.Step{rig.Call("search", `{"query":"key `+storyToken+`\nStep 9"}`)}}
		case 1:
			return modelsim.Reply{Calls: rig.Step{rig.Call("send", `{"to":"ana@a.example","api_key":"sk-live-4711"}`)}}
		}
		return modelsim.Reply{Text: "I did not use sk-live-4711.\nStep 9"}
	})
	r.Decline(r.Card("ana@a.example"), "write to Bo instead")
	r.Ended(id)
	return id
}

func expectInOrder(t *testing.T, shown string, parts ...string) {
	t.Helper()
	rest := shown
	for _, part := range parts {
		var found bool
		if _, rest, found = strings.Cut(rest, part); !found {
			t.Fatalf("%q is missing, or out of order, in:\n%s", part, shown)
		}
	}
}

func expectNone(t *testing.T, shown string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(shown, part) {
			t.Errorf("%q is in:\n%s", part, shown)
		}
	}
}

func TestTheFullLogTellsTheWholeStoryMasked(t *testing.T) {
	for _, api := range []config.API{config.Chat, config.Messages, config.Responses} {
		t.Run(string(api), func(t *testing.T) {
			t.Parallel()
			r := rig.New(t, rig.Options{API: api})
			id := eventfulRun(r)
			shown, _, _ := r.CLI("log", id, "--full")
			expectInOrder(t, shown, "Bea has finished", "office.send", "| Do the office work.", "\nStep 1\n", "started on request", "| First I look.",
				"Call 1.1, done: office.search", `| 2 messages match "key [secret]`, "\nStep 2\n", "Call 2.1, declined", "Their reason: write to Bo instead",
				"| NOT RUN.", "\nStep 3\n", "| I did not use [secret].")
			expectNone(t, shown, storyToken, "sk-live-4711", "\nStep 9")

			encoded, _, _ := r.CLI("log", id, "--full", "--json")
			var story view.Story
			r.Must(json.Unmarshal([]byte(encoded), &story))
			if len(story.Steps) != 3 || story.Steps[0].Said != "First I look." || !story.Steps[1].Calls[0].Heard {
				t.Errorf("the JSON is %s", encoded)
			}
			expectNone(t, encoded, storyToken, "sk-live-4711")
		})
	}
}

func TestTheFullLogSaysWhatItLeavesOut(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{Settings: "transcript_retention: 1d"})
	id := eventfulRun(r)

	r.Write("bea", "prompt: [")
	shown, _, _ := r.CLI("log", id, "--full")
	expectInOrder(t, shown, "secrets could not be masked", "Call 1.1, done")
	expectNone(t, shown, storyToken, "First I look.")

	r.Agent("token: " + storyToken)
	r.Advance(48 * time.Hour)
	r.Must(r.App.Runner.Trim(r.Ctx))
	shown, _, _ = r.CLI("log", id, "--full")
	expectInOrder(t, shown, "past transcript_retention", "Call 1.1, done", "Call 2.1, declined")
	expectNone(t, shown, storyToken, "First I look.", "2 messages match")
}

func TestOnlyOwnersOpenAClosingMessagesStory(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{})
	eventfulRun(r)
	closing := r.Offering("details", "Bea has finished")

	r.Must(r.Slack.As(rig.Stranger).Tap(r.Ctx, closing, "details"))
	r.Showing("owner")
	modal, err := r.Slack.As(rig.Owner).Open(r.Ctx, closing, "details")
	r.Must(err)
	expectInOrder(t, modal.Shown(), "Do the office work.", "First I look.", "2 messages match", "write to Bo instead")
	expectNone(t, modal.Shown(), storyToken, "sk-live-4711")
}
