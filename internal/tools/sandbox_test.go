package tools

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/testkit/need"
)

const secret = "made-up-secret"

// box is a sandboxed server that can change a folder, in which Assent keeps its own files under deep/gate.
type box struct {
	*rig
	folder string
}

func sandboxed(t *testing.T) box {
	need.Program(t, "bwrap")
	b := box{rig: overStdio(t)}
	b.folder = b.options.Dir
	b.server.Sandbox = &config.Sandbox{Read: []string{b.server.Command}, Write: []string{b.folder}}
	b.pool = NewPool(Options{Dir: b.folder, Hidden: func() []string {
		return []string{b.path("deep/gate/assent.yaml"), b.path("deep/gate/.env"), b.path("deep/gate/agents"), b.path("deep/gate/data")}
	}})
	b.put("deep/gate/assent.yaml", secret)
	b.put("deep/gate/agents/bea.yaml", secret)
	return b
}

func (b box) path(name string) string { return filepath.Join(b.folder, name) }

func (b box) put(name, content string) {
	check(b, os.MkdirAll(filepath.Dir(b.path(name)), 0o700))
	check(b, os.WriteFile(b.path(name), []byte(content), 0o600))
}

func (b box) holds(name, want string) {
	b.Helper()
	if got, err := os.ReadFile(b.path(name)); string(got) != want {
		b.Errorf("%s holds %q (%v), want %q", name, got, err, want)
	}
}

// run returns what a script printed inside the sandbox.
func (b box) run(script string) string {
	b.Helper()
	b.after("(" + script + ") > printed 2> /dev/null").names()
	printed, err := os.ReadFile(b.path("printed"))
	check(b, err)
	return string(printed)
}

func TestASandboxShowsOnlyWhatItNames(t *testing.T) {
	b := sandboxed(t)
	beside := box{b.rig, t.TempDir()}
	beside.put("shown/a", "shown\n")
	beside.put("home/.ssh/key", secret)
	beside.put("other/a", secret)
	check(t, os.Symlink("shown", beside.path("link")))
	t.Setenv("HOME", beside.path("home"))
	b.server.Sandbox.Read = append(b.server.Sandbox.Read, beside.path("link"))
	b.server.Env["BESIDE"] = beside.folder
	printed := b.run(`cat $BESIDE/link/a $BESIDE/other/a ~/.ssh/key
		for file in $BESIDE/link/a /usr/new /new ~/note $TMPDIR/note note; do echo changed > $file && basename $file; done`)
	if printed != "shown\nnote\nnote\nnote\n" {
		t.Errorf("it printed %q", printed)
	}
	b.holds("note", "changed\n")
	beside.holds("shown/a", "shown\n")
	beside.holds("home/note", "")
}

func TestASandboxHidesTheGatesFilesInsideANamedFolder(t *testing.T) {
	b := sandboxed(t)
	b.put("kept/cal.yaml", secret)
	check(t, os.Symlink("../../../kept/cal.yaml", b.path("deep/gate/agents/cal.yaml")))
	check(t, os.Symlink("deep/gate", b.path("alias")))
	printed := b.run(fmt.Sprintf(`for name in assent.yaml agents data; do umount deep/gate/$name; done
		unshare -Urm echo it has a namespace
		ln deep/gate/assent.yaml hard; cat hard kept/cal.yaml /proc/%[1]d/root$PWD/kept/cal.yaml /proc/%[1]d/cmdline
		for gate in deep/gate alias; do
			cat $gate/assent.yaml $gate/agents/bea.yaml
			for name in assent.yaml .env agents/bea.yaml agents/new.yaml data/redis.conf; do
				rm -f $gate/$name; echo changed > $gate/$name
			done
		done
		echo changed > kept/cal.yaml
		for folder in deep/gate/agents deep/gate deep kept; do mv $folder $folder.old && echo moved $folder; done
		echo changed > deep/gate/note`, os.Getpid()))
	if printed != "" {
		t.Errorf("it printed %q", printed)
	}
	for name, want := range map[string]string{
		"deep/gate/assent.yaml": secret, "deep/gate/agents/bea.yaml": secret, "kept/cal.yaml": secret, "deep/gate/note": "changed\n",
		"deep/gate/.env": "", "deep/gate/agents/new.yaml": "", "deep/gate/data/redis.conf": "",
	} {
		b.holds(name, want)
	}
}

func TestASandboxEndsWhenAHiddenFileIsReplacedFromOutside(t *testing.T) {
	for name, change := range map[string]func(box){
		"saved by renaming": func(b box) {
			b.put("new", secret)
			check(b, os.Rename(b.path("new"), b.path("deep/gate/.env")))
		},
		"removed and written": func(b box) {
			check(b, os.Remove(b.path("deep/gate/.env")))
			b.put("deep/gate/.env", secret)
		},
	} {
		t.Run(name, func(t *testing.T) {
			b := sandboxed(t)
			first := b.acquire()
			first.Release()
			change(b)
			b.want(Failed, "read", `{"path":"deep/gate/.env"}`)
			<-first.session.closed

			unused := b.acquire()
			unused.Release()
			change(b)
			<-unused.session.closed
		})
	}
}

func TestAFileThatAppearsInAReadOnlyFolderIsHiddenToo(t *testing.T) {
	b := sandboxed(t)
	b.server.Sandbox.Read = append(b.server.Sandbox.Read, b.path("deep"))
	b.names()
	if exists(b.path("deep/gate/.env")) {
		t.Fatal("a file was made in a folder that the server cannot change")
	}
	b.put("deep/gate/.env", secret)
	b.want(Failed, "read", `{"path":"deep/gate/.env"}`)
}

func TestASandboxReachesNeitherTheNetworkNorTheGatesSocket(t *testing.T) {
	need.Program(t, "bash")
	for _, network := range []bool{false, true} {
		b := sandboxed(t)
		port, err := net.Listen("tcp", "127.0.0.1:0")
		check(t, err)
		defer port.Close()
		b.put("deep/gate/data/log", "")
		t.Chdir(b.folder) // a socket's path must be short
		socket, err := net.Listen("unix", "deep/gate/data/redis.sock")
		check(t, err)
		socket.(*net.UnixListener).SetUnlinkOnClose(false)
		defer socket.Close()
		b.server.Sandbox.Network = network
		printed := b.run(fmt.Sprintf(`ls deep/gate/data; bash -c ': < /dev/tcp/127.0.0.1/%d' && echo reached`, port.Addr().(*net.TCPAddr).Port))
		if want := map[bool]string{true: "reached\n"}[network]; printed != want {
			t.Errorf("with network %v, it printed %q", network, printed)
		}
	}
}

func TestASandboxedServersVariablesDoNotReachBwrap(t *testing.T) {
	b := sandboxed(t)
	b.server.Env["TOKEN"] = secret
	conn := b.acquire()
	conn.Release()
	if cmd := conn.session.link.(*child).cmd; strings.Contains(fmt.Sprint(cmd.Args, cmd.Env), secret) {
		t.Errorf("bwrap got %q and %q", cmd.Args, cmd.Env)
	}
	if env := b.want(Done, "env", "").Text; !strings.Contains(env, "TOKEN="+secret) {
		t.Errorf("the server got %s", env)
	}
}

func TestAServerWhoseSandboxCannotBeMadeNeverStarts(t *testing.T) {
	for fix, spoil := range map[string]func(*testing.T, box){
		"install bubblewrap": func(t *testing.T, _ box) { t.Setenv("PATH", t.TempDir()) },
		"user namespaces": func(t *testing.T, b box) {
			bin := box{b.rig, t.TempDir()}
			bin.put("bwrap", "#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2; exit 1")
			check(t, os.Chmod(bin.path("bwrap"), 0o700))
			t.Setenv("PATH", bin.folder)
		},
		"to sandbox.read": func(_ *testing.T, b box) { b.server.Sandbox.Read = nil },
		"create it":       func(_ *testing.T, b box) { b.server.Sandbox.Write = []string{b.path("absent")} },
		"always hidden":   func(_ *testing.T, b box) { b.server.Sandbox.Write = []string{b.path("deep/gate/agents")} },
		"other processes": func(_ *testing.T, b box) { b.server.Sandbox.Write = []string{"/proc"} },
		"NUL":             func(_ *testing.T, b box) { b.server.Env["A"] = "a\x00--share-net" },
		"point the link": func(t *testing.T, b box) {
			b.put("env", secret)
			check(t, os.Symlink("../../env", b.path("deep/gate/.env")))
		},
	} {
		t.Run(fix, func(t *testing.T) {
			b := sandboxed(t)
			spoil(t, b)
			b.wantError(`server "sim"`, fix)
		})
	}
}
