package rule

import (
	"path"
	"strings"
	"unicode"

	"github.com/bmatcuk/doublestar/v4"
)

const globSyntax = `*?[]{}\`

// anchor is what a path starts from. Paths with different anchors cannot be compared.
type anchor uint8

const (
	anchorUnknown anchor = iota
	anchorRelative
	anchorAbsolute
	anchorHome
	anchorURL
)

func anchorOf(text string) anchor {
	switch {
	case strings.HasPrefix(text, "/"), len(text) > 2 && text[1:3] == ":/":
		return anchorAbsolute
	case strings.HasPrefix(text, "~"):
		return anchorHome
	case strings.Contains(text, "://"), strings.HasPrefix(text, "file:"):
		return anchorURL
	default:
		return anchorRelative
	}
}

// location is a cleaned path. Its anchor is unknown if the path could lead somewhere that it does not show.
type location struct {
	anchor anchor
	clean  string
	folded string
}

func locationOf(text string) location {
	if text == "" || text != strings.TrimSpace(text) || strings.ContainsFunc(text, unicode.IsControl) || strings.Contains(text, `\`) {
		return location{}
	}
	if climbs(text) || strings.Contains(text, "%") && hidesSteps(text) {
		return location{}
	}
	if _, rest, isURL := strings.Cut(text, "://"); isURL {
		if host, _, _ := strings.Cut(rest, "/"); strings.ContainsAny(host, "?#@") {
			return location{}
		}
	}
	clean := path.Clean(text)
	return location{anchor: anchorOf(text), clean: clean, folded: fold(clean)}
}

func climbs(text string) bool {
	for step := range strings.SplitSeq(text, "/") {
		if strings.TrimSpace(step) == ".." {
			return true
		}
	}
	return false
}

// hidesSteps looks for a percent-encoded dot, slash or backslash.
func hidesSteps(text string) bool {
	text = strings.ToLower(text)
	return strings.Contains(text, "%2e") || strings.Contains(text, "%2f") || strings.Contains(text, "%5c")
}

// pattern is a glob with the literal text that all its matches start with.
type pattern struct {
	prefix string
	text   string
}

func newPattern(text string) pattern {
	prefix := text
	if i := strings.IndexAny(text, globSyntax); i >= 0 {
		prefix = strings.TrimSuffix(text[:i], "/") // a/** matches a
	}
	return pattern{prefix: prefix, text: text}
}

func (p *pattern) literal() bool {
	return len(p.prefix) == len(p.text)
}

func (p *pattern) matches(name string) bool {
	if p.literal() {
		return name == p.text
	}
	return strings.HasPrefix(name, p.prefix) && doublestar.MatchUnvalidated(p.text, name)
}

// pathGlob is a glob condition. Its anchor is unknown if it is malformed.
type pathGlob struct {
	anchor anchor
	exact  pattern
	folded pattern
}

func newPathGlob(text string) pathGlob {
	if text == "" || climbs(text) || !doublestar.ValidatePattern(text) {
		return pathGlob{}
	}
	clean := path.Clean(text)
	return pathGlob{anchor: anchorOf(strings.TrimLeft(text, "{")), exact: newPattern(clean), folded: newPattern(fold(clean))}
}

func (g *pathGlob) test(at *location) answer {
	switch {
	case at.anchor == anchorUnknown || at.anchor != g.anchor:
		return doubt
	case !strings.HasPrefix(at.folded, g.folded.prefix):
		return no
	case g.exact.matches(at.clean):
		return yes
	case g.folded.matches(at.folded): // many file systems ignore case
		return doubt
	default:
		return no
	}
}

// includes reports whether g surely matches all that inner does.
func (g *pathGlob) includes(inner *pathGlob) bool {
	if g.anchor != inner.anchor || g.anchor == anchorUnknown {
		return false
	}
	folder := g.exact.prefix + "/"
	return g.exact == inner.exact || g.exact.text == "**" || g.exact.text == folder+"**" && strings.HasPrefix(inner.exact.text, folder)
}

// toolPattern is a glob over tool names, in which a slash is a character like any other.
func toolPattern(text string) pattern {
	return newPattern(toolName(text))
}

func toolName(name string) string {
	return strings.ReplaceAll(name, "/", "\x00")
}

func escapeGlob(text string) string {
	var out strings.Builder
	for _, r := range text {
		if strings.ContainsRune(globSyntax, r) {
			out.WriteByte('\\')
		}
		out.WriteRune(r)
	}
	return out.String()
}

// namesFolder reports whether a glob may stand for a folder: it ends in a slash, or in a name with no wildcard.
func namesFolder(glob string) bool {
	return glob != "" && !strings.ContainsAny(glob[strings.LastIndex(glob, "/")+1:], "*?[")
}

// contentsOf gives the glob of everything under a folder.
func contentsOf(folder string) string {
	return strings.TrimRight(folder, "/") + "/**"
}
