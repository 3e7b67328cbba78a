package demo

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/assent-bot/assent/internal/record"
	modelsim "github.com/assent-bot/assent/internal/sim/model"
	"github.com/assent-bot/assent/internal/view"
)

const (
	inboxTool   = "mail.inbox"
	sendTool    = "mail.send"
	archiveTool = "mail.archive"

	replyPrefix = "Re: "
	noteSubject = "A note from the office"
	mostDrafts  = 4 // of one reply
)

var (
	givenReason = regexp.MustCompile(`(?s)^NOT RUN\..*?Their reason: "(.*)"\. Act on`)
	ownersReply = regexp.MustCompile(`(?s)An owner's reply: "(.*)"`)
	anAddress   = regexp.MustCompile(`[\w.+-]+@[\w-]+(?:\.[\w-]+)+`)
	callsItOff  = regexp.MustCompile(`(?i)\b(no|not|don['’]?t|never|stop|skip|ignore|leave|drop|cancel|wait|later|wrong|spam)\b`)
)

var replies = map[string]string{
	"March invoice":      "The total is 1,840 euros.",
	"Delivery on Friday": "Yes, we are in from eight.",
	"Friday, at nine":    "Nine suits us. See you then.",
	"Order 1042":         "It was shipped this morning.",
}

// draft is a call of the send tool, as the script writes it.
type draft struct {
	sendArgs
	Review *record.Review `json:"_review,omitempty"`
}

// script stands in for a model. Like one, it knows only the conversation: it reads the inbox,
// drafts a reply to each message, redrafts from an owner's reason, archives, and reports. It answers an owner's reply by writing to the address in it.
func script(c modelsim.Conversation) modelsim.Reply {
	if c.Step == 0 {
		return modelsim.Reply{Calls: []modelsim.Call{{Tool: inboxTool, Args: "{}"}}}
	}
	if reply, replied := passOn(c); replied {
		return reply
	}
	var found inboxResult
	if json.Unmarshal([]byte(c.Results[0][0].Text), &found) != nil {
		return modelsim.Reply{Text: "I could not read the inbox."}
	}
	var calls []modelsim.Call
	var dealtWith, report []string
	for _, l := range found.Messages {
		tries := triesAt(l, c)
		if next, ok := nextDraft(l, tries); ok {
			calls = append(calls, call(sendTool, next))
			continue
		}
		said, done := outcome(l, tries)
		report = append(report, said)
		if done {
			dealtWith = append(dealtWith, l.ID)
		}
	}
	switch {
	case len(calls) > 0:
		return modelsim.Reply{Calls: calls}
	case len(report) == 0:
		return modelsim.Reply{Text: "The inbox is empty."}
	case len(dealtWith) > 0 && c.Results[c.Step-1][0].Tool != archiveTool:
		return modelsim.Reply{Calls: []modelsim.Call{call(archiveTool, archiveArgs{dealtWith})}}
	}
	return modelsim.Reply{Text: strings.Join(report, " ")}
}

// passOn acts on an owner's latest reply, if there is one.
func passOn(c modelsim.Conversation) (reply modelsim.Reply, replied bool) {
	for _, note := range c.Notes {
		if said := ownersReply.FindStringSubmatch(note); said != nil {
			reply, replied = answerTo(said[1], c), true
		}
	}
	return reply, replied
}

func answerTo(words string, c modelsim.Conversation) modelsim.Reply {
	note := sendArgs{To: anAddress.FindString(words), Subject: noteSubject, Body: words}
	if _, message, found := strings.Cut(words, " that "); found {
		note.Body = view.Sentence(message)
	}
	if note.To == "" {
		return modelsim.Reply{Text: "I am only a script, and can pass a message on if you name an address."}
	}
	for _, result := range slices.Concat(c.Results...) {
		var sent sendArgs
		if json.Unmarshal([]byte(result.Args), &sent) != nil || sent != note {
			continue
		}
		if result.Failed {
			return modelsim.Reply{Text: "My note to " + note.To + " was not sent."}
		}
		return modelsim.Reply{Text: "I wrote to " + note.To + "."}
	}
	return modelsim.Reply{Calls: []modelsim.Call{call(sendTool, draft{sendArgs: note})}}
}

func call[Args draft | archiveArgs](tool string, args Args) modelsim.Call {
	encoded, _ := json.Marshal(args) // only strings
	return modelsim.Call{Tool: tool, Args: string(encoded)}
}

// try is an earlier draft, and what came of it.
type try struct {
	sendArgs
	modelsim.Result
}

func triesAt(l letter, c modelsim.Conversation) []try {
	var tries []try
	for _, result := range slices.Concat(c.Results...) {
		t := try{Result: result}
		if result.Tool == sendTool && json.Unmarshal([]byte(result.Args), &t.sendArgs) == nil && t.Subject == replyPrefix+l.Subject {
			tries = append(tries, t)
		}
	}
	return tries
}

func nextDraft(l letter, tries []try) (draft, bool) {
	if len(tries) == 0 {
		return firstDraft(l), !l.Answered
	}
	last := tries[len(tries)-1]
	reason := givenReason.FindStringSubmatch(last.Text)
	if reason == nil || len(tries) >= mostDrafts {
		return draft{}, false
	}
	return redraft(last.sendArgs, reason[1])
}

func firstDraft(l letter) draft {
	first := draft{sendArgs: sendArgs{To: l.From, Subject: replyPrefix + l.Subject, Body: replies[l.Subject]}}
	if first.Body == "" {
		first.Body = "Thank you. We will see to it today."
	}
	return first
}

// redraft follows a reason: to another address if it names one, nowhere if it says no, and otherwise with its words added.
func redraft(declined sendArgs, reason string) (draft, bool) {
	next := draft{sendArgs: declined, Review: &record.Review{Evidence: fmt.Sprintf(`you declined the last draft with "%s"`, reason)}}
	others := slices.DeleteFunc(anAddress.FindAllString(reason, -1), func(address string) bool { return strings.EqualFold(address, declined.To) })
	if len(others) > 0 {
		next.To = others[len(others)-1]
		return next, true
	}
	next.Body += "\nP.S. " + reason
	return next, !callsItOff.MatchString(reason)
}

// outcome words what became of a message, and says whether it can be archived.
func outcome(l letter, tries []try) (said string, done bool) {
	if len(tries) == 0 {
		return fmt.Sprintf("%q had been answered already.", l.Subject), true
	}
	switch last := tries[len(tries)-1]; {
	case !last.Failed && len(tries) > 1:
		return fmt.Sprintf("I answered %q as you told me to.", l.Subject), true
	case !last.Failed:
		return fmt.Sprintf("I answered %q.", l.Subject), true
	case strings.HasPrefix(last.Text, "NOT RUN. An owner declined"):
		return fmt.Sprintf("You declined my reply to %q, so I sent none.", l.Subject), true
	}
	return fmt.Sprintf("My reply to %q was not sent, so it stays in the inbox.", l.Subject), false
}
