package outside

import (
	"strings"
	"testing"

	"github.com/assent-bot/assent/internal/outside/wire"
)

func TestNotesWaitForANoWhereAYesCannotCarryThem(t *testing.T) {
	s := serve(t, "rules:\n  - {tool: Read, action: allow}\n  - {tool: Drop, action: block}")
	if _, errs, code := s.CLI("notes", "add", "bea", "Never push to main."); code != 0 {
		t.Fatal(errs)
	}
	if yes := s.gets(wire.Allow, wire.Ask{Tool: "Read", Session: "job", NotesWithNo: true}); len(yes.Notes) > 0 {
		t.Errorf("the yes used up %q", yes.Notes)
	}
	no := s.gets(wire.Deny, wire.Ask{Tool: "Drop", Session: "job", NotesWithNo: true})
	s.mentions(strings.Join(no.Notes, "\n"), "Never push to main.")
}
