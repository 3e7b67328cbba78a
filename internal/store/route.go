package store

import (
	"time"

	"github.com/assent-bot/assent/internal/record"
)

// The keys of the MCP route. Redis drops each within minutes.

// Relay is a call's relay between two replicas.
func Relay(call string) Key[record.Relay] { return Key[record.Relay]("relay:" + call) }

// GivenUp says when an MCP client cancelled a request or ended a session, under a hash of its name.
func GivenUp(hash string) Key[time.Time] { return Key[time.Time]("given-up:" + hash) }
