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
	name     string
	only     []string
	released sync.Once
}

// Tool returns a tool as the server had it when the slot was acquired.
func (c *Conn) Tool(fullName string) (record.Tool, bool) {
	name, ours := strings.CutPrefix(fullName, c.name+".")
	tool, found := c.tools.find(name)
	if !ours || !found || !record.Admits(c.only, name) {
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
		return problem(Failed, "the call was not sent: %v", err)
	}
	params := &mcp.CallToolParams{Name: strings.TrimPrefix(fullName, c.name+"."), Arguments: args}
	raw, err := c.session.request(ctx, cmp.Or(timeout, defaultTimeout), func(ctx context.Context) error {
		_, err := c.session.client.CallTool(ctx, params)
		return err
	})
	if _, refused := errors.AsType[refusedError](err); refused {
		return problem(Failed, "server %q answered with an error: %v", c.name, err)
	}
	if err != nil {
		c.host.retire(c.session)
		return problem(Unknown, "server %q: %v", c.name, err)
	}
	return readResult(raw)
}

func (c *Conn) canSend(ctx context.Context, fullName string, args json.RawMessage) error {
	if _, ok := c.Tool(fullName); !ok {
		return fmt.Errorf("server %q has no tool %q", c.name, fullName)
	}
	if !json.Valid(args) {
		return errors.New("its arguments are not JSON")
	}
	if c.session.dead() {
		return fmt.Errorf("the connection to server %q had ended", c.name)
	}
	return ctx.Err()
}

// Release gives the slot back. It does not block, and may be called more than once.
func (c *Conn) Release() {
	c.released.Do(func() {
		if !c.host.leave(c.session) {
			c.host.slots.Release(1)
			return
		}
		// A child may still be working on the call that we gave up on, so the next waits for its end.
		go func() {
			<-c.session.closed
			c.host.slots.Release(1)
		}()
	})
}
