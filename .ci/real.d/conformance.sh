# The MCP project's conformance suite, against the real binary as a client.
# shellcheck shell=bash disable=SC2154

install_node_22
install_redis
npm_install .ci/real.d/conformance "$tools/conformance"
export PATH=$tools/conformance/node_modules/.bin:$PATH
real_test '^TestConformance$'
