package store

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"testing"
	"testing/synctest"
	"time"
)

func TestALargeReplyCrossesASlowLinkAndSilenceStillTimesOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const results, size = 70, 100_000
		near, far := net.Pipe()
		defer near.Close()
		conn, _ := withStallLimit(func(context.Context, string, string) (net.Conn, error) { return near, nil }, stallLimit)(t.Context(), "", "")
		atOneMegabyteASecond := func(move func([]byte) (int, error)) {
			for range results {
				time.Sleep(100 * time.Millisecond)
				_, _ = move(make([]byte, size))
			}
		}
		go func() {
			atOneMegabyteASecond(far.Read)
			atOneMegabyteASecond(far.Write)
		}()
		if _, err := conn.Write(make([]byte, results*size)); err != nil {
			t.Fatalf("writing: %v", err)
		}
		if _, err := io.ReadFull(conn, make([]byte, results*size)); err != nil {
			t.Fatalf("reading: %v", err)
		}
		for deadline, want := range map[time.Duration]time.Duration{time.Hour: stallLimit, time.Second: time.Second} {
			began := time.Now()
			_ = conn.SetReadDeadline(began.Add(deadline))
			if _, err := conn.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) || time.Since(began) != want {
				t.Errorf("silence gave %v after %s, want a timeout after %s", err, time.Since(began), want)
			}
		}
	})
}
