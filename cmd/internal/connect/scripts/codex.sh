# Without the flag on trust, Codex skips these hooks and does not say so. Its web search fires no hook, so it is off.
# The sandbox still binds a call that Assent allows. Pass --sandbox to choose another.
exec codex exec "$@" --dangerously-bypass-hook-trust{{FLAGS}}
