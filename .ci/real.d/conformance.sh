# The MCP project's conformance suite, against the real binary as a client.
# shellcheck shell=bash disable=SC2154

new_enough() { node -e 'process.exit(parseInt(process.versions.node) >= 22 ? 0 : 1)' 2>/dev/null; }

node=$cache/node-22
export PATH=$node/bin:$PATH
if ! new_enough && has micromamba; then
  micromamba create --yes --quiet --prefix "$node" --override-channels --channel conda-forge nodejs=22
  hash -r
fi
if ! new_enough; then
  echo "The suite needs Node.js 22 or later. Put it on PATH, or install micromamba, with which this check installs it." >&2
  exit 1
fi

install_redis
npm_install .ci/real.d/conformance "$tools/conformance"
export PATH=$tools/conformance/node_modules/.bin:$PATH
real_test '^TestConformance$'
