package tools

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/assent-bot/assent/internal/record"
)

const defaultTimeout = 2 * time.Minute

// Conn is one of a server's slots, held until Release.
type Conn struct {
	host     *host
	session  *session
	tools    *catalog
	target   Target
	released sync.Once
}

// Session identifies a stateful server's process or session, and is empty for any other server.
// No other process or session ever has the same id, so a new id means that the state is gone.
func (c *Conn) Session() string { return c.session.id }

// UsedBy keeps the server from being stopped as idle while a run is live, for a slot that was acquired before the run was known.
func (c *Conn) UsedBy(run string) {
	c.host.pool.mu.Lock()
	defer c.host.pool.mu.Unlock()
	c.host.runs[run] = true
}

// Tool returns a tool as the server had it when the slot was acquired.
func (c *Conn) Tool(fullName string) (record.Tool, bool) {
	name, ours := strings.CutPrefix(fullName, c.target.Name+".")
	tool, found := c.tools.find(name)
	if !ours || !found || !c.target.Server.Admits(name) {
		return record.Tool{}, false
	}
	tool.Name = fullName
	return tool, true
}

// Call sends a call once, with its arguments as they are but for the space between tokens.
// The timeout counts from now, and is two minutes if zero.
func (c *Conn) Call(ctx context.Context, fullName string, args json.RawMessage, timeout time.Duration) Result {
	if len(args) == 0 {
		args = json.RawMessage("{}")
	}
	if err := c.canSend(ctx, fullName, args); err != nil {
		return problem(Unsent, "the call was not sent: %v", err)
	}
	params := &mcp.CallToolParams{Name: strings.TrimPrefix(fullName, c.target.Name+"."), Arguments: args}
	timeout = cmp.Or(timeout, defaultTimeout)
	began := time.Now()
	raw, err := c.session.request(ctx, timeout, func(ctx context.Context) error {
		_, err := c.session.client.CallTool(ctx, params)
		return err
	})
	if err == nil {
		return readResult(raw)
	}
	if _, refused := errors.AsType[refusedError](err); refused {
		return problem(Failed, "server %q answered with an error: %v", c.target.Name, advise(ctx, c.target.login, err))
	}
	if !c.session.worthKeeping(err) {
		c.host.retire(c.session)
	}
	if _, unsent := errors.AsType[unsentError](err); unsent {
		return problem(Unsent, "the call was not sent: server %q: %v", c.target.Name, err)
	}
	return problem(Unknown, "server %q: %v%s", c.target.Name, err, c.diagnose(time.Since(began) >= timeout))
}

// diagnose says more of a call that got no answer.
func (c *Conn) diagnose(timedOut bool) string {
	if timedOut {
		return "; if its calls take longer, raise the server's timeout"
	}
	// A child's output ends a moment before it does.
	if child, ok := c.session.link.(*child); ok && c.host.pool.life.Err() == nil && child.exitsWithin(cancelGrace) {
		// Not its last words, which may be about another agent's calls.
		return fmt.Sprintf("; it ended with %s, and Assent's log has its last output", child.cmd.ProcessState)
	}
	return ""
}

func (c *Conn) canSend(ctx context.Context, fullName string, args json.RawMessage) error {
	if _, ok := c.Tool(fullName); !ok {
		return fmt.Errorf("server %q has no tool %q", c.target.Name, fullName)
	}
	if !json.Valid(args) {
		return errors.New("its arguments are not JSON")
	}
	if c.session.dead() {
		return fmt.Errorf("the connection to server %q had ended", c.target.Name)
	}
	return ctx.Err()
}

// Release gives the slot back. It does not block, and may be called more than once.
func (c *Conn) Release() {
	c.released.Do(func() {
		if !c.host.leave(c.session) {
			c.giveBack()
			return
		}
		// A child may still be working on the call that we gave up on, so the next waits for its end.
		go func() {
			<-c.session.closed
			c.giveBack()
		}()
	})
}

func (c *Conn) giveBack() {
	c.host.slots.Release(c.target.Agent)
	c.host.release()
}
