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
		for name, then := range map[string]func(*Tx){
			"writes it":    increment,
			"writes other": func(tx *Tx) { notes.Append(tx, "seen") },
			"writes none":  func(*Tx) {},
			"refuses":      func(*Tx) {},
		} {
			f.commit(increment)
			f.must(job.View(f.ctx, doing(func(tx *Tx) { counter.Peek(tx) })))
			f.commit(increment)
			want, seen := f.count(), 0
			err := job.Update(f.ctx, func(tx *Tx) error {
				if seen = *counter.Peek(tx); name == "refuses" && seen != want {
					return errStale
				}
				then(tx)
				return nil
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
				if counter.Peek(tx); tx.usedCache {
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
