# Shared by .ci/run and the checks under .ci/real.d. Source it from the repository's root.
# shellcheck shell=bash

tools=$PWD/.ci/tools
# Large downloads go outside the clone, so that a fresh clone finds them again.
cache=${ASSENT_CI_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/assent-ci}
export PATH=$tools/bin:$tools/node_modules/.bin:$PATH

# What the converter of the live model imports.
converter_needs=(gguf==0.19.0 huggingface_hub==2.8.0)
# What the Python client of the MCP route imports.
route_needs=(mcp==2.4.1)

has() { command -v "$1" >/dev/null; }

step() {
  printf '\n== %s\n' "$*"
  "$@"
}

as_root() {
  if [ "$(id -u)" -eq 0 ]; then "$@"; else sudo "$@"; fi
}

# apt_install PACKAGE... installs Debian packages.
apt_install() {
  as_root apt-get update -qq
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@"
}

# need PROGRAM PACKAGE... installs the Debian packages, unless the program is on PATH.
need() {
  has "$1" || apt_install "${@:2}"
}

install_redis() {
  # The same program runs as a Sentinel, given --sentinel.
  has valkey-server || need redis-server redis-server
}

install_node() {
  need node nodejs
  need npm npm
}

# install_node_22 puts Node.js 22 or later on PATH, which Debian 12 does not have.
install_node_22() {
  local new_enough=(node -e 'process.exit(parseInt(process.versions.node) >= 22 ? 0 : 1)')
  export PATH=$cache/node-22/bin:$PATH
  if ! "${new_enough[@]}" 2>/dev/null && has micromamba; then
    micromamba create --yes --quiet --prefix "$cache/node-22" --override-channels --channel conda-forge nodejs=22
    hash -r
  fi
  if ! "${new_enough[@]}" 2>/dev/null; then
    echo "This check needs Node.js 22 or later. Put it on PATH, or install micromamba, with which the check installs it." >&2
    exit 1
  fi
}

# npm_install SOURCE TARGET installs what SOURCE/package-lock.json pins into TARGET/node_modules.
npm_install() {
  install_node
  if [ -d "$2/node_modules" ] && cmp -s "$1/package-lock.json" "$2/installed.json"; then
    return
  fi
  mkdir -p "$2"
  cp "$1/package.json" "$1/package-lock.json" "$2"
  (cd "$2" && npm ci --ignore-scripts --no-audit --no-fund)
  cp "$1/package-lock.json" "$2/installed.json"
}

install_filesystem_server() {
  npm_install .ci "$tools"
}

# python_install TARGET REQUIREMENT... makes a virtual environment that holds these packages.
python_install() {
  if [ "$(cat "$1/installed.txt" 2>/dev/null)" = "${*:2}" ]; then
    return
  fi
  python3 -c 'import ensurepip' 2>/dev/null || apt_install python3 python3-venv
  python3 -m venv --clear "$1"
  "$1/bin/pip" install --quiet "${@:2}"
  echo "${*:2}" >"$1/installed.txt"
}

# real_test PATTERN runs the matching tests of cmd/internal/e2e/real, and lets none be skipped.
real_test() (
  cd cmd/internal/e2e/real
  go test -tags real -c -o "$tools/real.test"
  if [ -z "$("$tools/real.test" -test.list "$1")" ]; then
    echo "no test of cmd/internal/e2e/real matches $1" >&2
    exit 1
  fi
  ASSENT_NO_SKIPS=1 "$tools/real.test" -test.timeout 30m -test.v -test.run "$1"
)
