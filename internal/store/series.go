package store

import (
	"time"

	"github.com/redis/go-redis/v9"
)

// Series orders small values by a time, each stored as "FORMAT JSON". Equal values are one.
type Series[T any] string

// Add puts value at a time.
func (s Series[T]) Add(tx *Tx, value T, at time.Time) {
	Index(s).Add(tx, string(tx.encode(formatWord, value)), at)
}

// Remove takes out a value that this format wrote.
func (s Series[T]) Remove(tx *Tx, value T) { Index(s).Remove(tx, string(tx.encode(formatWord, value))) }

// RemoveBefore takes out every value earlier than at.
func (s Series[T]) RemoveBefore(tx *Tx, at time.Time) { Index(s).RemoveBefore(tx, at) }

// Since returns the values from a time on, in one round trip.
func (s Series[T]) Since(tx *Tx, from time.Time) []T {
	stored := fetchBulk(tx, func(c redis.Cmdable) ([]string, error) {
		return c.ZRangeArgs(tx.ctx, redis.ZRangeArgs{Key: tx.key(string(s)), Start: millis(from), Stop: "+inf", ByScore: true}).Result()
	})
	values := make([]T, len(stored))
	for i, item := range stored {
		values[i] = decodeItem[T](tx, string(s), item)
	}
	return values
}
