package record

import (
	"math/big"
	"time"
)

// Counter is what the limits on one agent's tool count against. Its numbers are exact decimals.
type Counter struct {
	Epoch    string        `json:"epoch"`    // tells it from an earlier counter of its name, which expired
	Reserved string        `json:"reserved"` // by calls that are not yet known to be final
	Spent    string        `json:"spent"`    // by all the calls that were sent, ever
	Entries  int64         `json:"entries"`  // ever added to its log
	Last     time.Time     `json:"last,omitzero"`
	Keep     time.Duration `json:"keep"`
}

// Share is what a call has reserved of one Counter.
type Share struct {
	Counter string        `json:"counter"`
	Epoch   string        `json:"epoch"`
	Amount  string        `json:"amount"`
	Keep    time.Duration `json:"keep"`
}

// Settlement is a Share whose call is final. It waits in a list until its Counter is next written.
type Settlement struct {
	Epoch  string    `json:"epoch"`
	Amount string    `json:"amount"`
	Sent   time.Time `json:"sent,omitzero"` // zero if the share is given back
}

// Decimal spells a sum of decimal numbers exactly.
func Decimal(n *big.Rat) string {
	places, _ := n.FloatPrec()
	return n.FloatString(places)
}
