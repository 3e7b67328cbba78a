package slacksim

import (
	"encoding/json"
	"math"
	"reflect"
	"regexp"
	"slices"
)

// The part of Block Kit that is accepted, with Slack's limits.

const (
	unlimited     = math.MaxInt32
	maxInputChars = 3000
)

func plainShape(most int) rule {
	return shape(fields{"text!": readable(most), "emoji": boolean})
}

func plainText(most int) rule {
	return byType(map[string]rule{"plain_text": plainShape(most)})
}

func anyText(most int) rule {
	return byType(map[string]rule{
		"plain_text": plainShape(most),
		"mrkdwn":     shape(fields{"text!": readable(most), "verbatim": boolean}),
	})
}

var (
	identifier  = str(1, 255)
	buttonStyle = enum("primary", "danger")

	confirmRule = shape(fields{
		"title!": plainText(100), "text!": anyText(300),
		"confirm!": plainText(30), "deny!": plainText(30), "style": buttonStyle,
	})
	buttonRule = shape(fields{
		"action_id": identifier, "text!": plainText(75), "value": str(1, 2000), "url": str(1, 3000),
		"style": buttonStyle, "confirm": confirmRule, "accessibility_label": str(1, 75),
	})
	overflowRule = shape(fields{
		"action_id": identifier, "confirm": confirmRule,
		"options!": distinct("value", list(1, 5, shape(fields{
			"text!": plainText(75), "value!": str(1, 75), "description": plainText(75), "url": str(1, 3000),
		}))),
	})
	checkboxesRule = shape(fields{
		"action_id": identifier, "confirm": confirmRule, "focus_on_load": focus,
		"options!": distinct("value", list(1, 10, shape(fields{
			"text!": anyText(75), "value!": str(1, 75), "description": anyText(75),
		}))),
		"initial_options": list(1, 10, func(*checker, string, any) {}),
	}, initialAmongOptions)
	textInputRule = shape(fields{
		"action_id": identifier, "placeholder": plainText(150), "focus_on_load": focus,
		"initial_value": str(0, maxInputChars), "multiline": boolean,
		"min_length": integer(0, maxInputChars), "max_length": integer(1, maxInputChars),
	}, lengthsAgree)
	numberInputRule = shape(fields{
		"action_id": identifier, "placeholder": plainText(150), "focus_on_load": focus,
		"is_decimal_allowed!": boolean, "initial_value": numeral, "min_value": numeral, "max_value": numeral,
	})
	controlRule = byType(map[string]rule{"button": buttonRule, "overflow": overflowRule, "checkboxes": checkboxesRule})
)

var (
	textStyle = shape(fields{"bold": boolean, "italic": boolean, "strike": boolean, "code": boolean})
	richText  = shape(fields{"text!": readable(unlimited), "style": textStyle})
	richLink  = shape(fields{"url!": str(1, 3000), "text": readable(unlimited), "unsafe": boolean, "style": textStyle})
	richSpans = list(1, unlimited, byType(map[string]rule{
		"text":  richText,
		"link":  richLink,
		"user":  shape(fields{"user_id!": userID, "style": textStyle}),
		"emoji": shape(fields{"name!": identifier, "unicode": identifier, "skin_tone": integer(1, 6), "style": textStyle}),
		"date": shape(fields{
			"timestamp!": integer(0, math.MaxInt64), "format!": identifier,
			"fallback": readable(unlimited), "url": str(1, 3000), "style": textStyle,
		}),
	}))
	richBorder  = integer(0, 1)
	richSection = shape(fields{"elements!": richSpans})
	richPart    = byType(map[string]rule{
		"rich_text_section": richSection,
		"rich_text_quote":   shape(fields{"elements!": richSpans, "border": richBorder}),
		"rich_text_preformatted": shape(fields{
			"elements!": list(1, unlimited, byType(map[string]rule{"text": richText, "link": richLink})),
			"border":    richBorder, "language": identifier,
		}),
		"rich_text_list": shape(fields{
			"elements!": list(1, unlimited, byType(map[string]rule{"rich_text_section": richSection})),
			"style!":    enum("bullet", "ordered"), "indent": integer(0, 8), "offset": integer(0, unlimited), "border": richBorder,
		}),
	})
)

var blockRule = byType(map[string]rule{
	"divider":   shape(fields{"block_id": identifier}),
	"header":    shape(fields{"block_id": identifier, "text!": plainText(150)}),
	"context":   shape(fields{"block_id": identifier, "elements!": list(1, 10, anyText(3000))}),
	"actions":   shape(fields{"block_id": identifier, "elements!": distinct("action_id", list(1, 25, controlRule))}),
	"rich_text": shape(fields{"block_id": identifier, "elements!": list(1, unlimited, richPart)}),
	"section": shape(fields{
		"block_id": identifier, "text": anyText(3000), "fields": list(1, 10, anyText(2000)),
		"accessory": controlRule, "expand": boolean,
	}, textOrFields),
	"input": shape(fields{
		"block_id": identifier, "label!": plainText(2000), "hint": plainText(2000), "optional": boolean,
		"element!": byType(map[string]rule{
			"plain_text_input": textInputRule, "number_input": numberInputRule, "checkboxes": checkboxesRule,
		}),
	}),
})

var (
	messageRule = distinct("block_id", list(0, 50, blockRule))
	viewBlocks  = distinct("block_id", list(0, 100, blockRule))
	viewRule    = byType(map[string]rule{
		"home": shape(fields{
			"blocks!": viewBlocks, "callback_id": str(0, 255), "private_metadata": str(0, 3000), "external_id": str(0, 255),
		}),
		"modal": shape(fields{
			"blocks!": viewBlocks, "callback_id": str(0, 255), "private_metadata": str(0, 3000), "external_id": str(0, 255),
			"title!": plainText(24), "submit": plainText(24), "close": plainText(24),
			"clear_on_close": boolean, "notify_on_close": boolean,
		}, submitWithInputs),
	})
)

var numeralPattern = regexp.MustCompile(`^-?(\d+(\.\d+)?|\.\d+)$`)

func numeral(c *checker, at string, value any) {
	if s, _ := value.(string); !numeralPattern.MatchString(s) {
		c.fail(at, "must be a number, written as a string")
	}
}

func userID(c *checker, at string, value any) {
	if s, _ := value.(string); !userPattern.MatchString(s) {
		c.fail(at, "must be a user id")
	}
}

func focus(c *checker, at string, value any) {
	boolean(c, at, value)
	if value == true {
		c.focused++
		if c.focused > 1 {
			c.fail(at, "only one element can have focus_on_load")
		}
	}
}

func textOrFields(c *checker, at string, value any) {
	if o := value.(object); !has(o, "text") && !has(o, "fields") {
		c.fail(at, "must have text or fields")
	}
}

func initialAmongOptions(c *checker, at string, value any) {
	o := value.(object)
	initial, _ := o["initial_options"].([]any)
	for _, want := range initial {
		if !slices.ContainsFunc(o["options"].([]any), func(got any) bool { return reflect.DeepEqual(got, want) }) {
			c.fail(at+"/initial_options", "each must exactly match one of the options")
		}
	}
}

func lengthsAgree(c *checker, at string, value any) {
	o := value.(object)
	limit, limited := o["max_length"].(json.Number)
	if !limited {
		return
	}
	most, _ := limit.Int64()
	floor, _ := o["min_length"].(json.Number)
	least, _ := floor.Int64()
	initial, _ := o["initial_value"].(string)
	if max(least, int64(length(initial))) > most {
		c.fail(at, "min_length and initial_value must be within max_length")
	}
}

func submitWithInputs(c *checker, at string, value any) {
	o := value.(object)
	isInput := func(block any) bool { return block.(object)["type"] == "input" }
	if !has(o, "submit") && slices.ContainsFunc(o["blocks"].([]any), isInput) {
		c.fail(at, "must define submit to use an input block")
	}
}
