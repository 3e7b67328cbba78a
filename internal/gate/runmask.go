package gate

import (
	"github.com/assent-bot/assent/internal/mask"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
)

// RunMasker hides a run's secrets in what was stored unmasked, such as its conversation.
// It is not complete if the agent's file, which names some of them, cannot be read.
func (g *Gate) RunMasker(tx *store.Tx, run *record.Run) (masker *mask.Masker, complete bool) {
	secrets := [][]string{g.settings.Secrets, store.Memory(run.ID).OrNew(tx).Secrets}
	for _, name := range g.catalog.Names() { // agents may share a server, and so read each other's keys
		if file := g.catalog.LastGood(name); file != nil {
			secrets = append(secrets, file.Secrets)
		}
	}
	return mask.New(secrets...), g.catalog.LastGood(run.Agent) != nil
}
