package view

import (
	"fmt"
	"slices"
	"strings"

	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/text"
	"github.com/assent-bot/assent/internal/trace"
)

// Value is one line of a call's arguments, or of a record: a string, a number or the like, under a path such as files[1].name.
type Value struct {
	Argument string // the top-level argument that it is part of
	Path     string
	Text     string
	Pinned   bool
	Source   *record.Source // nil if it was not traced
}

const (
	folderPath = "working folder"
	sourceMark = "←"
)

// Values lists a call's arguments, nested ones line by line, and then its folder.
func (c Call) Values() []Value {
	values := ValuesOf(c.Fields)
	if c.Evidence != nil {
		for i, value := range values {
			if at := slices.IndexFunc(c.Evidence.Sources, func(source record.Source) bool { return source.Value == value.Text }); at >= 0 && value.Pinned {
				values[i].Source = &c.Evidence.Sources[at]
			}
		}
	}
	if c.Folder != "" {
		values = append(values, Value{Argument: folderPath, Path: folderPath, Text: c.Folder, Pinned: true})
	}
	return values
}

// ValuesOf lists arguments line by line.
func ValuesOf(fields []Field) []Value {
	var values []Value
	for _, field := range fields {
		leaves := []trace.Leaf{{Path: trace.PathStep(field.Name), Value: field.Value}}
		if field.Name == folderPath { // an argument must not pass for the folder
			leaves[0].Path = text.Quote(folderPath)
		}
		if field.Nested {
			leaves = trace.Leaves(leaves[0].Path, field.Value)
		}
		for _, leaf := range leaves {
			values = append(values, Value{Argument: field.Name, Path: leaf.Path, Text: leaf.Value, Pinned: field.Pinned})
		}
	}
	return values
}

// Shown is the value's text with its later lines marked. It can pass neither for another value nor for a source.
func (v Value) Shown(mark string) string {
	if v.Text == "" {
		return `""`
	}
	return strings.ReplaceAll(Indent(v.Text, mark), sourceMark, `\u{2190}`)
}

// Unseen reports whether the value was traced and not found.
func (v Value) Unseen() bool { return v.Source != nil && v.Source.Kind == record.NotSeen }

// Label is what follows the value on its line to say where it came from. It is empty if the value was not traced.
func (v Value) Label() string {
	if v.Source == nil {
		return ""
	}
	return "  " + sourceMark + " " + v.Origin()
}

var origins = map[record.SourceKind]string{
	record.NotSeen:      "NOT SEEN in this run",
	record.InPrompt:     "from the prompt",
	record.InInput:      "from the input",
	record.InOwnerWords: "from an owner",
	record.InMemo:       "from the agent's memo",
}

// Origin says where the value came from. It is empty if the value was not traced.
func (v Value) Origin() string {
	switch {
	case v.Source == nil:
		return ""
	case v.Source.Kind == record.InResult:
		return "from " + resultName(v.Source.Tool, v.Source.Step)
	}
	return origins[v.Source.Kind]
}

func resultName(tool string, step int) string {
	tool = text.CutMiddle(OneLine(tool), 60)
	if step == 0 {
		return tool + ", in an earlier run"
	}
	return fmt.Sprintf("%s, step %d", tool, step)
}

// ReadHeading stands above a Reading.
const ReadHeading = "What it read"

// Reading is what an agent last read about a call's object: a record's values, or else some lines of text.
type Reading struct {
	About   string // follows ReadHeading, and names the value and the result
	Values  []Value
	Omitted int
	Text    string
}

// Read returns what the agent last read about the call's object, or nil.
func (c Call) Read() *Reading {
	if c.Evidence == nil || c.Evidence.Read == nil {
		return nil
	}
	read := c.Evidence.Read
	from := resultName(read.Tool, read.Step)
	if read.Failed {
		from = "an error from " + from
	}
	shown := &Reading{
		About: fmt.Sprintf("about %s (%s)", text.CutMiddle(OneLine(read.About), 60), from), Omitted: read.Omitted, Text: read.Text,
	}
	for _, field := range read.Fields {
		// The heading has the value already, and a field named like the argument adds nothing to that.
		again := field.Value == read.About && len(read.Fields) > 1 && slices.ContainsFunc(c.Fields, func(f Field) bool { return f.Name == field.Path })
		if !again {
			shown.Values = append(shown.Values, Value{Argument: field.Path, Path: field.Path, Text: field.Value})
		}
	}
	return shown
}
