package slacksim

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// User is a member of the workspace.
type User struct {
	ID          string
	Name        string
	Email       string
	Deactivated bool
}

// Group is a user group. Its Handle has no "@".
type Group struct {
	ID      string
	Handle  string
	Members []string
}

var (
	userPattern    = regexp.MustCompile(`^[UW][A-Z0-9]+$`)
	channelPattern = regexp.MustCompile(`^([CG]|D[UW])[A-Z0-9]+$`)
	namePattern    = regexp.MustCompile(`^#[a-z0-9_-]+$`)
	nameToID       = strings.NewReplacer("#", "C0", "-", "0", "_", "1")
)

type directory struct {
	users         map[string]User
	removed       map[string]bool
	groups        map[string]Group
	channelNames  map[string]string
	channelErrors map[string]string
}

func newDirectory(users []User, groups []Group) directory {
	d := directory{
		users: map[string]User{}, removed: map[string]bool{}, groups: map[string]Group{},
		channelNames: map[string]string{}, channelErrors: map[string]string{},
	}
	for _, u := range users {
		d.users[u.ID] = u
	}
	for _, g := range groups {
		d.groups[g.ID] = g
	}
	return d
}

// ChannelID is where a post to a user id, a "#name" or a channel id lands.
func ChannelID(to string) string {
	switch {
	case userPattern.MatchString(to):
		return "D" + to
	case namePattern.MatchString(to):
		return strings.ToUpper(nameToID.Replace(to))
	}
	return to
}

// canSee holds for everyone in a channel, and for one user in a direct message.
func canSee(user, channel string) bool { return channel[0] != 'D' || channel == ChannelID(user) }

// SetChannelError makes calls that name a channel fail with one of Slack's
// codes, such as "not_in_channel". A user id stands for that user's direct
// messages. An empty code mends the channel.
func (s *Server) SetChannelError(channel, code string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.channelErrors[ChannelID(channel)] = code
}

// SetGroup adds a user group, or replaces the one with its id.
func (s *Server) SetGroup(g Group) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.groups[g.ID] = g
}

// RemoveUser makes an id unknown to the Web API.
func (s *Server) RemoveUser(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.removed[id] = true
	delete(s.users, id)
}

func (d *directory) user(id string) (User, error) {
	if !userPattern.MatchString(id) || d.removed[id] {
		return User{}, refused("user_not_found")
	}
	u := d.users[id]
	u.ID, u.Name = id, cmp.Or(u.Name, strings.ToLower(id))
	return u, nil
}

// destination resolves where a new message goes.
func (d *directory) destination(to string) (string, error) {
	id := ChannelID(to)
	if !channelPattern.MatchString(id) || id[0] == 'D' && d.removed[id[1:]] {
		return "", refused("channel_not_found")
	}
	if code := d.channelErrors[id]; code != "" {
		return "", refused(code)
	}
	if to[0] == '#' {
		d.channelNames[id] = to[1:]
	}
	return id, nil
}

func (d *directory) channelName(id string) string {
	if strings.HasPrefix(id, "D") {
		return "directmessage"
	}
	return cmp.Or(d.channelNames[id], strings.ToLower(strings.TrimPrefix(id, "C0")))
}

func (s *Server) openConversation(p params) (object, error) {
	u, err := s.user(p["users"])
	if err != nil {
		return nil, err
	}
	if u.Deactivated {
		return nil, refused("user_disabled")
	}
	return object{"channel": object{"id": ChannelID(u.ID), "is_im": true, "user": u.ID}}, nil
}

func (s *Server) conversationInfo(p params) (object, error) {
	id := p["channel"]
	if !channelPattern.MatchString(id) {
		return nil, refused("channel_not_found")
	}
	if err := s.needScope(map[byte]string{'C': "channels:read", 'G': "groups:read", 'D': "im:read"}[id[0]]); err != nil {
		return nil, err
	}
	code := s.channelErrors[id]
	if code == "channel_not_found" {
		return nil, refused(code)
	}
	return object{"channel": object{
		"id": id, "name": s.channelName(id), "is_channel": id[0] == 'C', "is_private": id[0] != 'C', "is_im": id[0] == 'D',
		"is_member": code != "not_in_channel", "is_archived": code == "is_archived",
	}}, nil
}

func (s *Server) userInfo(p params) (object, error) {
	u, err := s.user(p["user"])
	if err != nil {
		return nil, err
	}
	profile := object{"real_name": u.Name, "display_name": u.Name}
	if u.Email != "" && s.needScope("users:read.email") == nil {
		profile["email"] = u.Email
	}
	return object{"user": object{
		"id": u.ID, "team_id": TeamID, "name": u.Name, "real_name": u.Name,
		"deleted": u.Deactivated, "is_bot": u.ID == BotUserID, "profile": profile,
	}}, nil
}

func (s *Server) userByEmail(p params) (object, error) {
	for _, u := range s.users {
		if u.Email != "" && !u.Deactivated && strings.EqualFold(u.Email, p["email"]) {
			return s.userInfo(params{"user": u.ID})
		}
	}
	return nil, refused("users_not_found")
}

func (s *Server) listGroups(p params) (object, error) {
	groups := []object{}
	for _, id := range slices.Sorted(maps.Keys(s.groups)) {
		g := s.groups[id]
		o := object{"id": g.ID, "team_id": TeamID, "is_usergroup": true, "handle": g.Handle, "name": g.Handle}
		if p.isTrue("include_users") {
			o["users"] = append([]string{}, g.Members...)
		}
		groups = append(groups, o)
	}
	return object{"usergroups": groups}, nil
}

func (s *Server) listMembers(p params) (object, error) {
	g, ok := s.groups[p["usergroup"]]
	if !ok {
		return nil, refused("no_such_subteam")
	}
	return object{"users": append([]string{}, g.Members...)}, nil
}
