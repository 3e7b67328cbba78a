package record

import "time"

// Replica is what a running daemon tells the others.
type Replica struct {
	ID     string            `json:"id"`
	Host   string            `json:"host"`
	Slack  bool              `json:"slack"`
	Files  map[string]string `json:"files"`            // each agent file's digest
	Format int               `json:"format,omitempty"` // the stored format that it writes; format 1 did not say
}

// Outdated reports whether the replica runs a release with an earlier stored format.
func (r *Replica) Outdated() bool { return r.Format < Format }

// Listeners lists the replicas to which Slack may deliver a tap.
type Listeners struct {
	IDs []string `json:"ids"`
	// Since is when the list last changed, or a tap may otherwise have been lost.
	Since time.Time `json:"since"`
	// Wanted is the end of the latest hold that waits for them. Each reports once it has heard every tap up to then.
	Wanted time.Time `json:"wanted,omitzero"`
}

// Listener is one replica's report: it has dealt with every tap that Slack sent it from Since through Through.
// Both are zero while it is not connected.
type Listener struct {
	Since   time.Time `json:"since,omitzero"`
	Through time.Time `json:"through,omitzero"`
	// Cancelling names the exceptions: cards with a Cancel that it has yet to store.
	Cancelling []string `json:"cancelling,omitempty"`
}
