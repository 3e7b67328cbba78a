package bot

import (
	"context"
	"sync"
	"time"

	"github.com/assent-bot/assent/internal/store"
)

const (
	// Another replica's Retry-After is noticed within this time.
	retryAfterFresh = 250 * time.Millisecond
	// The look at Redis is bounded, so that people can still be told when it is down.
	retryAfterRead = 300 * time.Millisecond
)

// retryAfters knows until when Slack has closed each method, to this replica or any other.
type retryAfters struct {
	store *store.Store

	mutex   sync.Mutex
	methods map[string]closure
}

type closure struct{ until, read time.Time }

// left returns how long a method stays closed. It is zero or less if the method is open.
func (r *retryAfters) left(ctx context.Context, method string) time.Duration {
	known := r.merge(method, closure{})
	if time.Since(known.read) > retryAfterFresh {
		ctx, cancel := context.WithTimeout(ctx, retryAfterRead)
		defer cancel()
		until, _ := store.Read(ctx, r.store, func(tx *store.Tx) time.Time { return store.RetryAfter.Time(tx, method) })
		known = r.merge(method, closure{until: until, read: time.Now()})
	}
	return known.until.Sub(r.store.Now())
}

func (r *retryAfters) set(ctx context.Context, method string, wait time.Duration) {
	until := r.merge(method, closure{until: r.store.Now().Add(wait)}).until
	_ = r.store.Update(ctx, func(tx *store.Tx) error { // without it, the others find out from a 429 of their own
		store.RetryAfter.SetTime(tx, method, until)
		return nil
	})
}

// merge keeps the later of each time, and returns the result.
func (r *retryAfters) merge(method string, news closure) closure {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	known := r.methods[method]
	if news.until.After(known.until) {
		known.until = news.until
	}
	if news.read.After(known.read) {
		known.read = news.read
	}
	r.methods[method] = known
	return known
}
