package runner

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/text"
)

const (
	noticeMark  = "[Assent] "
	budgetSpent = "This run may raise no more approval cards. Calls that need one will be refused."
)

var afterMisstep = map[record.Misstep]string{
	record.EmptyReply:  "Your last reply was empty. Make the calls that your job still needs, or write your report.",
	record.CallAsText:  "Your last reply has a tool call written as text, so nothing ran. Make it as a real tool call, or write your report without it.",
	record.UnreadReply: "An owner wrote to you before your report went out, so it has not. Act on their words, and then write your whole report again.",
}

// tell returns the host's next turn, or none when the model only paused.
// It drops from p.news what the turn does not tell, which is then left for a later one.
func (p *progress) tell(agent *config.Agent, api config.API) []record.Turn {
	switch {
	case p.continuing():
		return []record.Turn{p.continuation(agent, api)}
	case len(p.run.Steps) == 0:
		return []record.Turn{p.opening(agent, api)}
	case p.limit != "", len(p.calls) == 0 && p.run.Misstep != record.UnreadReply: // the model could not act on it
		p.news = nil
	}
	notice := p.notice(agent)
	if len(p.calls) == 0 && notice == "" {
		return nil
	}
	var results []record.Result
	for i, call := range p.calls {
		results = append(results, p.result(call, p.run.WireIDs[i], carriesOwnersApart(api)))
	}
	owners := callWords(p.calls, api)
	for _, item := range p.news {
		owners.add(item.Text, item.Words)
	}
	return []record.Turn{hostTurn(results, notice, owners, api)}
}

// ownersWords is what a turn passes on from the owners.
type ownersWords struct {
	lines []string // as the model is told
	typed []string // the parts of them that an owner typed
}

func (w *ownersWords) add(line, typed string) {
	if line != "" {
		w.lines = append(w.lines, line)
	}
	if typed != "" && !slices.Contains(w.typed, typed) {
		w.typed = append(w.typed, typed)
	}
}

func (w ownersWords) plus(more ownersWords) ownersWords {
	return ownersWords{slices.Concat(w.lines, more.lines), slices.Concat(w.typed, more.typed)}
}

// hostTurn puts a later turn together. Our own words stay in the results, if there are any, so that any text after them is an owner's.
func hostTurn(results []record.Result, notice string, owners ownersWords, api config.API) record.Turn {
	turn := record.Turn{Results: results, Said: owners.typed}
	var ours []string
	if notice != "" {
		ours = append(ours, noticeMark+notice)
	}
	if carriesOwnersApart(api) {
		turn.Owners = strings.Join(owners.lines, "\n")
	} else {
		for _, line := range owners.lines {
			ours = append(ours, noticeMark+line)
		}
	}
	switch {
	case len(results) == 0:
		turn.Text = strings.Join(ours, "\n")
	case len(ours) > 0:
		results[len(results)-1].After += "\n" + strings.Join(ours, "\n")
	}
	return turn
}

// notice is what we have to say of the run as a whole. That is rare, since a model that hears from us at every step takes us for injected text.
func (p *progress) notice(agent *config.Agent) string {
	switch {
	case p.limit != "":
		return "This is your last turn, because the run has reached its " + p.limit + ". Make no calls. Write your report: what you did, and what is left undone."
	case len(p.calls) == 0:
		return afterMisstep[p.run.Misstep]
	case agent.AskBudget != nil && p.memory.Raised >= *agent.AskBudget && !p.wasTold(budgetSpent):
		return budgetSpent
	}
	return ""
}

func (p *progress) wasTold(notice string) bool {
	return slices.ContainsFunc(p.turns[min(p.run.Inherited, len(p.turns)):], func(turn record.Turn) bool {
		return strings.Contains(turn.Text, notice) || len(turn.Results) > 0 && strings.Contains(turn.Results[len(turn.Results)-1].After, notice)
	})
}

// result words a final call. One that did not run says so first, then who or what decided, then why, then what to do.
// With apart set, it only points to an owner's words.
func (p *progress) result(call *record.Call, wireID string, apart bool) record.Result {
	told := record.Result{WireID: wireID, Failed: call.State != record.Done}
	switch call.State {
	case record.Done:
		p.addOutput(&told, call)
	case record.Failed:
		told.Text, told.Digest = "The call failed: ", record.Hash(call.Tool, call.Digest)
		p.addOutput(&told, call)
		if times := p.failures(told.Digest) + 1; times > 1 {
			told.After += fmt.Sprintf("\n%sYou are repeating yourself: this same call has now failed %d times. Change it or give it up, and say so in your report.", noticeMark, times)
		}
	case record.Unknown:
		told.Text = "OUTCOME UNKNOWN. The call was sent, and may or may not have taken effect: " + why(call) +
			". Check with a read before you rely on it. Do not repeat it unless you find that it did not happen."
	case record.Expired:
		told.Text = "NOT RUN. The ask expired: " + call.Why + ". That is silence, not a person's judgement of the call. " +
			"Do not repeat it in this run; say in your report that it is left undone."
	default:
		told.Text = "NOT RUN. " + notRun(call, apart)
	}
	if call.Kind == record.EditedCall {
		edit := "An owner edited this call before approving it. Its arguments became: " + call.Args
		if apart {
			edit = "An owner edited this call before approving it. Their version follows these results."
		}
		if call.Decision == nil || call.State == record.Declined { // it was shown again after the edit, and got no yes
			edit = strings.Replace(edit, " before approving it", "", 1)
		}
		if call.State.Sent() {
			told.Text = edit + "\nThat is what was sent. " + told.Text
		} else {
			told.Text += "\n" + edit
		}
	}
	return told
}

// addOutput has a result refer to what the tool returned, which is stored once. Format 1 kept that in the call.
func (p *progress) addOutput(told *record.Result, call *record.Call) {
	const what = "what the tool returned when this call ran"
	output, stored := p.outputs[call.ID]
	if !stored {
		told.Text += marked(call.Result, what)
		return
	}
	before, after := fenceImitation(output.Text, what)
	told.Text, told.Output, told.After = told.Text+before, call.ID, after
}

// failures counts how often a call has failed in earlier steps.
func (p *progress) failures(digest string) (count int) {
	for _, turn := range p.turns {
		for _, result := range turn.Results {
			if result.Digest == digest {
				count++
			}
		}
	}
	return count
}

// why may quote a server or its schema.
func why(call *record.Call) string {
	return marked(strings.TrimSuffix(call.Why, "."), "an error's text")
}

func notRun(call *record.Call, apart bool) string {
	switch {
	case call.Cause == record.DeclinedBefore:
		return "An owner declined this same call earlier in the run. " + reason(call.Decision, apart)
	case call.State == record.Declined:
		return "An owner declined this call. " + reason(call.Decision, apart)
	case call.Cause == record.ByPerson:
		return "An owner cancelled this call. " + reason(call.Decision, apart)
	case call.Cause == record.Invalid:
		return "The host refused this call: " + why(call) + ". Mend it and try again."
	case call.Cause == record.Blocked || call.Cause == record.OverBudget:
		return "The host refused this call: " + call.Why + ". Do not repeat it; say in your report that it is left undone."
	}
	return "The host cancelled this call before sending it: " + why(call) + ". Say in your report if it is left undone."
}

func reason(decision *record.Decision, apart bool) string {
	switch {
	case decision == nil || decision.Reason == "":
		return "They gave no reason. Do not repeat the call."
	case apart:
		return "Their reason follows these results. Act on the reason, and do not repeat the call."
	}
	return `Their reason: "` + decision.Reason + `". Act on the reason, and do not repeat the call.`
}

// callWords gives a step's edits, and then each of its reasons once. A call is named by its place and its tool,
// since its title may quote a stranger. It has no lines where the API leaves an owner's words in the results.
func callWords(calls []*record.Call, api config.API) (words ownersWords) {
	var reasons []string
	about := map[string][]string{}
	for i, call := range calls {
		name := "call " + strconv.Itoa(i+1) + " (" + call.Tool + ")"
		if call.Kind == record.EditedCall {
			words.add("An owner edited "+name+". Its arguments became: "+call.Args, call.Args)
		}
		if call.Decision == nil || call.Decision.Reason == "" || call.State.Sent() {
			continue
		}
		if about[call.Decision.Reason] == nil {
			reasons = append(reasons, call.Decision.Reason)
		}
		about[call.Decision.Reason] = append(about[call.Decision.Reason], name)
	}
	for _, reason := range reasons {
		words.add("An owner said no to "+text.List(about[reason])+`. Their reason: "`+reason+`"`, reason)
	}
	if !carriesOwnersApart(api) {
		words.lines = nil
	}
	return words
}
