package tools

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/assent-bot/assent/config"
)

// systemPaths are visible in every sandbox. The rest of /etc holds other programs' keys.
var systemPaths = []string{
	"/usr", "/bin", "/sbin", "/lib*", "/nix/store", "/etc/alternatives", "/etc/ld.so.*", "/etc/ld-musl-*",
	"/etc/passwd", "/etc/group", "/etc/nsswitch.conf", "/etc/localtime", "/etc/timezone", "/etc/os-release", "/etc/mime.types",
	"/etc/hosts", "/etc/resolv.conf", "/etc/gai.conf", "/etc/protocols", "/etc/services",
	"/etc/ssl/certs", "/etc/ssl/cert.pem", "/etc/ssl/openssl.cnf", "/etc/ca-certificates", "/etc/pki/ca-trust", "/etc/pki/tls/certs",
	"/etc/crypto-policies", "/etc/fonts", "/etc/chromium*", "/etc/java*", "/etc/python*",
}

// isolation needs bubblewrap 0.8. With a capability, or a user namespace of its own, a server could undo the mounts.
var isolation = []string{
	"--unshare-all", "--unshare-user", "--disable-userns", "--cap-drop", "ALL", "--new-session", "--die-with-parent",
}

// sandbox is how one server is run under bubblewrap.
type sandbox struct {
	bwrap   string
	program string
	options []string
	guard   *guard
}

// newSandbox prepares to run a server's program in dir. The caller must close its guard.
func newSandbox(server config.Server, program, dir string, hidden func() []string) (*sandbox, error) {
	bwrap, err := exec.LookPath("bwrap")
	if err != nil {
		return nil, errors.New("its sandbox needs bwrap, which is not on PATH; install bubblewrap, which is for Linux only")
	}
	if hidden == nil {
		return nil, errors.New("its sandbox was not told which of Assent's files to hide")
	}
	v, err := newView(server.Sandbox)
	if err != nil {
		return nil, err
	}
	home := v.addHome()
	if found := v.follow(program).real; !v.shows(found) {
		return nil, fmt.Errorf("it is installed at %s, which its sandbox does not show; add the folder that holds it and its libraries to sandbox.read", found)
	}
	start := v.follow(dir).real
	guard, err := v.protect(hidden, bwrap)
	if err != nil {
		return nil, err
	}

	options := slices.Concat(isolation, v.options(start))
	if server.Sandbox.Network {
		options = append(options, "--share-net")
	}
	for _, variable := range environment(map[string]string{"HOME": home, "TMPDIR": "/tmp"}, server.Env) {
		name, value, _ := strings.Cut(variable, "=")
		options = append(options, "--setenv", name, value)
	}
	if slices.ContainsFunc(options, func(option string) bool { return strings.Contains(option, "\x00") }) {
		guard.close()
		return nil, errors.New("its env holds a NUL character; remove it")
	}
	return &sandbox{bwrap: bwrap, program: program, options: options, guard: guard}, nil
}

// command returns bwrap's command. Its options go through a pipe: the server's variables are secret,
// and one such as LD_PRELOAD must not act on bwrap itself. The caller closes the command's ExtraFiles.
func (s *sandbox) command(args []string) (*exec.Cmd, error) {
	read, write, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	go func() {
		defer write.Close()
		_, _ = write.WriteString(strings.Join(s.options, "\x00") + "\x00")
	}()
	cmd := exec.Command(s.bwrap, slices.Concat([]string{"--args", "3", "--", s.program}, args)...)
	cmd.Dir, cmd.Env, cmd.ExtraFiles = "/", []string{}, []*os.File{read}
	return cmd, nil
}

// addHome returns the server's home. It is at the usual place, so that a named folder such as ~/.config/mail is found there.
func (v *view) addHome() string {
	home := cmp.Or(os.Getenv("HOME"), "/")
	if !filepath.IsAbs(home) || resolve(home).real == "/" {
		return "/tmp"
	}
	if found := v.follow(home).real; !v.shows(found) {
		v.add(private, found)
	}
	return home
}

// sandboxFix is the advice for a sandboxed server that ended at its start, with these last words.
func sandboxFix(said string) string {
	if strings.HasPrefix(said, "bwrap: ") && !strings.HasPrefix(said, "bwrap: execvp") {
		return "bwrap could not make the sandbox, and the server is never started without it. It takes bubblewrap 0.8 or later, " +
			"and a system that allows user namespaces, which a container or AppArmor may forbid"
	}
	return "it runs in a sandbox, so name the folders that it needs in sandbox.read or sandbox.write, and set sandbox.network if it fetches anything"
}
