package store

import "strings"

// readCache holds the records that one job last read or wrote, by name, so that its next commit need not fetch them.
// Nothing in it is trusted: the commit checks the revision of each record that was taken from here.
type readCache map[string]stored

// stored is a record as Redis has it.
type stored struct {
	header string // empty when there is no record
	body   string
}

// loadCached fills in these entries and reports true, unless one is not cached and the round trip is needed anyway.
func (tx *Tx) loadCached(names []string) bool {
	found := make([]stored, len(names))
	for i, name := range names {
		var known bool
		if found[i], known = tx.cached(name); !known {
			return false
		}
	}
	for i, name := range names {
		tx.entries[name] = &entry{stored: found[i], watched: true}
	}
	tx.usedCache = true
	return true
}

func (tx *Tx) cached(name string) (stored, bool) {
	if found, known := tx.cache[name]; known || !tx.optimistic || !seldomChanges(name) {
		return found, known
	}
	found, known := tx.store.seldom.Load(name)
	record, _ := found.(stored)
	return record, known
}

// remember caches a record that was read, or is about to be written.
func (tx *Tx) remember(name string, record stored) {
	tx.cache.put(name, record)
	if seldomChanges(name) {
		tx.store.seldom.Store(name, record)
	}
}

// seldomChanges picks the records that most commits read and few write. The whole process shares its copies of those.
func seldomChanges(name string) bool {
	return strings.HasPrefix(name, string(Learning(""))) || strings.HasPrefix(name, string(Agent("")))
}

func (c readCache) put(name string, record stored) {
	if c != nil {
		c[name] = record
	}
}
