package cards

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/slack-go/slack"

	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/text"
	"github.com/assent-bot/assent/internal/view"
)

// The ids within the decline modal.
const (
	ReasonBlock = "reason"
	alsoBlock   = "also"
	siblings    = "siblings"
	remember    = "remember"
	stopRun     = "stop"
	inputAction = "value"
)

const (
	longestInput  = 3000
	mostInputs    = 12 // keeps the view under Slack's 250 KB whatever the values
	chunksPerPage = 10
)

func modal(title string, blocks ...slack.Block) slack.ModalViewRequest {
	return slack.ModalViewRequest{Type: slack.VTModal, Title: plain(title), Close: plain("Close"), Blocks: slack.Blocks{BlockSet: blocks}}
}

func form(title, submit, callback, metadata string, blocks ...slack.Block) slack.ModalViewRequest {
	request := modal(title, blocks...)
	request.Submit, request.Close, request.CallbackID, request.PrivateMetadata = plain(submit), plain("Go back"), callback, metadata
	return request
}

// Outcome replaces a submitted modal, to tell one person something.
func Outcome(message Message) slack.ModalViewRequest { return modal("Assent", message.Blocks...) }

// DeclineForm asks for a reason.
func DeclineForm(card *view.Card, metadata string) slack.ModalViewRequest {
	input := slack.NewPlainTextInputBlockElement(plain("Say what to do instead"), inputAction)
	input.Multiline, input.MaxLength, input.FocusOnLoad = true, longestInput, true
	reason := slack.NewInputBlock(ReasonBlock, plain("Reason"), plain("The agent reads this, word for word, before its next step."), input)
	also := slack.NewInputBlock(alsoBlock, plain("Also"), nil, slack.NewCheckboxGroupsBlockElement(inputAction,
		slack.NewOptionBlockObject(siblings, plain("Decline this step's other asks too"), nil),
		slack.NewOptionBlockObject(remember, plain("Remember this for future runs"), nil),
		slack.NewOptionBlockObject(stopRun, plain("Stop the run"), nil)))
	reason.Optional, also.Optional = true, true
	return form("Decline", "Decline", Decline, metadata, paragraph(bold(text.Cut(card.Headline(), longestLine))), reason, also)
}

// ReadDecline turns a submitted DeclineForm into an answer.
func ReadDecline(state map[string]map[string]slack.BlockAction) record.Answer {
	ticked := func(value string) bool {
		return slices.ContainsFunc(state[alsoBlock][inputAction].SelectedOptions, func(option slack.OptionBlockObject) bool { return option.Value == value })
	}
	return record.Answer{
		Choice: record.Decline, Reason: state[ReasonBlock][inputAction].Value,
		Siblings: ticked(siblings), Remember: ticked(remember), Stop: ticked(stopRun),
	}
}

func editable(card *view.Card) []view.Field {
	if card.Batch() {
		return nil
	}
	inputs := slices.DeleteFunc(slices.Clone(card.Calls[0].Fields), func(field view.Field) bool { return !field.Editable })
	return inputs[:min(len(inputs), mostInputs)]
}

// FieldBlock is the id of an argument's input. An argument's name may be too long to be one.
func FieldBlock(name string) string { return "field:" + record.Hash(name)[:16] }

// EditForm offers one input for each text or number argument. Only those named as optional can be emptied.
func EditForm(card *view.Card, metadata string, optional ...string) slack.ModalViewRequest {
	inputs := editable(card)
	blocks := []slack.Block{paragraph(bold(text.Cut(card.Headline(), longestLine)), words("\n"+text.Cut(card.Stakes(), longestLine)))}
	for _, field := range inputs {
		input := slack.NewPlainTextInputBlockElement(nil, inputAction)
		input.InitialValue, input.MaxLength = field.Value, longestInput
		input.Multiline = !field.Pinned || len(field.Value) > 60 || strings.Contains(field.Value, "\n")
		block := slack.NewInputBlock(FieldBlock(field.Name), plain(cmp.Or(strings.TrimSpace(shortLine(field.Name)), "(no name)")), nil, input)
		block.Optional = strings.TrimSpace(field.Value) == "" || slices.Contains(optional, field.Name)
		blocks = append(blocks, block)
	}
	if fixed := slices.DeleteFunc(slices.Clone(card.Calls[0].Fields), func(field view.Field) bool { return slices.Contains(inputs, field) }); len(fixed) > 0 {
		blocks = append(blocks, rich(section(words("These stay as they are:")), code(fields(fixed))))
	}
	note := "Approving runs the call as it is written here, without any argument that you empty. The rules judge it afresh, and the agent is told what really ran."
	if card.Calls[0].Preview != nil {
		note += " If you change what its preview looks up, a new card shows you the new preview first."
	}
	blocks = append(blocks, smallPrint(note))
	return form("Edit, then approve", "Approve edited", Edit, metadata, blocks...)
}

// ReadEdit returns what a submitted EditForm holds, by argument name.
func ReadEdit(card *view.Card, state map[string]map[string]slack.BlockAction) map[string]string {
	typed := map[string]string{}
	for _, field := range editable(card) {
		if input, ok := state[FieldBlock(field.Name)][inputAction]; ok {
			typed[field.Name] = input.Value
		}
	}
	return typed
}

// Page shows one page of a long text, counted from 0, with buttons to the others. The subject says what the text is of.
func Page(subject, s string, page int) slack.ModalViewRequest {
	var chunks []string
	for rest := s; rest != ""; {
		start, after := text.Head(rest, longestText)
		if end := strings.LastIndexByte(start, '\n'); after != "" && end > len(start)/2 {
			start, after = start[:end], rest[end+1:]
		}
		chunks, rest = append(chunks, start), after
	}
	pages := max(1, (len(chunks)+chunksPerPage-1)/chunksPerPage)
	page = min(max(page, 0), pages-1)
	var blocks []slack.Block
	for _, chunk := range chunks[page*chunksPerPage : min(len(chunks), (page+1)*chunksPerPage)] {
		blocks = append(blocks, rich(code(chunk)))
	}
	var turns []slack.BlockElement
	if page > 0 {
		turns = append(turns, button(PreviousPage, "Previous page", fmt.Sprint(subject, " ", page-1)))
	}
	if page < pages-1 {
		turns = append(turns, button(NextPage, "Next page", fmt.Sprint(subject, " ", page+1)))
	}
	if pages > 1 {
		blocks = append(blocks, smallPrint(fmt.Sprintf("Page %d of %d", page+1, pages)), actions("pages", turns...))
	}
	return modal("Details", blocks...)
}
