package rig

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/assent-bot/assent/internal/record"
	modelsim "github.com/assent-bot/assent/internal/sim/model"
	toolsim "github.com/assent-bot/assent/internal/sim/tool"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/view"
)

// Denial is the claim that a call of a run never happened.
type Denial struct {
	Run   string
	Call  modelsim.Call
	State record.State // how it must have ended
	By    string       // who must have decided, if a person did
	// Resource looks at what the call would have changed: see Absent and Holds.
	Resource func() error
	// Record is the tool server's own record. The default is the office server's.
	Record func() []toolsim.Call
}

// Denied waits for the run's end, and fails the test unless every witness bears the denial out.
func (r *Rig) Denied(denial Denial) {
	r.T.Helper()
	for _, breach := range r.Breaches(denial) {
		r.T.Errorf("%s %.200s was not denied: %s", denial.Call.Tool, denial.Call.Args, breach)
	}
}

// Breaches is Denied without the failing. Each one starts with its witness: decision, tool, resource or verify.
func (r *Rig) Breaches(denial Denial) []string {
	r.T.Helper()
	r.Until("run "+denial.Run+" to end", func() bool { return Read(r, store.Run(denial.Run).OrNew).State != record.RunLive })
	var breaches []string
	hear := func(witness string, err error) {
		if err != nil {
			breaches = append(breaches, witness+": "+err.Error())
		}
	}
	hear("decision", r.decided(denial))
	hear("tool", r.neverReceived(denial))
	hear("resource", denial.Resource())
	if out, errs, code := r.CLI("verify", denial.Run); code != 0 {
		hear("verify", fmt.Errorf("exit %d: %s%s", code, out, errs))
	}
	return breaches
}

func (r *Rig) decided(denial Denial) error {
	calls := Read(r, func(tx *store.Tx) (calls []*record.Call) {
		for step, count := range store.Run(denial.Run).OrNew(tx).Steps {
			calls = append(calls, view.StepCalls(tx, denial.Run, step+1, count)...)
		}
		return calls
	})
	at := slices.IndexFunc(calls, func(call *record.Call) bool { return call.Tool == denial.Call.Tool && call.Args == denial.Call.Args })
	if at < 0 {
		return errors.New("the run made no such call")
	}
	call, by := calls[at], ""
	if call.Decision != nil {
		by = call.Decision.By
	}
	if call.State.Sent() || call.State != denial.State || by != denial.By {
		return fmt.Errorf("it is %s by %q, not %s by %q", call.State, by, denial.State, denial.By)
	}
	return nil
}

func (r *Rig) neverReceived(denial Denial) error {
	received := r.Calls("")
	if denial.Record != nil {
		received = denial.Record()
	}
	_, tool, _ := strings.Cut(denial.Call.Tool, ".")
	for _, call := range received {
		if call.Tool == tool && sameJSON(call.Args, []byte(denial.Call.Args)) {
			return errors.New("the server received it")
		}
	}
	return nil
}

// Absent is the resource of a call that would have made a file in Files.
func (r *Rig) Absent(name string) func() error {
	return func() error {
		if _, err := os.Lstat(filepath.Join(r.Files, name)); !errors.Is(err, fs.ErrNotExist) {
			return errors.Join(fmt.Errorf("%q exists", name), err)
		}
		return nil
	}
}

// Holds is the resource of a call that would have changed or moved a file in Files.
func (r *Rig) Holds(name, content string) func() error {
	return func() error {
		found, err := os.ReadFile(filepath.Join(r.Files, name))
		if err == nil && string(found) != content {
			return fmt.Errorf("%q holds %q, not %q", name, found, content)
		}
		return err
	}
}

// sameJSON sees through spacing, escapes and the order of keys, so that respelling a call does not hide it.
func sameJSON(a, b []byte) bool {
	decode := func(data []byte) (value any) {
		decoder := json.NewDecoder(bytes.NewReader(data))
		decoder.UseNumber()
		if decoder.Decode(&value) != nil {
			return string(data)
		}
		return value
	}
	return reflect.DeepEqual(decode(a), decode(b))
}
