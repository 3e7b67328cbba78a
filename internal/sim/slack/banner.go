package slacksim

// SetBanner replaces the text above the messages, on every open page.
func (s *Server) SetBanner(text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.opts.Banner = text
	s.wakeLocked()
}
