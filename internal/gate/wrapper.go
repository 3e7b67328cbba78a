package gate

// Wrapper is a grants.Gate, which shows other programs only the methods that were released.
type Wrapper interface{ unwrap() *Gate }

func (g *Gate) unwrap() *Gate { return g }

// In returns the Gate in a wrapper, or nil if there is no wrapper.
func In[W interface {
	Wrapper
	comparable
}](wrapper W) *Gate {
	var none W
	if wrapper == none {
		return nil
	}
	return wrapper.unwrap()
}
