#!/bin/sh
# Starts {{TITLE}} as the Assent agent {{AGENT}}, so that its tool calls go through that agent's rules.
# Save this as a file, and give it the client's own arguments: sh FILE {{EXAMPLE}}
set -eu
fail() { echo "$0: $1" >&2; exit 2; }
command -v assent >/dev/null || fail "assent is not on PATH, and the hook needs it"
{{TOKEN_LINE}}
export ASSENT_TOKEN

# The hook reads its connection from a file, because a client may strip or change its environment.
dir="{{DIR}}"
save() (umask 077 && mkdir -p "${1%/*}" && cat >"$1.$$" && mv "$1.$$" "$1")
printf 'url: %s\nagent: "%s"\ntoken: |-\n  %s\n' {{URL}} {{AGENT}} "$ASSENT_TOKEN" | save "$dir/connection.yaml"

