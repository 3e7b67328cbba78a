package rule

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/text"
)

var placeholder = regexp.MustCompile(`\{(?:args|preview|result)(?:\.[^{}]+)?\}`)

var dryRunNames = []string{"dryRun", "dry_run", "dry-run", "dryrun"}

// sources are what placeholders read, by the first word in them.
type sources map[string]*value

// output reads a result or a preview, which is JSON or else plain text.
func output(raw json.RawMessage) *value {
	if v := parseLoose(raw); v != nil || len(raw) == 0 {
		return v
	}
	return newString(string(raw))
}

func splitPlaceholder(text string) (source, path string) {
	source, path, _ = strings.Cut(text[1:len(text)-1], ".")
	return source, path
}

// find returns what one placeholder stands for, or nil.
func (s sources) find(text string) *value {
	source, path := splitPlaceholder(text)
	v := s[source]
	if v != nil && v.kind == kindString && path != "" {
		v = parseLoose([]byte(v.text)) // many tools answer with JSON as text
	}
	return lookup(v, path)
}

// lookup follows a dotted path. In a list, a number picks one item, and a name is looked up in each.
func lookup(v *value, path string) *value {
	if v == nil || path == "" {
		return v
	}
	if whole := v.get(path); whole != nil {
		return whole
	}
	head, rest, _ := strings.Cut(path, ".")
	if v.kind != kindList {
		return lookup(v.get(head), rest)
	}
	if i, err := strconv.Atoi(head); err == nil {
		if i < 0 || i >= len(v.items) {
			return nil
		}
		return lookup(v.items[i], rest)
	}
	found := make([]*value, len(v.items))
	for i, item := range v.items {
		found[i] = lookup(item, path)
		if found[i] == nil {
			return nil
		}
	}
	return newList(found)
}

// Fill makes the arguments of a preview or an undo. A placeholder that is a whole string keeps
// its value's type and bytes. What is filled in is never searched for placeholders.
func Fill(t config.CallTemplate, args Args, result json.RawMessage) (Args, error) {
	filled, err := fill(t, sources{"args": args.object(), "result": output(result)}.find)
	if err != nil {
		return Args{}, fmt.Errorf("filling in the call of %q: %w", t.Tool, err)
	}
	return filled, nil
}

// CanFill reports whether a call has every argument that a template needs. Its result is not known yet.
func CanFill(t config.CallTemplate, args Args) bool {
	_, err := fill(t, func(text string) *value {
		if source, _ := splitPlaceholder(text); source == "result" {
			return newString("")
		}
		return sources{"args": args.object()}.find(text)
	})
	return err == nil
}

func fill(t config.CallTemplate, find func(string) *value) (Args, error) {
	template, err := Parse(string(t.Args))
	if err != nil {
		return Args{}, err
	}
	var missing []string
	var expand func(v *value) *value
	expand = func(v *value) *value {
		if v.kind != kindString {
			return v.rebuild(expand)
		}
		if v.text != "" && placeholder.FindString(v.text) == v.text {
			if found := find(v.text); found != nil {
				return found
			}
		}
		return newString(placeholder.ReplaceAllStringFunc(v.text, func(s string) string {
			switch found := find(s); {
			case found == nil || found.kind == kindNull:
				missing = append(missing, s)
				return ""
			case found.kind == kindString:
				return found.text
			default:
				return found.raw
			}
		}))
	}
	filled := expand(template.object())
	if len(missing) > 0 {
		return Args{}, fmt.Errorf("there is no value for %s", text.Join(missing, "or"))
	}
	return Parse(filled.raw)
}

// CheckPreview refuses a preview that could change something. Servers ignore arguments that they do
// not know, so a dry run counts only if the schema declares it under exactly the name that is sent.
func (p *Policy) CheckPreview(of, preview record.Tool) error {
	template := p.Facts(of).Preview
	if template == nil || template.Tool != preview.Name {
		return fmt.Errorf("%q is not the preview of %q", preview.Name, of.Name)
	}
	if p.Facts(preview).Reversibility == config.Read {
		return nil
	}
	name := dryRunArgument(template)
	if name == "" {
		return fmt.Errorf("the preview of %q could change something: declare %q as reversibility: read, or set its dry-run argument to true", of.Name, preview.Name)
	}
	if !schemaOf(preview).top.property(name).hasType("boolean") {
		return fmt.Errorf("the preview of %q would run for real, because %q declares no boolean argument %q: use the name in its schema, or a read tool", of.Name, preview.Name, name)
	}
	return nil
}

// dryRunArgument returns the dry-run argument that a template sets to a literal true, if any.
func dryRunArgument(t *config.CallTemplate) string {
	args := parseLoose(t.Args)
	for _, name := range dryRunNames {
		if v := args.get(name); v != nil && v.raw == "true" {
			return name
		}
	}
	return ""
}
