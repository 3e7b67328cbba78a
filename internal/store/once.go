package store

import "github.com/redis/go-redis/v9"

// Once returns what build made of a key earlier in this Tx, so that its callers share one costly read.
func Once[T any](tx *Tx, key string, build func() T) T {
	if made, ok := tx.once[key].(T); ok {
		return made
	}
	made := build()
	if tx.once == nil {
		tx.once = map[string]any{}
	}
	tx.once[key] = made
	return made
}

// Names lists the names of the committed values, without reading them.
func (t Table[T]) Names(tx *Tx) []string {
	return fetchBulk(tx, func(c redis.Cmdable) ([]string, error) { return c.HKeys(tx.ctx, tx.key(string(t))).Result() })
}

// Some returns the committed values under these names.
func (t Table[T]) Some(tx *Tx, names []string) map[string]T {
	values := make(map[string]T, len(names))
	if len(names) == 0 {
		return values
	}
	stored := fetchBulk(tx, func(c redis.Cmdable) ([]any, error) { return c.HMGet(tx.ctx, tx.key(string(t)), names...).Result() })
	for i, item := range stored {
		if item, found := item.(string); found {
			values[names[i]] = decodeItem[T](tx, string(t), item)
		}
	}
	return values
}
