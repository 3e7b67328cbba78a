package tools

import (
	"context"
	"io"
	"net"
	"testing"
	"testing/synctest"
	"time"
)

func TestAWriteThatIsGivenUpEndsTheStreamOnlyIfHalfSent(t *testing.T) {
	for name, test := range map[string]struct {
		taken int
		rest  string
	}{
		"nothing sent": {0, "second\n"},
		"half sent":    {3, ""},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ours, childs := net.Pipe()
				p := newPipes(ours, ours, io.Discard)
				go func() {
					defer p.Close()
					brief, cancel := context.WithTimeout(t.Context(), time.Second)
					defer cancel()
					if _, err := p.writeLine(brief, []byte("first\n")); err == nil {
						t.Error("a line that the child did not take counts as written")
					}
					_, _ = p.writeLine(t.Context(), []byte("second\n"))
				}()
				_, err := io.ReadFull(childs, make([]byte, test.taken))
				check(t, err)
				time.Sleep(time.Minute)
				if rest, err := io.ReadAll(childs); string(rest) != test.rest || err != nil {
					t.Errorf("the child then read %q, %v", rest, err)
				}
			})
		})
	}
}
