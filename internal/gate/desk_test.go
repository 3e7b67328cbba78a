package gate

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/testkit/redistest"
	"github.com/assent-bot/assent/internal/view"
)

var owner = record.Operator("owner")

// desk drives a real gate on a real Redis by hand, with no daemon, so that a test chooses what happens between any two commits.
type desk struct {
	*Gate
	t     testing.TB
	path  string
	brief *record.Brief
	ahead atomic.Int64
}

func newDesk(t testing.TB, keys string) *desk {
	t.Helper()
	dir := t.TempDir()
	d := &desk{t: t, path: filepath.Join(dir, "agents", "bea.yaml"), brief: mailTools()}
	d.must(os.Mkdir(filepath.Dir(d.path), 0o755))
	d.must(os.WriteFile(filepath.Join(dir, "assent.yaml"), []byte("providers:\n  local: {api: chat, base_url: 'http://127.0.0.1:1/v1'}\n"), 0o600))
	settings, err := config.LoadSettings(filepath.Join(dir, "assent.yaml"))
	d.must(err)
	s, err := store.Open(t.Context(), config.Redis{URL: redistest.URL(t), Namespace: "test"},
		store.Options{Ahead: func() time.Duration { return time.Duration(d.ahead.Load()) }})
	d.must(err)
	t.Cleanup(func() { _ = s.Close() })
	d.Gate = New(s, settings, config.OpenCatalog(settings))
	d.file(keys)
	return d
}

func mailTools() *record.Brief {
	brief := &record.Brief{}
	for name, arguments := range map[string][]string{
		"search": {"query"}, "read": {"id"}, "label": {"id", "name"}, "archive": {"id"},
		"send": {"to", "subject", "body"}, "decline_event": {"id"},
	} {
		properties := map[string]map[string]string{}
		for _, argument := range arguments {
			properties[argument] = map[string]string{"type": "string"}
		}
		encoded, _ := json.Marshal(properties)
		schema := fmt.Appendf(nil, `{"type":"object","properties":%s}`, encoded)
		brief.Tools = append(brief.Tools, record.Tool{Name: "mail." + name, Schema: schema, Fingerprint: "first"})
	}
	return brief
}

func (d *desk) must(err error) {
	d.t.Helper()
	if err != nil {
		d.t.Fatal(err)
	}
}

func (d *desk) file(keys string) {
	d.t.Helper()
	const usual = "model: local/none\nprompt: Sort the inbox.\nowners: [U0OWNER]\nservers:\n  mail: {command: mail-server}\n"
	d.must(os.WriteFile(d.path, []byte(usual+keys+"\n"), 0o644))
	d.catalog.Reload()
	_, err := d.catalog.Agent("bea")
	d.must(err)
}

func (d *desk) update(change func(*store.Tx) error) {
	d.t.Helper()
	d.must(d.store.Update(d.t.Context(), change))
}

func read[T any](d *desk, from func(*store.Tx) T) T {
	d.t.Helper()
	found, err := store.Read(d.t.Context(), d.store, from)
	d.must(err)
	return found
}

// begin opens a run with the tools as they are now. Its brief has the run's own id.
func (d *desk) begin() string {
	d.t.Helper()
	id := record.NewID()
	d.update(func(tx *store.Tx) error {
		store.Brief(id).Put(tx, d.brief)
		d.Open(tx, &record.Run{ID: id, Agent: "bea"})
		return nil
	})
	return id
}

func (d *desk) step(run string, requests ...record.Request) []*record.Call {
	d.t.Helper()
	d.update(func(tx *store.Tx) error { return d.Judge(tx, run, run, requests) })
	return read(d, func(tx *store.Tx) []*record.Call {
		return view.StepCalls(tx, run, store.Memory(run).Get(tx).Step, len(requests))
	})
}

// one judges a call in a run of its own.
func (d *desk) one(request record.Request) *record.Call {
	d.t.Helper()
	return d.step(d.begin(), request)[0]
}

// answer decides a call, and then does the job that the answer queued.
func (d *desk) answer(call *record.Call, choice record.Choice) {
	d.t.Helper()
	d.update(func(tx *store.Tx) error {
		_, err := d.Decide(tx, record.Answer{ID: call.ID, Actor: owner, Choice: choice})
		return err
	})
	d.update(func(tx *store.Tx) error { return d.chore(tx, proposeJob(topicOf(call))) })
}

// send takes a call through its start and its end, and reports whether the gate let it start.
func (d *desk) send(call *record.Call) (started bool) {
	d.t.Helper()
	tool, _ := d.brief.Tool(call.Tool)
	d.update(func(tx *store.Tx) (err error) {
		started, err = d.Start(tx, call.ID, tool)
		return err
	})
	d.update(func(tx *store.Tx) error {
		d.Finish(tx, call.ID, record.Outcome{State: record.Done})
		return nil
	})
	return started
}

func (d *desk) proposals() []*record.Proposal {
	return read(d, func(tx *store.Tx) []*record.Proposal {
		return store.PeekAll(tx, store.Proposal, store.OpenProposals.All(tx, store.Span{}))
	})
}

func request(tool, format string, args ...any) record.Request {
	return record.Request{Tool: "mail." + tool, Args: fmt.Sprintf(format, args...)}
}

func mail(to, body string) record.Request {
	return request("send", `{"to":%q,"subject":"Re: your mail","body":%q}`, to, body)
}
