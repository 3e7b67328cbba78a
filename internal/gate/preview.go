package gate

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/rule"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/text"
)

const (
	previewLimit  = 5 * time.Second
	previewLength = 20_000
)

func showJob(step string) record.Job { return record.Job{Kind: record.ShowJob, ID: step} }

// previews judges the preview of each of a step's asks that has one.
func (s *step) previews(calls []*candidate) []*record.Call {
	var previews []*record.Call
	for _, c := range calls {
		if c.State != record.Waiting || c.facts.Preview == nil {
			continue
		}
		tool, _ := s.brief.Tool(c.facts.Preview.Tool)
		tool.Name = c.facts.Preview.Tool
		args, err := rule.Fill(*c.facts.Preview, c.args, nil)
		if err = cmp.Or(s.policy.CheckPreview(c.tool, tool), err); err != nil {
			c.Preview = &record.Preview{State: record.Failed, Text: s.masker.Text(err.Error())}
			continue
		}
		preview := s.hostCall(s.tx, &record.Call{
			ID: record.PreviewID(c.ID), Kind: record.PreviewCall, Of: c.ID, Tool: tool.Name, At: s.tx.Now(), Brief: s.briefID,
		}, s.brief, args, s.masker)
		if why := previewObjection(preview, c.Call, preview.Verdict); preview.State != record.Refused && why != "" {
			refuse(preview, record.Blocked, why)
		}
		if preview.State == record.Refused {
			c.Preview = &record.Preview{State: record.Failed, Text: preview.Why}
		} else {
			c.Preview = &record.Preview{State: record.Ready}
			permit(preview, record.ByPreview, "", s.tx.Now().Add(previewLimit))
		}
		previews = append(previews, preview)
	}
	return previews
}

// previewObjection keeps a tool that must always ask from running as another's preview.
// A dry run of the call's own tool is let be, since the rule that makes the call ask matches that too.
func previewObjection(preview, of *record.Call, verdict record.Verdict) string {
	if verdict.Action != string(config.AlwaysAsk) || verdict.Rule == "" || preview.Tool == of.Tool {
		return ""
	}
	return fmt.Sprintf("the rule at %s says that %s always asks, and a preview cannot", rule.Place(verdict.File, verdict.Line), preview.Tool)
}

// awaitPreviews reports whether the step's cards must wait for any preview, and limits that wait.
func (s *step) awaitPreviews(previews []*record.Call) bool {
	if !slices.ContainsFunc(previews, func(preview *record.Call) bool { return preview.State == record.Ready }) {
		return false
	}
	s.tx.SetTimer(showJob(record.StepID(s.run, s.memory.Step)), s.tx.Now().Add(previewLimit))
	return true
}

// attachPreview gives an ask what its preview found. One that comes after the card is out changes nothing,
// so that a card never shifts under the person who is reading it.
func (g *Gate) attachPreview(tx *store.Tx, memory *record.Memory, preview *record.Call, outcome record.Outcome) {
	call := store.Call(preview.Of).Get(tx)
	if call == nil || call.Preview == nil || call.Preview.State != record.Ready {
		return
	}
	masker := g.masker(memory)
	call.Preview = &record.Preview{State: record.Failed, Text: cmp.Or(preview.Why, preview.Excerpt)}
	if preview.State == record.Done {
		call.Preview = &record.Preview{State: record.Done, Text: text.Cut(masker.Text(outcome.Text), previewLength)}
		tool, _ := tx.Brief(call.Brief).Tool(call.Tool)
		args, err := rule.Parse(call.Args)
		if a := g.lastGood(call.Agent); a != nil && err == nil {
			a.describe(call, tool, args, masker, json.RawMessage(masker.Text(string(outcome.JSON))))
		}
	}
	store.Call(call.ID).Put(tx, call)
}

// reveal posts a step's cards once its previews are in or out of time. A job of format 1 names the run in place of the step.
func reveal(tx *store.Tx, step string) {
	tx.StopTimer(showJob(step))
	for _, card := range store.GetAll(tx, store.Card, store.Memory(record.RunOf(step)).OrNew(tx).Cards) {
		if !card.Hidden || !strings.HasPrefix(card.ID, step+".") {
			continue
		}
		for _, call := range store.GetAll(tx, store.Call, card.Calls) {
			if call.Preview != nil && call.Preview.State == record.Ready {
				call.Preview = &record.Preview{State: record.Failed, Text: "it took longer than " + previewLimit.String()}
				store.Call(call.ID).Put(tx, call)
			}
		}
		card.Hidden = false
		store.Card(card.ID).Put(tx, card)
		if !card.Closed {
			show(tx, card)
		}
	}
}
