package store

import "github.com/assent-bot/assent/internal/record"

// Login holds an agent's OAuth tokens for one of its servers.
func Login(agent, server string) Key[record.Login] {
	return Key[record.Login]("login:" + agent + ":" + server)
}
