package store

import (
	"strconv"
	"sync/atomic"
	"time"
)

// clock follows Redis's time between the replies that report it. It can lag by a round trip but never leads,
// and a commit that depends on a deadline checks it again inside Redis.
type clock struct {
	last  atomic.Pointer[reading]
	ahead func() time.Duration
}

type reading struct{ redis, local time.Time }

func (c *clock) set(redis time.Time) { c.last.Store(&reading{redis, time.Now()}) }

// setFromScript takes the two words of a TIME reply to a request that was sent at a local time.
func (c *clock) setFromScript(sent time.Time, seconds, micros string) {
	s, err1 := strconv.ParseInt(seconds, 10, 64)
	us, err2 := strconv.ParseInt(micros, 10, 64)
	if err1 != nil || err2 != nil {
		return
	}
	// A reply that was slow to be read would set the clock back, and a hold that began then would be short.
	told, now := time.Unix(s, us*1000), time.Now()
	if last := c.last.Load(); last != nil {
		if ahead := last.redis.Add(now.Sub(last.local)).Sub(told); ahead >= 0 && ahead <= now.Sub(sent) {
			return
		}
	}
	c.set(told)
}

func (c *clock) now() time.Time {
	now := time.Now()
	if last := c.last.Load(); last != nil {
		now = last.redis.Add(now.Sub(last.local))
	}
	return now.Add(c.shift()).UTC().Truncate(time.Millisecond)
}

func (c *clock) shift() time.Duration {
	if c.ahead == nil {
		return 0
	}
	return c.ahead()
}
