package tools

import (
	"context"
	"io"
	"net"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

func TestAnAnswerIsFoundBehindStrayTextButAnEchoedRequestIsNot(t *testing.T) {
	const output = `got {"jsonrpc":"2.0","id":1,"method":"tools/call"}` + "\n" +
		`working... {"result":{"a":"} \" \\","b":{"c":"{"}},"jsonrpc":"2.0","id":1}` + "\r\n"
	msg, err := newPipes(nil, io.NopCloser(strings.NewReader(output)), io.Discard).Read(t.Context())
	check(t, err)
	if response, ok := msg.(*jsonrpc.Response); !ok || string(response.Result) != `{"a":"} \" \\","b":{"c":"{"}}` {
		t.Fatalf("got %+v", msg)
	}
}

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
