package tools

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/text"
)

const (
	maxPages        = 1000
	maxInstructions = 16_000
	// Many HTTP servers have no way to tell us that their tools changed.
	remoteListAge = time.Minute
)

// catalog is a server's tools at one moment, sorted, under the server's own names for them.
type catalog struct {
	tools        []record.Tool
	definitions  map[string]json.RawMessage
	taskOnly     []string
	instructions string
	changes      int64
	readAt       time.Time
}

type listedTool struct {
	Name        string               `json:"name"`
	Description string               `json:"description"`
	InputSchema json.RawMessage      `json:"inputSchema"`
	Annotations *mcp.ToolAnnotations `json:"annotations"`
	Execution   struct {
		TaskSupport string `json:"taskSupport"`
	} `json:"execution"`
}

type toolPage struct {
	Tools      []json.RawMessage `json:"tools"`
	NextCursor string            `json:"nextCursor"`
}

// tools returns the catalog, read again if it may be out of date.
func (s *session) tools(ctx context.Context) (*catalog, error) {
	if c := s.catalog.Load(); s.upToDate(c) {
		return c, nil
	}
	if err := s.listing.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer s.listing.Release(1)
	if c := s.catalog.Load(); s.upToDate(c) {
		return c, nil
	}
	return s.list(ctx)
}

func (s *session) upToDate(c *catalog) bool {
	return c.changes == s.changes.Load() && (!s.remote() || time.Since(c.readAt) < remoteListAge)
}

func (s *session) list(ctx context.Context) (*catalog, error) {
	c := &catalog{changes: s.changes.Load(), readAt: time.Now(), instructions: s.instructions(), definitions: map[string]json.RawMessage{}}
	cursor := ""
	for range maxPages {
		page, err := s.page(ctx, cursor)
		if err != nil {
			return nil, fmt.Errorf("asking for its tools: %w", err)
		}
		for _, raw := range page.Tools {
			switch tool := readTool(raw); {
			case tool.Name == "" || c.definitions[tool.Name] != nil:
			case tool.Execution.TaskSupport == "required":
				c.taskOnly = append(c.taskOnly, tool.Name)
			default:
				c.tools, c.definitions[tool.Name] = append(c.tools, tool.record(s.fingerprint)), raw
			}
		}
		cursor = page.NextCursor
		if cursor == "" {
			slices.SortStableFunc(c.tools, func(a, b record.Tool) int { return strings.Compare(a.Name, b.Name) })
			s.catalog.Store(c)
			return c, nil
		}
	}
	return nil, fmt.Errorf("its list of tools goes on past %d pages", maxPages)
}

func (s *session) page(ctx context.Context, cursor string) (page toolPage, err error) {
	raw, err := s.request(ctx, answerLimit, func(ctx context.Context) error {
		_, err := s.client.ListTools(ctx, &mcp.ListToolsParams{Cursor: cursor})
		return err
	})
	// A server of resources or prompts alone refuses the question. Some that have tools do not declare them.
	declared := s.client.InitializeResult().Capabilities
	if isMethodNotFound(err) && (declared == nil || declared.Tools == nil) {
		return page, nil
	}
	if err == nil && json.Unmarshal(raw, &page) != nil {
		err = errors.New("its answer is not a list of tools; check that the entry names an MCP server, and update that server")
	}
	return page, err
}

// readTool keeps what it can of a malformed tool, so that it does not sink the others, but believes none of its claims.
func readTool(raw json.RawMessage) (tool listedTool) {
	if json.Unmarshal(raw, &tool) != nil {
		tool.Annotations = nil
	}
	return tool
}

func (s *session) instructions() string {
	kept, rest := text.Head(strings.TrimSpace(validUTF8(s.client.InitializeResult().Instructions)), maxInstructions)
	if rest != "" {
		return kept + "\n[Cut here: the rest of the server's instructions is left out.]"
	}
	return kept
}

// withoutListCache keeps the SDK from answering a listing itself: when we ask, we must hear from the server.
func withoutListCache(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		result, err := next(ctx, method, request)
		if page, ok := result.(*mcp.ListToolsResult); ok && page != nil {
			page.TTLMs = 0
		}
		return result, err
	}
}

func (t listedTool) record(fingerprint fingerprinter) record.Tool {
	var schema bytes.Buffer
	if !bytes.HasPrefix(t.InputSchema, []byte("{")) || json.Compact(&schema, t.InputSchema) != nil {
		schema.WriteString(`{"type":"object"}`)
	}
	return record.Tool{
		Name: t.Name, Description: t.Description, Schema: schema.Bytes(),
		Claims: claims(t.Annotations), Fingerprint: fingerprint(schema.Bytes()),
	}
}

// claims applies the protocol's defaults: a tool is destructive and open unless it says otherwise.
func claims(hints *mcp.ToolAnnotations) *record.Claims {
	if hints == nil {
		return nil
	}
	return &record.Claims{
		ReadOnly:    hints.ReadOnlyHint,
		Destructive: !hints.ReadOnlyHint && (hints.DestructiveHint == nil || *hints.DestructiveHint),
		OpenWorld:   hints.OpenWorldHint == nil || *hints.OpenWorldHint,
	}
}

func (c *catalog) listing(server string, admits func(string) bool) Listing {
	listing := Listing{Tools: make([]record.Tool, 0, len(c.tools)), Definitions: c.definitions, Instructions: c.instructions}
	for _, tool := range c.tools {
		if admits(tool.Name) {
			tool.Name = server + "." + tool.Name
			listing.Tools = append(listing.Tools, tool)
		}
	}
	for _, name := range c.taskOnly {
		if admits(name) {
			listing.TaskOnly = append(listing.TaskOnly, server+"."+name)
		}
	}
	return listing
}

func (c *catalog) find(name string) (record.Tool, bool) {
	i, found := slices.BinarySearchFunc(c.tools, name, func(tool record.Tool, name string) int {
		return strings.Compare(tool.Name, name)
	})
	if !found {
		return record.Tool{}, false
	}
	return c.tools[i], true
}
