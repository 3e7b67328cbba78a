package tools

import (
	"context"
	"maps"
	"slices"
	"time"
)

const (
	sweepEvery = time.Second
	// A busy server's ended runs are forgotten when there may be this many more of them than live ones.
	runsSlack = 256
)

// startSweeping drops hosts that are no longer needed, for as long as there are any. The caller holds p.mu.
func (p *Pool) startSweeping() {
	if p.sweeping || p.life.Err() != nil {
		return
	}
	p.sweeping = true
	p.running.Go(func() {
		ticker := time.NewTicker(min(sweepEvery, p.options.Idle))
		defer ticker.Stop()
		for more := true; more; {
			select {
			case <-p.life.Done():
				return
			case <-ticker.C:
				more = p.sweep()
			}
		}
	})
}

// sweep reports whether any host is left.
func (p *Pool) sweep() bool {
	due, runs := p.dueHosts()
	ended := p.endedOf(runs)

	p.mu.Lock()
	defer p.mu.Unlock()
	for _, h := range due {
		maps.DeleteFunc(h.runs, func(run string, _ bool) bool { return ended[run] })
		h.liveRuns = len(h.runs)
		switch {
		case p.hosts[h.key] != h: // it was replaced meanwhile
		case len(h.runs) == 0 && (h.key.run != "" || h.idle()):
			p.drop(h)
		case h.idle():
			h.idleSince = time.Now() // runs may wait for days, so ask about them once in each idle period
		}
	}
	p.sweeping = len(p.hosts) > 0
	return p.sweeping
}

// dueHosts returns the hosts that may have to be dropped or to forget runs, and the runs that used them.
func (p *Pool) dueHosts() (due []*host, runs map[string]bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	runs = map[string]bool{}
	for _, h := range p.hosts {
		if h.key.run != "" || h.idle() || len(h.runs) > 2*h.liveRuns+runsSlack {
			due = append(due, h)
			maps.Copy(runs, h.runs)
		}
	}
	return due, runs
}

// endedOf takes the live runs out of runs.
func (p *Pool) endedOf(runs map[string]bool) map[string]bool {
	if len(runs) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(p.life, answerLimit)
	defer cancel()
	for _, live := range p.options.Live(ctx, slices.Collect(maps.Keys(runs))) {
		delete(runs, live)
	}
	return runs
}

func (h *host) idle() bool { return h.holders == 0 && time.Since(h.idleSince) >= h.pool.options.Idle }
