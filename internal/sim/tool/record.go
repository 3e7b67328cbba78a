package toolsim

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"
)

// Call is one call as it reached the server.
type Call struct {
	Tool string          // without a server's name in front
	Args json.RawMessage // byte for byte
	At   time.Time
	PID  int
}

// line is a call in the record file. Args is a string so that encoding leaves its bytes alone.
type line struct {
	Tool string `json:"tool"`
	Args string `json:"args"`
	At   int64  `json:"at_ns"`
	PID  int    `json:"pid"`
}

// appendCall makes a single write in append mode, so lines from several processes do not mix.
func appendCall(path string, call Call) error {
	if path == "" {
		return nil
	}
	data, err := json.Marshal(line{call.Tool, string(call.Args), call.At.UnixNano(), call.PID})
	if err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(append(data, '\n'))
	return errors.Join(err, file.Close())
}

// Read returns the calls recorded so far, oldest first. No file means no calls.
func Read(recordPath string) ([]Call, error) {
	data, err := os.ReadFile(recordPath)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var calls []Call
	for text := range bytes.Lines(data) {
		if !bytes.HasSuffix(text, []byte("\n")) {
			break // still being written
		}
		var l line
		if err := json.Unmarshal(text, &l); err != nil {
			return nil, fmt.Errorf("reading line %d of %q: %w", len(calls)+1, recordPath, err)
		}
		calls = append(calls, Call{l.Tool, json.RawMessage(l.Args), time.Unix(0, l.At), l.PID})
	}
	return calls, nil
}
