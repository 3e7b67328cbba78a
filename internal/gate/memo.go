package gate

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/rule"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/text"
)

// A memo is written by a call that reaches no server, so no rule judges it. No decision of the gate reads a memo.

// MaxMemo is a memo's greatest size, in bytes.
const MaxMemo = 16 << 10

const maxMemoVersions = 4

func (s *step) writesMemo(request record.Request) bool {
	_, served := s.brief.Tool(request.Tool)
	return s.Memory && request.Tool == record.RememberTool && !served
}

// takeMemos carries out the step's calls of record.RememberTool. The run's last one is what saveMemo stores.
func (s *step) takeMemos(requests []record.Request) {
	for i, request := range requests {
		if !s.writesMemo(request) {
			continue
		}
		call := &record.Call{
			ID: record.CallID(s.run, s.memory.Step, i+1), Agent: s.Name, Tool: request.Tool, At: s.tx.Now(), Brief: s.briefID,
			Effect: record.Effect{Title: "update its memo", Reversibility: string(config.Free), Reach: string(config.Private)},
		}
		memo, err := memoIn(request.Args)
		if err != nil {
			refuse(call, record.Invalid, text.Cut(s.masker.Text(err.Error()), longestWhy)+", so the memo stays as it was")
			enter(s.tx, s.agent, call)
			continue
		}
		call.Args = `{"text":` + text.Quote(s.masker.Text(memo)) + `}`
		call.Digest, s.memory.Memo = record.Hash(call.Args), call.ID
		perform(s.tx, call, record.ByMemory)
		store.Outputs(s.run).Put(s.tx, call.ID, record.Output{Text: "This will be your memo once the run ends."})
	}
}

func memoIn(arguments string) (string, error) {
	args, err := rule.Parse(arguments)
	if err != nil {
		return "", err
	}
	var memo *string
	if raw, _ := args.Get("text"); json.Unmarshal(raw, &memo) != nil || memo == nil {
		return "", fmt.Errorf("%s takes the whole memo as a string, in its argument \"text\"", record.RememberTool)
	}
	if len(*memo) > MaxMemo {
		return "", fmt.Errorf("the text has %s, and the limit is %s", text.Count(len(*memo), "byte"), text.Number(MaxMemo))
	}
	return *memo, nil
}

// saveMemo stores the memo that an ending run wrote, in place of the versions that it opened with.
// One that another run has saved meanwhile stays beside it, for the next run to merge.
func (g *Gate) saveMemo(tx *store.Tx, run *record.Run, memory *record.Memory) {
	if memory.Memo == "" {
		return
	}
	log := func(detail string) {
		tx.Log(record.Event{Kind: record.EventMemo, Run: run.ID, Detail: detail})
	}
	var written struct{ Text string }
	memo := store.Memo(run.Agent).OrNew(tx)
	switch err := json.Unmarshal([]byte(store.Call(memory.Memo).OrNew(tx).Args), &written); {
	case err != nil:
		log("not saved, because " + damaged)
		return
	case !run.Began.After(memo.ClearedAt):
		log("not saved, because the memo was cleared while the run was live")
		return
	}
	memo.Versions = slices.DeleteFunc(memo.Versions, func(version record.MemoVersion) bool { return slices.Contains(run.Memos, version.Run) })
	detail := "saved"
	if len(memo.Versions) > 0 {
		detail = "saved beside the memo of run " + memo.Versions[len(memo.Versions)-1].Run + ", which overlapped"
	}
	if written.Text != "" { // masked again, since the run may have met more secrets
		memo.Versions = append(memo.Versions, record.MemoVersion{Run: run.ID, At: tx.Now(), Text: g.masker(memory).Text(written.Text)})
	}
	if len(memo.Versions) > maxMemoVersions {
		detail += "; that of run " + memo.Versions[0].Run + " is dropped"
		g.tellOfDroppedMemo(tx, run.Agent, memo.Versions[0].Run)
		memo.Versions = memo.Versions[1:]
	}
	store.Memo(run.Agent).Put(tx, memo)
	log(detail)
}

func (g *Gate) tellOfDroppedMemo(tx *store.Tx, name, run string) {
	if a := g.lastGood(name); a != nil {
		tx.Alert("dropped memo "+name, a.Owners, fmt.Sprintf(
			"More than %d runs of %s wrote a memo at the same time, so that of run %s was dropped. `assent log %[3]s --json` still shows it. "+
				"Lower max_live_runs to prevent this. You hear of it once a day at most.", maxMemoVersions, name, run))
	}
}

// Memo returns an agent's memo, masked. It has several versions after runs that overlapped.
func (g *Gate) Memo(tx *store.Tx, name string) []record.MemoVersion {
	versions, masker := []record.MemoVersion{}, g.masker(&record.Memory{Agent: name})
	for _, version := range store.Memo(name).OrNew(tx).Versions {
		version.Text = masker.Text(version.Text)
		versions = append(versions, version)
	}
	return versions
}

// ClearMemo empties an agent's memo. Runs that are live have read it, so they save none.
func (g *Gate) ClearMemo(tx *store.Tx, name string, actor record.Actor) error {
	if err := g.CheckOwner(name, actor); err != nil {
		return err
	}
	memo := store.Memo(name).OrNew(tx)
	memo.Versions, memo.ClearedAt = nil, tx.Now()
	store.Memo(name).Put(tx, memo)
	return nil
}
