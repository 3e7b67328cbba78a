package store

import (
	"context"
	"net"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	stallLimit  = 5 * time.Second
	slowestLink = 100 << 10 // bytes a second
)

type dialer = func(ctx context.Context, network, address string) (net.Conn, error)

// withStallLimit makes connections time out when no byte moves, and not when a request takes long in all.
// A large reply then crosses a slow link, while a silent server is still given up on.
func withStallLimit(dial dialer, limit time.Duration) dialer {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		timed := &timedConn{Conn: conn, limit: limit}
		if raw, ok := conn.(syscall.Conn); ok { // the client checks an idle connection through it
			return struct {
				*timedConn
				syscall.Conn
			}{timed, raw}, nil
		}
		return timed, nil
	}
}

type timedConn struct {
	net.Conn
	limit           time.Duration
	readBy, writeBy atomic.Pointer[time.Time] // the request's own deadlines
	unread          atomic.Int64              // bytes written since the last read, which may still be on their way
}

func (c *timedConn) SetReadDeadline(deadline time.Time) error {
	c.readBy.Store(&deadline)
	return nil
}

func (c *timedConn) SetWriteDeadline(deadline time.Time) error {
	c.writeBy.Store(&deadline)
	return nil
}

// deadline allows for sending some bytes over the slowest link, unless the request's own deadline comes first.
func (c *timedConn) deadline(own *time.Time, bytes int64) time.Time {
	stalled := time.Now().Add(c.limit + time.Duration(bytes)*time.Second/slowestLink)
	if own != nil && !own.IsZero() && own.Before(stalled) {
		return *own
	}
	return stalled
}

func (c *timedConn) Read(p []byte) (int, error) {
	if err := c.Conn.SetReadDeadline(c.deadline(c.readBy.Load(), c.unread.Swap(0))); err != nil {
		return 0, err
	}
	return c.Conn.Read(p)
}

func (c *timedConn) Write(p []byte) (int, error) {
	if err := c.Conn.SetWriteDeadline(c.deadline(c.writeBy.Load(), c.unread.Add(int64(len(p))))); err != nil {
		return 0, err
	}
	return c.Conn.Write(p)
}
