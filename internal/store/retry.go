package store

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/assent-bot/assent/internal/record"
)

const (
	maxFailures    = 8  // about two minutes of backoff
	maxDeliveries  = 12 // a job that takes its replica down with it never gets to count a failure
	concludeWithin = 2 * time.Second
	keptSetAside   = 1000
)

// Failures that another try cannot mend.
var (
	errKillsReplicas = errors.New("every replica that took it died")
	errUnreadable    = errors.New("it cannot be read")
)

// guard turns a handler's panic into a failure of its job.
func (w *worker) guard(ctx context.Context, lease *Lease, handle func(context.Context, *Lease) error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			w.store.log.Error("a job panicked", "job", lease.Job.Kind, "id", lease.Job.ID, "stack", string(debug.Stack()))
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	return handle(ctx, lease)
}

// conclude ends a job as its handler's result says. If that fails too, the lease lapses and the job comes again.
// So an outage counts against no job, but a job that fails while Redis answers others is in the end set aside.
func (w *worker) conclude(ctx context.Context, lease *Lease, err error) {
	if lease.finished.Load() || errors.Is(err, ErrLeaseLost) || errors.Is(context.Cause(ctx), ErrLeaseLost) {
		return
	}
	aborted := ctx.Err() != nil
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), concludeWithin)
	defer cancel()

	job, log := lease.Job, w.store.log.With("job", lease.Job.Kind, "id", lease.Job.ID)
	later, putOff := errors.AsType[Later](err)
	switch {
	case err == nil:
		err = lease.Finish(ctx, func(*Tx) error { return nil })
	case putOff:
		job.Arg = later.Arg
		err = lease.putOff(ctx, job, later.Wait)
	case aborted:
		err = lease.putOff(ctx, job, 0)
	case errors.Is(err, ErrNewerFormat):
		log.Warn("leaving a job to a newer replica", "error", err)
		err = lease.putOff(ctx, job, 5*time.Second)
	case job.Failures+1 < maxFailures && !errors.Is(err, errKillsReplicas) && !errors.Is(err, errUnreadable):
		log.Warn("a job failed and will be tried again", "error", err)
		job.Failures++
		err = lease.putOff(ctx, job, time.Second<<(job.Failures-1))
	default:
		log.Error("a job kept failing and is set aside", "error", err)
		err = w.setAside(ctx, lease, err.Error())
	}
	if err != nil && !errors.Is(err, ErrLeaseLost) {
		log.Warn("a job was left for its lease to lapse", "error", err)
	}
}

func (w *worker) setAside(ctx context.Context, lease *Lease, why string) error {
	job := lease.Job
	finish := func(tidy bool) error {
		return lease.Finish(ctx, func(tx *Tx) error {
			if tidy {
				w.GiveUp(tx, job, why)
			}
			SetAside.Append(tx, record.SetAside{Job: job, At: tx.now, Why: why})
			SetAside.KeepLast(tx, keptSetAside)
			tx.Alert("set aside "+string(job.Kind), w.Admins, fmt.Sprintf(
				"A job (%s %s) kept failing and was set aside: %s. Other work goes on. Run `assent doctor` to see all such jobs.", job.Kind, job.ID, why))
			return nil
		})
	}
	if w.GiveUp != nil {
		if err := finish(true); err == nil || errors.Is(err, ErrUnavailable) {
			return err
		}
	}
	return finish(false) // what broke the job may break the tidying too
}
