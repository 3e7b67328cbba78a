package store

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
	for _, name := range names {
		if _, known := tx.cache[name]; !known {
			return false
		}
	}
	for _, name := range names {
		tx.entries[name] = &entry{stored: tx.cache[name], watched: true}
	}
	tx.usedCache = true
	return true
}

func (c readCache) put(name string, record stored) {
	if c != nil {
		c[name] = record
	}
}
