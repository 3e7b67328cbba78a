package caller

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const lookEvery = 200 * time.Millisecond

var errGone = errors.New("whoever was waiting for the answer has gone")

// WhileAwaited returns a context that ends on a hangup, or once nobody could read what is written to out.
// That shows a client's death even through the shell that it ran the hook in, which lives on as our parent.
func WhileAwaited(ctx context.Context, out io.Writer) (context.Context, context.CancelFunc) {
	stopSignals := func() {}
	if !signal.Ignored(syscall.SIGHUP) { // as under nohup
		ctx, stopSignals = signal.NotifyContext(ctx, syscall.SIGHUP)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	go func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(lookEvery):
			}
			if Unread(out) {
				cancel(errGone)
			}
		}
	}()
	return ctx, func() { cancel(nil); stopSignals() }
}

// Unread reports whether out is a pipe or a socket whose other end is closed.
func Unread(out io.Writer) bool {
	file, ok := out.(*os.File)
	if !ok {
		return false
	}
	const closed = unix.POLLERR | unix.POLLHUP
	polled := []unix.PollFd{{Fd: int32(file.Fd()), Events: unix.POLLHUP}}
	_, err := unix.Poll(polled, 0)
	return err == nil && polled[0].Revents&closed != 0
}
