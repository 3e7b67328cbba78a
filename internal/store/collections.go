package store

import (
	"fmt"
	"iter"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/assent-bot/assent/internal/record"
)

// Collections are changed without being read, so that parallel calls do not conflict over them.

// List is a sequence of values, each stored as "FORMAT JSON".
type List[T any] string

// Append adds values at the end.
func (l List[T]) Append(tx *Tx, values ...T) {
	for _, value := range values {
		tx.write("RPUSH", tx.typed(string(l), "list"), tx.encode(formatWord, value))
	}
}

// KeepLast drops all but the newest n values.
func (l List[T]) KeepLast(tx *Tx, n int) { tx.write("LTRIM", tx.typed(string(l), "list"), -n, -1) }

// Delete empties the list.
func (l List[T]) Delete(tx *Tx) { tx.write("DEL", tx.key(string(l))) }

// Count is the number of values.
func (l List[T]) Count(tx *Tx) int {
	return int(fetch(tx, func(p redis.Pipeliner) reply[int64] { return p.LLen(tx.ctx, tx.key(string(l))).Result }))
}

// All returns the committed values, oldest first.
func (l List[T]) All(tx *Tx) []T {
	stored := tx.list(string(l))
	values := make([]T, len(stored))
	for i, item := range stored {
		values[i] = decodeItem[T](tx, string(l), item)
		if tx.err != nil {
			return nil
		}
	}
	return values
}

const pageSize = 200

func (tx *Tx) list(name string) []string {
	var all []string
	for start := int64(0); ; start += pageSize {
		page := fetch(tx, func(p redis.Pipeliner) reply[[]string] {
			return p.LRange(tx.ctx, tx.key(name), start, start+pageSize-1).Result
		})
		all = append(all, page...)
		if len(page) < pageSize {
			return all
		}
	}
}

// Table maps names to values, each stored as "FORMAT JSON".
type Table[T any] string

// Put stores value under name.
func (t Table[T]) Put(tx *Tx, name string, value T) {
	tx.write("HSET", tx.typed(string(t), "hash"), name, tx.encode(formatWord, value))
}

// Delete empties the table.
func (t Table[T]) Delete(tx *Tx) { tx.write("DEL", tx.key(string(t))) }

// All returns the committed values.
func (t Table[T]) All(tx *Tx) map[string]T {
	stored := fetchBulk(tx, func(c redis.Cmdable) (map[string]string, error) { return c.HGetAll(tx.ctx, tx.key(string(t))).Result() })
	values := make(map[string]T, len(stored))
	for name, item := range stored {
		values[name] = decodeItem[T](tx, string(t), item)
	}
	return values
}

func decodeItem[T any](tx *Tx, key, item string) (value T) {
	format, body, _ := strings.Cut(item, " ")
	if err := decode(format, body, &value); err != nil {
		tx.fail(fmt.Errorf("reading %q: %w", key, err))
	}
	return value
}

// Index orders members by a time.
type Index string

// Add puts member at a time.
func (x Index) Add(tx *Tx, member string, at time.Time) {
	tx.write("ZADD", tx.typed(string(x), "zset"), at.UnixMilli(), member)
}

// Remove takes member out.
func (x Index) Remove(tx *Tx, member string) { tx.write("ZREM", tx.typed(string(x), "zset"), member) }

// RemoveBefore takes out every member earlier than at.
func (x Index) RemoveBefore(tx *Tx, at time.Time) {
	tx.write("ZREMRANGEBYSCORE", tx.typed(string(x), "zset"), "-inf", "("+millis(at))
}

// DropAfter has Redis delete the index once this long passes without another DropAfter.
func (x Index) DropAfter(tx *Tx, idle time.Duration) {
	tx.write("PEXPIRE", tx.key(string(x)), idle.Milliseconds())
}

// Count is the number of members.
func (x Index) Count(tx *Tx) int {
	return int(fetch(tx, func(p redis.Pipeliner) reply[int64] { return p.ZCard(tx.ctx, tx.key(string(x))).Result }))
}

// Span picks members of an Index. A zero time leaves that end open, and a zero Limit takes all.
type Span struct {
	From, To    time.Time
	NewestFirst bool
	Limit       int
}

// Pages yields the members in span, a bounded page at a time.
func (x Index) Pages(tx *Tx, span Span) iter.Seq[[]string] {
	query := redis.ZRangeArgs{Key: tx.key(string(x)), Start: "-inf", Stop: "+inf", ByScore: true, Rev: span.NewestFirst}
	if !span.From.IsZero() {
		query.Start = millis(span.From)
	}
	if !span.To.IsZero() {
		query.Stop = millis(span.To)
	}
	if span.NewestFirst {
		query.Start, query.Stop = query.Stop, query.Start
	}
	return func(yield func([]string) bool) {
		for seen := 0; span.Limit == 0 || seen < span.Limit; seen += pageSize {
			query.Count = pageSize
			if span.Limit > 0 {
				query.Count = int64(min(pageSize, span.Limit-seen))
			}
			page := fetch(tx, func(p redis.Pipeliner) reply[[]redis.Z] { return p.ZRangeArgsWithScores(tx.ctx, query).Result })
			members := make([]string, len(page))
			for i, found := range page {
				members[i], _ = found.Member.(string)
				// The next page starts at the last score, past the members that share it.
				if score := strconv.FormatFloat(found.Score, 'f', -1, 64); query.Start != score {
					query.Start, query.Offset = score, 0
				}
				query.Offset++
			}
			if len(page) == 0 || !yield(members) || len(page) < pageSize {
				return
			}
		}
	}
}

// All returns the members in span.
func (x Index) All(tx *Tx, span Span) []string {
	var all []string
	for page := range x.Pages(tx, span) {
		all = append(all, page...)
	}
	return all
}

func millis(t time.Time) string { return strconv.FormatInt(t.UnixMilli(), 10) }

// Set is an unordered collection of ids.
type Set string

// Add puts member in.
func (s Set) Add(tx *Tx, member string) { tx.write("SADD", tx.typed(string(s), "set"), member) }

// Remove takes member out.
func (s Set) Remove(tx *Tx, member string) { tx.write("SREM", tx.typed(string(s), "set"), member) }

// Delete empties the set.
func (s Set) Delete(tx *Tx) { tx.write("DEL", tx.key(string(s))) }

// Join takes member out and, if it was the last, queues job.
func (s Set) Join(tx *Tx, member string, job record.Job) {
	tx.write("join", tx.typed(string(s), "set"), member, tx.queueKey(job), tx.encode("", job))
}

// Fewer reports whether the set has fewer than n members, and if so has the commit check that it still does.
// A first attempt spares the read and takes it to be so. If it is not, the commit conflicts and the next attempt looks.
func (s Set) Fewer(tx *Tx, n int) bool {
	if !tx.optimistic && s.Count(tx) >= n {
		return false
	}
	tx.check("fewer", tx.key(string(s)), "SCARD", n)
	return true
}

// Count is the number of members.
func (s Set) Count(tx *Tx) int {
	return int(fetch(tx, func(p redis.Pipeliner) reply[int64] { return p.SCard(tx.ctx, tx.key(string(s))).Result }))
}

// Members lists the set.
func (s Set) Members(tx *Tx) []string {
	return fetch(tx, func(p redis.Pipeliner) reply[[]string] { return p.SMembers(tx.ctx, tx.key(string(s))).Result })
}

// Counters maps names to whole numbers, which may stand for times.
type Counters string

// Add raises a counter by one.
func (c Counters) Add(tx *Tx, name string) { tx.write("HINCRBY", tx.typed(string(c), "hash"), name, 1) }

// Get returns a counter, or zero.
func (c Counters) Get(tx *Tx, name string) int64 {
	return fetch(tx, func(p redis.Pipeliner) reply[int64] { return p.HGet(tx.ctx, tx.key(string(c)), name).Int64 })
}

// SetTime stores a time under name.
func (c Counters) SetTime(tx *Tx, name string, at time.Time) {
	tx.write("HSET", tx.typed(string(c), "hash"), name, at.UnixMilli())
}

// Time returns what SetTime stored, or the zero time.
func (c Counters) Time(tx *Tx, name string) time.Time {
	if stored := c.Get(tx, name); stored != 0 {
		return time.UnixMilli(stored).UTC()
	}
	return time.Time{}
}

// Delete removes every counter.
func (c Counters) Delete(tx *Tx) { tx.write("DEL", tx.key(string(c))) }
