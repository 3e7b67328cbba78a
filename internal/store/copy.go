package store

import (
	"fmt"

	"github.com/redis/go-redis/v9"

	"github.com/assent-bot/assent/internal/record"
)

// CopyAgent writes what a new run of an agent would find in another store: its notes, grants, accepted rules and the like.
// It only reads from, and leaves out all that could start work: runs, jobs and timers.
func (tx *Tx) CopyAgent(from *Tx, agent string) {
	names := []string{
		string(Secret), string(LastSuccess), string(Agent(agent)), string(Memo(agent)), string(Handovers(agent)),
		string(Learning(agent)), string(Grants(agent)),
	}
	for _, id := range Grants(agent).All(from, Span{From: from.now}) {
		names = append(names, string(Grant(id)))
	}
	for _, name := range names {
		tx.copyKey(from, name)
	}
}

// CopyCounters adds what an agent has used of its limits. Like IDs, it walks the whole of Redis.
func (tx *Tx) CopyCounters(from *Tx, agent string) {
	for _, id := range IDs(from, func(id string) Key[record.Counter] { return CounterRecord(agent + ":" + id) }) {
		name := agent + ":" + id
		tx.copyKey(from, string(CounterRecord(name)))
		tx.copyKey(from, string(counterLog(name)))
		tx.copyKey(from, string(settlements(name)))
	}
}

func (tx *Tx) copyKey(from *Tx, name string) {
	ctx, source, target := from.ctx, from.key(name), tx.key(name)
	switch kind := fetch(from, func(p redis.Pipeliner) reply[string] { return p.Type(ctx, source).Result }); kind {
	case "none", "":
	case "string":
		if value := fetch(from, func(p redis.Pipeliner) reply[string] { return p.Get(ctx, source).Result }); value != "" {
			tx.write("SET", target, value)
		}
	case "hash":
		for field, value := range fetch(from, func(p redis.Pipeliner) reply[map[string]string] { return p.HGetAll(ctx, source).Result }) {
			tx.write("HSET", target, field, value)
		}
	case "list":
		for _, item := range from.list(name) {
			tx.write("RPUSH", target, item)
		}
	case "zset":
		for _, item := range fetch(from, func(p redis.Pipeliner) reply[[]redis.Z] { return p.ZRangeWithScores(ctx, source, 0, -1).Result }) {
			tx.write("ZADD", target, item.Score, item.Member)
		}
	default:
		tx.fail(fmt.Errorf("copying %q: it is a %s", name, kind))
	}
}
