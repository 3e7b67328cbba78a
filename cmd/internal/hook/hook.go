// Package hook is the program that Claude Code, Codex and Gemini CLI run around each tool call.
//
// All three run a call whose hook fails, times out or prints nothing. So every fault here ends in an explicit deny.
package hook

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/assent-bot/assent/cmd/internal/caller"
	"github.com/assent-bot/assent/internal/calendar"
	"github.com/assent-bot/assent/internal/outside/wire"
)

// Options are the hook's flags.
type Options struct {
	Connection string        // a file, or empty for the environment
	MCPServer  string        // the client's name for the agent's MCP route, if it has one
	Deadline   time.Duration // zero for the client's default
}

// ErrNoDecision marks a failure after which the client may not have read a deny. The process must then exit with 2,
// which stops a call in every client. After any other error there was no call to stop.
var ErrNoDecision = errors.New("Assent gave no answer, so nothing ran") //nolint:staticcheck // it starts with a name

// Run handles the one event on in, and writes the client's answer to out.
func (c Client) Run(ctx context.Context, options Options, in io.Reader, out io.Writer) (err error) {
	defer func() {
		if fault := recover(); fault != nil {
			err = errors.Join(ErrNoDecision, c.Refuse(out, fmt.Errorf("the hook crashed: %v", fault)))
		}
	}()
	deadline := cmp.Or(options.Deadline, c.Deadline)
	ctx, cancel := context.WithTimeoutCause(ctx, deadline, fmt.Errorf("nobody answered within %s", calendar.FormatDuration(deadline)))
	defer cancel()
	ctx, stop := caller.WhileAwaited(ctx, out)
	defer stop()

	e, err := readEvent(ctx, in)
	if err != nil {
		return c.Refuse(out, err)
	}
	switch at := c.events[e.Name]; at {
	case beforeCall:
		allow, err := c.decide(ctx, options, e, out)
		if err != nil {
			return c.Refuse(out, err)
		}
		return write(out, allow)
	case 0: // perhaps another client's, which would not understand the deny
		unknown := fmt.Errorf("%.80q is not an event of %s that the hook handles", e.Name, c.title)
		return errors.Join(ErrNoDecision, unknown, c.Refuse(out, unknown))
	default:
		return c.report(ctx, options, e, at)
	}
}

// Refuse denies the call because of a fault.
func (c Client) Refuse(out io.Writer, fault error) error {
	return write(out, c.deny(fmt.Sprintf("This call did not run, because it got no approval: %v. Do not try to do it another way. Say so in your answer.", fault)))
}

func write(out io.Writer, answer output) error {
	line, err := json.Marshal(answer)
	if err == nil && string(line) != "{}" {
		_, err = out.Write(append(line, '\n'))
	}
	if err != nil {
		return errors.Join(ErrNoDecision, err)
	}
	return nil
}

func (c Client) decide(ctx context.Context, options Options, e event, out io.Writer) (output, error) {
	connection, err := caller.Load(options.Connection)
	if err != nil {
		return output{}, err
	}
	if c.routed(ctx, connection, options.MCPServer, e) {
		return c.allow(e, wire.Answer{}) // the route judges it
	}
	if e.Tool == "" || !strings.HasPrefix(string(e.Input), "{") {
		return output{}, errors.New("the event lacks the tool's name or its arguments")
	}
	var others caller.Others
	raised := false
	if later := laterCalls(e, options.MCPServer); c.oneAtATime && later != nil {
		others = func() ([]wire.Other, bool) {
			calls, more := later()
			raised = raised || len(calls) > 0
			return calls, more
		}
	}
	ask := wire.Ask{Tool: e.Tool, Args: e.Input, ID: e.CallID, Session: e.Session, Folder: e.Folder, Client: c.title, NotesWithNo: c.silentYes}
	answer, err := connection.Ask(ctx, ask, others)
	// A client that has gone will fire no hook for the step's other calls.
	if raised && (errors.Is(ctx.Err(), context.Canceled) || caller.Unread(out)) {
		defer connection.Abandon(ctx, e.Session)
	}
	if err != nil {
		return output{}, err
	}
	if answer.Decision != wire.Allow {
		// Codex runs a call that is denied with no reason.
		reason := cmp.Or(strings.TrimSpace(answer.Reason), "This call was not approved, and did not run.")
		return c.deny(strings.Join(append([]string{reason}, answer.Notes...), "\n")), nil
	}
	allow, err := c.allow(e, answer)
	if err != nil || caller.Unread(out) {
		connection.Withdraw(ctx, answer.Call)
	}
	return allow, err
}

func (c Client) report(ctx context.Context, options Options, e event, at moment) error {
	connection, err := caller.Load(options.Connection)
	if err != nil {
		return err
	}
	switch {
	case e.Session == "":
		return errors.New("the event names no session")
	case at == finalAnswer || at == sessionEnd:
		return connection.End(ctx, e.Session, cmp.Or(e.LastMessage, e.PromptResponse))
	case c.routed(ctx, connection, options.MCPServer, e):
		return nil
	}
	ok, text := e.outcome(at)
	result := wire.SessionResult{Result: wire.Result{OK: &ok, Text: text}, ID: e.CallID}
	if c.noCallIDs {
		result.Tool, result.Args = e.Tool, e.Input
	}
	err = connection.Report(ctx, e.Session, result)
	if caller.HasStatus(err, http.StatusConflict) {
		return nil // the call was denied, or its run is over
	}
	return err
}
