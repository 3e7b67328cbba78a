package formats

import (
	"flag"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "add new exported names to docs/api.txt")

const (
	apiPath    = root + "/docs/api.txt"
	apiHeading = "# What the top-level packages export. Lines are added, and never changed or removed.\n"
)

func TestNoExportedNameLeavesOrChanges(t *testing.T) {
	text, err := os.ReadFile(apiPath)
	if err != nil && !*update {
		t.Fatal(err)
	}
	listed, exported := slices.Collect(strings.Lines(strings.TrimPrefix(string(text), apiHeading))), exportedNames()
	for _, line := range listed {
		if !slices.Contains(exported, line) {
			t.Errorf("this is promised, and has left or changed: %s", line)
		}
	}
	for _, line := range exported {
		if !slices.Contains(listed, line) && !*update {
			t.Errorf("this is new; unexport it, or promise it for good with -update: %s", line)
		}
	}
	if *update && !t.Failed() {
		if err := os.WriteFile(apiPath, []byte(apiHeading+strings.Join(exported, "")), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

// listing gathers one line for each exported name, field and method.
type listing struct {
	pkg   string
	lines []string
}

func (l *listing) add(format string, args ...any) {
	l.lines = append(l.lines, l.pkg+"."+strings.Join(strings.Fields(fmt.Sprintf(format, args...)), " ")+"\n")
}

func exportedNames() []string {
	var l listing
	for _, path := range must(filepath.Glob(root + "/*/*.go")) {
		if l.pkg = filepath.Base(filepath.Dir(path)); l.pkg == "internal" || strings.HasSuffix(path, "_test.go") {
			continue
		}
		for _, declaration := range must(parser.ParseFile(token.NewFileSet(), path, nil, 0)).Decls {
			switch declaration := declaration.(type) {
			case *ast.FuncDecl:
				l.function(declaration)
			case *ast.GenDecl:
				l.group(declaration)
			}
		}
	}
	slices.Sort(l.lines)
	return slices.Compact(l.lines)
}

func (l *listing) function(f *ast.FuncDecl) {
	switch {
	case !f.Name.IsExported():
	case f.Recv == nil:
		l.add("%s func%s", f.Name, signature(f.Type))
	default:
		receiver := typesOf(f.Recv)
		if owner := strings.TrimPrefix(receiver, "*"); ast.IsExported(owner) {
			l.add("%s.%s func (%s)%s", owner, f.Name, receiver, signature(f.Type))
		}
	}
}

// signature leaves out the parameters' names, which may change.
func signature(f *ast.FuncType) string {
	text := "(" + typesOf(f.Params) + ")"
	if f.TypeParams != nil {
		text = "[" + typesOf(f.TypeParams) + "]" + text
	}
	if f.Results.NumFields() > 1 {
		return text + " (" + typesOf(f.Results) + ")"
	}
	return text + " " + typesOf(f.Results)
}

func typesOf(fields *ast.FieldList) string {
	if fields == nil {
		return ""
	}
	var all []string
	for _, field := range fields.List {
		all = append(all, slices.Repeat([]string{spell(field.Type)}, max(1, len(field.Names)))...)
	}
	return strings.Join(all, ", ")
}

func spell(expression ast.Expr) string {
	switch expression := expression.(type) {
	case nil:
		return ""
	case *ast.FuncType:
		return "func" + signature(expression)
	}
	return types.ExprString(expression)
}

func (l *listing) group(group *ast.GenDecl) {
	for _, spec := range group.Specs {
		switch spec := spec.(type) {
		case *ast.TypeSpec:
			l.namedType(spec)
		case *ast.ValueSpec:
			for i, name := range spec.Names {
				value := ""
				if group.Tok == token.CONST && i < len(spec.Values) {
					value = "= " + spell(spec.Values[i])
				}
				if name.IsExported() {
					l.add("%s %s %s %s", name, group.Tok, spell(spec.Type), value)
				}
			}
		}
	}
}

// promisedBy names the struct that has the methods of a package's interface "promised", by embedding it.
var promisedBy = map[string]string{"grants": "Gate", "agents": "Runner"}

func (l *listing) namedType(spec *ast.TypeSpec) {
	if methods, ok := spec.Type.(*ast.InterfaceType); ok && spec.Name.Name == "promised" {
		for _, method := range methods.Methods.List {
			if f, ok := method.Type.(*ast.FuncType); ok {
				l.add("%s.%s func (*%[1]s)%[3]s", promisedBy[l.pkg], method.Names[0], signature(f))
			}
		}
	}
	if !spec.Name.IsExported() {
		return
	}
	structure, isStruct := spec.Type.(*ast.StructType)
	if !isStruct {
		l.add("%s type %s", spec.Name, spell(spec.Type))
		return
	}
	l.add("%s type struct", spec.Name)
	for _, field := range structure.Fields.List {
		if len(field.Names) == 0 && spell(field.Type) != "promised" {
			l.add("%s embeds %s", spec.Name, spell(field.Type))
		}
		for _, name := range field.Names {
			if name.IsExported() {
				l.add("%s.%s %s", spec.Name, name, spell(field.Type))
			}
		}
	}
}
