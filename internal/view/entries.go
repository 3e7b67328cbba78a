package view

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/assent-bot/assent/internal/text"
)

// The whole of what Home's entries show in part.

const entryTime = "2 Jan 2006 15:04 MST"

// Details gives every value that a grant pins.
func (g Grant) Details() string {
	var out strings.Builder
	fmt.Fprintf(&out, "%s may use %s until %s\n", Capital(g.Agent), OneLine(g.Tool), g.Until.UTC().Format(entryTime))
	if g.Ended != "" {
		fmt.Fprintf(&out, "It has ENDED early, because %s.\n", OneLine(g.Ended))
	}
	if len(g.Pinned) > 0 {
		fmt.Fprintln(&out, "With exactly:")
	}
	for _, name := range slices.Sorted(maps.Keys(g.Pinned)) {
		fmt.Fprintf(&out, "  %s: %s\n", OneLine(name), Indent(g.Pinned[name], "  | "))
	}
	if len(g.MayVary) > 0 {
		fmt.Fprintf(&out, "With any %s.\n", OneLine(text.List(g.MayVary)))
	}
	fmt.Fprintf(&out, "With no other argument.\nGranted %s, as grant %s\n", g.At.UTC().Format(entryTime), g.ID)
	return out.String()
}

// Details gives a note whole.
func (n Note) Details() string {
	about := ""
	if n.About != "" {
		about = "About: " + OneLine(n.About) + "\n"
	}
	return fmt.Sprintf("%s remembers:\n| %s\n%sWritten %s, as note %s\n", Capital(n.Agent), Indent(n.Text, "| "), about, n.At.UTC().Format(entryTime), n.ID)
}

// Details gives each of a rule's lines, in words and as its file has it.
func (r Rule) Details() string {
	var out strings.Builder
	fmt.Fprintf(&out, "A learned rule of %s, kept %s\n", r.Agent, r.Where())
	for i, line := range r.Lines {
		fmt.Fprintf(&out, "%s\n  %s\n", OneLine(Sentence(r.Words[i])), OneLine(line))
	}
	if r.Problem != "" {
		fmt.Fprintf(&out, "The file was not written: %s\n", OneLine(r.Problem))
	}
	return out.String()
}
