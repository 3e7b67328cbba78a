package runner

// Wrapper is a agents.Runner, which shows other programs only the methods that were released.
type Wrapper interface{ unwrap() *Runner }

func (r *Runner) unwrap() *Runner { return r }

// In returns the Runner in a wrapper, or nil if there is no wrapper.
func In[W interface {
	Wrapper
	comparable
}](wrapper W) *Runner {
	var none W
	if wrapper == none {
		return nil
	}
	return wrapper.unwrap()
}
