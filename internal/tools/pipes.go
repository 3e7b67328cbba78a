package tools

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

var (
	errTaken   = errors.New("the response is in the request's reply")
	errTooLong = fmt.Errorf("the server's answer is over %d MiB", maxMessage>>20)
)

// input is a child's standard input.
type input interface {
	io.WriteCloser
	SetWriteDeadline(time.Time) error
}

// pipes is the stdio transport. Unlike the SDK's, it keeps replies as bytes, gives up on a child
// that has stopped reading, and passes over the banners and logs that servers print by mistake.
type pipes struct {
	stdin   input
	stdout  io.ReadCloser
	lines   *bufio.Scanner
	stray   io.Writer
	writing chan struct{}
	awaited sync.Map // request id to *reply
}

func newPipes(stdin input, stdout io.ReadCloser, stray io.Writer) *pipes {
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
	reply := replyFor(ctx)
	request, ok := msg.(*jsonrpc.Request)
	if reply == nil || !ok || !request.IsCall() {
		_, err = p.writeLine(ctx, append(data, '\n'))
		return err
	}
	id := request.ID.Raw()
	p.awaited.Store(id, reply)
	context.AfterFunc(ctx, func() { p.awaited.Delete(id) }) // a stateful server outlives requests that it never answers
	reply.setUnsent(false)
	written, err := p.writeLine(ctx, append(data, '\n'))
	reply.setUnsent(written == 0)
	return err
}

// writeLine gives up when ctx ends, and leaves the stream to other calls if it can.
func (p *pipes) writeLine(ctx context.Context, line []byte) (written int, err error) {
	interrupted := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		_ = p.stdin.SetWriteDeadline(time.Now())
		close(interrupted)
	})
	written, err = p.stdin.Write(line)
	if !stop() {
		<-interrupted
		_ = p.stdin.SetWriteDeadline(time.Time{})
	}
	if 0 < written && written < len(line) {
		p.stdin.Close() // nothing can follow half a message
	}
	return written, err
}

func (p *pipes) Read(context.Context) (jsonrpc.Message, error) {
	for p.lines.Scan() {
		line := p.lines.Bytes()
		if msg := p.decode(line); msg != nil {
			return msg, nil
		}
		// A banner with no newline runs into the next answer. A request there is only a log's copy of ours.
		stray, last := cutLastObject(line)
		if response, ok := p.decode(last).(*jsonrpc.Response); ok {
			fmt.Fprintf(p.stray, "%s\n", stray)
			return response, nil
		}
		fmt.Fprintf(p.stray, "%s\n", line)
	}
	if errors.Is(p.lines.Err(), bufio.ErrTooLong) {
		return nil, errTooLong
	}
	return nil, io.EOF
}

// cutLastObject splits a line before the JSON object that it seems to end with.
func cutLastObject(line []byte) (before, object []byte) {
	depth, quoted := 0, false
	for i, c := range slices.Backward(line) {
		switch {
		case c == '"':
			if backslashes := i - len(bytes.TrimRight(line[:i], `\`)); backslashes%2 == 0 {
				quoted = !quoted
			}
		case quoted:
		case c == '}':
			depth++
		case c == '{' && depth == 1:
			return line[:i], line[i:]
		case c == '{':
			depth--
		}
	}
	return line, nil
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
