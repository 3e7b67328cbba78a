package slacksim

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

var (
	angled      = regexp.MustCompile(`<([^<>\n]+)>`)
	bareLink    = regexp.MustCompile(`(?i)\b(?:[a-z][a-z0-9+.-]*://|www\.)[^\s<>]+|[\w.+-]+@[\w-]+(?:\.[\w-]+)+`)
	bareMention = regexp.MustCompile(`(?:^|[^\w&])([@#]\w[\w-]*)`)
	codeSpan    = regexp.MustCompile("(?s:```(.+?)```)|`([^`\n]+)`")
	emphases    = []*regexp.Regexp{emphasis(`\*`), emphasis(`_`), emphasis(`~`)}

	unescape  = strings.NewReplacer("&lt;", "<", "&gt;", ">", "&amp;", "&")
	zeroWidth = strings.NewReplacer("\u200b", "", "\u200c", "", "\u200d", "", "\u2060", "", "\ufeff", "")
)

func emphasis(mark string) *regexp.Regexp {
	const edge = `[\s\pP\pS]`
	return regexp.MustCompile(`(^|` + edge + `)` + mark + `([^` + mark + `\n]+)` + mark + `($|` + edge + `)`)
}

// reading is what a person would see in some text and blocks, and what in it would be live.
type reading struct {
	lines []string
	live  []string
}

func (r *reading) shown() string { return zeroWidth.Replace(strings.Join(r.lines, "\n")) }

func (r *reading) say(line string) {
	if line != "" {
		r.lines = append(r.lines, line)
	}
}

func (r *reading) enliven(target string) {
	if target != "" && !slices.Contains(r.live, target) {
		r.live = append(r.live, target)
	}
}

func (r *reading) nodes(nodes []node) {
	for i := range nodes {
		r.node(&nodes[i])
	}
}

func (r *reading) node(n *node) {
	if n == nil {
		return
	}
	switch n.Type {
	case "mrkdwn", "plain_text":
		r.label(label{Type: n.Type, Text: n.Text.Text, Verbatim: n.Verbatim})
		return
	case "rich_text_section", "rich_text_quote", "rich_text_preformatted":
		r.spans(n.Elements)
		return
	}
	r.label(n.Label)
	r.label(n.Text)
	r.enliven(n.URL)
	r.say(n.InitialValue)
	for _, field := range n.Fields {
		r.label(field)
	}
	for _, o := range n.Options {
		r.label(o.Text)
		r.label(o.Description)
		r.enliven(o.URL)
	}
	r.nodes(n.Elements)
	r.node(n.Accessory)
	r.node(n.Element)
	r.label(n.Hint)
}

func (r *reading) spans(spans []node) {
	var line strings.Builder
	for _, span := range spans {
		r.enliven(span.URL)
		switch span.Type {
		case "user":
			r.enliven("<@" + span.UserID + ">")
			line.WriteString("<@" + span.UserID + ">")
		case "emoji":
			line.WriteString(":" + span.Name + ":")
		case "date":
			line.WriteString(cmp.Or(span.Fallback, span.Format))
		default:
			line.WriteString(cmp.Or(span.Text.Text, span.URL))
		}
	}
	r.say(line.String())
}

func (r *reading) label(l label) {
	if l.Type == "mrkdwn" {
		r.mrkdwn(l.Text, autoLinks{urls: !l.Verbatim, names: !l.Verbatim})
	} else {
		r.say(l.Text)
	}
}

// autoLinks says what Slack makes live without angle brackets.
type autoLinks struct{ urls, names bool }

func (r *reading) mrkdwn(text string, auto autoLinks) {
	r.say(unescape.Replace(angled.ReplaceAllStringFunc(withoutMarkup(text), r.bracketed)))

	bare := angled.ReplaceAllString(text, " ")
	if auto.urls {
		for _, link := range bareLink.FindAllString(bare, -1) {
			r.enliven(unescape.Replace(link))
		}
	}
	if !auto.names {
		return
	}
	for _, match := range bareMention.FindAllStringSubmatch(bareLink.ReplaceAllString(bare, " "), -1) {
		switch name := match[1]; name {
		case "@here", "@channel", "@everyone":
			r.enliven("<!" + name[1:] + ">")
		default:
			// "#3" is a number, and names no channel.
			if strings.Trim(name, "#0123456789") != "" {
				r.enliven(name)
			}
		}
	}
}

// bracketed notes what one <…> makes live, and returns how it reads.
func (r *reading) bracketed(whole string) string {
	target, text, _ := strings.Cut(whole[1:len(whole)-1], "|")
	switch {
	case strings.HasPrefix(target, "!date^"):
		if parts := strings.SplitN(target, "^", 4); len(parts) == 4 {
			r.enliven(unescape.Replace(parts[3]))
		}
		return cmp.Or(text, whole)
	case strings.IndexAny(target, "@#!") == 0:
		r.enliven("<" + target + ">")
		return "<" + target + ">"
	}
	r.enliven(unescape.Replace(target))
	return cmp.Or(text, target)
}

// withoutMarkup drops the marks of bold, italic, struck and code text.
func withoutMarkup(text string) string {
	var out strings.Builder
	rest := 0
	for _, at := range codeSpan.FindAllStringIndex(text, -1) {
		out.WriteString(withoutEmphasis(text[rest:at[0]]))
		out.WriteString(strings.Trim(text[at[0]:at[1]], "`"))
		rest = at[1]
	}
	return out.String() + withoutEmphasis(text[rest:])
}

func withoutEmphasis(text string) string {
	if !strings.ContainsAny(text, "*_~") {
		return text
	}
	for _, marks := range emphases {
		// Twice, because neighbours share the space between them.
		text = marks.ReplaceAllString(marks.ReplaceAllString(text, "$1$2$3"), "$1$2$3")
	}
	return text
}
