package formats

import (
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/assent-bot/assent/cmd/internal/e2e/rig"
	"github.com/assent-bot/assent/internal/record"
	modelsim "github.com/assent-bot/assent/internal/sim/model"
	"github.com/assent-bot/assent/internal/store"
)

const (
	root   = "../../../.."
	report = "March is closed."
)

func eachSet(t *testing.T, test func(installation, dataSet)) {
	t.Parallel()
	for _, path := range must(filepath.Glob("testdata/format-*.txt")) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			in, set := install(t), readSet(path)
			in.load(set)
			test(in, set)
		})
	}
}

func TestTheDataSetHoldsEveryKindOfKey(t *testing.T) { wantEveryKind(t, readSet(currentSet)) }

func TestEveryStoredRecordIsReadWithNoFieldLost(t *testing.T) {
	eachSet(t, installation.wantNoFieldLost)
}

func TestStoredRunsFinishAndStoredPermissionsHold(t *testing.T) {
	eachSet(t, func(in installation, _ dataSet) {
		in.Otherwise(modelsim.Steps())
		live := rig.Read(in.Rig, store.LiveRuns("bea").Members)
		waiting := rig.Read(in.Rig, func(tx *store.Tx) []string { return store.Asks("bea").All(tx, store.Span{}) })
		in.Serve()
		in.change(func(tx *store.Tx) error { // its card is in a Slack that is gone
			_, err := in.App.Gate.Decide(tx, record.Answer{ID: waiting[0], Actor: record.Operator("owner"), Choice: record.Approve})
			return err
		})
		in.Decline(in.Card("Weekly planning"), "Keep it.")
		for _, id := range live {
			if run := in.Ended(id); run.State != record.RunDone {
				in.T.Errorf("run %s is %s: %s", id, run.State, run.Why)
			}
		}
		var ran []string
		for _, call := range in.Calls("") {
			ran = append(ran, call.Tool)
		}
		written, _ := os.ReadFile(filepath.Join(in.Files, "report"))
		if slices.Sort(ran); len(live) != 2 || !slices.Equal(ran, []string{"get_event", "write"}) || string(written) != report {
			in.T.Errorf("%d runs called %q, and wrote %q", len(live), ran, written)
		}
		if in.Asks(grantedCall, "decline") || in.Asks(learnedCall, "decline") || len(in.Calls("")) != 4 {
			in.T.Error("the stored grant or the stored rule no longer lets its call through")
		}
		for _, id := range rig.Read(in.Rig, func(tx *store.Tx) []string { return store.EndedRuns.All(tx, store.Span{}) }) {
			in.Ended(id)
		}
	})
}

// kindOf is a key's name up to any id.
func kindOf(name string) string {
	if kind, _, hasID := strings.Cut(name, ":"); hasID {
		return kind + ":"
	}
	return name
}

// wantEveryKind takes the kinds from the one file that names keys, so that a new one cannot be forgotten.
func wantEveryKind(t *testing.T, set dataSet) {
	t.Helper()
	ast.Inspect(must(parser.ParseFile(token.NewFileSet(), root+"/internal/store/keys.go", nil, 0)), func(node ast.Node) bool {
		if literal, ok := node.(*ast.BasicLit); ok && literal.Kind == token.STRING && literal.Value != `":"` {
			kind := must(strconv.Unquote(literal.Value))
			if !slices.ContainsFunc(set.keys, func(k key) bool { return kindOf(k.name) == kind && len(k.rows) > 0 }) {
				t.Errorf("the data set has no %q key; have TestGenerate make one", kind)
			}
		}
		_, imports := node.(*ast.ImportSpec)
		return !imports
	})
}

// reader reads the values of one kind of key as the product does.
type reader struct {
	kind string
	read func(*store.Tx, key) any
}

func recordAt[T any](at store.Key[T]) reader {
	return reader{kindOf(string(at)), func(tx *store.Tx, k key) any { return []*T{store.Key[T](k.name).Peek(tx)} }}
}

func listAt[T any](at store.List[T]) reader {
	return reader{kindOf(string(at)), func(tx *store.Tx, k key) any { return store.List[T](k.name).All(tx) }}
}

func readJobs(_ *store.Tx, k key) any {
	jobs := make([]record.Job, len(k.rows))
	for i, value := range k.values() {
		_ = json.Unmarshal([]byte(jsonIn(value)), &jobs[i]) // a failure shows as lost fields
	}
	return jobs
}

func tableAt[T any](at store.Table[T]) reader {
	return reader{kindOf(string(at)), func(tx *store.Tx, k key) any {
		var values []T
		for _, row := range k.rows {
			values = append(values, store.Table[T](k.name).All(tx)[row[0]])
		}
		return values
	}}
}

var readers = []reader{
	recordAt(store.Run("")), recordAt(store.Memory("")), recordAt(store.Call("")), recordAt(store.Card("")), recordAt(store.Notice("")),
	recordAt(store.Message("")), recordAt(store.Alert("")), recordAt(store.Brief("")), recordAt(store.Agent("")), recordAt(store.Cursor("")),
	recordAt(store.Grant("")), recordAt(store.Topic("")), recordAt(store.Proposal("")), recordAt(store.Learning("")), recordAt(store.Replica("")),
	recordAt(store.Listeners), recordAt(store.Listener("")), recordAt(store.Login("", "")), recordAt(store.Secret), recordAt(store.Key[time.Time]("seen:")),
	listAt(store.Turns("")), listAt(store.Noticed("")), listAt(store.Skips("")), listAt(store.Approvals("")), listAt(store.SetAside),
	{"ledger:", func(tx *store.Tx, k key) any { return tx.Ledger(strings.TrimPrefix(k.name, "ledger:")) }},
	{"stats:", func(tx *store.Tx, k key) any { return store.Series[record.Row](k.name).Since(tx, time.Time{}) }},
	tableAt(store.Outputs("")), tableAt(store.Handovers("")), recordAt(store.Memo("")), recordAt(store.Thread(record.Place{})),
	recordAt(store.CounterRecord("")), listAt(store.List[record.Settlement]("counter-settled:")),
	recordAt(store.SessionRef("", "")), recordAt(store.AskRef("", "", "")), recordAt(store.Relay("")), recordAt(store.GivenUp("")),
	{"queue:", readJobs}, {"jobs:", readJobs}, {"taken:", readJobs}, {"sequence:", readJobs}, {"timers", readJobs},
}

// jsonIn drops the words before a stored value's JSON. It is empty for a bare number or id.
func jsonIn(value string) string {
	if at := strings.IndexAny(value, `{"`); at >= 0 {
		return value[at:]
	}
	return ""
}

func (in installation) wantNoFieldLost(set dataSet) {
	in.T.Helper()
	for _, k := range set.keys {
		if kindOf(k.name) == "queue:" && k.kind == "string" { // it only shuts format 1 out
			continue
		}
		at := slices.IndexFunc(readers, func(r reader) bool { return r.kind == kindOf(k.name) })
		if at < 0 {
			if (k.kind == "string" || k.kind == "list") && jsonIn(k.values()[0]) != "" {
				in.T.Errorf("nothing reads %q; add its kind to readers", k.name)
			}
			continue
		}
		again := tree(string(must(json.Marshal(rig.Read(in.Rig, func(tx *store.Tx) any { return readers[at].read(tx, k) })))))
		for i, value := range k.values() {
			if read := again.([]any)[i]; !within(tree(jsonIn(value)), read) {
				in.T.Errorf("%s holds\n%s\nbut is read as\n%s", k.name, value, must(json.Marshal(read)))
			}
		}
	}
}

func tree(text string) (value any) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	err := decoder.Decode(&value)
	return must(value, err)
}

// within reports whether read has all that was stored. It may have new fields.
func within(stored, read any) bool {
	switch stored := stored.(type) {
	case map[string]any:
		fields, ok := read.(map[string]any)
		for name, value := range stored {
			ok = ok && within(value, fields[name])
		}
		return ok
	case []any:
		items, _ := read.([]any)
		return slices.EqualFunc(stored, items, within)
	}
	return reflect.DeepEqual(stored, read)
}
