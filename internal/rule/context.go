package rule

import "time"

// Context is what is known of a call besides its arguments.
type Context struct {
	Folder string // in which an outside agent's client would run it
	At     time.Time
	Seen   *Seen // nil if it is not known, and then no value was seen
}

// In returns the same arguments as those of a call in this context.
func (a Args) In(context Context) Args {
	a.context = &context
	return a
}

// SeenKnown reports whether the context tells what the call's run had seen.
func (a Args) SeenKnown() bool { return a.known().Seen != nil }

func (a Args) known() Context {
	if a.context == nil {
		return Context{}
	}
	return *a.context
}
