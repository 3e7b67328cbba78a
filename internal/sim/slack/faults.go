package slacksim

import (
	"cmp"
	"math"
	"net/http"
	"strconv"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// postBurst is a guess: Slack tolerates "short bursts" in a channel.
const postBurst = 10

// Fault is how a call goes wrong. Unless LoseReply is set, a call that fails has no effect.
type Fault struct {
	Error      string        // Slack's code, in a reply with ok:false
	Status     int           // an HTTP status; 429 without RetryAfter means one second
	RetryAfter time.Duration // a 429; the header rounds it up to whole seconds
	LoseReply  bool          // the call takes effect, then answers Error or Status, or else is cut off
	Delay      time.Duration // before anything else; alone, it only slows the call
	SlowReply  time.Duration // the call takes effect at once, and its reply this much later
	Pointer    string        // with Error: what Slack says is wrong, and where
	Times      int           // for Fail: 0 means once, and below 0 means until Heal
}

func (f Fault) fails() bool { return f.Error != "" || f.Status != 0 }

// faults has locks of its own, so that the function given to SetFaults may use the Server.
type faults struct {
	choosing sync.Mutex

	mu       sync.Mutex
	choose   func(method string) *Fault
	queued   map[string][]Fault
	calls    map[string]int
	closed   map[string]time.Time     // until when a method, or its use in one channel, answers 429
	limiters map[string]*rate.Limiter // nil without Options.RateLimits
	early    int
}

func newFaults(rateLimits bool) *faults {
	f := &faults{queued: map[string][]Fault{}, calls: map[string]int{}, closed: map[string]time.Time{}}
	if rateLimits {
		f.limiters = map[string]*rate.Limiter{}
	}
	return f
}

// Fail queues a fault for the next calls of a method, or of "response_url".
func (s *Server) Fail(method string, fault Fault) {
	s.faults.mu.Lock()
	defer s.faults.mu.Unlock()
	s.faults.queued[method] = append(s.faults.queued[method], fault)
}

// Heal forgets the faults queued for a method.
func (s *Server) Heal(method string) {
	s.faults.mu.Lock()
	defer s.faults.mu.Unlock()
	delete(s.faults.queued, method)
}

// SetFaults has choose decide the fate of each call that has no queued fault.
// It is called for one call at a time, and returns nil to let that one through.
func (s *Server) SetFaults(choose func(method string) *Fault) {
	s.faults.mu.Lock()
	defer s.faults.mu.Unlock()
	s.faults.choose = choose
}

// Calls counts the requests for a method, whatever became of them.
func (s *Server) Calls(method string) int {
	s.faults.mu.Lock()
	defer s.faults.mu.Unlock()
	return s.faults.calls[method]
}

// Early counts the calls that arrived before a Retry-After had passed. That
// includes any that were already on their way when the 429 was sent.
func (s *Server) Early() int {
	s.faults.mu.Lock()
	defer s.faults.mu.Unlock()
	return s.faults.early
}

// answer replies to one call, with whatever fault is due. It calls run with the lock held.
func (s *Server) answer(w http.ResponseWriter, r *http.Request, method, channel string, run func() (int, object)) {
	fault := s.faults.next(method, channel)
	if !stall(r, fault.Delay) {
		return
	}
	status, reply := cmp.Or(fault.Status, http.StatusOK), object{"ok": false, "error": cmp.Or(fault.Error, "fatal_error")}
	if fault.Pointer != "" {
		reply["response_metadata"] = object{"messages": []string{fault.Pointer}}
	}
	switch {
	case !fault.fails() && !fault.LoseReply:
		status, reply = s.locked(run)
	case fault.LoseReply:
		s.locked(run)
		if !fault.fails() {
			panic(http.ErrAbortHandler) // net/http's way to cut a connection
		}
	}
	if status == http.StatusTooManyRequests {
		w.Header().Set("Retry-After", strconv.Itoa(int(math.Ceil(fault.RetryAfter.Seconds()))))
	}
	if stall(r, fault.SlowReply) {
		writeJSON(w, status, reply)
	}
}

// stall reports whether the caller is still there after a delay.
func stall(r *http.Request, delay time.Duration) bool {
	if delay <= 0 {
		return true
	}
	select {
	case <-time.After(delay):
		return true
	case <-r.Context().Done():
		return false
	}
}

func (s *Server) locked(run func() (int, object)) (int, object) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return run()
}

func tooMany(wait time.Duration) Fault {
	return Fault{Status: http.StatusTooManyRequests, Error: "ratelimited", RetryAfter: wait}
}

func (f *faults) next(method, channel string) Fault {
	if wait := f.admit(method, channel); wait > 0 {
		return tooMany(wait)
	}
	fault := f.pick(method)
	if fault.RetryAfter <= 0 && fault.Status != http.StatusTooManyRequests {
		return fault
	}
	fault = tooMany(cmp.Or(fault.RetryAfter, time.Second))
	f.mu.Lock()
	defer f.mu.Unlock()
	f.closed[method] = time.Now().Add(fault.RetryAfter)
	return fault
}

// admit counts a call, and says how long it should have waited.
func (f *faults) admit(method, channel string) time.Duration {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.calls[method]++

	perMinute := methods[method].perMinute
	budget, burst := method, perMinute
	if method == "chat.postMessage" {
		budget, burst = method+" "+ChannelID(channel), postBurst
	}
	if wait := max(time.Until(f.closed[method]), time.Until(f.closed[budget])); wait > 0 {
		f.early++
		return wait
	}
	if f.limiters == nil || perMinute == 0 {
		return 0
	}
	if f.limiters[budget] == nil {
		f.limiters[budget] = rate.NewLimiter(rate.Limit(perMinute)/60, burst)
	}
	if f.limiters[budget].Allow() {
		return 0
	}
	wait := time.Duration(math.Ceil(60/float64(perMinute))) * time.Second
	f.closed[budget] = time.Now().Add(wait)
	return wait
}

func (f *faults) pick(method string) Fault {
	f.mu.Lock()
	queue, choose := f.queued[method], f.choose
	if len(queue) > 0 {
		defer f.mu.Unlock()
		if queue[0].Times > 1 {
			queue[0].Times--
		} else if queue[0].Times >= 0 {
			f.queued[method] = queue[1:]
		}
		return queue[0]
	}
	f.mu.Unlock()
	if choose == nil {
		return Fault{}
	}
	f.choosing.Lock()
	defer f.choosing.Unlock()
	if fault := choose(method); fault != nil {
		return *fault
	}
	return Fault{}
}
