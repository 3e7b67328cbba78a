package runner

import (
	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
)

// DryRunSkip is why a dry run cancels a call, as its model is told.
const DryRunSkip = "this is a dry run, which sends only reads. Go on as if the call had succeeded"

// MakeDry has a Runner on a throwaway store send nothing but reads that needed no card. Call it before Work.
// Logins stay in the real store: a refresh spends the old token, so real runs need the new one.
func (r *Runner) MakeDry(logins *store.Store) { r.dryLogins = logins }

func (r *Runner) dry() bool { return r.dryLogins != nil }

// withholds reports whether a dry run must not send a call that is ready.
func (r *Runner) withholds(call *record.Call) bool {
	return r.dry() && (call.Effect.Reversibility != string(config.Read) || call.Kind != "" || call.Asked > 0)
}
