package store

// recollection holds the records that one job last read or wrote, by name, so that its next commit need not fetch them.
// Nothing in it is trusted: the commit checks the revision of each record that was taken from here.
type recollection map[string]stored

// stored is a record as Redis has it.
type stored struct {
	header string // empty when there is no record
	body   string
}

// recall fills in these entries and reports true, unless one is unknown and the round trip is needed anyway.
func (tx *Tx) recall(names []string) bool {
	for _, name := range names {
		if _, known := tx.known[name]; !known {
			return false
		}
	}
	for _, name := range names {
		tx.entries[name] = &entry{stored: tx.known[name], watched: true}
	}
	tx.recalled = true
	return true
}

func (r recollection) note(name string, record stored) {
	if r != nil {
		r[name] = record
	}
}
