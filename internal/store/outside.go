package store

import "github.com/assent-bot/assent/internal/record"

// A caller's names are a stranger's text, so only their hashes are in keys.

// SessionRef leads from an outside caller's session to its run. Redis drops it some time after the session's last ask.
func SessionRef(agent, session string) Key[record.SessionRef] {
	return Key[record.SessionRef]("session:" + record.Hash(agent, session))
}

// AskRef leads from an outside caller's id to its call. Redis drops it after a time.
func AskRef(agent, session, id string) Key[record.AskRef] {
	return Key[record.AskRef]("ask:" + record.Hash(agent, session, id))
}

// Tied holds the open calls whose callers can only be answered by one replica.
func Tied(replica string) Set { return Set("tied:" + replica) }

// TiedReplicas orders the replicas that may have tied calls, by when each last got one.
const TiedReplicas Index = "tied-replicas"
