// Package scratch is a throwaway installation for the demo and the probe. It has its own folder,
// its own Redis and tools that run in this process, and takes nothing from the user's settings.
package scratch

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/assent-bot/assent/cmd/internal/app"
	"github.com/assent-bot/assent/config"
)

// Site is one installation. Change its Settings before Open.
type Site struct {
	Dir      string
	Settings *config.Settings
	closers  []func()
}

// New makes the folder, with a name that starts with prefix.
func New(prefix string) (*Site, error) {
	dir, err := os.MkdirTemp("", prefix)
	if err != nil {
		return nil, fmt.Errorf("making a scratch folder: %w", err)
	}
	s := &Site{Dir: dir, Settings: config.DefaultSettings(dir)}
	s.Settings.HTTP.Listen = "127.0.0.1:0"
	s.OnClose(func() { _ = os.RemoveAll(dir) }) // what is left is in the system's temporary folder
	return s, nil
}

// OnClose has Close call do, before whatever was added earlier.
func (s *Site) OnClose(do func()) { s.closers = append(s.closers, do) }

// Close stops everything and removes the folder.
func (s *Site) Close() {
	for _, do := range slices.Backward(s.closers) {
		do()
	}
	s.closers = nil
}

// Borrow takes the model providers of other settings, and nothing else.
func (s *Site) Borrow(from *config.Settings) {
	s.Settings.Providers, s.Settings.ProviderHeaders, s.Settings.Secrets = from.Providers, from.ProviderHeaders, from.Secrets
}

// Host serves tools over streamable HTTP on loopback, at an address that cannot be guessed, and returns it.
func (s *Site) Host(tools *mcp.Server) (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", fmt.Errorf("starting the tool server: %w", err)
	}
	path, routes := "/"+rand.Text(), http.NewServeMux()
	routes.Handle(path, mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return tools }, &mcp.StreamableHTTPOptions{Stateless: true}))
	server := &http.Server{Handler: routes, ReadHeaderTimeout: time.Minute}
	go func() { _ = server.Serve(listener) }() // ends with Close
	s.OnClose(func() { _ = server.Close() })
	return "http://" + listener.Addr().String() + path, nil
}

// AgentPath is where an agent's file is.
func (s *Site) AgentPath(name string) string {
	return filepath.Join(s.Settings.AgentsDir, name+".yaml")
}

// WriteAgent replaces an agent's file in one step, so that a reload never finds half of it.
func (s *Site) WriteAgent(name, text string) error {
	draft := filepath.Join(s.Dir, "draft")
	if err := os.MkdirAll(s.Settings.AgentsDir, 0o700); err != nil {
		return err
	}
	if err := os.WriteFile(draft, []byte(text), 0o600); err != nil {
		return err
	}
	return os.Rename(draft, s.AgentPath(name))
}

// Open starts a private Redis, or the in-memory stand-in where none is installed, and checks that the agent can run.
func (s *Site) Open(ctx context.Context, name string, log slog.Handler) (*app.App, error) {
	a, err := app.Open(ctx, s.Settings, app.Options{Log: log, MayForget: true})
	if err != nil {
		return nil, err
	}
	s.OnClose(a.Close)
	agent, err := a.Catalog.Agent(name)
	if err != nil {
		return nil, err
	}
	return a, a.Runner.CheckModel(ctx, agent.Model)
}

// Text is a tool's result.
func Text(text string) *mcp.CallToolResult {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}
}
