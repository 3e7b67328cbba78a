package store

import (
	"context"
	"runtime"
	"sync"

	"github.com/redis/go-redis/v9"
)

// batcher sends the commands of concurrent callers as one pipeline. Under load that saves most system calls
// on both sides, and lets Redis sync its file once for many commits. A lone command goes out at once.
type batcher struct {
	client *redis.Client

	mutex   sync.Mutex
	sending bool
	next    *batch // gathers while another is being sent
}

type batch struct {
	pipe redis.Pipeliner
	sent chan struct{}
}

// reply reads a command's result or error, once its batch has been sent.
type reply[T any] func() (T, error)

// batched sends a command and waits for its reply. If ctx ends first, the command may still be sent.
func batched[T any](ctx context.Context, b *batcher, add func(redis.Pipeliner) reply[T]) (none T, err error) {
	if ctx.Err() != nil {
		return none, ctx.Err()
	}
	b.mutex.Lock()
	if !b.sending {
		b.sending = true
		b.mutex.Unlock()
		pipe := b.client.Pipeline()
		result := add(pipe)
		_, _ = pipe.Exec(ctx)
		if gathered := b.take(); gathered != nil {
			go b.drain(gathered)
		}
		return result()
	}
	if b.next == nil {
		b.next = &batch{pipe: b.client.Pipeline(), sent: make(chan struct{})}
	}
	mine := b.next
	result := add(mine.pipe)
	b.mutex.Unlock()
	select {
	case <-mine.sent:
		return result()
	case <-ctx.Done():
		return none, ctx.Err()
	}
}

// take returns the batch that has gathered, or ends the sending if there is none.
func (b *batcher) take() *batch {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	gathered := b.next
	b.next, b.sending = nil, gathered != nil
	return gathered
}

func (b *batcher) drain(due *batch) {
	for ; due != nil; due = b.take() {
		_, _ = due.pipe.Exec(context.Background()) // no one caller may cancel it; the client's timeouts bound it
		close(due.sent)
		runtime.Gosched() // those just answered often have a next command
	}
}
