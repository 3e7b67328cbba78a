package cards

import (
	"cmp"
	"slices"
	"strings"

	"github.com/slack-go/slack"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	extast "github.com/yuin/goldmark/extension/ast"
	source "github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"

	"github.com/assent-bot/assent/internal/text"
	"github.com/assent-bot/assent/internal/view"
)

const (
	mostSpans     = 300 // each adds its JSON to the message
	deepestIndent = 4
	answerCut     = "… (the rest is in Details)"
)

var markdownParser = goldmark.New(goldmark.WithExtensions(extension.Table, extension.Strikethrough, extension.TaskList)).Parser()

// markdown draws a model's Markdown as rich text of at most room characters and so many lines, and says if it is cut.
// It makes only text: a mention stays as it was typed, and a link is its label and then its address.
func markdown(s string, room, lines int) []slack.RichTextElement {
	start, rest := text.Head(strings.TrimSpace(s), 2*room) // bounds the parser's work
	d := &markdownDrawing{source: []byte(strings.ReplaceAll(start, "\r\n", "\n")), room: room, lines: lines, spansLeft: mostSpans}
	d.blocks(markdownParser.Parse(source.NewReader(d.source)))
	if d.cut || rest != "" {
		d.elements = append(d.elements, section(words(answerCut)))
	}
	return d.elements
}

type style = slack.RichTextSectionTextStyle

type markdownDrawing struct {
	source                 []byte
	room, lines, spansLeft int
	cut                    bool
	elements               []slack.RichTextElement
	spans                  []*slack.RichTextSectionTextElement // of the element that is being drawn
}

func (d *markdownDrawing) blocks(parent ast.Node) {
	for node := parent.FirstChild(); node != nil && !d.cut; node = node.NextSibling() {
		if list, ok := node.(*ast.List); ok {
			d.list(list, 0)
			continue
		}
		if d.afterText() && node.PreviousSibling().Kind() != ast.KindHeading && node.Kind() != ast.KindBlockquote && !isCode(node) {
			d.write("\n", style{}) // Slack leaves no gap between sections
		}
		if isCode(node) {
			d.write(d.rawText(node), style{})
		} else {
			d.draw(node, style{})
		}
		switch spans := d.take(); {
		case len(spans) == 0:
		case isCode(node):
			d.elements = append(d.elements, &slack.RichTextPreformatted{Type: slack.RTEPreformatted, Elements: spans})
		case node.Kind() == ast.KindBlockquote:
			d.elements = append(d.elements, quote(spans...))
		default:
			d.elements = append(d.elements, section(spans...))
		}
	}
}

func (d *markdownDrawing) afterText() bool {
	return len(d.elements) > 0 && slices.Contains([]slack.RichTextElementType{slack.RTESection, slack.RTEList}, d.elements[len(d.elements)-1].RichTextElementType())
}

func isCode(node ast.Node) bool {
	return node.Kind() == ast.KindFencedCodeBlock || node.Kind() == ast.KindCodeBlock
}

// list draws a list. Slack's lists do not nest, so an inner one splits the outer, which then goes on at its own number.
func (d *markdownDrawing) list(list *ast.List, indent int) {
	var open *slack.RichTextList
	number := max(list.Start-1, 0)
	for item := list.FirstChild(); item != nil && !d.cut; item = item.NextSibling() {
		var inner []*ast.List
		for node := item.FirstChild(); node != nil; node = node.NextSibling() {
			if nested, ok := node.(*ast.List); ok {
				inner = append(inner, nested)
			} else {
				d.draw(node, style{})
			}
		}
		if spans := d.take(); len(spans) > 0 {
			if open == nil {
				open = slack.NewRichTextList(slack.RTEListBullet, min(indent, deepestIndent))
				if list.IsOrdered() {
					open.Style, open.Offset = slack.RTEListOrdered, number
				}
				d.elements = append(d.elements, open)
			}
			open.Elements = append(open.Elements, section(spans...))
		} else {
			open = nil
		}
		number++
		for _, nested := range inner {
			d.list(nested, indent+1)
			open = nil
		}
	}
}

// draw adds a node and all that is in it to the current element.
func (d *markdownDrawing) draw(node ast.Node, look style) {
	if d.cut {
		return
	}
	if node.Type() == ast.TypeBlock && node.Kind() != extast.KindTableCell {
		d.newLine()
	}
	var address []byte
	switch n := node.(type) {
	case *ast.Text:
		d.write(plainText(n, d.source), look)
	case *ast.AutoLink:
		d.write(string(n.Label(d.source)), look)
	case *ast.RawHTML:
		d.write(string(n.Segments.Value(d.source)), look)
	case *ast.FencedCodeBlock, *ast.CodeBlock:
		d.write(d.rawText(node), style{Code: true})
	case *ast.HTMLBlock:
		d.write(d.rawText(node), look)
	case *ast.ThematicBreak:
		d.write("———", look)
	case *ast.ListItem: // of a list in a quote
		d.write("• ", look)
	case *extast.TaskCheckBox:
		d.write(map[bool]string{true: "☑ ", false: "☐ "}[n.IsChecked], look)
	case *extast.TableCell:
		if n.PreviousSibling() != nil {
			d.write("  |  ", style{})
		}
	case *ast.Link:
		address = n.Destination
	case *ast.Image:
		address = n.Destination
	case *ast.Heading, *extast.TableHeader:
		look.Bold = true
	case *ast.Emphasis:
		look.Italic, look.Bold = look.Italic || n.Level == 1, look.Bold || n.Level == 2
	case *ast.CodeSpan:
		look.Code = true
	case *extast.Strikethrough:
		look.Strike = true
	}
	for child := node.FirstChild(); child != nil; child = child.NextSibling() {
		d.draw(child, look)
	}
	if target := unescape(address); target != "" && !d.labelIs(node, target) {
		d.write(" ("+target+")", style{})
	}
}

// labelIs reports whether a link's whole label is its address, which then need not be given twice.
func (d *markdownDrawing) labelIs(link ast.Node, address string) bool {
	var label strings.Builder
	for child := link.FirstChild(); child != nil; child = child.NextSibling() {
		part, ok := child.(*ast.Text)
		if !ok {
			return false
		}
		label.WriteString(plainText(part, d.source))
	}
	return label.String() == address
}

func plainText(node *ast.Text, source []byte) string {
	s := string(node.Value(source))
	if !node.IsRaw() {
		s = unescape(node.Value(source))
	}
	if node.SoftLineBreak() || node.HardLineBreak() { // people who write for a chat mean their line breaks
		s += "\n"
	}
	return s
}

func unescape(s []byte) string {
	return string(util.UnescapePunctuations(util.ResolveEntityNames(util.ResolveNumericReferences(s))))
}

func (d *markdownDrawing) rawText(node ast.Node) string {
	raw := string(node.Lines().Value(d.source))
	if html, ok := node.(*ast.HTMLBlock); ok && html.HasClosure() {
		raw += string(html.ClosureLine.Value(d.source))
	}
	return strings.TrimRight(raw, "\n")
}

func (d *markdownDrawing) newLine() {
	if last := len(d.spans) - 1; last >= 0 && !strings.HasSuffix(d.spans[last].Text, "\n") && !strings.HasSuffix(d.spans[last].Text, "• ") {
		d.write("\n", style{})
	}
}

// write adds as much of s as there is room for.
func (d *markdownDrawing) write(s string, look style) {
	if d.cut {
		return
	}
	s, rest := text.Head(view.Visible(s), d.room)
	if lines := strings.SplitAfterN(s, "\n", max(d.lines, 0)+1); len(lines) > max(d.lines, 0) {
		s, rest = strings.Join(lines[:len(lines)-1], ""), lines[len(lines)-1]+rest
	}
	d.room, d.lines, d.cut = d.room-text.Length(s), d.lines-strings.Count(s, "\n"), rest != ""
	for s != "" {
		last := len(d.spans) - 1
		if last >= 0 && *cmp.Or(d.spans[last].Style, &style{}) == look && text.Length(d.spans[last].Text+s) <= longestText {
			d.spans[last].Text += s
			return
		}
		if d.spansLeft == 0 {
			d.cut = true
			return
		}
		span := slack.NewRichTextSectionTextElement("", nil)
		span.Text, s = text.Head(s, longestText)
		if look != (style{}) {
			span.Style = &look
		}
		d.spans, d.spansLeft = append(d.spans, span), d.spansLeft-1
	}
}

// take ends the current element, and returns its spans. One that shows nothing has none.
func (d *markdownDrawing) take() []inline {
	spans := d.spans
	d.spans = nil
	if !slices.ContainsFunc(spans, func(span *slack.RichTextSectionTextElement) bool { return strings.TrimSpace(span.Text) != "" }) {
		return nil
	}
	d.lines--
	taken := make([]inline, len(spans))
	for i, span := range spans {
		taken[i] = span
	}
	return taken
}
