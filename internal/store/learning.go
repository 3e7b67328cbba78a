package store

import (
	"slices"

	"github.com/assent-bot/assent/internal/record"
)

// ForgetUses removes an accepted rule's counter.
func ForgetUses(tx *Tx, agent, id string) { tx.write("HDEL", tx.key(string(Uses(agent))), id) }

// TopicIDs lists every topic that has a record or approvals. Like IDs, it walks the whole of Redis.
func TopicIDs(tx *Tx) []string {
	approvals := func(id string) Key[record.Approval] { return Key[record.Approval](Approvals(id)) }
	ids := slices.Concat(IDs(tx, Topic), IDs(tx, approvals))
	slices.Sort(ids)
	return slices.Compact(ids)
}
