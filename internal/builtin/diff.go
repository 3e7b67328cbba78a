package builtin

import (
	"slices"
	"strings"

	"github.com/assent-bot/assent/internal/text"
)

const (
	contextLines = 2
	// mostCompared bounds the pairs of lines that are compared. Past it, the changed stretch is shown as removed and added whole.
	mostCompared = 250_000

	kept, removed, added = "  ", "- ", "+ "
)

// diff marks the lines that differ, and keeps a few around each. It is empty if none does.
func diff(before, after string) string {
	if before == after {
		return ""
	}
	// A last line break is a change only if just one of the texts has it.
	sameEnd := before == "" || after == "" || strings.HasSuffix(before, "\n") == strings.HasSuffix(after, "\n")
	old, changed := lines(before, sameEnd), lines(after, sameEnd)
	head, tail := 0, 0
	for head < min(len(old), len(changed)) && old[head] == changed[head] {
		head++
	}
	for head+tail < min(len(old), len(changed)) && old[len(old)-1-tail] == changed[len(changed)-1-tail] {
		tail++
	}
	all := slices.Concat(marked(kept, old[:head]), compare(old[head:len(old)-tail], changed[head:len(changed)-tail]), marked(kept, old[len(old)-tail:]))
	return strings.Join(withoutFarLines(all), "\n")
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

// compare keeps the longest common subsequence of lines.
func compare(old, changed []string) (out []string) {
	i, j := 0, 0
	if pairs := len(old) * len(changed); pairs > 0 && pairs <= mostCompared {
		width := len(changed) + 1
		common := make([]int32, (len(old)+1)*width) // between old[i:] and changed[j:]
		for i := len(old) - 1; i >= 0; i-- {
			for j := len(changed) - 1; j >= 0; j-- {
				common[i*width+j] = max(common[(i+1)*width+j], common[i*width+j+1])
				if old[i] == changed[j] {
					common[i*width+j] = common[(i+1)*width+j+1] + 1
				}
			}
		}
		for i < len(old) && j < len(changed) {
			switch {
			case old[i] == changed[j]:
				out, i, j = append(out, kept+old[i]), i+1, j+1
			case common[(i+1)*width+j] >= common[i*width+j+1]:
				out, i = append(out, removed+old[i]), i+1
			default:
				out, j = append(out, added+changed[j]), j+1
			}
		}
	}
	return slices.Concat(out, marked(removed, old[i:]), marked(added, changed[j:]))
}

// withoutFarLines puts a count in place of the unchanged lines that are near no change.
func withoutFarLines(all []string) (out []string) {
	isChange, far := func(line string) bool { return !strings.HasPrefix(line, kept) }, 0
	count := func() {
		if far > 0 {
			out, far = append(out, "@@ "+text.Count(far, "unchanged line")+" @@"), 0
		}
	}
	for i, line := range all {
		if !slices.ContainsFunc(all[max(0, i-contextLines):min(len(all), i+contextLines+1)], isChange) {
			far++
			continue
		}
		count()
		out = append(out, line)
	}
	count()
	return out
}
