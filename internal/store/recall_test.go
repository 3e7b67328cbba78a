package store

import (
	"errors"
	"testing"

	"github.com/assent-bot/assent/internal/record"
)

func TestAJobNeverActsOnWhatItReadBeforeARivalsCommit(t *testing.T) {
	onEach(t, func(f *fixture) {
		deliveries, _ := f.take(f.Store, record.Steps)
		f.queue(step("run"))
		job := next(f, deliveries)
		errStale := errors.New("a refusal from an old reading")
		for name, then := range map[string]func(tx *Tx, stale bool) error{
			"writes it":    func(tx *Tx, _ bool) error { increment(tx); return nil },
			"writes other": func(tx *Tx, _ bool) error { notes.Append(tx, "seen"); return nil },
			"writes none":  func(*Tx, bool) error { return nil },
			"refuses":      func(_ *Tx, stale bool) error { return map[bool]error{true: errStale}[stale] },
		} {
			f.commit(increment)
			f.must(job.View(f.ctx, doing(func(tx *Tx) { counter.Peek(tx) })))
			f.commit(increment)
			want, seen := f.count(), 0
			err := job.Update(f.ctx, func(tx *Tx) error {
				seen = *counter.Peek(tx)
				return then(tx, seen != want)
			})
			if err != nil || seen != want {
				f.Errorf("a change that %s saw %d in place of %d: %v", name, seen, want, err)
			}
		}
		if written := read(f, notes.All); len(written) != 1 {
			f.Errorf("the notes are %q", written)
		}
	})
}

func TestAJobsCommitsBuildOnEachOtherAtTheFirstAttempt(t *testing.T) {
	onEach(t, func(f *fixture) {
		deliveries, _ := f.take(f.Store, record.Steps)
		f.queue(step("run"))
		job := next(f, deliveries)
		f.must(job.View(f.ctx, doing(func(tx *Tx) { counter.Peek(tx) })))
		recalled := 0
		for _, change := range []func(*Tx){increment, increment, counter.Delete, increment} {
			f.must(job.Update(f.ctx, doing(func(tx *Tx) {
				if counter.Peek(tx); tx.recalled {
					recalled++
				}
				change(tx)
			})))
		}
		if recalled != 4 || f.count() != 1 {
			f.Errorf("%d of 4 commits were spared a read, and the count is %d", recalled, f.count())
		}
	})
}
