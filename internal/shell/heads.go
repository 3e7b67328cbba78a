package shell

import (
	"regexp"
	"slices"
	"strings"
)

var (
	// These run whatever program text they are given, so only a script's file or a module can stand for what was approved.
	interpreter = regexp.MustCompile(`^(python|pypy|node|nodejs|deno|bun|tsx|ts-node|ruby|perl|php|lua|luajit|rscript|julia|java|pwsh|powershell|osascript|tclsh)[\d.]*$`)
	// These take a program or a query among their arguments, and have no word that tells one use from another.
	programmable = strings.Fields("awk gawk mawk sed find ed ex vi vim psql mysql sqlite3 redis-cli eval source . alias hash")
	// These have no subcommands, so their first operand says nothing of what they do.
	simple = strings.Fields(`basename cat cd chmod cmp cp cut date df diff dirname du echo file grep head jq ln ls mkdir mv nl printf pwd
		pytest rg rm rmdir sleep sort stat tail test touch tr tree true uniq wc which`)
	// After these, the next word is what matters.
	groups = Entries("npm run", "pnpm run", "yarn run", "bun run", "go run", "go tool", "go mod", "git stash", "git remote", "git submodule",
		"git worktree", "git bisect", "docker compose", "gh", "aws", "gcloud", "az", "kubectl")
	// These do too many things to be allowed by name.
	manifold = strings.Fields("git npm pnpm yarn go cargo docker podman pip pip3 uv poetry pipenv pipx conda bundle make terraform helm systemctl")

	subcommand = regexp.MustCompile(`^[a-z][a-z0-9:_-]*$`)
	fileName   = regexp.MustCompile(`^[\w./][\w./+@-]*$`)
)

// Heads returns, for each command of the line, the first words that say what kind of command it is, such as "git status" or "ls".
// It returns nil if no list can permit the line, or if some command has no such words short of a shell, an interpreter or a wrapper.
func (l *Line) Heads() []Entry {
	if l.Obstacle() != "" {
		return nil
	}
	var heads []Entry
	for _, c := range l.written {
		head := c.head()
		if head == nil {
			return nil
		}
		heads = append(heads, head)
	}
	return heads
}

func (c command) head() Entry {
	name := c[0].program().literal
	wraps := slices.ContainsFunc(wrappers[name], func(w wrapper) bool { return len(c.after(w.subcommand)) > 0 })
	grouped := slices.ContainsFunc(groups, append(command{plain(name)}, c[1:]...).startsWith)
	switch {
	case wraps, slices.Contains(programmable, name):
		return nil
	case grouped && c.has(1, subcommand):
		return c.first(3)
	case interpreter.MatchString(name) && len(c) > 1 && c[1].is("-m"):
		return c.first(3)
	case interpreter.MatchString(name), slices.Contains(shells, name):
		if len(c) < 2 || !strings.ContainsAny(c[1].literal, "./") || strings.HasPrefix(c[1].literal, "/dev/") {
			return nil
		}
		return c.first(2)
	case slices.Contains(simple, name):
		return c.first(1)
	case c.has(1, subcommand):
		return c.first(2)
	case grouped, slices.Contains(manifold, name):
		return nil
	}
	return c.first(1)
}

func (c command) has(position int, kind *regexp.Regexp) bool {
	return position < len(c) && !c[position].wild && kind.MatchString(c[position].literal)
}

// first returns so many words as an entry, or nil if an entry cannot hold them.
func (c command) first(count int) Entry {
	var entry Entry
	for i := range count {
		if !c.has(i, fileName) && (i != 1 || !c[i].is("-m")) {
			return nil
		}
		entry = append(entry, c[i].literal)
	}
	return entry
}
