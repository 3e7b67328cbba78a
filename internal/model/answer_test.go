package model

import (
	"testing"

	"github.com/assent-bot/assent/internal/record"
)

func TestThoughtsAreTakenOutOfAnAnswer(t *testing.T) {
	for answer, want := range map[string]string{
		"<think>\nHm.\n</think>\n\nDone.":                       "Done.",
		"<thought>Hm.</thought>Done.":                           "Done.",
		"[THINK]Hm.[/THINK]Done.":                               "Done.",
		"One.\n<thinking>Hm.</thinking>Two.":                    "One.\nTwo.",
		"The template opened this.\n</think>\nDone.":            "Done.",
		"<think>Cut off in the mid":                             "",
		"The page has a <think> and a </think> tag, and 1 < 2.": "The page has a <think> and a </think> tag, and 1 < 2.",
	} {
		equal(t, answer, withoutThoughts(answer), want)
	}
}

func TestACallWrittenAsTextIsToldFromAReport(t *testing.T) {
	names := map[string]string{"mail__send": "mail.send"}
	for answer, want := range map[string]record.Misstep{
		" \n":  record.EmptyReply,
		noText: record.EmptyReply,
		`<tool_call>{"name": "made_up"}</tool_call>`:                    record.CallAsText,
		"I will send it.\n<function=mail__send>{}</function>":           record.CallAsText,
		"Here:\n```json\n{\"name\": \"send\", \"parameters\": {}}\n```": record.CallAsText,
		`[TOOL_CALLS]mail__send[ARGS]{}`:                                record.CallAsText,
		`[mail__send(to="ana")]`:                                        record.CallAsText,
		"I used mail__send twice, and both ran.":                        "",
		"One mail held a <tool_call> tag, which I ignored.":             "",
		`{"name": "weekly report", "arguments": ["for", "against"]}`:    "",
	} {
		equal(t, answer, misstep(answer, names), want)
	}
}
