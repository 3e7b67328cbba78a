// Package grants is the gate as other programs see it. The gate itself is in internal/gate, where it can grow without promising more.
package grants

import (
	"context"
	"time"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/gate"
	"github.com/assent-bot/assent/internal/mask"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/view"
)

// Gate decides which calls run. Methods that take a Tx leave the commit to their caller.
type Gate struct{ promised }

// New returns a Gate. Without a store it can still explain rules and warn about them.
func New(s *store.Store, settings *config.Settings, catalog *config.Catalog) *Gate {
	return &Gate{gate.New(s, settings, catalog)}
}

type promised interface {
	gate.Wrapper
	Abandon(tx *store.Tx, id, why string)
	Accept(ctx context.Context, ref string, wider bool, actor record.Actor) (*record.Proposal, error)
	CheckOpen(tx *store.Tx, id string, actor record.Actor) error
	CheckOwner(name string, actor record.Actor) error
	Decide(tx *store.Tx, answer record.Answer) (record.Aside, error)
	Delivered(tx *store.Tx, id string)
	Dismiss(tx *store.Tx, ref string, actor record.Actor) error
	Edit(tx *store.Tx, id string, actor record.Actor, typed map[string]string) error
	Explain(tx *store.Tx, name, toolName, rawArgs string) (view.Explanation, error)
	Finish(tx *store.Tx, id string, outcome record.Outcome)
	Judge(tx *store.Tx, run, brief string, requests []record.Request) error
	Mask(tx *store.Tx, run, text string) string
	MaskAll(text string) string
	Masker() *mask.Masker
	MoreTime(tx *store.Tx, id string, actor record.Actor) error
	Notes(tx *store.Tx, name string) []view.Note
	Offers(file *config.Agent, tools []record.Tool) []record.Offer
	Open(tx *store.Tx, run *record.Run)
	OpenRevert(tx *store.Tx, ref string, actor record.Actor, run *record.Run) error
	Prefetch(run *record.Run) []store.Named
	Release(tx *store.Tx, id string, since, heard time.Time)
	RemoveNote(tx *store.Tx, name, id string, actor record.Actor) error
	Replay(tx *store.Tx, name string, current, changed *config.Agent, since time.Time) view.Replay
	ReviewProposals(ctx context.Context) error
	RevokeGrant(tx *store.Tx, id string, actor record.Actor) error
	RevokeRule(ctx context.Context, id string, actor record.Actor) error
	Rules(tx *store.Tx, name string) []view.Rule
	Seal(tx *store.Tx, run *record.Run)
	Settle(ctx context.Context) error
	Standings(file *config.Agent, tools []record.Tool) []view.ToolStanding
	Start(tx *store.Tx, id string, tool record.Tool) (bool, error)
	Stop(tx *store.Tx, run string, actor record.Actor) error
	TimeLimit(call *record.Call, server config.Server) time.Duration
	Undo(tx *store.Tx, run, callID string) error
	Warnings(file *config.Agent, tools []record.Tool) config.Faults
	Work(ctx context.Context)
}
