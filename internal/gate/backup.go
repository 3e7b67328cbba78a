package gate

import (
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
)

func backupJob(card *record.Card) record.Job { return record.Job{Kind: record.BackupJob, ID: card.ID} }

// awaitBackups sets the time at which a new card goes to the backups. A hold asks nobody, so it has none.
func awaitBackups(tx *store.Tx, a *agent, card *record.Card) {
	if a.Backup != nil && card.Hold == 0 && !card.Silent {
		tx.SetTimer(backupJob(card), card.AskedAt.Add(a.Backup.After))
	}
}

// callBackups sends a card that still waits to the backups, who may answer it from now on.
func (g *Gate) callBackups(tx *store.Tx, id string) {
	card := store.Card(id).Get(tx)
	if card == nil || card.Closed || !tx.Before(card.Deadline) {
		return
	}
	a := g.lastGood(card.Agent)
	if a == nil || a.Backup == nil {
		return
	}
	card.Backups = a.Backup.To
	store.Card(id).Put(tx, card)
	if !card.Hidden { // else it goes to everyone once it is shown
		tx.Post(record.CardSubject, id)
	}
}
