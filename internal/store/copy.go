package store

import (
	"fmt"

	"github.com/redis/go-redis/v9"
)

// CopyAgent writes what a new run of an agent would find in another store: its notes, grants, accepted rules and the like.
// It only reads from, and leaves out all that could start work: runs, jobs and timers.
func (tx *Tx) CopyAgent(from *Tx, agent string) {
	names := []string{string(Secret), string(LastSuccess), string(Agent(agent)), string(Learning(agent)), string(Grants(agent))}
	for _, id := range Grants(agent).All(from, Span{From: from.now}) {
		names = append(names, string(Grant(id)))
	}
	for _, name := range names {
		tx.copyKey(from, name)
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
	case "zset":
		for _, item := range fetch(from, func(p redis.Pipeliner) reply[[]redis.Z] { return p.ZRangeWithScores(ctx, source, 0, -1).Result }) {
			tx.write("ZADD", target, item.Score, item.Member)
		}
	default:
		tx.fail(fmt.Errorf("copying %q: it is a %s", name, kind))
	}
}
