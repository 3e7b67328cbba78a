package builtin

import (
	"slices"
	"strings"

	"github.com/assent-bot/assent/internal/text"
)

// diff marks the lines between the first and the last that differ, and keeps a few on each side. It is empty if none differs.
func diff(before, after string) string {
	if before == after {
		return ""
	}
	// An edit's texts seldom end in a line break, which matters only if one does and the other does not.
	sameEnd := before == "" || after == "" || strings.HasSuffix(before, "\n") == strings.HasSuffix(after, "\n")
	old, changed := lines(before, sameEnd), lines(after, sameEnd)
	head, tail := 0, 0
	for head < min(len(old), len(changed)) && old[head] == changed[head] {
		head++
	}
	for head+tail < min(len(old), len(changed)) && old[len(old)-1-tail] == changed[len(changed)-1-tail] {
		tail++
	}
	leading, trailing := old[:head], old[len(old)-tail:]
	return strings.Join(slices.Concat(
		unchanged(head-contextLines), marked("  ", leading[max(0, head-contextLines):]),
		marked("- ", old[head:len(old)-tail]), marked("+ ", changed[head:len(changed)-tail]),
		marked("  ", trailing[:min(tail, contextLines)]), unchanged(tail-contextLines),
	), "\n")
}

func lines(s string, dropLastBreak bool) []string {
	if s == "" {
		return nil
	}
	if dropLastBreak {
		s = strings.TrimSuffix(s, "\n")
	}
	return strings.Split(s, "\n")
}

func marked(mark string, lines []string) []string {
	out := make([]string, len(lines))
	for i, line := range lines {
		out[i] = mark + line
	}
	return out
}

func unchanged(count int) []string {
	if count <= 0 {
		return nil
	}
	return []string{"@@ " + text.Count(count, "unchanged line") + " @@"}
}
