package store

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
)

// Signals go through a stream. Publishing would need a permission that a Redis user lacks by default, and fail a commit halfway.
const (
	keptSignals = 10_000
	signalsPage = 1000
	signalsLife = time.Hour
	signalsWait = 2 * time.Second // under the limit on stalls
)

// Signal wakes whoever listens for name, on any replica, once the commit is applied.
func (tx *Tx) Signal(name string) {
	key := tx.typed(signalsKey, "stream")
	tx.write("XADD", key, "MAXLEN", "~", keptSignals, "*", "name", name)
	tx.write("PEXPIRE", key, signalsLife.Milliseconds())
}

// Signals lets any number of goroutines wait for commits, over one blocking read. It reads only while someone listens.
type Signals struct {
	store *Store

	mutex     sync.Mutex
	listeners map[string][]chan struct{}
	reading   bool
}

// NewSignals returns Signals for a store.
func NewSignals(s *Store) *Signals {
	return &Signals{store: s, listeners: map[string][]chan struct{}{}}
}

// Listen returns a channel that is woken after each later signal for name, and whenever one may have been missed.
// So listen first, and then read what the signal is about.
func (s *Signals) Listen(name string) (woken <-chan struct{}, stop func()) {
	mine := make(chan struct{}, 1)
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.listeners[name] = append(s.listeners[name], mine)
	if !s.reading {
		s.reading = true
		go s.read()
	}
	return mine, func() {
		s.mutex.Lock()
		defer s.mutex.Unlock()
		s.listeners[name] = slices.DeleteFunc(s.listeners[name], func(other chan struct{}) bool { return other == mine })
		if len(s.listeners[name]) == 0 {
			delete(s.listeners, name)
		}
	}
}

func (s *Signals) read() {
	ctx := context.Background() // a blocked read cannot be cancelled
	for after := ""; s.wanted(); {
		var err error
		if after == "" {
			after, err = s.catchUp(ctx)
		} else {
			after, err = s.readAfter(ctx, after)
		}
		if errors.Is(err, redis.ErrClosed) {
			s.wakeAll()
		}
		if s.store.fault(ctx, err) != nil {
			sleep(ctx, timerTick)
		}
	}
}

// wanted reports whether anyone listens. If nobody does, the next listener starts a reader.
func (s *Signals) wanted() bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.reading = len(s.listeners) > 0
	return s.reading
}

// catchUp finds the stream's end, and wakes everyone in place of the signals before it.
func (s *Signals) catchUp(ctx context.Context) (end string, err error) {
	last, err := s.store.client.XRevRangeN(ctx, s.store.prefix+signalsKey, "+", "-", 1).Result()
	if err != nil {
		return "", err
	}
	s.wakeAll()
	if len(last) == 0 {
		return "0-0", nil
	}
	return last[0].ID, nil
}

// readAfter passes signals on, and returns where to go on from. That is empty if some may have been lost.
func (s *Signals) readAfter(ctx context.Context, after string) (string, error) {
	streams, err := s.store.client.XRead(ctx, &redis.XReadArgs{
		Streams: []string{s.store.prefix + signalsKey, after}, Count: signalsPage, Block: signalsWait,
	}).Result()
	switch {
	case errors.Is(err, redis.Nil):
		return after, nil
	case err != nil || len(streams) == 0 || len(streams[0].Messages) == signalsPage: // so far behind, the stream may have been trimmed
		return "", err
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, entry := range streams[0].Messages {
		name, _ := entry.Values["name"].(string)
		wake(s.listeners[name])
		after = entry.ID
	}
	return after, nil
}

func (s *Signals) wakeAll() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, listeners := range s.listeners {
		wake(listeners)
	}
}

func wake(listeners []chan struct{}) {
	for _, listener := range listeners {
		select {
		case listener <- struct{}{}:
		default:
		}
	}
}
