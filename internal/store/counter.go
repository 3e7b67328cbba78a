package store

import (
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/assent-bot/assent/internal/record"
)

// A counter has three keys, which all expire.
//
//   - Its record holds what is reserved, and the total ever spent.
//   - Its log has an entry for each call that was sent, with the total before it. The sum over any window is
//     therefore one look-up and one subtraction, however many calls the window holds.
//   - Its settlements are the shares of calls that have become final since the record was written. Adding one
//     reads nothing, so storing a call's outcome never conflicts with judging another.

// Counter is a counter as one transaction knows it. The commit fails if another reserves from it meanwhile.
type Counter struct {
	tx     *Tx
	name   string
	record *record.Counter

	reserved, spent *big.Rat
	logged          int64      // how many entries the stored log has had
	settled         int        // how many settlements were read
	fresh           []logEntry // made of those
	before          map[time.Duration]*big.Rat
	written         bool
}

type logEntry struct {
	at     time.Time
	before *big.Rat
}

// counters are those that a transaction has read.
type counters struct {
	agent  string // of the first
	byName map[string]*Counter
}

// Counter reads a counter, which may not exist yet. Its name is "AGENT:ID".
func (tx *Tx) Counter(name string) *Counter {
	if tx.counters == nil {
		agent, _, _ := strings.Cut(name, ":")
		tx.counters = &counters{agent: agent, byName: map[string]*Counter{}}
	}
	if c := tx.counters.byName[name]; c != nil {
		return c
	}
	c := &Counter{tx: tx, name: name, reserved: new(big.Rat), spent: new(big.Rat), before: map[time.Duration]*big.Rat{}}
	tx.counters.byName[name] = c
	if c.record = CounterRecord(name).Get(tx); c.record == nil {
		return c
	}
	c.reserved, c.spent, c.logged = c.parse(c.record.Reserved), c.parse(c.record.Spent), c.record.Entries
	for _, settlement := range settlements(name).All(tx) {
		c.fold(settlement)
	}
	return c
}

func (c *Counter) parse(decimal string) *big.Rat {
	n, ok := new(big.Rat).SetString(decimal)
	if !ok {
		c.tx.fail(fmt.Errorf("reading the counter %q: %q is not a number", c.name, decimal))
		return new(big.Rat)
	}
	return n
}

func (c *Counter) fold(settlement record.Settlement) {
	c.settled++
	amount := c.parse(settlement.Amount)
	if settlement.Epoch == c.record.Epoch {
		c.reserved.Sub(c.reserved, amount)
	}
	if settlement.Sent.IsZero() {
		return
	}
	// The log must be in order, and a later time only keeps a call in its window for longer.
	if settlement.Sent.After(c.record.Last) {
		c.record.Last = settlement.Sent
	}
	c.fresh = append(c.fresh, logEntry{c.record.Last, new(big.Rat).Set(c.spent)})
	c.spent.Add(c.spent, amount)
}

// Used is what is reserved now, and what was spent within the last window.
func (c *Counter) Used(window time.Duration) *big.Rat {
	if c.before[window] == nil {
		c.before[window] = c.spentBefore(c.tx.now.Add(-window))
	}
	used := new(big.Rat).Sub(c.spent, c.before[window])
	return used.Add(used, c.Reserved())
}

// Reserved is the part of Used that belongs to calls which are not final.
func (c *Counter) Reserved() *big.Rat { return new(big.Rat).Sub(c.reserved, c.Holds(c.tx.freed)) }

func (c *Counter) spentBefore(from time.Time) *big.Rat {
	if c.logged > 0 {
		query := redis.ZRangeArgs{Key: c.tx.key(string(counterLog(c.name))), Start: millis(from), Stop: "+inf", ByScore: true, Count: 1}
		for _, first := range fetch(c.tx, func(p redis.Pipeliner) reply[[]string] { return p.ZRangeArgs(c.tx.ctx, query).Result }) {
			number, before, _ := strings.Cut(first, " ")
			if n, _ := strconv.ParseInt(number, 10, 64); n < c.logged { // else it was added after the record was read
				return c.parse(before)
			}
		}
	}
	if at := slices.IndexFunc(c.fresh, func(entry logEntry) bool { return !entry.at.Before(from) }); at >= 0 {
		return c.fresh[at].before
	}
	return c.spent
}

// Holds returns how much of the counter is reserved by these shares.
func (c *Counter) Holds(shares []record.Share) *big.Rat {
	held := new(big.Rat)
	for _, share := range shares {
		if share.Counter == c.name && c.record != nil && share.Epoch == c.record.Epoch {
			held.Add(held, c.parse(share.Amount))
		}
	}
	return held
}

// Reserve takes a share, which must be settled once. The counter remembers what is spent for at least keep,
// and expires when that long passes without a reservation.
func (c *Counter) Reserve(amount *big.Rat, keep time.Duration) record.Share {
	tx, log := c.tx, counterLog(c.name)
	if c.record == nil {
		c.record = &record.Counter{Epoch: record.NewID()}
		tx.write("DEL", tx.key(string(log)))
	}
	if !c.written {
		c.written = true
		for _, entry := range c.fresh {
			// Entries of one millisecond are ordered as text.
			log.Add(tx, fmt.Sprintf("%016d %s", c.record.Entries, record.Decimal(entry.before)), entry.at)
			c.record.Entries++
		}
		tx.write("LTRIM", tx.typed(string(settlements(c.name)), "list"), c.settled, -1)
		c.record.Keep = max(c.record.Keep, keep)
		log.RemoveBefore(tx, tx.now.Add(-c.record.Keep))
		log.DropAfter(tx, c.record.Keep)
	}
	c.reserved.Add(c.reserved, amount)
	c.record.Reserved, c.record.Spent = record.Decimal(c.reserved), record.Decimal(c.spent)
	CounterRecord(c.name).PutFor(tx, c.record, c.record.Keep)
	return record.Share{Counter: c.name, Epoch: c.record.Epoch, Amount: record.Decimal(amount), Keep: c.record.Keep}
}

// Settle ends a reservation. The share is spent as of now if its call was sent, and is otherwise given back.
func (tx *Tx) Settle(share record.Share, sent bool) {
	settlement := record.Settlement{Epoch: share.Epoch, Amount: share.Amount}
	if sent {
		settlement.Sent = tx.now
	} else {
		tx.freed = append(tx.freed, share)
	}
	settlements(share.Counter).Append(tx, settlement)
	tx.write("PEXPIRE", tx.key(string(settlements(share.Counter))), share.Keep.Milliseconds())
}
