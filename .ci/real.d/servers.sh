# Sends approved calls through the real Playwright server, on a local page, and through a Python server.
# shellcheck shell=bash disable=SC2154

step install_redis
step need chromium chromium
step need git git
step need bwrap bubblewrap
step npm_install .ci/real.d/servers "$tools/servers"
step python_install "$tools/git-server" mcp-server-git==2026.10.19
export PATH=$tools/servers/node_modules/.bin:$PATH:$tools/git-server/bin
step real_test '^TestServer'
