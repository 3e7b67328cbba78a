package bot

import (
	"net"
	"sync"
	"time"
)

// line is what this replica knows of its own ability to hear taps.
type line struct {
	now     func() time.Time
	silence time.Duration

	mutex   sync.Mutex
	since   time.Time // zero while disconnected
	heard   time.Time
	forGood bool // taps come by HTTP, so there is no socket to lose
}

func (l *line) open() {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.since, l.heard = l.now(), l.now()
}

func (l *line) openForGood() {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.since, l.forGood = l.now(), true
}

func (l *line) drop() {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.since = time.Time{}
}

func (l *line) hear() {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.heard = l.now()
}

// listening returns since when the line has been open, and when it last proved so. Both are zero while it is not.
func (l *line) listening() (since, heard time.Time) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	switch {
	case l.since.IsZero():
		return time.Time{}, time.Time{}
	case l.forGood:
		return l.since, l.now()
	}
	return l.since, l.heard
}

// watchedConn reports Slack's pings, which the client library does not, and fails once they stop.
type watchedConn struct {
	net.Conn
	line *line
}

func (c watchedConn) Read(p []byte) (int, error) {
	if err := c.SetReadDeadline(time.Now().Add(c.line.silence)); err != nil {
		return 0, err
	}
	n, err := c.Conn.Read(p)
	if n > 0 {
		c.line.hear()
	}
	return n, err
}
