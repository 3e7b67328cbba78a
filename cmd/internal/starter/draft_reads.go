package starter

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/assent-bot/assent/internal/view"
)

var (
	word = regexp.MustCompile(`[A-Z]+[a-z0-9]*|[a-z0-9]+`)

	// The verb query is not here, since a query can be SQL that writes.
	readingVerbs = strings.Fields(`count describe fetch find get inspect list lookup read retrieve search show view`)
	writingVerbs = strings.Fields(`add append apply approve archive assign cancel clear click close consume copy create delete deploy drop edit
		exec execute forward insert install invite kill lock mark merge modify move patch pay pop post publish purge push put refund remove
		rename replace reply reset restart revoke run save send set share submit update upload upsert write`)
	// joiningWords show that a tool does a second thing, as in get_or_create.
	joiningWords = []string{"and", "or", "then"}
	openingVerbs = strings.Fields(`browse crawl curl dig download navigate ping scrape visit whois`)

	addressWords   = strings.Fields(`address addresses domain domains endpoint host hostname hosts href ip link links site uri uris url urls webhook website`)
	addressFormats = []string{"hostname", "idn-hostname", "ipv4", "ipv6", "iri", "iri-reference", "uri", "uri-reference", "url"}
	tellsOfAddress = regexp.MustCompile(`(?i)\bur[il]s?\b|https?://`)
	// otherMention is a URL in a description that is not the argument's value: a link to a manual, or a filter.
	otherMention  = regexp.MustCompile(`(?i)\b(urls? (that )?match|url.encod)|\]\(\S+\)`)
	programWords  = strings.Fields(`cmd command expression function javascript js script`)
	queryWords    = strings.Fields(`code cypher graphql sql statement`)
	fileWords     = strings.Fields(`dest destination dir directory file filename filepath folder out output path save`)
	tellsOfSaving = regexp.MustCompile(`(?i)\b(save|saved|write|written|export|exported|download|downloaded)\b|\b(output|destination) (file|path|dir|folder)`)
	savingName    = regexp.MustCompile(`(?i)^(save|(out|output|dest|destination|download)[_-]?(file|path|dir|folder))`)
)

// reading is what a tool's annotations, name and arguments say of whether it only reads.
type reading struct {
	reads      bool     // by the server's claim, or by its name if there is none
	doubt      string   // why it must ask all the same
	writesWith []string // optional arguments that turn a call into a write
}

// readingOf takes the own names of all the server's tools, this one's included.
func readingOf(tool view.ToolStanding, all []string) reading {
	server, name, _ := strings.Cut(tool.Name, ".")
	words, guessed := wordsOf(name), tool.Claims == nil
	r := reading{reads: guessed && namesARead(words, server, all) || !guessed && tool.Claims.ReadOnly}
	verb := slices.IndexFunc(words, func(w string) bool { return slices.Contains(readingVerbs, w) || slices.Contains(writingVerbs, w) })
	switch {
	case !r.reads:
		return r
	case hasAny(words, openingVerbs):
		r.doubt = "its name says that it opens an address, which is a way to send"
	case verb >= 0 && slices.Contains(writingVerbs, words[verb]):
		r.doubt = "the server calls it read-only, but its name says " + words[verb]
	}
	schema := gjson.ParseBytes(tool.Schema)
	for _, parameter := range tool.Arguments {
		for _, f := range fields(schema, parameter.Name, schema.Get("properties."+gjson.Escape(parameter.Name)), map[string]bool{}) {
			switch {
			case f.isAddress():
				r.doubt = "it may open an address of the model's choosing (" + f.name + "), which is a way to send"
			case f.isText() && (hasAny(f.words, programWords) || guessed && hasAny(f.words, queryWords)):
				r.doubt = "it may run what the model writes (" + f.name + ")"
			case !f.writes() || slices.Contains(r.writesWith, parameter.Name):
			case parameter.Required || f.name != parameter.Name || f.hasDefault() || !plainArgument.MatchString(f.name):
				r.doubt = "it may write (" + f.name + ")"
			default:
				r.writesWith = append(r.writesWith, f.name)
			}
		}
	}
	return r
}

// namesARead guesses. The verb must come first, after any word that only names the server, since mark_read ends in one.
func namesARead(words []string, server string, all []string) bool {
	if len(words) > 1 && !slices.Contains(readingVerbs, words[0]) && isBrand(words[0], server, all) {
		words = words[1:]
	}
	return len(words) > 0 && slices.Contains(readingVerbs, words[0]) &&
		!hasAny(words, writingVerbs) && !hasAny(words, joiningWords) && !hasAny(words, []string{"query", "sql"})
}

func isBrand(first, server string, all []string) bool {
	startsOtherwise := func(name string) bool { return !strings.HasPrefix(strings.ToLower(name), first) }
	return !slices.Contains(writingVerbs, first) && (strings.EqualFold(first, server) || len(all) > 2 && !slices.ContainsFunc(all, startsOtherwise))
}

// verbStem returns a name up to its reading verb and the _ or - after that, or "".
func verbStem(name string) string {
	for _, at := range word.FindAllStringIndex(name, 2) {
		if end := at[1]; slices.Contains(readingVerbs, name[at[0]:end]) && end < len(name) && (name[end] == '_' || name[end] == '-') {
			return name[:end+1]
		}
	}
	return ""
}

func wordsOf(name string) []string {
	return strings.Fields(strings.ToLower(strings.Join(word.FindAllString(name, -1), " ")))
}

func hasAny(words, wanted []string) bool {
	return slices.ContainsFunc(words, func(w string) bool { return slices.Contains(wanted, w) })
}

// field is one part of a schema, under the name of the nearest property.
type field struct {
	name   string
	words  []string
	schema gjson.Result
}

// fields flattens a property's schema, and follows each reference into root once.
func fields(root gjson.Result, name string, schema gjson.Result, followed map[string]bool) []field {
	if !schema.Exists() {
		return nil
	}
	found := []field{{name, wordsOf(name), schema}}
	if ref := schema.Get("$ref").Str; strings.HasPrefix(ref, "#/") && !followed[ref] {
		followed[ref] = true
		found = append(found, fields(root, name, root.Get(strings.ReplaceAll(ref[2:], "/", ".")), followed)...)
	}
	for _, keyword := range []string{"items", "anyOf", "oneOf", "allOf"} {
		for _, part := range schema.Get(keyword).Array() {
			found = append(found, fields(root, name, part, followed)...)
		}
	}
	schema.Get("properties").ForEach(func(key, property gjson.Result) bool {
		found = append(found, fields(root, key.Str, property, followed)...)
		return true
	})
	return found
}

// isText reports whether the model may be able to put text of its own there.
func (f field) isText() bool {
	return !f.schema.Get("enum").Exists() && !slices.Contains([]string{"boolean", "integer", "null", "number"}, f.schema.Get("type").Str)
}

func (f field) isAddress() bool {
	about := otherMention.ReplaceAllString(f.schema.Get("description").Str, "")
	return f.isText() && (hasAny(f.words, addressWords) || slices.Contains(addressFormats, f.schema.Get("format").Str) ||
		tellsOfAddress.MatchString(about))
}

// writes finds a file to save the result in, or a switch such as mark_as_read.
func (f field) writes() bool {
	if f.schema.Get("type").Str == "boolean" {
		return len(f.words) > 0 && slices.Contains(writingVerbs, f.words[0])
	}
	return f.isText() && (savingName.MatchString(f.name) || hasAny(f.words, fileWords) && tellsOfSaving.MatchString(f.schema.Get("description").Str))
}

// hasDefault reports whether a call that leaves the field out writes too.
func (f field) hasDefault() bool {
	value := f.schema.Get("default")
	return value.Type == gjson.True || value.Str != ""
}
