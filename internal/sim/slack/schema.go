package slacksim

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
)

// object is JSON that is not checked yet, or is on its way out.
type object = map[string]any

// A rule checks the value at one JSON pointer.
type rule func(c *checker, at string, value any)

// fields are the keys that an object may have. A trailing "!" marks a required one.
type fields map[string]rule

// checker gathers every fault of one message or view.
type checker struct {
	faults     []string
	characters int // of readable text
	focused    int // elements with focus_on_load
}

func (c *checker) fail(at, format string, args ...any) {
	c.faults = append(c.faults, fmt.Sprintf(format, args...)+" [json-pointer:"+at+"]")
}

// length counts UTF-16 units, so an emoji is two.
func length(s string) int {
	n := 0
	for _, r := range s {
		n += utf16.RuneLen(r)
	}
	return n
}

func shape(allowed fields, also ...rule) rule {
	return func(c *checker, at string, value any) {
		o, ok := value.(object)
		if !ok {
			c.fail(at, "must be an object")
			return
		}
		before := len(c.faults)
		for _, key := range slices.Sorted(maps.Keys(o)) {
			check := allowed[key+"!"]
			if check == nil && !strings.HasSuffix(key, "!") {
				check = allowed[key]
			}
			if check != nil {
				check(c, at+"/"+key, o[key])
			} else {
				c.fail(at, "invalid additional property %q", key)
			}
		}
		for _, key := range slices.Sorted(maps.Keys(allowed)) {
			if name, required := strings.CutSuffix(key, "!"); required && !has(o, name) {
				c.fail(at, "missing required field %q", name)
			}
		}
		// Rules that span fields may rely on each field being sound.
		for _, check := range also {
			if len(c.faults) == before {
				check(c, at, o)
			}
		}
	}
}

func has(o object, key string) bool {
	_, ok := o[key]
	return ok
}

// byType picks the rule by an object's "type", which that rule then does not see.
func byType(kinds map[string]rule) rule {
	return func(c *checker, at string, value any) {
		o, ok := value.(object)
		if !ok {
			c.fail(at, "must be an object")
			return
		}
		kind, _ := o["type"].(string)
		check, ok := kinds[kind]
		if !ok {
			c.fail(at+"/type", "unsupported type %q, must be one of %q", kind, slices.Sorted(maps.Keys(kinds)))
			return
		}
		rest := maps.Clone(o)
		delete(rest, "type")
		check(c, at, rest)
	}
}

func list(least, most int, item rule) rule {
	return func(c *checker, at string, value any) {
		items, ok := value.([]any)
		switch {
		case !ok:
			c.fail(at, "must be an array")
		case len(items) < least:
			c.fail(at, "must have at least %d items", least)
		case len(items) > most:
			c.fail(at, "no more than %d items allowed, has %d", most, len(items))
		}
		for i, v := range items {
			item(c, at+"/"+strconv.Itoa(i), v)
		}
	}
}

// distinct adds to a list's rule that no two items share a value of key.
func distinct(key string, check rule) rule {
	return func(c *checker, at string, value any) {
		check(c, at, value)
		items, _ := value.([]any)
		seen := map[string]bool{}
		for i, item := range items {
			o, _ := item.(object)
			id, ok := o[key].(string)
			if ok && seen[id] {
				c.fail(fmt.Sprintf("%s/%d/%s", at, i, key), "%s %q already exists", key, id)
			}
			seen[id] = true
		}
	}
}

func str(least, most int) rule {
	return func(c *checker, at string, value any) {
		s, ok := value.(string)
		switch n := length(s); {
		case !ok:
			c.fail(at, "must be a string")
		case n < least:
			c.fail(at, "must not be empty")
		case n > most:
			c.fail(at, "must be at most %d characters, has %d", most, n)
		}
	}
}

// readable is a string that counts toward the limit on a whole message.
func readable(most int) rule {
	check := str(1, most)
	return func(c *checker, at string, value any) {
		check(c, at, value)
		s, _ := value.(string)
		c.characters += length(s)
	}
}

func enum(values ...string) rule {
	return func(c *checker, at string, value any) {
		if s, _ := value.(string); !slices.Contains(values, s) {
			c.fail(at, "must be one of %q", values)
		}
	}
}

func integer(least, most int64) rule {
	return func(c *checker, at string, value any) {
		number, _ := value.(json.Number)
		if n, err := number.Int64(); err != nil || n < least || n > most {
			c.fail(at, "must be a whole number from %d to %d", least, most)
		}
	}
}

func boolean(c *checker, at string, value any) {
	if _, ok := value.(bool); !ok {
		c.fail(at, "must be a boolean")
	}
}
