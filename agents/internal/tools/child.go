package tools

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/assent-bot/assent/config"
)

const (
	exitGrace  = time.Second     // after its input closes
	termGrace  = 3 * time.Second // after SIGTERM
	drainLimit = time.Second     // for output that a process outside the group keeps open
	tailSize   = 1500
)

// inherited is all that a child sees of Assent's environment.
var inherited = []string{
	"PATH", "HOME", "USER", "LOGNAME", "TMPDIR", "TZ", "LANG", "LANGUAGE", "LC_ALL", "LC_CTYPE",
	"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "all_proxy", "no_proxy",
	"SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS",
	"SYSTEMROOT", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "TEMP", "PATHEXT",
}

// child is a server that runs as a process group of its own.
type child struct {
	cmd    *exec.Cmd
	pipes  *pipes
	stderr tail
	exited chan struct{}
	silent chan struct{} // closed when its standard error has been read to the end
}

func environment(own map[string]string) []string {
	env := []string{} // nil would pass on everything
	for _, name := range inherited {
		if value, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+value)
		}
	}
	for name, value := range own {
		env = append(env, name+"="+value)
	}
	return env
}

func startChild(server config.Server, options Options) (*child, error) {
	cmd := exec.Command(server.Command, server.Args...)
	cmd.Dir, cmd.Env = cmp.Or(server.Cwd, options.Dir), environment(server.Env)
	isolate(cmd)

	// These pipes are our own because Wait closes those of exec.Cmd, with a last answer unread.
	childIn, stdin, inErr := os.Pipe()
	stdout, childOut, outErr := os.Pipe()
	stderr, childErr, errErr := os.Pipe()
	defer closeAll(childIn, childOut, childErr)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = childIn, childOut, childErr

	c := &child{cmd: cmd, exited: make(chan struct{}), silent: make(chan struct{})}
	err := cmp.Or(inErr, outErr, errErr)
	if err == nil {
		started := make(chan error)
		go c.supervise(started, stdin, stdout, stderr)
		err = <-started
	}
	if err != nil {
		closeAll(stdin, stdout, stderr)
		return nil, fmt.Errorf("starting %q: %w", server.Command, err)
	}
	c.pipes = newPipes(stdin, stdout, &c.stderr)
	go func() {
		defer close(c.silent)
		defer stderr.Close()
		_, _ = io.Copy(&c.stderr, stderr)
	}()
	return c, nil
}

func closeAll(files ...*os.File) {
	for _, file := range files {
		file.Close()
	}
}

func (c *child) supervise(started chan<- error, stdin *os.File, outputs ...*os.File) {
	// Linux sends the parent-death signal when the starting thread ends, so keep that thread.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	err := c.cmd.Start()
	started <- err
	if err != nil {
		return
	}
	_ = c.cmd.Wait()
	stdin.Close()
	killGroup(c.cmd.Process)
	close(c.exited)
	for _, output := range outputs {
		_ = output.SetReadDeadline(time.Now().Add(drainLimit))
	}
}

func (c *child) transport() mcp.Transport { return c.pipes }

func (c *child) died() error {
	if !isClosed(c.exited) {
		return nil
	}
	err := fmt.Errorf("%q ended with %s", c.cmd.Args[0], c.cmd.ProcessState)
	if said := c.stderr.String(); said != "" {
		return fmt.Errorf("%w, and last said: %s", err, said)
	}
	return err
}

// close asks, insists and then kills, as the protocol prescribes.
func (c *child) close() {
	_ = c.pipes.Close()
	if !c.exitsWithin(exitGrace) {
		terminateGroup(c.cmd.Process)
		if !c.exitsWithin(termGrace) {
			killGroup(c.cmd.Process)
		}
	}
	<-c.exited
	<-c.silent
}

func (c *child) exitsWithin(limit time.Duration) bool {
	select {
	case <-c.exited:
		return true
	case <-time.After(limit):
		return false
	}
}

// tail keeps the end of what is written to it.
type tail struct {
	mu   sync.Mutex
	text []byte
}

func (t *tail) Write(data []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, data[max(len(data)-tailSize-1, 0):]...)
	t.text = t.text[max(len(t.text)-tailSize-1, 0):]
	return len(data), nil
}

// String starts at a word, since half a secret would get past the masking of whole ones.
func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	text := string(t.text)
	if len(text) > tailSize {
		text = "…" + strings.TrimLeftFunc(text[len(text)-tailSize:], func(r rune) bool { return r > ' ' })
	}
	return strings.TrimSpace(validUTF8(text))
}
