// Package rule is the part of the gate that keeps no state: it reads a call's arguments, judges them
// against an agent's rules and lanes, works out scopes and effects, and narrows approvals into rules.
//
// Doubt always goes to the stricter side: what cannot be evaluated fails a permitting rule
// (allow, notify) and satisfies a guarding one (ask, always_ask, block).
package rule

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strings"
)

const (
	maxArgsBytes = 256 << 10
	maxArgsDepth = 32
)

// Args are the parsed arguments of one call. They never change. The zero Args is the empty object.
type Args struct {
	raw     string
	root    *value
	context *Context
}

var emptyObject = &value{kind: kindObject, raw: "{}"}

// Parse reads a call's arguments, refusing whatever two JSON readers could take differently.
// Its errors are written for the model that made the call.
func Parse(raw string) (Args, error) {
	if len(raw) > maxArgsBytes {
		return Args{}, fmt.Errorf("the arguments take %d bytes and the limit is %d: send less, or split the work over several calls", len(raw), maxArgsBytes)
	}
	if strings.Trim(raw, jsonSpace) == "" {
		return Args{}, nil
	}
	root, err := parseStrict(raw)
	if err != nil {
		return Args{}, err
	}
	if root.kind != kindObject {
		return Args{}, fmt.Errorf(`the arguments are %s: send one JSON object, such as {"name": "value"}`, root.kind)
	}
	return Args{raw: raw, root: root}, nil
}

// Raw returns the exact bytes that were parsed, or {} where there were none.
func (a Args) Raw() string {
	if a.root == nil {
		return emptyObject.raw
	}
	return a.raw
}

// Digest identifies the arguments, whatever their key order, spacing, escapes or spelling of numbers.
func (a Args) Digest() string {
	return digest([]byte(a.object().canonical()))
}

// Get returns the bytes of one top-level argument.
func (a Args) Get(name string) (json.RawMessage, bool) {
	v := a.object().get(name)
	if v == nil {
		return nil, false
	}
	return json.RawMessage(v.raw), true
}

// Without takes one top-level argument out. The others keep their bytes and order.
// If there is no such argument, it returns a itself and nil.
func (a Args) Without(name string) (rest Args, removed json.RawMessage) {
	removed, ok := a.Get(name)
	if !ok {
		return a, nil
	}
	var kept []member
	for _, m := range a.root.members {
		if m.name != name {
			kept = append(kept, m)
		}
	}
	return argsOf(newObject(kept)), removed
}

// With replaces one top-level argument, or adds it at the end. The others keep their bytes and order.
func (a Args) With(name string, raw json.RawMessage) (Args, error) {
	v, err := parseStrict(string(raw))
	if err != nil {
		return Args{}, fmt.Errorf("setting %q: %w", name, err)
	}
	return Parse(a.object().with(name, v).raw)
}

func argsOf(root *value) Args {
	return Args{raw: root.raw, root: root}
}

func (a Args) object() *value {
	if a.root == nil {
		return emptyObject
	}
	return a.root
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}
