package store

import (
	"strconv"
	"sync"
)

// A sender carries one commit at a time, each with a higher number. Redis remembers the last that it applied,
// so a commit whose reply was lost can be sent again, and a copy that arrives late does nothing.
type sender struct {
	name   string
	number int64
}

// senders is a process's pool of them.
type senders struct {
	owner string
	mutex sync.Mutex
	made  int
	free  []sender
}

func (s *senders) get() sender {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if last := len(s.free) - 1; last >= 0 {
		next := s.free[last]
		s.free = s.free[:last]
		next.number++
		return next
	}
	s.made++
	return sender{name: s.owner + ":" + strconv.Itoa(s.made), number: 1}
}

func (s *senders) put(used sender) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.free = append(s.free, used)
}
