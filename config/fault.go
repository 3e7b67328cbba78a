package config

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"syscall"

	"github.com/assent-bot/assent/config/internal/strict"
)

// Fault is one thing wrong with a file. Line is 0 where the fault has no line.
type Fault struct {
	File    string `json:"file"`
	Line    int    `json:"line"`
	Message string `json:"message"` // includes the fix
}

// Faults is the error of a file that does not load: everything wrong with it, in order.
type Faults []Fault

// Error gives one "file:line: message" per line.
func (f Faults) Error() string {
	lines := make([]string, len(f))
	for i, fault := range f {
		place := fault.File
		if fault.Line > 0 {
			place = fmt.Sprintf("%s:%d", fault.File, fault.Line)
		}
		lines[i] = place + ": " + fault.Message
	}
	return strings.Join(lines, "\n")
}

func faultsIn(file string, problems ...strict.Problem) Faults {
	var faults Faults
	for _, p := range problems {
		faults = append(faults, Fault{file, p.Line, p.Message})
	}
	return faults
}

// unreadable words a failure to open or read path.
func unreadable(path string, err error) Faults {
	return Faults{{File: path, Message: fmt.Sprintf("cannot be read (%v); check the path and its permissions", withoutPath(err))}}
}

func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

// readFile reads just enough of a regular file to tell that it is too large.
func readFile(path string) ([]byte, error) {
	// Opening a named pipe would otherwise wait for a writer.
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, errors.New("not a regular file")
	}
	return io.ReadAll(io.LimitReader(file, strict.MaxSize+1))
}
