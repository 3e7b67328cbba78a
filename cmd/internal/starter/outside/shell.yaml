  # Any command in the line trips these two rules, and so does a line that cannot be judged.
  - tool: {{SHELL}}
    when: {command: {runs: ["git push", "gh pr merge", "npm publish", sudo]}}
    action: always_ask
  # These are the forms in which the commands of the next rule write a file or start a program.
  - tool: {{SHELL}}
    when:
      command:
        runs: [
          "find -delete", "find -rm", "find -exec", "find -execdir", "find -ok", "find -okdir",
          "find -fprint", "find -fprint0", "find -fprintf", "find -fls",
          "grep --filter", "grep --pager", "grep --view", "grep --config", "grep --save-config",
          "rg --pre", "rg --hostname-bin",
          "git diff --output", "git log --output", "git show --output"]
    action: ask
  # Every command in the line must be one of these. An entry trusts all of a program's options,
  # so guard its writing forms above before you add one. sed, sort, uniq and awk can all write.
  - tool: {{SHELL}}
    when:
      command:
        runs: [
          ls, pwd, cd, echo, cat, nl, head, tail, wc, cut, tr, diff, stat, find, grep, rg,
          "git status", "git diff", "git log", "git show", "git ls-files"]
{{SHELL_ARGS}}    action: allow
    trust_destinations: true   # none of these sends data anywhere
