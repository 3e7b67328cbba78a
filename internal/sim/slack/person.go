package slacksim

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"time"
)

const externalTeamID = "T0EXTERNAL"

// Person acts in Slack as one user. Each act returns once the app has
// acknowledged it, which may be before the app has dealt with it.
type Person struct {
	server   *Server
	id       string
	external bool
	noTeam   bool
}

// As returns the person with this user id.
func (s *Server) As(userID string) Person { return Person{server: s, id: userID} }

// External is the same id from another workspace, in a shared channel: only user.team_id differs.
func (p Person) External() Person {
	p.external = true
	return p
}

// NoTeam is the same person under an organisation-wide install: team is null, and user.team_id absent.
func (p Person) NoTeam() Person {
	p.noTeam = true
	return p
}

func (p Person) name() string {
	p.server.mu.Lock()
	defer p.server.mu.Unlock()
	return cmp.Or(p.server.users[p.id].Name, p.id)
}

// interaction returns the fields that all interactive payloads share.
func (p Person) interaction(kind string) object {
	name := p.name()
	user := object{"id": p.id, "username": name, "name": name, "team_id": TeamID}
	payload := object{
		"type": kind, "api_app_id": appID, "user": user, "team": object{"id": TeamID, "domain": teamDomain},
		"enterprise": nil, "is_enterprise_install": p.noTeam,
	}
	if p.noTeam {
		delete(user, "team_id")
		payload["team"], payload["enterprise"] = nil, object{"id": "E0LOCAL", "name": teamDomain}
	}
	if p.external {
		user["team_id"] = externalTeamID
	}
	return payload
}

// OpenHome opens the app's Home tab. Unlike a tap, this event is sent again,
// up to three times, after the error for a missed ack has been returned.
func (p Person) OpenHome(ctx context.Context) error { return p.openTab(ctx, "home") }

// OpenMessages opens the app's Messages tab, which sends the same event as OpenHome.
func (p Person) OpenMessages(ctx context.Context) error { return p.openTab(ctx, "messages") }

func (p Person) openTab(ctx context.Context, tab string) error {
	s := p.server
	s.mu.Lock()
	event := object{"type": "app_home_opened", "user": p.id, "channel": ChannelID(p.id), "tab": tab, "event_ts": s.newTSLocked()}
	if home, ok := s.homes[p.id]; ok && tab == "home" {
		event["view"] = home.wire(nil)
	}
	s.mu.Unlock()
	if err := s.announce(ctx, event); err != nil {
		return fmt.Errorf("opening the %s tab: %w", tab, err)
	}
	return nil
}

// announce sends an event. If that fails it returns the error, and goes on trying.
func (s *Server) announce(ctx context.Context, event object) error {
	e := newEnvelope(kindEvent, object{
		"type": "event_callback", "team_id": TeamID, "api_app_id": appID,
		"event": event, "event_id": "Ev" + rand.Text(), "event_time": time.Now().Unix(),
		"authorizations": []object{{"team_id": TeamID, "user_id": BotUserID, "is_bot": true}},
	})
	_, err := s.deliver(ctx, e)
	if err != nil {
		go s.redeliver(e)
	}
	return err
}

// Command types a slash command in the person's direct messages with the app.
// It returns the reply in the ack or, with none there, waits for one by response_url.
func (p Person) Command(ctx context.Context, command, text string) (Message, error) {
	to, err := p.command(ctx, command, text)
	if err != nil {
		return Message{}, fmt.Errorf("running %q: %w", command, err)
	}
	return p.server.Await(ctx, func(m Message) bool { return m.replyTo == to.id })
}

func (p Person) command(ctx context.Context, command, text string) (*responseURL, error) {
	s := p.server
	if p.external {
		return nil, errors.New("people from another workspace cannot use the app's commands")
	}
	if err := s.needScope("commands"); err != nil {
		return nil, err
	}
	to := s.newResponseURL(p.id, ChannelID(p.id), "")
	ack, err := s.deliver(ctx, newEnvelope(kindCommand, object{
		"command": command, "text": text, "user_id": p.id, "user_name": p.name(),
		"team_id": TeamID, "team_domain": teamDomain, "channel_id": to.channel, "channel_name": "directmessage",
		"api_app_id": appID, "is_enterprise_install": fmt.Sprint(p.noTeam),
		"response_url": s.addressOf(to), "trigger_id": s.newTrigger(p.id, "", s.opts.Patience).id,
	}))
	if err != nil || isEmptyAck(ack) {
		return to, err
	}
	reply := params{"text": string(ack)} // over HTTP, plain text will do
	if body := map[string]json.RawMessage{}; json.Unmarshal(ack, &body) == nil {
		reply = flatten(body)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.respondLocked(to, reply); err != nil {
		s.rejectLocked("reply to "+command, err)
		return nil, err
	}
	return to, nil
}

func isEmptyAck(ack []byte) bool {
	text := string(bytes.TrimSpace(ack))
	return text == "" || text == "null" || text == "{}"
}
