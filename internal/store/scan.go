package store

import (
	"strings"

	"github.com/redis/go-redis/v9"
)

var globEscaper = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`)

// IDs lists every record of one kind. It walks the whole of Redis, so it is for what has no index, and is done once.
func IDs[T any](tx *Tx, key func(string) Key[T]) []string {
	prefix := tx.key(string(key("")))
	return fetchBulk(tx, func(c redis.Cmdable) (ids []string, err error) {
		keys := c.Scan(tx.ctx, 0, globEscaper.Replace(prefix)+"*", 1000).Iterator()
		for name := range keys.Vals(tx.ctx) {
			ids = append(ids, strings.TrimPrefix(name, prefix))
		}
		return ids, keys.Err()
	})
}
