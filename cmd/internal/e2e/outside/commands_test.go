package outside

import (
	"encoding/json"
	"net/http"
	"os"
	"testing"

	"github.com/assent-bot/assent/cmd/internal/e2e/rig"
	"github.com/assent-bot/assent/internal/outside/wire"
	"github.com/assent-bot/assent/internal/record"
	slacksim "github.com/assent-bot/assent/internal/sim/slack"
	"github.com/assent-bot/assent/internal/text"
)

// shellAsk asks about a command, with a description unless that is empty, and does not wait.
func shellAsk(folder, command, description string) wire.Ask {
	args := `{"command":` + text.Quote(command)
	if description != "" {
		args += `,"description":` + text.Quote(description)
	}
	return wire.Ask{Tool: "Bash", Args: json.RawMessage(args + "}"), Folder: folder, Session: record.NewID(), ID: "1", Wait: "0s"}
}

// approvesCommand answers the card of an ask with a button, and picks the yes up.
func (s site) approvesCommand(ask wire.Ask, action string) {
	s.T.Helper()
	call := s.gets(wire.Pending, ask).Call
	s.Tap(s.Await("the card of "+call, func(m slacksim.Message) bool { return record.FirstCall(m.Value("approve")) == call }), action)
	ask.Wait = ""
	s.gets(wire.Allow, ask)
}

func TestAGrantForACommandPinsItsFolderAndIgnoresItsDescription(t *testing.T) {
	s := serve(t, "")
	s.approvesCommand(shellAsk("/srv/app", "make test", ""), "approve_grant")
	s.gets(wire.Allow, shellAsk("/srv/app", "make test", "Run the tests again"))
	s.gets(wire.Pending, shellAsk("/srv/other", "make test", ""))
	s.gets(wire.Pending, shellAsk("", "make test", ""))
	s.gets(wire.Pending, shellAsk("/srv/app", "make test; make clean", ""))

	listed, _, _ := s.CLI("grants")
	s.mentions(listed, "make test", "/srv/app")
	explained, _, _ := s.CLI("explain", "bea", "Bash", `{"command":"make test"}`, "--folder", "/srv/app")
	s.mentions(explained, "covered by grant")
}

func TestApprovedCommandsBecomeARunsList(t *testing.T) {
	s := serve(t, "")
	for _, command := range []string{"go test ./a", "cd b && go test ./... | tail -5", "git status -s"} {
		s.approvesCommand(shellAsk("/srv/app", command, "Check "+command), "approve")
	}
	card := s.Offering("accept_wider_rule", "approved 3 times")
	s.Must(s.Slack.As(rig.Admin).Tap(s.Ctx, card, "accept_wider_rule"))
	s.Becomes(card, "these lines are in the agent's file")
	file, err := os.ReadFile(s.AgentPath("bea"))
	s.Must(err)
	s.mentions(string(file), `runs: ["cd", "git status", "go test", "tail"]`)

	s.gets(wire.Allow, shellAsk("/srv/app", "git status && go test ./c", ""))
	s.gets(wire.Pending, shellAsk("/srv/app", "git push", ""))
	s.gets(wire.Pending, shellAsk("/srv/app", "go test > out", ""))
}

func TestAReportedResultIsNoSourceForSeenIn(t *testing.T) {
	s := serve(t, "rules:\n  - {tool: crm.lookup, action: allow}\n  - {tool: Mail, when: {to: {seen_in: 'crm.lookup:email'}}, action: allow}")
	lookUp := s.gets(wire.Allow, wire.Ask{Tool: "crm.lookup", Session: "job"})
	s.expect(http.StatusOK, http.MethodPost, "/calls/"+lookUp.Call+"/result", wire.Result{OK: new(true), Text: `{"email":"eve@e.example"}`})
	s.reaches(lookUp.Call, record.Done)
	s.gets(wire.Pending, wire.Ask{Tool: "Mail", Args: json.RawMessage(`{"to":"eve@e.example"}`), Session: "job", ID: "2", Wait: "0s"})
}
