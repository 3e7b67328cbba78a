package runner

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/assent-bot/assent/internal/mask"
	"github.com/assent-bot/assent/internal/model"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/view"
)

// telling is the making of a run's story.
type telling struct {
	*view.Story
	masker  *mask.Masker
	outputs map[string]record.Output
	results map[string]record.Result // what the model was told, by call
}

// Story returns the whole of a run as people may see it, or nil.
func (r *Runner) Story(tx *store.Tx, id string) *view.Story {
	run := store.Run(id).Peek(tx)
	if run == nil {
		return nil
	}
	masker, complete := r.gate.RunMasker(tx, run)
	t := &telling{Story: &view.Story{Closing: view.LoadClosing(tx, id), Continues: run.Continues, Steps: []view.StoryStep{}}, masker: masker, results: map[string]record.Result{}}
	if complete {
		turns := store.Turns(id).All(tx)
		t.outputs = store.Outputs(id).All(tx)
		t.addBrief(tx.Brief(run.Brief))
		t.addTurns(turns[min(run.Inherited, len(turns)):])
		if len(turns) == 0 && run.Usage.Total() > 0 {
			t.Missing = "Its conversation and results are past transcript_retention, so only its calls are left."
		}
	} else {
		t.Missing = "Its conversation and results are left out: the file of " + run.Agent + " cannot be read, so its secrets could not be masked."
	}
	for _, call := range requestedCalls(tx, id) {
		t.addCall(call)
	}
	return t.Story
}

func (t *telling) addBrief(brief *record.Brief) {
	t.Model, t.Prompt = brief.Model, t.masker.JSON(brief.System)
	for _, offer := range brief.Offers {
		t.Tools = append(t.Tools, offer.Name)
	}
}

// addTurns makes a step of each of the model's turns. The results in the host's turn before it belong to the step before.
func (t *telling) addTurns(turns []record.Turn) {
	var told, owners []string
	for _, turn := range turns {
		for i, result := range turn.Results {
			t.results[record.CallID(t.ID, len(t.Steps), i+1)] = result
		}
		told, owners = append(told, turn.Text), append(owners, turn.Owners)
		if turn.Raw != nil {
			t.Steps = append(t.Steps, view.StoryStep{Told: t.joined(told), Owners: t.joined(owners), Said: t.masker.JSON(model.Said(turn.Raw))})
			told, owners = nil, nil
		}
	}
}

func (t *telling) joined(texts []string) string {
	return t.masker.JSON(strings.TrimSpace(strings.Join(texts, "\n")))
}

func (t *telling) addCall(call *record.Call) {
	shown, output, place := view.StoryCallOf(call), t.outputs[call.ID], call.ID
	if call.Kind == record.EditedCall {
		place = call.Of
	}
	if result, heard := t.results[place]; heard && call.Cause != record.Edited {
		shown.Result, shown.Heard = result.Text+t.outputs[result.Output].Text+result.After, true
	} else {
		shown.Result = cmp.Or(output.Text, shown.Result)
	}
	// A later call may have shown an earlier value to be a secret.
	shown.Result, shown.Folder, shown.Images = t.masker.JSON(shown.Result), t.masker.Text(shown.Folder), len(output.Images)
	shown.Arguments = t.masker.Value(shown.Arguments)
	if shown.Decision != nil {
		shown.Decision.Reason = t.masker.Text(shown.Decision.Reason)
	}

	step, _ := strconv.Atoi(strings.TrimPrefix(record.StepOf(call.ID), t.ID+"."))
	step = max(step, 1)
	for len(t.Steps) < step {
		t.Steps = append(t.Steps, view.StoryStep{})
	}
	t.Steps[step-1].Calls = append(t.Steps[step-1].Calls, shown)
}
