// Package slacksim is a strict local stand-in for Slack. The real client talks
// to it over loopback, and a test or a web page plays the people.
//
// It shares no types with the client, so it checks the client's output
// independently. Where Slack's behaviour is undocumented it takes the stricter
// reading. It has never been compared with Slack itself.
package slacksim

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"
)

// The only credentials that a Server accepts, and the ids that it reports.
const (
	BotToken      = "xoxb-local-stand-in"
	AppToken      = "xapp-local-stand-in"
	SigningSecret = "local-stand-in-signing-secret"

	TeamID    = "T0LOCAL"
	BotUserID = "U0BOT"

	appID      = "A0LOCAL"
	botID      = "B0LOCAL"
	teamDomain = "local"
)

var errClosed = errors.New("the local Slack is closed")

// Options configure a Server. The zero value is ready to use.
type Options struct {
	Listen     string        // a loopback address; default 127.0.0.1:0
	Scopes     []string      // of the bot token; nil means all
	PingEvery  time.Duration // default 10 seconds
	Patience   time.Duration // for an acknowledgement, and for using a trigger; default Slack's 3 seconds
	Users      []User        // those with names; any other well-formed id exists too
	Groups     []Group
	Banner     string // shown on the page
	Seed       int64  // decides which connection gets each envelope
	RateLimits bool   // enforce Slack's published rates
}

// Server is one workspace with one app installed. It is safe for concurrent use.
type Server struct {
	opts   Options
	addr   string
	http   *http.Server
	client *http.Client
	life   context.Context
	stop   context.CancelFunc
	faults *faults

	mu       sync.Mutex
	changed  chan struct{} // closed and replaced whenever a wait might be over
	random   *rand.Rand
	serial   int
	lastTS   int64
	rejected []string
	directory
	timeline
	surfaces
	links
}

// Start listens on loopback and serves until Close.
func Start(opts Options) (*Server, error) {
	opts.Listen = cmp.Or(opts.Listen, "127.0.0.1:0")
	opts.PingEvery = cmp.Or(opts.PingEvery, 10*time.Second)
	opts.Patience = cmp.Or(opts.Patience, ackTimeout)
	if opts.Scopes == nil {
		opts.Scopes = allScopes
	}
	if !isLoopback(opts.Listen) {
		return nil, fmt.Errorf("the local Slack has no sign-in, so it cannot listen on %q: use a loopback address such as 127.0.0.1:0", opts.Listen)
	}
	listener, err := net.Listen("tcp", opts.Listen)
	if err != nil {
		return nil, fmt.Errorf("starting the local Slack: %w", err)
	}
	s := &Server{
		opts:      opts,
		addr:      listener.Addr().String(),
		client:    newDeliveryClient(),
		faults:    newFaults(opts.RateLimits),
		changed:   make(chan struct{}),
		random:    rand.New(rand.NewPCG(uint64(opts.Seed), 0)),
		directory: newDirectory(opts.Users, opts.Groups),
		timeline:  newTimeline(),
		surfaces:  newSurfaces(),
		links:     newLinks(),
	}
	s.life, s.stop = context.WithCancel(context.Background())
	s.http = &http.Server{Handler: s.routes(), ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = s.http.Serve(listener) }() // ends with Close
	return s, nil
}

func (s *Server) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("/api/{method}", s.serveAPI)
	mux.HandleFunc("POST /respond/{id}", s.serveResponseURL)
	mux.HandleFunc("GET /link/{ticket}", s.serveSocket)
	s.routePage(mux)
	guarded := http.NewCrossOriginProtection().Handler(http.MaxBytesHandler(mux, 4<<20))

	// The tokens are public, so other sites open in the same browser must be
	// kept out, including one whose name has been pointed at loopback.
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !isLoopback(r.Host) {
			http.Error(w, "the local Slack answers only to a loopback name: open "+s.URL(), http.StatusForbidden)
			return
		}
		guarded.ServeHTTP(w, r)
	})
}

func isLoopback(address string) bool {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		host = strings.Trim(address, "[]")
	}
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}

// Close drops every connection and ends every wait.
func (s *Server) Close() {
	s.stop()
	_ = s.http.Close()
	s.DropSockets()
	s.client.CloseIdleConnections()
}

// URL is the address of the page.
func (s *Server) URL() string { return "http://" + s.addr + "/" }

// APIURL is the base of the Web API, with its trailing slash.
func (s *Server) APIURL() string { return s.URL() + "api/" }

// Rejected lists everything malformed that the app has sent, with the reason.
// Injected faults and ordinary refusals, such as an expired trigger, are not listed.
func (s *Server) Rejected() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.rejected)
}

func (s *Server) rejectLocked(what string, why error) {
	s.rejected = append(s.rejected, what+": "+why.Error())
}

func (s *Server) newIDLocked(prefix string) string {
	s.serial++
	return fmt.Sprintf("%s%08d", prefix, s.serial)
}

// newTSLocked returns the time in Slack's form, and never the same one twice.
func (s *Server) newTSLocked() string {
	s.lastTS = max(s.lastTS+1, time.Now().UnixMicro())
	return fmt.Sprintf("%d.%06d", s.lastTS/1e6, s.lastTS%1e6)
}

func (s *Server) wakeLocked() {
	close(s.changed)
	s.changed = make(chan struct{})
}

// nextChange must be taken before reading the state that it is to guard.
func (s *Server) nextChange() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.changed
}

// until calls done, outside the lock, now and after each change.
func (s *Server) until(ctx context.Context, done func() bool) error {
	for {
		changed := s.nextChange()
		if done() {
			return nil
		}
		if err := s.wait(ctx, changed); err != nil {
			return err
		}
	}
}

func (s *Server) wait(ctx context.Context, event <-chan struct{}) error {
	select {
	case <-event:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-s.life.Done():
		return errClosed
	}
}
