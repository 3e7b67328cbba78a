// Package fair shares a number of slots between keys, such as agents, so that none can starve the others.
package fair

import (
	"container/list"
	"context"
	"sync"
)

// Slots is a semaphore whose waiters take turns by key. Within a key they are served in order.
type Slots struct {
	total, perKey int

	mutex  sync.Mutex
	taken  int
	shares map[string]*share
	turns  list.List // of the shares that have waiters, the next in turn first
}

// share is what one key holds and waits for.
type share struct {
	taken   int
	waiters list.List // of chan struct{}
	turn    *list.Element
}

// New returns total slots, of which one key may hold perKey.
func New(total, perKey int) *Slots {
	return &Slots{total: total, perKey: perKey, shares: map[string]*share{}}
}

// TryAcquire takes a slot if one is free for key now.
func (s *Slots) TryAcquire(key string) bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.take(key)
}

// take cannot jump the queue, because a slot that a waiter could use is never left free.
func (s *Slots) take(key string) bool {
	if s.taken >= s.total {
		return false
	}
	mine := s.share(key)
	if mine.taken >= s.perKey {
		return false
	}
	s.taken++
	mine.taken++
	return true
}

func (s *Slots) share(key string) *share {
	if s.shares[key] == nil {
		s.shares[key] = &share{}
	}
	return s.shares[key]
}

// Acquire waits for a slot. It holds none if it fails.
func (s *Slots) Acquire(ctx context.Context, key string) error {
	return s.Reserve(key)(ctx)
}

// Reserve takes a place in the queue now, and returns the function that waits for the slot. The caller must call it.
func (s *Slots) Reserve(key string) (wait func(context.Context) error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.take(key) {
		return func(context.Context) error { return nil }
	}
	mine, granted := s.share(key), make(chan struct{})
	place := mine.waiters.PushBack(granted)
	if mine.turn == nil {
		mine.turn = s.turns.PushBack(mine)
	}
	return func(ctx context.Context) error {
		select {
		case <-granted:
			return nil
		case <-ctx.Done():
		}
		s.mutex.Lock()
		defer s.mutex.Unlock()
		select {
		case <-granted:
			s.release(key)
		default:
			s.leave(mine, place)
			s.forgetIfIdle(key)
		}
		return ctx.Err()
	}
}

// Release gives back one of key's slots.
func (s *Slots) Release(key string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.release(key)
}

// release hands the slot to the waiting key that holds fewest, or among equals to the one whose turn it is.
func (s *Slots) release(key string) {
	released := s.shares[key]
	s.taken--
	released.taken--
	if released.turn != nil {
		s.turns.MoveToBack(released.turn)
	}
	var next *share
	for turn := s.turns.Front(); turn != nil && (next == nil || next.taken > 0); turn = turn.Next() {
		if waiting := turn.Value.(*share); waiting.taken < s.perKey && (next == nil || waiting.taken < next.taken) {
			next = waiting
		}
	}
	if next != nil {
		s.taken++
		next.taken++
		s.turns.MoveToBack(next.turn)
		close(next.waiters.Front().Value.(chan struct{}))
		s.leave(next, next.waiters.Front())
	}
	s.forgetIfIdle(key)
}

func (s *Slots) leave(mine *share, place *list.Element) {
	mine.waiters.Remove(place)
	if mine.waiters.Len() == 0 {
		s.turns.Remove(mine.turn)
		mine.turn = nil
	}
}

func (s *Slots) forgetIfIdle(key string) {
	if mine := s.shares[key]; mine.taken == 0 && mine.turn == nil {
		delete(s.shares, key)
	}
}
