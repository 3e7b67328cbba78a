package store

import (
	"encoding/json"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/assent-bot/assent/internal/record"
)

// Tab counts tokens by their price per million. So its total is exact, and runs add to it without conflicts.
type Tab string

const tabLife = 48 * time.Hour

// Add counts tokens at a price.
func (t Tab) Add(tx *Tx, tokens int64, price json.Number) {
	key := tx.typed(string(t), "hash")
	tx.write("HINCRBY", key, price.String(), tokens)
	tx.write("PEXPIRE", key, tabLife.Milliseconds())
}

// Total is what the committed tokens cost.
func (t Tab) Total(tx *Tx) record.Money {
	total := record.Money("0")
	for price, count := range fetch(tx, func(p redis.Pipeliner) reply[map[string]string] { return p.HGetAll(tx.ctx, tx.key(string(t))).Result }) {
		tokens, err := strconv.ParseInt(count, 10, 64)
		tx.fail(err)
		total = total.Plus(record.Cost(tokens, json.Number(price)))
	}
	return total
}
