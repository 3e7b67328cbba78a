package rule

import "time"

// Context is what is known of a call besides its arguments.
type Context struct {
	Folder string // in which an outside agent's client would run it
	At     time.Time
}

// In returns the same arguments as those of a call in this context.
func (a Args) In(context Context) Args {
	a.context = &context
	return a
}

func (a Args) known() Context {
	if a.context == nil {
		return Context{}
	}
	return *a.context
}
