# The real Claude Code, Codex and Gemini CLI on a scripted model, each started by the script that `assent connect` prints.
# shellcheck shell=bash disable=SC2154

node=$cache/node-24
if [ ! -x "$node/bin/node" ] && has micromamba; then
  micromamba create --yes --quiet --prefix "$node" --override-channels --channel conda-forge nodejs=24
fi
export PATH=$node/bin:$PATH
if ! node -e 'process.exit(parseInt(process.versions.node) >= 22 ? 0 : 1)' 2>/dev/null; then
  echo "The clients need Node.js 22 or later. Put it on PATH, or install micromamba, with which this check installs it." >&2
  exit 1
fi

step install_redis
step need bwrap bubblewrap
step need git git
step npm_install .ci/real.d/clients "$tools/clients"

# The tests take the clients from this folder alone. Claude Code's install script, which is not run, would only link its program.
export ASSENT_REAL_CLIENTS=$tools/clients/bin
mkdir -p "$ASSENT_REAL_CLIENTS"
ln -sf "$tools/clients/node_modules/@anthropic-ai/claude-code-linux-$(node -p process.arch)/claude" \
  "$tools"/clients/node_modules/.bin/{codex,gemini} "$(command -v node)" "$ASSENT_REAL_CLIENTS"

step go mod download
export tools
export -f real_test
step bwrap --dev-bind / / --unshare-net --die-with-parent bash -euc 'real_test "$0"' '^TestClient'
