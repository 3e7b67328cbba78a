package record

import "time"

// Card is one question to the owners: a call, or a batch of like calls.
type Card struct {
	ID    string   `json:"id"`
	Agent string   `json:"agent"`
	Calls []string `json:"calls"`
	Index int      `json:"index"` // "Index of Of", within its step
	Of    int      `json:"of"`

	// Owners and Channel are the agent's when the card was raised. They hold while its file is broken or gone.
	Owners  []string `json:"owners,omitempty"`
	Channel string   `json:"channel,omitempty"`

	Approvers []string `json:"approvers,omitempty"` // of its calls' rule
	Backups   []string `json:"backups,omitempty"`   // set once their time has come

	Silent   bool          `json:"silent,omitempty"` // asked on a terminal
	Hidden   bool          `json:"hidden,omitempty"` // until its step's previews are in
	Closed   bool          `json:"closed,omitempty"`
	AskedAt  time.Time     `json:"asked_at"`
	Deadline time.Time     `json:"deadline"`
	Extended time.Duration `json:"extended,omitempty"`
	GrantTTL time.Duration `json:"grant_ttl"` // as the card showed it

	Unticked  map[string][]string `json:"unticked,omitempty"`  // the calls of a batch that each person has unticked
	Reminders []string            `json:"reminders,omitempty"` // the messages that list it, which are redrawn with it
	RemindAt  time.Time           `json:"remind_at,omitzero"`  // when it is next due a reminder, after More time

	Hold      time.Duration `json:"hold,omitempty"`      // set on a notice that runs unless cancelled
	ReleaseAt time.Time     `json:"release_at,omitzero"` // set once such a notice is delivered
}

// Notice tells the owners of calls that ran and can be reverted. Its calls are kept in a list beside it.
type Notice struct {
	ID      string   `json:"id"`
	Agent   string   `json:"agent"`
	Tool    string   `json:"tool"`
	Reverts []string `json:"reverts,omitempty"` // the runs that undid its calls
}

// Message is where something is shown in Slack.
type Message struct {
	Places      []Place   `json:"places"`
	DeliveredAt time.Time `json:"delivered_at,omitzero"`
	Direct      bool      `json:"direct,omitempty"` // the channel refused it, so it goes to each owner
	Guests      []string  `json:"guests,omitempty"` // the approvers and backups that it has been sent to
	// Members holds the member ids behind a card's owners, by entry, as they were looked up for it.
	// They stand in while Slack's directory is down.
	Members map[string][]string `json:"members,omitempty"`
}

// Place is one posted copy of a Message.
type Place struct {
	To      string `json:"to,omitempty"` // as addressed; empty for a duplicate that a tap revealed
	Channel string `json:"channel"`
	TS      string `json:"ts"`
	Drawn   string `json:"drawn,omitempty"` // hash of what it shows
}

// Same reports whether two places are one copy.
func (p Place) Same(other Place) bool { return p.Channel == other.Channel && p.TS == other.TS }

// Alert is a plain message about a fault. Its id keeps it from being sent twice.
type Alert struct {
	To   []string  `json:"to"` // owners or admins, as configured
	Text string    `json:"text"`
	At   time.Time `json:"at"`
}
