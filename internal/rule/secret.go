package rule

import (
	"slices"
	"strconv"

	"github.com/assent-bot/assent/internal/mask"
	"github.com/assent-bot/assent/internal/record"
)

// Mask returns arguments as people may see them: args itself, if nothing in them is secret.
func (p *Policy) Mask(tool record.Tool, args Args, secrets *mask.Masker) Args {
	masked := maskValue(args.object(), p.Facts(tool).Secret, secrets)
	if masked == args.object() {
		return args
	}
	return argsOf(masked)
}

// maskValue hides configured secrets, and whatever the dotted paths lead to. It returns v itself if there is none.
func maskValue(v *value, paths []string, secrets *mask.Masker) *value {
	switch v.kind {
	case kindString, kindNumber:
		if secrets.Holds(v.text) {
			return newString(secrets.Text(v.text))
		}
	case kindList:
		return v.rebuild(func(item *value) *value { return maskValue(item, paths, secrets) })
	case kindObject:
		members := make([]member, len(v.members))
		for i, m := range v.members {
			members[i] = maskMember(m, paths, secrets)
			if name := members[i].name; name != m.name { // masked keys must still differ
				members[i] = newMember(name+" "+strconv.Itoa(i+1), members[i].value)
			}
		}
		if !slices.Equal(members, v.members) {
			return newObject(members)
		}
	}
	return v
}

func maskMember(m member, paths []string, secrets *mask.Masker) member {
	inner, secret := descend(paths, m)
	if secret {
		m.value = newString(mask.Mark)
	} else {
		m.value = maskValue(m.value, inner, secrets)
	}
	if secrets.Holds(m.name) {
		return newMember(secrets.Text(m.name), m.value)
	}
	return m
}

// descend returns the paths that go on inside a member, and whether its whole value is secret.
// It is also when a path runs into text, which may be the same object written as JSON.
func descend(paths []string, m member) (inner []string, secret bool) {
	for _, path := range paths {
		rest, ok := after(path, m)
		switch {
		case !ok || m.value.kind == kindNull:
		case rest == "" || m.value.kind == kindString:
			return nil, true
		default:
			inner = append(inner, rest)
		}
	}
	return inner, false
}

// SecretValues returns the strings and numbers in a call's secret arguments, to be masked in its result.
func (p *Policy) SecretValues(tool record.Tool, args Args) []string {
	values := secretValues(args.object(), p.Facts(tool).Secret)
	slices.Sort(values)
	return slices.Compact(values)
}

func secretValues(v *value, paths []string) []string {
	if len(paths) == 0 {
		return nil
	}
	var values []string
	for _, item := range v.items {
		values = append(values, secretValues(item, paths)...)
	}
	for _, m := range v.members {
		inner, secret := descend(paths, m)
		if !secret {
			values = append(values, secretValues(m.value, inner)...)
			continue
		}
		m.value.walk(func(part *value) {
			if part.kind == kindNumber {
				values = append(values, part.raw, part.text)
			} else if part.kind == kindString && part.text != "" {
				values = append(values, part.text)
			}
		})
	}
	return values
}
