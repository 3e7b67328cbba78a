package store

// turn lets the updates of one process that conflict over an agent's counters try again one at a time.
// Left to chance, each of a few hundred would lose more often than it may try.
type turn chan struct{}

// await takes the turn after a conflict, if that attempt read a counter. The turn lasts for the rest of the update.
func (t *turn) await(tx *Tx) {
	if *t != nil || tx.counters == nil {
		return
	}
	queue, _ := tx.store.turns.LoadOrStore(tx.counters.agent, make(turn, 1))
	select {
	case queue.(turn) <- struct{}{}:
		*t = queue.(turn)
	case <-tx.ctx.Done():
	}
}

func (t *turn) end() {
	if *t != nil {
		<-*t
	}
}
