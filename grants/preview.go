package grants

import (
	"cmp"
	"encoding/json"
	"time"

	"github.com/assent-bot/assent/grants/internal/rule"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/text"
)

const (
	previewLimit  = 5 * time.Second
	previewLength = 20_000
)

func showJob(run string) record.Job { return record.Job{Kind: record.ShowJob, ID: run} }

// requestPreviews queues the previews of a step's asks, and reports whether the cards must wait for any.
func (s *step) requestPreviews(calls []*candidate) bool {
	pending := false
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
		preview := s.hostCall(&record.Call{
			ID: record.PreviewID(c.ID), Kind: record.PreviewCall, Of: c.ID, Tool: tool.Name, At: s.tx.Now(), Brief: s.briefID,
		}, s.brief, args, s.masker)
		if preview.State == record.Refused {
			c.Preview = &record.Preview{State: record.Failed, Text: preview.Why}
			enter(s.tx, preview)
			continue
		}
		c.Preview, pending = &record.Preview{State: record.Ready}, true
		permit(preview, record.ByPreview, "", s.tx.Now().Add(previewLimit))
		enter(s.tx, preview)
		store.OpenPreviews(s.run).Add(s.tx, preview.ID)
		dispatch(s.tx, s.agent, preview)
	}
	if pending {
		s.tx.SetTimer(showJob(s.run), s.tx.Now().Add(previewLimit))
	}
	return pending
}

// attachPreview gives an ask what its preview found. One that comes after the card is out changes nothing,
// so that a card never shifts under the person who is reading it.
func (g *Gate) attachPreview(tx *store.Tx, memory *record.Memory, preview *record.Call, result json.RawMessage) {
	call := store.Call(preview.Of).Get(tx)
	if call == nil || call.Preview == nil || call.Preview.State != record.Ready {
		return
	}
	masker := g.masker(memory)
	call.Preview = &record.Preview{State: record.Failed, Text: cmp.Or(preview.Why, preview.Excerpt)}
	if preview.State == record.Done {
		call.Preview = &record.Preview{State: record.Done, Text: text.Cut(masker.Text(preview.Result), previewLength)}
		tool, _ := tx.Brief(call.Brief).Tool(call.Tool)
		args, err := rule.Parse(call.Args)
		if a := g.lastGood(call.Agent); a != nil && err == nil {
			a.describe(call, tool, args, masker, json.RawMessage(masker.Text(string(result))))
		}
	}
	store.Call(call.ID).Put(tx, call)
}

// reveal posts a step's cards once its previews are in or out of time.
func reveal(tx *store.Tx, run string) {
	memory := store.Memory(run).OrNew(tx)
	cards := store.GetAll(tx, store.Card, memory.Cards)
	for _, card := range cards {
		// A job left over from an earlier step must not cut this step's previews short.
		if card.Hidden && tx.Now().Before(card.AskedAt.Add(previewLimit)) && store.OpenPreviews(run).Count(tx) > 0 {
			tx.SetTimer(showJob(run), card.AskedAt.Add(previewLimit))
			return
		}
	}
	for _, card := range cards {
		if !card.Hidden {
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
		tx.StopTimer(showJob(run))
	}
}
