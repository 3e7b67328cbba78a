# The official MCP clients and the conformance suite, through the MCP route. One ask waits for over five minutes.
# shellcheck shell=bash disable=SC2154

install_redis
install_node_22
npm_install .ci/real.d/route "$tools/route"
cp .ci/real.d/route/client.mjs "$tools/route" # where it finds its packages
python_install "$tools/route-python" "${route_needs[@]}"
export ROUTE_NODE=$tools/route ROUTE_PYTHON=$tools/route-python/bin/python
real_test '^TestRoute$'
