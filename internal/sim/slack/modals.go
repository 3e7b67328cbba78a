package slacksim

import (
	"slices"
	"time"
)

const maxStack = 3

// surfaces are the open modals and the Home tabs.
type surfaces struct {
	triggers map[string]*trigger
	stacks   map[string]*stack // by the id of each open view
	front    map[string]*stack // by user; earlier ones stay open, as on another device
	homes    map[string]View   // by user
}

func newSurfaces() surfaces {
	return surfaces{
		triggers: map[string]*trigger{}, stacks: map[string]*stack{},
		front: map[string]*stack{}, homes: map[string]View{},
	}
}

// stack is one modal: a view and those pushed onto it.
type stack struct{ views []View }

func (st *stack) top() View {
	if st == nil || len(st.views) == 0 {
		return View{}
	}
	return st.views[len(st.views)-1]
}

func (st *stack) index(viewID string) int {
	return slices.IndexFunc(st.views, func(v View) bool { return v.ID == viewID })
}

type trigger struct {
	id      string
	user    string
	from    string // the view in which the person tapped, if any
	expires time.Time
	opened  *stack // set once it is used
}

func (s *Server) newTrigger(user, fromView string, life time.Duration) *trigger {
	s.mu.Lock()
	defer s.mu.Unlock()
	t := &trigger{id: s.newIDLocked("trigger."), user: user, from: fromView, expires: time.Now().Add(life)}
	s.triggers[t.id] = t
	return t
}

func acceptModal(raw []byte) (View, error) {
	v, err := acceptView(raw)
	if err == nil && v.isHome {
		return View{}, malformed("invalid_arguments", "the view must be a modal")
	}
	return v, err
}

func (s *Server) triggered(p params) (*trigger, View, error) {
	v, err := acceptModal([]byte(p["view"]))
	t := s.triggers[p["trigger_id"]]
	switch {
	case err != nil:
	case t == nil:
		err = malformed("invalid_trigger_id", "no interaction gave out %q", p["trigger_id"])
	case t.opened != nil:
		err = refused("exchanged_trigger_id")
	case !time.Now().Before(t.expires):
		err = refused("expired_trigger_id")
	}
	return t, v, err
}

func (s *Server) openView(p params) (object, error) {
	t, v, err := s.triggered(p)
	if err != nil {
		return nil, err
	}
	if s.stacks[t.from] != nil {
		return nil, malformed("invalid_trigger_id", "this trigger came from an open modal: use views.push or views.update")
	}
	t.opened = &stack{}
	s.front[t.user] = t.opened
	v, err = s.pushLocked(t.opened, v)
	return object{"view": v.wire(nil)}, err
}

func (s *Server) pushView(p params) (object, error) {
	t, v, err := s.triggered(p)
	if err != nil {
		return nil, err
	}
	st := s.stacks[t.from]
	if st == nil {
		return nil, refused("not_found")
	}
	t.opened = st
	v, err = s.pushLocked(st, v)
	return object{"view": v.wire(nil)}, err
}

func (s *Server) pushLocked(st *stack, v View) (View, error) {
	if len(st.views) == maxStack {
		return View{}, malformed("push_limit_reached", "a modal holds at most %d views", maxStack)
	}
	v.ID, v.hash = s.newIDLocked("V"), s.newTSLocked()
	st.views = append(st.views, v)
	s.stacks[v.ID] = st
	s.wakeLocked()
	return v, nil
}

func (s *Server) updateView(p params) (object, error) {
	v, err := acceptModal([]byte(p["view"]))
	if err != nil {
		return nil, err
	}
	old, ok := s.openViewLocked(p["view_id"], p["external_id"])
	if !ok {
		return nil, refused("not_found")
	}
	if p["hash"] != "" && p["hash"] != old.hash {
		return nil, refused("hash_conflict")
	}
	return object{"view": s.replaceLocked(s.stacks[old.ID], old.ID, v).wire(nil)}, nil
}

func (s *Server) openViewLocked(id, externalID string) (View, bool) {
	if st := s.stacks[id]; st != nil {
		return st.views[st.index(id)], true
	}
	if externalID != "" {
		for id, st := range s.stacks {
			if v := st.views[st.index(id)]; v.externalID == externalID {
				return v, true
			}
		}
	}
	return View{}, false
}

func (s *Server) replaceLocked(st *stack, id string, v View) View {
	i := st.index(id)
	v.ID, v.hash, v.Edits = id, s.newTSLocked(), st.views[i].Edits+1
	st.views[i] = v
	s.wakeLocked()
	return v
}

// closeLocked closes the views of a stack from the given depth up.
func (s *Server) closeLocked(st *stack, depth int) {
	for _, v := range st.views[depth:] {
		delete(s.stacks, v.ID)
	}
	st.views = st.views[:depth]
	s.wakeLocked()
}

func (s *Server) publishView(p params) (object, error) {
	v, err := acceptView([]byte(p["view"]))
	if err != nil {
		return nil, err
	}
	if !v.isHome {
		return nil, malformed("invalid_arguments", "the view must be of type home")
	}
	user, err := s.user(p["user_id"])
	if err != nil {
		return nil, err
	}
	old, published := s.homes[user.ID]
	switch {
	case !published:
		v.ID = s.newIDLocked("V")
	case p["hash"] != "" && p["hash"] != old.hash:
		return nil, refused("hash_conflict")
	default:
		v.ID, v.Edits = old.ID, old.Edits+1
	}
	v.hash = s.newTSLocked()
	s.homes[user.ID] = v
	s.wakeLocked()
	return object{"view": v.wire(nil)}, nil
}
