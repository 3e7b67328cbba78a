package tools

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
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
	command string // as the entry has it
	cmd     *exec.Cmd
	sandbox *sandbox              // or nil
	exposed atomic.Pointer[error] // why its sandbox's guard stopped it
	pipes   *pipes
	stderr  tail
	exited  chan struct{}
	silent  chan struct{} // closed when its standard error has been read to the end
}

// environment lays each of own over the inherited variables. Of two with one name, the later counts.
func environment(own ...map[string]string) []string {
	env := []string{} // nil would pass on everything
	for _, name := range inherited {
		if value, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+value)
		}
	}
	for _, variables := range own {
		for name, value := range variables {
			env = append(env, name+"="+value)
		}
	}
	return env
}

func startChild(server config.Server, options Options) (*child, error) {
	c := &child{command: server.Command, exited: make(chan struct{}), silent: make(chan struct{})}
	err := c.prepare(server, options)
	if err == nil {
		err = c.start()
	}
	if err == nil {
		return c, nil
	}
	if c.sandbox != nil {
		c.sandbox.guard.close()
	}
	return nil, fmt.Errorf("starting %q: %w", server.Command, err)
}

func (c *child) prepare(server config.Server, options Options) error {
	dir, err := filepath.Abs(cmp.Or(server.Cwd, options.Dir))
	if err != nil {
		return err
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return fmt.Errorf("there is no folder %s to start in; create it, or change cwd", dir)
	}
	program, err := findProgram(server.Command, dir)
	if err != nil {
		return err
	}
	if server.Sandbox == nil {
		c.cmd = exec.Command(program, server.Args...)
		c.cmd.Args[0], c.cmd.Dir, c.cmd.Env = server.Command, dir, environment(server.Env)
		return nil
	}
	if c.sandbox, err = newSandbox(server, program, dir, options.Hidden); err != nil {
		return err
	}
	c.cmd, err = c.sandbox.command(server.Args)
	return err
}

func findProgram(command, dir string) (string, error) {
	path := command
	if strings.Contains(command, "/") && !filepath.IsAbs(command) {
		path = filepath.Join(dir, command)
	}
	program, err := exec.LookPath(path)
	switch {
	case err == nil:
		return program, nil
	case errors.Is(err, fs.ErrPermission):
		return "", fmt.Errorf("%w; make it executable, or put its interpreter in command and the file in args", err)
	case strings.Contains(command, " "):
		return "", fmt.Errorf("%w; command takes the program alone, so move the other words to args", err)
	}
	return "", fmt.Errorf("%w; install it, or give its full path in command", err)
}

func (c *child) start() error {
	isolate(c.cmd)
	defer closeAll(c.cmd.ExtraFiles...)

	// These pipes are our own because Wait closes those of exec.Cmd, with a last answer unread.
	childIn, stdin, inErr := os.Pipe()
	stdout, childOut, outErr := os.Pipe()
	stderr, childErr, errErr := os.Pipe()
	defer closeAll(childIn, childOut, childErr)
	c.cmd.Stdin, c.cmd.Stdout, c.cmd.Stderr = childIn, childOut, childErr

	err := cmp.Or(inErr, outErr, errErr)
	if err == nil {
		started := make(chan error)
		go c.supervise(started, stdin, stdout, stderr)
		err = <-started
	}
	if err != nil {
		closeAll(stdin, stdout, stderr)
		return err
	}
	c.pipes = newPipes(stdin, stdout, &c.stderr)
	go func() {
		defer close(c.silent)
		defer stderr.Close()
		_, _ = io.Copy(&c.stderr, stderr)
	}()
	if c.sandbox != nil {
		go c.guard()
	}
	return nil
}

// guard checks the sandbox for as long as the child lives.
func (c *child) guard() {
	defer c.sandbox.guard.close()
	for !c.exitsWithin(guardEvery) {
		_ = c.checkSandbox() // died gives the cause
	}
}

// checkSandbox kills a child whose sandbox no longer hides the gate's files.
func (c *child) checkSandbox() error {
	if c.sandbox == nil {
		return nil
	}
	err := c.sandbox.guard.check()
	if err != nil {
		c.exposed.Store(&err)
		_ = c.cmd.Process.Kill() // bwrap takes the whole sandbox with it
	}
	return err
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
	if err != nil {
		started <- err
		return
	}
	defer startWatchdog(c.cmd.Process)()
	started <- nil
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
	if exposed := c.exposed.Load(); exposed != nil {
		return *exposed
	}
	if !isClosed(c.exited) {
		return nil
	}
	err := fmt.Errorf("%q ended with %s", c.command, c.cmd.ProcessState)
	if said := c.stderr.String(); said != "" {
		return fmt.Errorf("%w, and last said: %s", err, said)
	}
	return err
}

// explainStart adds a closed child's last words, and the fix, to the error of its handshake.
func (c *child) explainStart(err error) error {
	fix := "run the command by hand to see what it needs, and check that it speaks MCP over stdio, which some servers do only if an argument says so"
	if c.sandbox != nil {
		fix = sandboxFix(c.stderr.String())
	}
	return fmt.Errorf("%w; %w; %s", err, c.died(), fix)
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
