package grants

import (
	"time"

	"github.com/assent-bot/assent/grants/internal/rule"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
)

// grantID names the one grant that could cover a call, so that finding it costs the same however many there are.
// A changed asking rule, schema or server gives another id, which is how those end a grant.
func grantID(call *record.Call) string {
	return record.Hash(call.Agent, call.Tool, call.Verdict.Rule, call.Fingerprint, rule.ScopeKey(*call.Scope))[:16]
}

func liveGrant(tx *store.Tx, call *record.Call) *record.Grant {
	found := store.Grant(grantID(call)).Get(tx)
	if found == nil || found.Agent != call.Agent || found.Tool != call.Tool || !rule.Covers(found.Scope, *call.Scope) || !tx.Before(found.Until) {
		return nil
	}
	if onlyRepeats(call, found.Scope) { // the tool was declared irreversible after the grant was made
		return nil
	}
	return found
}

// onlyRepeats reports whether all that a grant of this scope could buy is the same irreversible call again.
func onlyRepeats(call *record.Call, scope record.Scope) bool {
	return irreversible(call) && len(scope.Vary) == 0
}

// grant stretches an approval over the scope that its card showed.
func grant(tx *store.Tx, call *record.Call, ttl time.Duration) {
	made := &record.Grant{
		ID: grantID(call), Agent: call.Agent, Tool: call.Tool, Scope: *call.Scope, Call: call.ID,
		By: call.Decision.By, At: tx.Now(), Until: tx.Now().Add(ttl),
	}
	store.Grant(made.ID).Get(tx)
	store.Grant(made.ID).PutFor(tx, made, ttl)
	for _, index := range []store.Index{store.Grants(""), store.Grants(made.Agent)} {
		index.RemoveBefore(tx, tx.Now())
		index.Add(tx, made.ID, made.Until)
	}
}

// RevokeGrant ends a grant now. Calls that it let through and that have not started are cancelled when they try.
func (g *Gate) RevokeGrant(tx *store.Tx, id string, actor record.Actor) error {
	found := store.Grant(id).Get(tx)
	if found == nil || !tx.Now().Before(found.Until) {
		return record.Refuse(record.NotFound, "There is no live grant %q", id)
	}
	if err := g.CheckOwner(found.Agent, actor); err != nil && g.checkAdmin(actor) != nil {
		return err
	}
	store.Grant(id).Delete(tx)
	store.Grants("").Remove(tx, id)
	store.Grants(found.Agent).Remove(tx, id)
	return nil
}
