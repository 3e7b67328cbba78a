package tools

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/fair"
)

// The limits count runs, not processes, so that a run with one stateful server never waits for its second.
const (
	maxStatefulRuns         = 32
	maxStatefulRunsPerAgent = 16
)

// ErrFull means that a run cannot have a stateful server on this replica until another run ends.
var ErrFull = fmt.Errorf("a replica keeps stateful servers for %d runs at most, and for %d of one agent; stop a live run, or add a replica",
	maxStatefulRuns, maxStatefulRunsPerAgent)

// hostKey says who shares a host: all who have an equal entry, or one run by itself.
type hostKey struct {
	entry     string
	run, name string
}

func stateful(server config.Server) bool { return server.Stateful != nil && *server.Stateful }

// entryOf is equal for targets that the same process or session could serve.
func entryOf(target Target) string {
	server := target.Server
	// What differs only in how an agent uses a server does not need a second one.
	server.Only, server.Except, server.Timeout, server.TrustAnnotations, server.Reach = nil, nil, 0, false, ""
	server.Concurrency, server.Stateful = max(server.Concurrency, 1), new(stateful(server))
	entry, _ := json.Marshal(server) // strings and numbers always encode
	return string(entry) + loginID(target.login)
}

// find returns the run's own host, or else the shared one, or nil. The caller holds p.mu.
func (p *Pool) find(target Target, entry string) *host {
	if own := p.hosts[hostKey{run: target.Run, name: target.Name}]; own != nil && own.entry == entry {
		return own
	}
	return p.hosts[hostKey{entry: entry}]
}

// findOrAdd is find that adds a shared host if there is none.
func (p *Pool) findOrAdd(target Target, entry string) *host {
	if h := p.find(target, entry); h != nil {
		return h
	}
	slots := max(target.Server.Concurrency, 1)
	h := &host{
		pool: p, entry: entry, slots: fair.New(slots, slots),
		key: hostKey{entry: entry}, runs: map[string]bool{},
	}
	p.hosts[h.key] = h
	p.startSweeping()
	return h
}

// holdToList returns a host that is kept until its release.
func (p *Pool) holdToList(target Target) *host {
	entry := entryOf(target)
	p.mu.Lock()
	defer p.mu.Unlock()
	h := p.findOrAdd(target, entry)
	h.hold("")
	return h
}

// holdToCall is holdToList for a run that is about to call. The shared host of a stateful server
// has only ever been asked for its tools, so the run takes it over and is spared a start.
func (p *Pool) holdToCall(target Target) (*host, error) {
	entry := entryOf(target)
	p.mu.Lock()
	defer p.mu.Unlock()
	own := hostKey{run: target.Run, name: target.Name}
	if stateful(target.Server) && p.hosts[own] == nil {
		if err := p.checkRoom(target); err != nil {
			return nil, err
		}
	}
	h := p.findOrAdd(target, entry)
	if stateful(target.Server) && h.key != own {
		if outdated := p.hosts[own]; outdated != nil {
			p.drop(outdated)
		}
		delete(p.hosts, h.key)
		h.key, h.agent = own, target.Agent
		p.hosts[own] = h
	}
	h.hold(target.Run)
	return h, nil
}

// checkRoom says whether a run may have a stateful server.
func (p *Pool) checkRoom(target Target) error {
	if target.Run == "" {
		return errors.New("it is stateful, so only a run can call it")
	}
	all, ofAgent := map[string]bool{}, map[string]bool{}
	for key, h := range p.hosts {
		if key.run == "" {
			continue
		}
		all[key.run] = true
		if h.agent == target.Agent {
			ofAgent[key.run] = true
		}
	}
	if !all[target.Run] && (len(all) >= maxStatefulRuns || len(ofAgent) >= maxStatefulRunsPerAgent) {
		return ErrFull
	}
	return nil
}

// hold keeps the host until release, and notes that run, if any, has used it. The caller holds pool.mu.
func (h *host) hold(run string) {
	h.holders++
	if run != "" {
		h.runs[run] = true
	}
}

func (h *host) release() {
	h.pool.mu.Lock()
	defer h.pool.mu.Unlock()
	h.holders--
	h.idleSince = time.Now()
	h.stopIfDropped()
}

// drop forgets a host, and stops its server once nobody holds it. The caller holds p.mu.
func (p *Pool) drop(h *host) {
	delete(p.hosts, h.key)
	h.stopIfDropped()
}

func (h *host) stopIfDropped() {
	if h.holders == 0 && h.current != nil && h.pool.hosts[h.key] != h {
		h.current.end()
		h.current = nil
	}
}
