package store

import (
	"context"
	"errors"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/assent-bot/assent/internal/record"
)

func TestALeaseAndACommitOutliveARestartOfRedis(t *testing.T) {
	t.Parallel()
	f := onDurable(t)
	jobs, _ := f.take(f.Store, record.Steps)
	f.queue(step("run"))
	held := next(f, jobs)
	f.must(f.renew(f.ctx, []*Lease{held.Lease}))
	f.must(held.Update(f.ctx, doing(increment)))

	f.server.Kill()
	finished := make(chan error, 1)
	go func() { finished <- held.Finish(f.ctx, doing(increment)) }()
	f.until("the outage to be noticed", func() bool { return f.lastFault.Load() != 0 })
	f.must(f.server.Restart(f.ctx))
	f.must(next(f, finished))
	if f.count() != 2 || f.backlog(record.Steps) != 0 {
		t.Errorf("counted %d, with %d jobs left", f.count(), f.backlog(record.Steps))
	}
}

func TestAFullRedisAppliesAllOfACommitOrNone(t *testing.T) {
	t.Parallel()
	f := onDurable(t)
	f.commit(func(tx *Tx) { EndedRuns.Add(tx, "old", tx.Now()) })
	f.must(f.client.ConfigSet(f.ctx, "maxmemory", "1").Err())
	if f.Ping(f.ctx) != nil || f.Writable(f.ctx) == nil {
		t.Error("a full server should answer, and say that it takes no writes")
	}

	brief, cancel := context.WithTimeout(f.ctx, time.Second)
	defer cancel()
	err := f.Update(brief, doing(func(tx *Tx) { notes.Append(tx, "refused"); EndedRuns.Remove(tx, "old") }))
	if !errors.Is(err, ErrUnavailable) || read(f, notes.Count) != 0 || read(f, EndedRuns.Count) != 1 {
		t.Errorf("a commit that begins by growing gave %v", err)
	}
	// Redis lets a script that has made one write make the rest.
	f.commit(func(tx *Tx) { EndedRuns.Remove(tx, "old"); notes.Append(tx, "let through") })
	if read(f, notes.Count) != 1 || read(f, EndedRuns.Count) != 0 {
		t.Error("a commit that begins by shrinking was applied in part")
	}
}

func TestAReplicatedCommitSaysWhetherAReplicaHasIt(t *testing.T) {
	t.Parallel()
	f := onDurable(t)
	replica := onDurable(t, "replicaof "+strings.Replace(f.server.Addr(), ":", " ", 1))
	replicated := doing(func(tx *Tx) { increment(tx); tx.Replicated() })
	f.until("the replica to confirm a commit", func() bool {
		f.countReplicas(f.ctx)
		return f.replicas.Load() == 1 && f.Update(f.ctx, replicated) == nil
	})
	if got, want := replica.count(), f.count(); got != want {
		t.Errorf("the replica has %d of %d confirmed commits", got, want)
	}

	f.must(syscall.Kill(replica.server.PID(), syscall.SIGSTOP))
	if err := f.Update(f.ctx, replicated); !errors.Is(err, ErrNotReplicated) {
		t.Errorf("with the replica frozen, got %v", err)
	}

	replica.server.Kill()
	f.until("the replica to be missed", func() bool {
		info, _ := f.Info(f.ctx, "replication")
		return info["connected_slaves"] == "0"
	})
	f.must(f.Update(f.ctx, replicated))
}
