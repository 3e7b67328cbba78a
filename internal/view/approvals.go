package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/text"
)

// Quorum is what a call needs beyond one owner's yes, and what it has.
type Quorum struct {
	Needed    int      `json:"needed"`
	Approvers []string `json:"approvers,omitempty"`
	Agreed    []string `json:"agreed"`

	names []string // of those who have agreed
}

// QuorumOf returns nil for a call that one owner can approve.
func QuorumOf(call *record.Call) *Quorum {
	if !call.Verdict.Joint() {
		return nil
	}
	quorum := &Quorum{Needed: max(call.Verdict.Approvals, 1), Approvers: call.Verdict.Approvers, Agreed: []string{}}
	for _, agreement := range call.Agreed {
		quorum.Agreed, quorum.names = append(quorum.Agreed, agreement.By), append(quorum.names, cmp.Or(agreement.Name, agreement.By))
	}
	return quorum
}

// Quorum words what the card's waiting calls need, and lists who has agreed to them all. It is empty if one owner is enough.
func (c *Card) Quorum() (needs string, agreed []string) {
	var most *Quorum
	for _, call := range c.Waiting() {
		if call.Quorum == nil {
			continue
		}
		if most == nil {
			most, agreed = call.Quorum, slices.Clone(call.Quorum.Agreed)
		} else if call.Quorum.Needed > most.Needed {
			most = call.Quorum
		}
		agreed = slices.DeleteFunc(agreed, func(id string) bool { return !slices.Contains(call.Quorum.Agreed, id) })
	}
	if most == nil {
		return "", nil
	}
	needs = fmt.Sprintf("It needs %d different people to approve", most.Needed)
	if len(most.Approvers) > 0 {
		needs += ", from among " + text.List(most.Approvers)
	}
	return needs + ".", agreed
}

// AgreedBefore lists, with spaces between, those who agreed to a call before the person whose yes let it through.
func AgreedBefore(call *record.Call) string {
	if call.Decision == nil || call.Decision.Choice != record.Approve || len(call.Agreed) == 0 || !call.Verdict.Joint() {
		return ""
	}
	agreed := QuorumOf(call).Agreed
	return strings.Join(agreed[:len(agreed)-1], " ")
}

// writeQuorum says in plain text what an open card needs, and who has agreed.
func (c *Card) writeQuorum(out *strings.Builder) {
	needs, agreed := c.Quorum()
	if needs == "" {
		return
	}
	if len(agreed) > 0 {
		for _, call := range c.Waiting() {
			for i, id := range agreed {
				if call.Quorum != nil && slices.Contains(call.Quorum.Agreed, id) {
					agreed[i] = call.Quorum.names[slices.Index(call.Quorum.Agreed, id)]
				}
			}
		}
		needs += " Agreed so far: " + text.List(agreed) + "."
	}
	fmt.Fprintln(out, OneLine(needs))
}
