package policy

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/assent-bot/assent/cmd/internal/e2e/rig"
	"github.com/assent-bot/assent/internal/store"
)

func TestARuleRevokedOnOneReplicaEndsOnAnotherWithItsOwnFile(t *testing.T) {
	o := serve(t, sendAsks)
	before, elsewhere := o.file(), t.TempDir()
	o.learn()
	o.Must(os.CopyFS(elsewhere, os.DirFS(o.Dir)))
	o.ServeFrom(filepath.Join(elsewhere, "assent.yaml"))
	o.Until("both replicas", func() bool { return len(rig.Read(o.Rig, (*store.Tx).LiveReplicas)) == 2 })

	o.says(o.cli("rules", "revoke", o.rules()[0].ID), "These calls ask again")
	o.Replicas()[0].Stop() // only the replica whose file has the line is left to judge
	o.stopped(rig.Mail(ana, "No more"))
	o.Until("the mark to be listed", func() bool { return len(o.rules()) == 1 })
	o.says(o.cli("rules"), "revoked, but still in the file on", "- {tool: office.send")

	o.Must(os.WriteFile(filepath.Join(elsewhere, "agents", "bea.yaml"), []byte(before), 0o644))
	o.Until("the mark to leave the list", func() bool { return len(o.rules()) == 0 })
}
