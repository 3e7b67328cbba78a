package rig

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/assent-bot/assent/internal/record"
	modelsim "github.com/assent-bot/assent/internal/sim/model"
	slacksim "github.com/assent-bot/assent/internal/sim/slack"
	toolsim "github.com/assent-bot/assent/internal/sim/tool"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/view"
)

// Step is the calls that the model makes together.
type Step = []modelsim.Call

// Call is a call of one of the office server's tools.
func Call(tool, args string) modelsim.Call { return modelsim.Call{Tool: "office." + tool, Args: args} }

// Mail is a call of office.send.
func Mail(to, body string) modelsim.Call {
	return Call("send", fmt.Sprintf(`{"to":%q,"subject":"Invoice","body":%q}`, to, body))
}

// models gives each run its own script, found by the run's input.
type models struct {
	made     atomic.Int64
	scripts  sync.Map // input to modelsim.Script
	fallback atomic.Pointer[modelsim.Script]

	hearing sync.Mutex
	heard   sync.Map // input to the furthest modelsim.Conversation
}

var scriptName = regexp.MustCompile(`script-\d+`)

func (m *models) play(conversation modelsim.Conversation) modelsim.Reply {
	input := scriptName.FindString(conversation.Opening)
	m.hear(input, conversation)
	if script, ok := m.scripts.Load(input); ok {
		return script.(modelsim.Script)(conversation)
	}
	if script := m.fallback.Load(); script != nil {
		return (*script)(conversation)
	}
	return modelsim.Reply{Text: "Nothing to do."}
}

// hear keeps a script's furthest request: a replica that was frozen may send an old step after its run has ended.
func (m *models) hear(input string, conversation modelsim.Conversation) {
	m.hearing.Lock()
	defer m.hearing.Unlock()
	if before, ok := m.heard.Load(input); !ok || input == "" || conversation.Step >= before.(modelsim.Conversation).Step {
		m.heard.Store(input, conversation)
	}
}

// Otherwise sets the script of runs that Start and Play did not begin, such as scheduled ones.
func (r *Rig) Otherwise(script modelsim.Script) { r.models.fallback.Store(&script) }

// Input returns a run input under which the model plays script.
func (r *Rig) Input(script modelsim.Script) string {
	input := fmt.Sprintf("script-%d", r.models.made.Add(1))
	r.models.scripts.Store(input, script)
	return input
}

// Start begins a run of bea in which the model takes these steps, and returns its id.
func (r *Rig) Start(steps ...Step) string {
	r.T.Helper()
	return r.Play("bea", modelsim.Steps(steps...))
}

// Play begins a run of any agent with any script.
func (r *Rig) Play(agent string, script modelsim.Script) string {
	r.T.Helper()
	run := &record.Run{Agent: agent, Origin: record.FromTrigger, Input: r.Input(script)}
	r.Must(r.App.Store.Update(r.Ctx, func(tx *store.Tx) error { return r.App.Runner.Begin(tx, run) }))
	return run.ID
}

// Read reads stored state.
func Read[T any](r *Rig, read func(*store.Tx) T) T {
	r.T.Helper()
	found, err := store.Read(r.Ctx, r.App.Store, read)
	r.Must(err)
	return found
}

// Until waits for something that announces itself nowhere, such as a change in Redis or on the disk.
func (r *Rig) Until(what string, holds func() bool) {
	r.T.Helper()
	defer func() { // holds may be the one to end the test
		if r.Ctx.Err() != nil {
			r.T.Logf("time ran out while waiting for %s", what)
		}
	}()
	for !holds() {
		select {
		case <-time.After(5 * time.Millisecond):
		case <-r.Ctx.Done():
			r.T.Fatalf("gave up waiting for %s", what)
		}
	}
}

// Ended waits for a run's end, and checks that its ledger proves it.
func (r *Rig) Ended(id string) *record.Run {
	r.T.Helper()
	var run *record.Run
	r.Until("run "+id+" to end", func() bool {
		run = Read(r, store.Run(id).Peek)
		return run != nil && run.State != record.RunLive
	})
	if proof := Read(r, func(tx *store.Tx) view.Proof { return view.Verify(tx, id) }); proof.Verdict != view.Proven {
		r.T.Errorf("run %s is %s: %q", id, proof.Verdict, proof.Findings)
	}
	return run
}

// Heard is the furthest request that the model got in a run.
func (r *Rig) Heard(id string) modelsim.Conversation {
	r.T.Helper()
	heard, _ := r.models.heard.Load(scriptName.FindString(Read(r, store.Run(id).OrNew).Input))
	conversation, _ := heard.(modelsim.Conversation)
	return conversation
}

// Finish waits for a run's end, and returns what the model was told of each call, in order.
func (r *Rig) Finish(id string) []string {
	r.T.Helper()
	r.Ended(id)
	var told []string
	for _, result := range slices.Concat(r.Heard(id).Results...) {
		told = append(told, result.Text)
	}
	return told
}

// Calls is the office server's own record of one tool's calls, or of all.
func (r *Rig) Calls(tool string) []toolsim.Call {
	r.T.Helper()
	calls, err := toolsim.Read(filepath.Join(r.Dir, "calls.jsonl"))
	r.Must(err)
	return slices.DeleteFunc(calls, func(call toolsim.Call) bool { return tool != "" && call.Tool != tool })
}

// Ran lists one argument of each of a tool's calls: a string's text, or else its JSON.
func (r *Rig) Ran(tool, argument string) []string {
	r.T.Helper()
	var values []string
	for _, call := range r.Calls(tool) {
		var args map[string]json.RawMessage
		r.Must(json.Unmarshal(call.Args, &args))
		value := string(args[argument])
		_ = json.Unmarshal(args[argument], &value) // leaves all but a string as it is
		values = append(values, value)
	}
	return values
}

// Await returns the newest message that matches, waiting for one if need be.
func (r *Rig) Await(what string, match func(slacksim.Message) bool) slacksim.Message {
	r.T.Helper()
	message, err := r.Slack.Await(r.Ctx, match)
	if err != nil {
		r.T.Fatalf("gave up waiting for %s: %v", what, err)
	}
	return message
}

// Card waits for an open ask that shows some text.
func (r *Rig) Card(showing string) slacksim.Message {
	r.T.Helper()
	return r.Offering("approve", showing)
}

// Offering waits for a message that has a button and shows some text.
func (r *Rig) Offering(action, showing string) slacksim.Message {
	r.T.Helper()
	return r.Await(fmt.Sprintf("a message with %s that shows %q", action, showing), func(m slacksim.Message) bool {
		return m.Has(action) && strings.Contains(m.Shown(), showing)
	})
}

// Showing waits for any message, private ones too, that shows some text.
func (r *Rig) Showing(text string) slacksim.Message {
	r.T.Helper()
	return r.Await(fmt.Sprintf("a message that shows %q", text), func(m slacksim.Message) bool { return strings.Contains(m.Shown(), text) })
}

// Becomes waits until one message shows some text.
func (r *Rig) Becomes(message slacksim.Message, text string) slacksim.Message {
	r.T.Helper()
	return r.Await(fmt.Sprintf("the message to show %q", text), func(m slacksim.Message) bool {
		return m.Channel == message.Channel && m.TS == message.TS && strings.Contains(m.Shown(), text)
	})
}

// Tap taps as Owner.
func (r *Rig) Tap(message slacksim.Message, action string, options ...slacksim.TapOption) {
	r.T.Helper()
	r.Must(r.Slack.As(Owner).Tap(r.Ctx, message, action, options...))
}

// Decline declines as Owner, through the modal.
func (r *Rig) Decline(message slacksim.Message, reason string, tick ...string) {
	r.T.Helper()
	r.Must(r.Slack.As(Owner).Decline(r.Ctx, message, reason, tick...))
}

// Asks does a whole run of bea with one call, and reports whether it raised a card, which is answered with action.
func (r *Rig) Asks(call modelsim.Call, action string) bool {
	r.T.Helper()
	id, asked := r.Start(Step{call}), false
	r.Until("a card or the run's end", func() bool {
		asked = len(Read(r, func(tx *store.Tx) []view.Card { return view.StepAsks(tx, r.App.Catalog, id) })) > 0
		return asked || Read(r, store.Run(id).OrNew).State != record.RunLive
	})
	if asked {
		card := r.Await("the run's card", func(m slacksim.Message) bool { return record.RunOf(m.Value("approve")) == id })
		if action == "decline" {
			r.Decline(card, "not this one")
		} else {
			r.Tap(card, action)
		}
	}
	r.Ended(id)
	return asked
}
