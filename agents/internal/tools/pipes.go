package tools

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

var (
	errTaken   = errors.New("the response is in the request's reply")
	errTooLong = fmt.Errorf("the server's answer is over %d MiB", maxMessage>>20)
)

// pipes is the stdio transport. Unlike the SDK's, it keeps replies as bytes, gives up on a child
// that has stopped reading, and passes over the banners and logs that servers print by mistake.
type pipes struct {
	stdin   io.WriteCloser
	stdout  io.ReadCloser
	lines   *bufio.Scanner
	stray   io.Writer
	writing chan struct{}
	awaited sync.Map // request id to *reply
}

func newPipes(stdin io.WriteCloser, stdout io.ReadCloser, stray io.Writer) *pipes {
	lines := bufio.NewScanner(stdout)
	lines.Buffer(nil, maxMessage)
	return &pipes{stdin: stdin, stdout: stdout, lines: lines, stray: stray, writing: make(chan struct{}, 1)}
}

func (p *pipes) Connect(context.Context) (mcp.Connection, error) { return p, nil }

func (p *pipes) SessionID() string { return "" }

func (p *pipes) Close() error { return errors.Join(p.stdin.Close(), p.stdout.Close()) }

func (p *pipes) Write(ctx context.Context, msg jsonrpc.Message) error {
	data, err := jsonrpc.EncodeMessage(msg)
	if err != nil {
		return err
	}
	select {
	case p.writing <- struct{}{}:
		defer func() { <-p.writing }()
	case <-ctx.Done():
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if request, ok := msg.(*jsonrpc.Request); ok && replyFor(ctx) != nil {
		if id, ok := request.ID.Raw().(int64); ok {
			p.awaited.Store(id, replyFor(ctx))
		}
	}
	// Nothing can follow half a message, so a write that is given up ends the stream.
	defer context.AfterFunc(ctx, func() { p.stdin.Close() })()
	_, err = p.stdin.Write(append(data, '\n'))
	return err
}

func (p *pipes) Read(context.Context) (jsonrpc.Message, error) {
	for p.lines.Scan() {
		if msg := p.decode(p.lines.Bytes()); msg != nil {
			return msg, nil
		}
		fmt.Fprintf(p.stray, "%s\n", p.lines.Bytes())
	}
	if errors.Is(p.lines.Err(), bufio.ErrTooLong) {
		return nil, errTooLong
	}
	return nil, io.EOF
}

// decode returns nil for a line that is not a message.
func (p *pipes) decode(line []byte) jsonrpc.Message {
	var m message
	if json.Unmarshal(line, &m) != nil || m.Version != "2.0" {
		return nil
	}
	if number, err := strconv.ParseInt(string(m.ID), 10, 64); err == nil && m.isResponse() {
		if awaiting, ok := p.awaited.LoadAndDelete(number); ok {
			awaiting.(*reply).setResponse(&m)
			// The SDK only needs to end its wait, and is spared decoding the result.
			id, _ := jsonrpc.MakeID(float64(number))
			return &jsonrpc.Response{ID: id, Error: errTaken}
		}
	}
	msg, _ := jsonrpc.DecodeMessage(line)
	return msg
}
