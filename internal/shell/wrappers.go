package shell

import (
	"regexp"
	"slices"
	"strings"
)

const (
	readsInput  = "has a shell read its commands from input"
	shellSyntax = " \t\n;&|<>()$`'\"\\*?[{"
)

var (
	loginShells = strings.Fields("chroot doas ssh su sudo") // these start a shell where they are given no command
	shells      = strings.Fields("sh bash dash zsh ksh ash mksh fish csh tcsh")
	assignment  = regexp.MustCompile(`^\w+=`)
)

// wrapper is a program that runs the command in its arguments.
type wrapper struct {
	subcommand []string
	operands   int // of its own, before the command
}

var wrappers = func() map[string][]wrapper {
	byProgram := map[string][]wrapper{}
	for operands, list := range []string{
		"builtin, busybox, caffeinate, command, doas, env, exec, fakeroot, ionice, ltrace, nice, nocorrect, noglob, nohup, nsenter, " +
			"parallel, pkexec, setsid, stdbuf, strace, sudo, systemd-run, time, trap, unbuffer, unshare, watch, xargs, xvfb-run, " +
			"bunx, npx, uvx, bundle exec, conda run, npm exec, pipenv run, pipx run, pnpm dlx, pnpm exec, poetry run, uv run, yarn exec",
		"chroot, chrt, flock, runuser, script, ssh, su, taskset, timeout, " +
			"docker compose exec, docker compose run, docker exec, docker run, kubectl exec, podman exec, podman run",
	} {
		for _, e := range Entries(strings.Split(list, ",")...) {
			byProgram[e[0]] = append(byProgram[e[0]], wrapper{subcommand: e[1:], operands: operands})
		}
	}
	return byProgram
}()

// follow notes a command as possible, and with it those that it may start.
func (l *Line) follow(c command, depth int) {
	switch {
	case len(l.possible) >= maxCommands:
		l.giveUp(tooMany)
	case depth > maxNesting:
		l.giveUp(errTooDeep.Error())
	}
	if l.unjudged != "" {
		return
	}
	l.possible = append(l.possible, c)
	program := c[0].program()
	switch name := program.literal; {
	case program.wild:
		l.giveUp("names a program by a variable or a glob")
	case slices.Contains(shells, name), name == "source", name == ".":
		l.followShell(c, depth+1)
	case name == "eval":
		l.followScript(c[1:], depth+1)
	case name == "find":
		l.followFind(c, depth+1)
	case name == "alias", name == "hash" && len(c) > 1:
		l.giveUp("gives a command another name")
	case name == "command" && len(c) > 1 && (c[1].is("-v") || c[1].is("-V")): // it only looks the name up
	default:
		for _, w := range wrappers[name] {
			l.followWrapper(c, w, depth+1)
		}
	}
}

// followScript reads words that a shell will read again, as one text.
func (l *Line) followScript(words []word, depth int) {
	texts := make([]string, len(words))
	for i, w := range words {
		if w.wild {
			l.giveUp("hands a shell text that is not known beforehand")
			return
		}
		texts[i] = w.literal
	}
	l.read(strings.Join(texts, " "), depth)
}

// followShell reads the script of sh -c. What a script's file holds is the file's affair, as it is for any program.
func (l *Line) followShell(c command, depth int) {
	operands := c.operandsFrom([]int{1})
	if len(c) == 2 && c[1].is("--version") {
		return
	}
	if len(operands) == 0 {
		l.giveUp(readsInput)
		return
	}
	last := operands[len(operands)-1]
	options := c[:last+1]
	unseen := slices.ContainsFunc(operands, func(i int) bool { return c[i].wild || c[i].is("-") || strings.HasPrefix(c[i].literal, "/dev/") })
	onlyValues := last == len(c)-1 && strings.HasSuffix(c[last-1].literal, "o") // as in bash -o pipefail
	switch {
	case options.mayHaveOption("-c", true):
		for _, i := range operands {
			l.followScript(c[i:i+1], depth)
		}
	case unseen, onlyValues, options.mayHaveOption("-s", true):
		l.giveUp(readsInput)
	}
}

func (l *Line) followFind(c command, depth int) {
	for i := 1; i+1 < len(c) && l.unjudged == ""; i++ {
		if !slices.ContainsFunc([]string{"-exec", "-execdir", "-ok", "-okdir"}, c[i].is) {
			continue
		}
		run := slices.Clone(c[i+1:])
		if end := slices.IndexFunc(run, func(w word) bool { return w.is(";") || w.is("+") }); end > 0 {
			run = run[:end]
		}
		l.follow(run.filling("{}"), depth)
	}
}

// filling makes each word wild in which a program will replace a placeholder. It changes c.
func (c command) filling(placeholder string) command {
	for i, w := range c {
		if before, _, found := strings.Cut(w.literal, placeholder); found && !w.wild {
			c[i] = word{wild: true, prefix: before}
		}
	}
	return c
}

// placeholder is what xargs or parallel replaces with its input.
func (c command) placeholder() string {
	for i, w := range c {
		attached, found := strings.CutPrefix(w.literal, "-I")
		switch {
		case found && attached != "":
			return attached
		case found && i+1 < len(c) && c[i+1].literal != "":
			return c[i+1].literal
		}
	}
	return "{}"
}

// startsWithScriptOption reports whether one of the leading options has a space in it, as in env -S'rm a'.
func (c command) startsWithScriptOption() bool {
	for _, w := range c {
		if !isOption(w.start()) {
			break
		}
		if strings.ContainsAny(w.literal, " \t\n") {
			return true
		}
	}
	return false
}

func (l *Line) followWrapper(c command, w wrapper, depth int) {
	name := c[0].program().literal
	positions := c.after(w.subcommand)
	for range w.operands + 1 {
		starts := c.operandsFrom(positions)
		if len(positions) > 0 && c[positions[0]:].startsWithScriptOption() {
			l.giveUp("may give a command as part of an option")
		}
		if len(starts) == 0 && len(positions) > 0 && slices.Contains(loginShells, name) {
			l.giveUp(readsInput)
		}
		positions = nil
		for _, i := range starts {
			if l.unjudged != "" {
				return
			}
			positions = append(positions, i+1)
			switch run := c[i:]; {
			case (name == "env" || name == "sudo") && assignment.MatchString(run[0].start()) && !c[i-1].mayTakeValue():
			case name == "xargs" && c[i-1].is("-I"):
			case name == "xargs", name == "parallel":
				l.follow(append(slices.Clone(run).filling(c.placeholder()), anyWords), depth)
			case name == "ssh", name == "watch": // these join their words for a shell
				l.followScript(run, depth)
			case strings.ContainsAny(run[0].literal, shellSyntax): // as in su -c
				l.followScript(run[:1], depth)
			default:
				l.follow(run, depth)
			}
		}
	}
}
