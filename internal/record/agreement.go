package record

import (
	"strings"
	"time"
)

// Agreement is one person's yes to a call that needs several, or that needs one of its rule's approvers.
type Agreement struct {
	By   string    `json:"by"`
	Name string    `json:"name,omitempty"`
	At   time.Time `json:"at"`
	// As holds the entries of the approvers, owners or backups that the person was found under.
	// The yes counts for as long as one of them is still listed.
	As []string `json:"as"`
}

// IsOperator reports whether an actor's id is that of someone at a shell.
func IsOperator(id string) bool { return strings.HasPrefix(id, Operator("").ID) }
