package record

import "time"

// Agreement is one person's yes to a call that needs several, or that needs one of its rule's approvers.
type Agreement struct {
	By string    `json:"by"`
	At time.Time `json:"at"`
	// As holds the entries of the approvers, owners or backups that the person was found under.
	// The yes counts for as long as one of them is still listed.
	As []string `json:"as"`
}
